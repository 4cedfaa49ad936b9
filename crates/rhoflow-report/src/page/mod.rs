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

/// A figure is never shown smaller than this share of its size, where its least text is 8 pixels. It scrolls instead.
const LEAST_SIZE: f64 = 0.72;

/// The words that every page has.
#[derive(Clone, Copy, Debug, Default)]
pub struct About<'a> {
    pub title: &'a str,
    /// The experiment file, with every default filled in, and the command that runs it.
    pub settings: &'a str,
    pub command: &'a str,
    /// What the terminal showed.
    pub table: &'a str,
}

#[derive(Clone, Copy, Debug)]
pub struct Page<'a> {
    pub about: About<'a>,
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
        let Self { about, subject } = *self;
        let parts =
            [summary::headline(about.title, subject), sections(&figures::sections(subject)), summary::methods(subject)];
        whole(about, parts)
    }
}

/// A page's own parts, and then what every page ends with.
fn whole(about: About, [headline, figures, details]: [String; 3]) -> String {
    let [settings, command, table] = [about.settings, about.command, about.table].map(escape);
    let conventions = definitions(CONVENTIONS.map(|(term, text)| (term.into(), text.into())));
    let body = format!(
        "{headline}{figures}<h2>The table</h2>\n<pre class=\"table\" tabindex=\"0\">{table}</pre>\n{details}\
         <h2>Conventions</h2>\n{conventions}<h2>Settings</h2>\n<pre class=\"command\">{command}</pre>\n<pre>{settings}</pre>\n\
         <script>\n{}{}</script>\n",
        include_str!("readout.js"),
        include_str!("save.js"),
    );
    document(about.title, &body)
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
    let (name, caption, numbers) = (&figure.name, figure.caption.html(), escape(&figure.numbers()));
    format!(
        "<figure id=\"{name}\"{class} data-numbers=\"{numbers}\">{}<figcaption>{caption}</figcaption></figure>\n",
        drawing(figure)
    )
}

fn drawing(figure: &Figure) -> String {
    let (svg, [width, _]) = figure.drawn("");
    format!("<div class=\"drawing\" style=\"--least: {:.0}px\">{svg}</div>", LEAST_SIZE * width)
}

/// It starts at the last slide, which is also what shows without JavaScript.
fn slider(slides: &[(Label, Figure)]) -> String {
    let last @ 1.. = slides.len().saturating_sub(1) else { return String::new() };
    let slide = |(index, (time, figure)): (usize, &(Label, Figure))| {
        let hidden = if index == last { "" } else { " hidden" };
        format!("<div class=\"slide\"{hidden}><p>{}</p>{}</div>\n", time.html(), drawing(figure))
    };
    format!(
        "<div id=\"slider\">\n<div class=\"controls\"><button>Play</button>\
         <label>time <input type=\"range\" max=\"{last}\" value=\"{last}\" autocomplete=\"off\"></label></div>\n\
         {}</div>\n<script>\n{}</script>\n",
        slides.iter().enumerate().map(slide).collect::<String>(),
        include_str!("slider.js"),
    )
}

fn definitions(rows: impl IntoIterator<Item = (Label, Label)>) -> String {
    let row = |(term, text): (Label, Label)| format!("<div><dt>{}</dt><dd>{}</dd></div>\n", term.html(), text.html());
    format!("<dl>\n{}</dl>\n", rows.into_iter().map(row).collect::<String>())
}
