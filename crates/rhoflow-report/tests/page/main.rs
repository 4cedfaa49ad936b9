//! The report as its callers see it.

mod browser;
mod outcomes;

use resvg::tiny_skia::Pixmap;
use rhoflow_core::outcome::{Curve, Outcome, Run, Solver, Status};
use rhoflow_core::study::Comparison;
use rhoflow_report::{About, Figure, Format, Page, Report, Subject};

fn subject(outcome: Outcome) -> Subject<'static> {
    Subject(Box::leak(outcome.into()))
}

fn page(comparison: &Comparison) -> Page<'_> {
    Page {
        about: About { title: "example", settings: "[data]\ndim = 100\n", ..About::default() },
        subject: subject(comparison.clone().into_outcome()),
    }
}

fn alone(solver: Solver, run: &Run) -> Page<'_> {
    Page {
        about: About { title: "example", settings: "", ..About::default() },
        subject: subject(Outcome::of_run(solver, run.clone())),
    }
}

fn names(page: Page) -> String {
    page.figures().iter().map(|figure| figure.name.as_str()).collect::<Vec<_>>().join(" ")
}

fn figure(page: Page, name: &str) -> Figure {
    page.figures().into_iter().find(|figure| figure.name == name).unwrap_or_else(|| panic!("no figure {name}"))
}

fn svg(figure: &Figure) -> String {
    String::from_utf8(figure.render(Format::Svg).unwrap()).unwrap()
}

/// The points of the first line of this colour inside the axes.
fn line(svg: &str, colour: &str) -> Vec<[f64; 2]> {
    let document = resvg::usvg::roxmltree::Document::parse(svg).unwrap();
    let axes = document.descendants().filter(|node| node.has_tag_name("svg")).nth(1).unwrap();
    let path = axes.children().find(|node| node.attribute("stroke") == Some(colour)).unwrap();
    let numbers: Vec<f64> = path.attribute("d").unwrap()[1..].split(' ').map(|x| x.parse().unwrap()).collect();
    numbers.as_chunks().0.to_vec()
}

#[test]
fn each_part_of_an_outcome_has_its_figure() {
    let mut comparison = outcomes::comparison(41, 200);
    comparison.limit.arrays.density = Some(outcomes::density(&comparison.t));
    assert_eq!(
        names(page(&comparison)),
        "risk risk-log test-risk test-risk-log classification-error free-energy neurons marginals coefficients \
         movement gap gap-neurons terms observable-1"
    );
    let bare = Run { t: vec![0.0, 1.0], risk: Curve(vec![1.0, 0.5]), ..Run::default() };
    assert_eq!(names(alone(Solver::Flow, &bare)), "risk risk-log");
    let mut novel = bare.clone();
    [0.5, 0.25].into_iter().for_each(|value| novel.measures.push(&["novel"], value));
    assert_eq!(names(alone(Solver::Flow, &novel)), "risk risk-log curve-1");
    let without_runs = subject(Outcome { runs: Vec::new(), ..Outcome::of_run(Solver::Flow, bare) });
    assert!(
        Page { about: About { title: "example", settings: "", ..About::default() }, subject: without_runs }
            .html()
            .contains("example")
    );
    let mut grid = Run { t: comparison.t, ..Run::default() };
    grid.arrays.density = comparison.limit.arrays.density;
    assert_eq!(names(alone(Solver::Limit, &grid)), "neurons marginals");
    assert_eq!(names(page(&Comparison::default())), "");
}

#[test]
fn one_varying_coordinate_is_drawn_as_its_distribution() {
    let mut run = outcomes::run(9, 100, 0.0);
    run.arrays.snapshots.iter_mut().for_each(|snapshot| snapshot.coordinates.slice_mut(ndarray::s![..2, ..]).fill(1.0));
    assert!(!names(alone(Solver::Sgd, &run)).contains("neurons"));
    let rising = line(&svg(&figure(alone(Solver::Sgd, &run), "marginals")), "#d55e00");
    assert!(rising.is_sorted_by(|a, b| a[1] >= b[1]) && rising[0][1] - rising[rising.len() - 1][1] > 100.0);
}

#[test]
fn a_power_law_at_log_spaced_times_is_straight() {
    let t: Vec<f64> = [0.0].into_iter().chain((0..13).map(|power| 2f64.powi(power))).collect();
    let run = Run { risk: t.iter().map(|t| t.max(1.0).powf(-1.5)).collect(), t, ..Run::default() };
    let points = line(&svg(&figure(alone(Solver::Limit, &run), "risk-log")), "#0072b2");
    assert_eq!(points.len(), 13);
    let off = |p: &[[f64; 2]], axis: usize| (p[0][axis] + p[2][axis] - 2.0 * p[1][axis]).abs();
    assert!(points.windows(3).all(|p| off(p, 0).max(off(p, 1)) < 0.25 && p[1][1] > p[0][1] + 10.0), "{points:?}");
}

#[test]
fn shading_appears_only_where_the_risk_is_below_its_error() {
    let mut run = outcomes::run(41, 2, 0.0);
    assert!(svg(&figure(alone(Solver::Limit, &run), "risk-log")).contains("below its error"));
    run.risk_error.fill(1e-9);
    assert!(!svg(&figure(alone(Solver::Limit, &run), "risk-log")).contains("below its error"));
}

#[test]
fn a_huge_run_makes_a_small_page_that_keeps_a_spike() {
    let mut comparison = outcomes::comparison(100_000, 131_072);
    comparison.sgd.as_mut().unwrap().risk[77_777] = 2.0;
    let size = page(&comparison).html().len();
    assert!(size < 2_000_000, "{size} bytes");
    let points = line(&svg(&figure(page(&comparison), "risk")), "#d55e00");
    let top = points.iter().min_by(|a, b| a[1].total_cmp(&b[1])).unwrap();
    assert!((top[0] / points[points.len() - 1][0] - 0.77777).abs() < 1e-3, "{top:?}");
}

#[test]
fn odd_curves_and_neurons_still_give_valid_figures() {
    let values = [0.0, -1.0, 5e-324, 1e300, f64::MAX, f64::MIN, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    let check = |comparison: &Comparison| {
        assert!(!page(comparison).html().contains(">NaN"));
        for figure in page(comparison).figures() {
            let svg = svg(&figure);
            let drawing = svg.split_once("</style>").unwrap().1;
            assert!(!drawing.contains("NaN") && !drawing.contains("inf"), "{}: {drawing}", figure.name);
            resvg::usvg::roxmltree::Document::parse(&svg).unwrap();
        }
    };
    for (value, from) in values.into_iter().flat_map(|value| [(value, 0), (value, 5)]) {
        let mut comparison = outcomes::comparison(9, 8);
        comparison.limit.status = Status::Diverged;
        outcomes::alter(&mut comparison, |curve| curve[from..].fill(value));
        for run in [&mut comparison.limit].into_iter().chain(&mut comparison.sgd) {
            run.arrays.snapshots[from..].iter_mut().for_each(|snapshot| snapshot.coordinates.fill(value));
        }
        check(&comparison);
    }
    for length in 0..3 {
        let mut comparison = outcomes::comparison(9, 2);
        outcomes::alter(&mut comparison, |curve| curve.truncate(length));
        check(&comparison);
        comparison.limit.t.truncate(length);
        comparison.limit.arrays.snapshots.truncate(length);
        check(&comparison);
    }
}

#[test]
fn a_bad_status_puts_the_notes_first() {
    let mut comparison = outcomes::comparison(9, 8);
    comparison.sgd.as_mut().unwrap().notes.push("Try `step < 0.001`.".to_owned().into());
    assert!(!page(&comparison).html().contains("role=\"alert\""));
    comparison.status = Status::Diverged;
    let html = page(&comparison).html();
    let alert = html.split_once("role=\"alert\"").unwrap().1.split_once("</aside>").unwrap().0;
    assert!(alert.contains("diverged") && alert.contains("Try <code>step &lt; 0.001</code>."));
}

#[test]
fn users_text_stays_text() {
    let text = "<u>$x_1$ & \"y\"\u{1}";
    let mut run = outcomes::run(9, 8, 0.0);
    let mean = run.measures.get(&["observables", "norm"]).unwrap().clone();
    run.measures.0.shift_remove("observables");
    *run.measures.entry(&["observables", text]) = mean;
    (run.method, run.notes) = (text.into(), vec![text.to_owned().into()]);
    let page = Page {
        about: About { title: text, settings: text, ..About::default() },
        subject: subject(Outcome::of_run(Solver::Limit, run)),
    };
    let html = page.html();
    assert!(!html.contains("<u>"));
    // The title twice, the note, the axis, the caption, the method and the settings.
    assert_eq!(html.matches("&lt;u&gt;$x_1$ &amp; &quot;y&quot;").count(), 7);
    assert!(figure(page, "observable-1").render(Format::Pdf).is_ok());
}

#[test]
fn files_have_their_text_without_system_fonts() {
    let comparison = outcomes::comparison(41, 8);
    let risk = figure(page(&comparison), "risk");
    let pdf = String::from_utf8_lossy(&risk.render(Format::Pdf).unwrap()).into_owned();
    assert!(pdf.starts_with("%PDF") && pdf.contains("RhoflowFigures-Italic") && pdf.matches("/FontFile2").count() == 2);
    // Only the x axis's label lies in the lowest twentieth.
    let image = Pixmap::decode_png(&risk.render(Format::Png).unwrap()).unwrap();
    let foot = &image.pixels()[image.pixels().len() * 19 / 20..];
    assert!(foot.iter().filter(|pixel| pixel.red() < 100).count() > 300);
    assert!(image.width() > 1500 && image.pixels().iter().all(|pixel| pixel.is_opaque()));
}

/// The converter to PDF and PNG sets a whole label upright if the italic font lacks one of its characters.
#[test]
fn the_fonts_have_every_character_of_their_labels() {
    let files: [&[u8]; 2] = [include_bytes!("../../fonts/regular.ttf"), include_bytes!("../../fonts/italic.ttf")];
    let faces = files.map(|file| ttf_parser::Face::parse(file, 0).unwrap());
    for figure in page(&outcomes::comparison(9, 8)).figures() {
        let svg = svg(&figure);
        let document = resvg::usvg::roxmltree::Document::parse(&svg).unwrap();
        for label in document.descendants().filter(|node| node.has_tag_name("text")) {
            let face = &faces[usize::from(label.children().any(|span| span.has_attribute("font-style")))];
            let text: String = label.children().filter_map(|span| span.text()).collect();
            assert!(text.chars().all(|letter| face.glyph_index(letter).is_some()), "{text}");
        }
    }
}
