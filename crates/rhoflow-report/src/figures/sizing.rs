//! `width`: the band that a run must stay in, what moves it, and how the runs did.

use super::Section;
use super::time::axis_of_times;
use crate::chart::{Axis, Figure, Label, Mark, Panel, Pen, Shape, colour};
use rhoflow_core::study::{Sizing, Trial};

pub fn sections(sizing: &Sizing) -> Vec<Section> {
    let Sizing { t, risk, goal, .. } = sizing;
    let (time, blue) = (axis_of_times([&t[..]]), Pen::new(colour::BLUE));
    let band = t.iter().zip(risk.iter()).map(|(&t, risk)| [t, risk - goal.within, risk + goal.within]).collect();
    let limit = [
        Mark::line(t, risk, super::style::pen(rhoflow_core::outcome::Solver::Limit)).named("mean-field limit"),
        Mark::new(Shape::Band(band), blue.opacity(0.18)).named("the distance allowed"),
    ];
    let causes = [
        Mark::line(t, &sizing.from_width, blue).named("typical part of the width"),
        Mark::line(t, &sizing.from_step, Pen::new(colour::VERMILION)).named("typical part of the step"),
    ];
    let goal_figures = [
        Figure::of_lines(
            "band",
            "SGD’s risk must stay in this band at every output time.",
            [Panel::new(time.clone(), Axis::linear("risk").holding(0.0).holding(risk.peak() + goal.within), limit)],
        ),
        Figure::of_lines(
            "causes",
            "What the width and the step of the answer each add to the risk: the root mean square over seeds, at each time. The numbers at the top are larger: they bound a whole run, with the probability asked for.",
            [Panel::new(time, Axis::linear("distance from the limit").holding(0.0), causes)],
        ),
    ];
    vec![Section::of("The goal", goal_figures), Section::of("The evidence", [check(sizing), trials(sizing)])]
}

fn check(Sizing { check, goal, .. }: &Sizing) -> Option<Figure> {
    let mut errors = check.as_ref()?.errors.to_vec();
    errors.sort_by(f64::total_cmp);
    let share = |count: usize| count as f64 / errors.len() as f64;
    let stairs =
        errors.iter().enumerate().flat_map(|(below, &error)| [[error, share(below)], [error, share(below + 1)]]);
    let dashed = Pen::new(colour::BLACK).dashed();
    let marks = [
        Mark::new(Shape::Line(stairs.collect()), Pen::new(colour::VERMILION)).named("fresh seeds"),
        Mark::line(&[0.0, goal.within], &[goal.confidence; 2], dashed).named("the goal"),
        Mark::line(&[goal.within; 2], &[0.0, goal.confidence], dashed),
    ];
    let x = Axis::linear("largest distance from the limit").holding(0.0).within(0.0, 3.0 * goal.within);
    let caption = "The check: the share of seeds that stay within each distance. It must pass above the corner.";
    Figure::of_lines("check", caption, [Panel::new(x, Axis::linear("share of seeds").holding(1.0), marks)])
}

fn trials(sizing: &Sizing) -> Option<Figure> {
    let cost = |trial: &Trial| trial.width as f64 / trial.step;
    let dots = |trials: &[Trial], colour, name: &str| {
        let points = trials.iter().flat_map(|trial| trial.errors.iter().map(|&error| [cost(trial), error]));
        Mark::new(Shape::Dots(points.collect()), Pen::new(colour).width(4.0).opacity(0.5)).named(name)
    };
    let marks = [
        dots(&sizing.trials, colour::BLUE, "other runs"),
        dots(sizing.check.as_slice(), colour::VERMILION, "the check"),
        Mark::new(Shape::Level(sizing.goal.within), Pen::new(colour::BLACK).dashed()).named("the goal"),
    ];
    let answer = sizing.width.zip(sizing.step).map_or(f64::NAN, |(width, step)| width as f64 / step);
    let x = Axis::log("cost $N/h$").holding(answer);
    let y = Axis::log("largest distance from the limit").within(0.0, 10.0 * sizing.risk.peak().max(sizing.scale));
    let caption = Label::from("Every run that was made. The answer costs ").then(Label::number(answer)).then(".");
    let caption = if answer.is_nan() { "Every run that was made.".into() } else { caption };
    let panels = Vec::from_iter((!sizing.trials.is_empty()).then(|| Panel::new(x, y, marks)));
    Figure::new("trials", caption, crate::chart::PanelGrid::separate(1), panels)
}
