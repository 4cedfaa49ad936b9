//! The HTML page.

mod study;
mod summary;

pub use study::StudyPage;

use crate::Subject;
use crate::chart::{Figure, Label, escape, font_faces};
use crate::figures::{self, Section};

const CONVENTIONS: [(&str, &str); 6] = [
    ("Network", "$f(x) = (α/N) Σ_i a_i σ(w_i·x + b_i)$, with $N$ neurons $θ = (a, b, w)$."),
    (
        "Risk",
        "The mean of $(y − f)^2$, without a factor ½, or of the loss in the settings. It includes label noise and leaves \
         out the penalty. A paper that uses $½(y − f)^2$ has half this risk and twice this time.",
    ),
    (
        "Time",
        "$t$ is the number of steps times the step $h$. One step is that of plain SGD on the loss with the learning \
         rate $h N$. Gradient flow is $h$ → 0.",
    ),
    (
        "Limit",
        "As $N$ → ∞ and $h$ → 0 the neurons follow a law $ρ_t$ with $∂_tρ = 2 div(ρ ∇Ψ)$, where \
         $Ψ(θ) = E[(f − y) α a σ(w·x + b)]$ for the squared loss. Rates, decay and temperature add their own terms.",
    ),
    (
        "Coordinates",
        "$s$ is the part of $w$ along the directions that the target depends on, and $r$ is the length of the rest, \
         with one $r$ for each block of inputs.",
    ),
    (
        "Errors",
        "For the limit and the flow, the error of a risk is estimated by refining the computation in every direction. \
         For SGD it is the error of measuring this one network’s risk, not the spread over seeds.",
    ),
];

#[derive(Clone, Copy, Debug)]
pub struct Page<'a> {
    pub title: &'a str,
    /// The experiment file, with every default filled in.
    pub settings: &'a str,
    pub subject: Subject<'a>,
}

pub trait Report {
    /// The page's figures, in its order.
    fn figures(&self) -> Vec<Figure>;

    /// The whole report, as one file that needs no other.
    fn html(&self) -> String;
}

impl Report for Page<'_> {
    fn figures(&self) -> Vec<Figure> {
        figures::sections(self.subject).into_iter().flat_map(|section| section.figures).collect()
    }

    fn html(&self) -> String {
        let Self { title, settings, subject } = *self;
        let parts =
            [summary::headline(title, subject), sections(&figures::sections(subject)), summary::methods(subject)];
        whole(title, parts, settings)
    }
}

/// A page's own parts, and then what every page ends with.
fn whole(title: &str, parts: [String; 3], settings: &str) -> String {
    let conventions = definitions(CONVENTIONS.map(|(term, text)| (term.into(), text.into())));
    let end = format!("<h2>Conventions</h2>\n{conventions}<h2>Settings</h2>\n<pre>{}</pre>\n", escape(settings));
    document(title, &(parts.concat() + &end))
}

fn document(title: &str, body: &str) -> String {
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>{} · rhoflow</title>\n\
         <style>\n{}{}</style>\n</head>\n<body>\n{body}<footer>Made by rhoflow {}. The typeface is a subset of STIX General, \
         © the STI Pub Companies, under the SIL Open Font License 1.1.</footer>\n</body>\n</html>\n",
        escape(title),
        include_str!("style.css"),
        font_faces(),
        env!("CARGO_PKG_VERSION"),
    )
}

fn sections(sections: &[Section]) -> String {
    let mut html = String::new();
    for Section { heading, figures, slides } in sections {
        let figures: String = figures.iter().map(captioned).collect();
        html += &format!("<h2>{heading}</h2>\n<div class=\"figures\">\n{figures}</div>\n{}", slider(slides));
    }
    html
}

fn captioned(figure: &Figure) -> String {
    let class = if figure.grid.columns > 1 { " class=\"wide\"" } else { "" };
    let (name, caption) = (&figure.name, figure.caption.html());
    format!("<figure id=\"{name}\"{class}>{}<figcaption>{caption}</figcaption></figure>\n", figure.svg(""))
}

/// It starts at the last slide, which is also what shows without JavaScript.
fn slider(slides: &[(Label, Figure)]) -> String {
    let last @ 1.. = slides.len().saturating_sub(1) else { return String::new() };
    let slide = |(index, (time, figure)): (usize, &(Label, Figure))| {
        let hidden = if index == last { "" } else { " hidden" };
        format!("<div class=\"slide\"{hidden}><p>{}</p>{}</div>\n", time.html(), figure.svg(""))
    };
    format!(
        "<div id=\"slider\">\n<div class=\"controls\"><button>Play</button>\
         <input type=\"range\" max=\"{last}\" value=\"{last}\" aria-label=\"time\" autocomplete=\"off\"></div>\n\
         {}</div>\n<script>\n{}</script>\n",
        slides.iter().enumerate().map(slide).collect::<String>(),
        include_str!("slider.js"),
    )
}

fn definitions(rows: impl IntoIterator<Item = (Label, Label)>) -> String {
    let row = |(term, text): (Label, Label)| format!("<div><dt>{}</dt><dd>{}</dd></div>\n", term.html(), text.html());
    format!("<dl>\n{}</dl>\n", rows.into_iter().map(row).collect::<String>())
}
