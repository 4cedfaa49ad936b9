//! The page in Chrome or Chromium, which `scripts/test` installs.

use crate::{outcomes, page};
use rhoflow_report::Report;
use std::process::Command;

/// Chrome comes first, since Ubuntu lets it have a sandbox, and denies one to a Chromium that it did not package.
const BROWSERS: [&str; 4] =
    ["google-chrome", "chromium", "chromium-browser", "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"];

/// What `script` logs with `say`, when it runs at the end of `html`.
fn said(html: &str, script: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("report.html");
    let say = "const say = (words) => document.body.dataset.said = (document.body.dataset.said ?? '') + words + ';';";
    std::fs::write(&file, html.replace("</body>", &format!("<script>{say}{script}</script></body>"))).unwrap();
    // Chromium refuses to start its sandbox as root.
    let root = Command::new("id").arg("-u").output().is_ok_and(|id| id.stdout == b"0\n");
    let run = |name: &str| {
        Command::new(name)
            .args(["--headless", "--disable-gpu", "--disable-background-networking", "--virtual-time-budget=20000"])
            .args(["--disable-component-update", "--disable-sync", "--disable-quic", "--no-first-run"])
            .args(root.then_some("--no-sandbox"))
            .arg(format!("--user-data-dir={}", folder.path().join("profile").display()))
            .arg("--dump-dom")
            .arg(&file)
            .output()
    };
    let output = BROWSERS.into_iter().find_map(|name| run(name).ok()).expect("this test needs Chrome or Chromium");
    let dom = String::from_utf8_lossy(&output.stdout);
    let said = dom.split_once("data-said=\"").and_then(|(_, rest)| rest.split_once('"'));
    said.unwrap_or_else(|| panic!("the page said nothing: {}", String::from_utf8_lossy(&output.stderr))).0.into()
}

#[test]
fn the_slider_moves_and_plays_and_the_page_fetches_nothing() {
    let script = r##"
        const [range, play] = ["#slider input", "#slider button"].map((part) => document.querySelector(part));
        const visible = () => [...document.querySelectorAll(".slide")].filter((slide) => slide.offsetHeight > 100);
        const times = () => visible().map((slide) => slide.querySelector("p").textContent).join();
        const dots = () => visible()[0].querySelector("svg svg path[stroke='#d55e00']").getAttribute("d");
        const before = dots();
        say(times());
        range.value = 3;
        range.dispatchEvent(new Event("input"));
        say(`${times()}, ${dots() === before ? "still" : "moved"}`);
        play.click();
        say(`${times()}, ${play.textContent}`);
        setTimeout(() => {
            say(`${times()}, ${play.textContent}`);
            say([...document.fonts].map((font) => font.status));
            say(`${performance.getEntriesByType("resource").length} fetched`);
        }, 10000);"##;
    let said = said(&page(&outcomes::comparison(41, 200)).html(), script);
    assert_eq!(said, "t = 8;t = 3, moved;t = 4, Pause;t = 8, Play;loaded,loaded;0 fetched;");
}
