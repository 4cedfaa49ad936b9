//! Which figures an outcome gets, and what is in them. A figure with nothing to show is left out.

mod curves;
mod forecast;
mod gaps;
pub mod laws;
mod learned;
mod measures;
mod neurons;
mod other;
mod section;
mod seeds;
pub mod sizing;
mod style;
mod time;
pub mod words;

pub use neurons::frames;
pub use section::Section;

use crate::Subject;
use time::time_axis;

pub fn sections(subject: Subject) -> Vec<Section> {
    let time = time_axis(subject);
    let section = |heading, figures| Section { heading, figures, slides: vec![] };
    let gaps = subject.comparison().map_or(vec![], |comparison| gaps::figures(&comparison, &time));
    let sections = [
        section("The learning curve", curves::learning(subject, &time)),
        section("The forecast", forecast::figures(subject, &time)),
        neurons::section(subject),
        section("What was learned", learned::figures(subject, &time)),
        section("Measures", measures::figures(subject, &time)),
        section("The gap to the limit", gaps),
        section("Observables", curves::observables(subject, &time)),
        section("Other curves", other::figures(subject, &time)),
    ];
    sections.into_iter().filter(|section| !section.figures.is_empty()).collect()
}
