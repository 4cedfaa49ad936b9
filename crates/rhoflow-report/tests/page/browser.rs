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

#[test]
fn a_curve_is_read_by_pointer_and_by_keyboard() {
    let script = r##"
        const [drawing, readout] = [".drawing", "output"].map((part) => document.querySelector(`#risk ${part}`));
        const box = drawing.querySelector("path[stroke='#444']").getBoundingClientRect();
        const place = { clientX: box.left + 4 + 0.75 * (box.width - 4), clientY: box.top + 50 };
        drawing.dispatchEvent(new PointerEvent("pointermove", place));
        say(readout.textContent.replaceAll("\n", "|"));
        for (const key of ["ArrowRight", "End", "Escape"]) {
            drawing.dispatchEvent(new KeyboardEvent("keydown", { key }));
            say(readout.hidden ? "hidden" : readout.textContent.split("\n")[0]);
        }
        say(document.querySelector("#slider input").getAttribute("aria-valuetext"));"##;
    let comparison = outcomes::comparison(41, 200);
    let said = said(&page(&comparison).html(), script);
    let (pointed, rest) = said.split_once(';').unwrap();
    let [time, limit, _] = pointed.split('|').collect::<Vec<_>>()[..] else { panic!("{said}") };
    let limit: f64 = limit.strip_prefix("mean-field limit: ").unwrap().parse().unwrap();
    assert!(time == "time t = 6" && (limit / comparison.limit.risk[30] - 1.0).abs() < 1e-4, "{said}");
    assert_eq!(rest, "time t = 6.2;time t = 8;hidden;t = 8;");
}

#[test]
fn a_figure_is_saved_as_svg_and_as_numbers_in_which_names_stay_text() {
    let script = r##"
        const saved = [];
        URL.createObjectURL = (blob) => saved.push(blob) && "#";
        HTMLAnchorElement.prototype.click = function () { say(this.download) };
        const figure = document.getElementById("risk");
        figure.dataset.numbers = figure.dataset.numbers.replace("mean-field limit", "=1+1");
        figure.querySelectorAll("button").forEach((button) => button.click());
        Promise.all(saved.map((blob) => blob.text())).then(([svg, csv]) => {
            const parsed = new DOMParser().parseFromString(svg, "image/svg+xml");
            say(`${parsed.documentElement.tagName} ${svg.includes("@font-face")} ${parsed.querySelector("parsererror")}`);
            const rows = csv.replaceAll('"', "").trim().split("\n");
            say(`${rows.length} ${rows[1].split(",").slice(1, 5)}`);
        });"##;
    let said = said(&page(&outcomes::comparison(41, 200)).html(), script);
    assert_eq!(said, "risk.svg;risk.csv;svg true null;83 time t,training risk R,'=1+1,0;");
}

#[test]
fn on_a_phone_nothing_is_too_small_or_too_wide_and_in_the_dark_the_ink_is_light() {
    let script = r##"
        document.documentElement.style.width = "390px";
        const texts = [...document.querySelectorAll("svg tspan")].filter((text) => text.getBoundingClientRect().width > 0);
        const size = (text) => parseFloat(getComputedStyle(text).fontSize) * Math.hypot(text.getScreenCTM().a, text.getScreenCTM().b);
        say(Math.min(...texts.map(size)) >= 7.5);
        say(document.body.scrollWidth <= 390);
        say([...document.querySelectorAll("td")].every((cell) => cell.offsetHeight < 40));
        const dark = [...document.styleSheets[0].cssRules].find((rule) => rule.conditionText?.includes("dark"));
        dark.media.mediaText = "all";
        say(getComputedStyle(texts[0]).fill);"##;
    let said = said(&page(&outcomes::comparison(41, 200)).html(), script);
    assert_eq!(said, "true;true;true;rgb(232, 230, 227);");
}
