//! How far the network is from the limit, and why.

use super::style::finite_peak;
use crate::chart::{Axis, Figure, Mark, Panel, PanelGrid, Pen, colour};
use rhoflow_core::outcome::Curve;
use rhoflow_core::study::{Comparison, Terms};

pub fn figures(comparison: &Comparison, time: &Axis) -> Vec<Figure> {
    let Comparison { t, gap, gap_error: error, .. } = comparison;
    let outputs = [
        ("risk, $|R_{network} − R_{limit}|$", &gap.risk, &error.risk, colour::VERMILION),
        ("predictor, in $L^2$", &gap.function, &error.function, colour::BLUE),
    ];
    let neurons =
        [("largest", &gap.max, &error.max, colour::BLACK), ("root mean square", &gap.rms, &error.rms, colour::GREEN)];
    let figure = |name, label, caption: &str, gaps: [(&str, &Curve, &Curve, &'static str); 2]| {
        let floor = floor(gaps.iter().map(|gap| gap.1), 1e-3);
        let mut marks = Vec::from(gaps.map(|(name, gap, _, colour)| Mark::line(t, gap, Pen::new(colour)).named(name)));
        let errors = gaps.iter().filter(|gap| finite_peak(gap.2.iter()) > 0.01 * finite_peak(gap.1.iter()));
        marks.extend(errors.map(|(_, _, error, colour)| Mark::line(t, error, Pen::new(colour).dotted())));
        let hint = if marks.len() > 2 {
            " A dotted line is the limit’s own error: a gap near it is not resolved."
        } else {
            ""
        };
        let y = Axis::log(label).within(floor, f64::INFINITY);
        Figure::of_lines(name, format!("{caption}{hint}"), [Panel::new(time.clone(), y, marks)])
    };
    let figures = [
        figure(
            "gap",
            "gap",
            "How far the network is from the limit. The risk’s gap dips where the curves cross.",
            outputs,
        ),
        figure(
            "gap-neurons",
            "distance from neuron to twin",
            "The distance from each neuron to its twin, which starts at the same point and moves in the limit’s field.",
            neurons,
        ),
        comparison.terms.as_ref().and_then(|terms| self::terms(comparison, terms, time)),
    ];
    figures.into_iter().flatten().collect()
}

/// The foot of a log axis: `depth` times the lowest of the curves' peaks, leaving out those that are mere rounding.
fn floor<'a>(curves: impl Iterator<Item = &'a Curve>, depth: f64) -> f64 {
    let peaks: Vec<f64> = curves.map(|curve| finite_peak(curve.iter())).collect();
    let rounding = 1e-10 * finite_peak(&peaks).min(1.0);
    depth * peaks.into_iter().filter(|&peak| peak > rounding).reduce(f64::min).unwrap_or(0.0)
}

fn terms(comparison: &Comparison, terms: &Terms, time: &Axis) -> Option<Figure> {
    let pen = Pen::new;
    let stochastic = ("③ stochastic", Some(&terms.stochastic), pen(colour::VERMILION).width(2.0));
    let proof = [
        ("Grönwall bound", comparison.bound.as_ref(), pen(colour::BLACK).dashed()),
        ("largest gap", Some(&comparison.gap.max), pen(colour::BLACK)),
        ("rms gap", Some(&comparison.gap.rms), pen(colour::GREY).width(4.0).opacity(0.55)),
        ("① time step", Some(&terms.time_step), pen(colour::GREEN).width(2.0)),
        ("② feedback", Some(&terms.feedback), pen(colour::BLUE).width(2.0)),
        stochastic,
        ("rescaling", terms.rescale.as_ref(), pen(colour::GREEN).dashed()),
    ];
    let parts = [
        stochastic,
        ("sampling", Some(&terms.sampling), pen(colour::SKY)),
        ("interaction", Some(&terms.interaction), pen(colour::PURPLE).dashed()),
        ("martingale", Some(&terms.martingale), pen(colour::ORANGE).width(2.0).dotted()),
    ];
    let measured = || proof[1..].iter().chain(&parts).filter_map(|curve| curve.1);
    let ceiling = 1e3 * measured().map(|curve| finite_peak(curve.iter())).fold(0.0, f64::max);
    let y = Axis::log("distance in parameter space").within(floor(measured(), 0.03), ceiling);
    let panel = |title: &str, curves: &[(&str, Option<&Curve>, Pen)]| {
        let marks =
            curves.iter().filter_map(|&(name, curve, pen)| Some(Mark::line(&comparison.t, curve?, pen).named(name)));
        Panel::new(time.clone(), y.clone(), marks).titled(title)
    };
    let panels = [panel("the proof’s three terms", &proof), panel("the parts of ③", &parts)];
    let escapes = comparison.bound.as_ref().is_some_and(|bound| bound.peak() > ceiling);
    let caption = format!(
        "Why a neuron leaves its twin. The gap is the sum of ① the error of a finite step $h$, ② the feedback of the \
         gap so far, and ③ the randomness: sampling only $N$ neurons, their interaction, and the martingale noise of SGD. \
         Each is a root mean square over the neurons, and as vectors they may cancel. Grönwall’s bound on the largest gap \
         uses constants measured along this run: it shows how loose the proof is, and certifies nothing.{}",
        if escapes { " Here it grows beyond the top of the axes." } else { "" }
    );
    let figure = Figure::of_lines("terms", caption, panels)?;
    Some(Figure { grid: PanelGrid { frame: [420.0, 300.0], shared: true, ..figure.grid }, ..figure })
}
