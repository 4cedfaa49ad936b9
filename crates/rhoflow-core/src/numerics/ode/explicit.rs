//! Tsitouras' pair of orders 5 and 4, with its interpolant of order 4.

use super::system::{Attempt, Counted, State, System, combine, cubic_interpolant};
use ndarray::Zip;

pub const ORDER: f64 = 5.0;
pub const EVALUATIONS: f64 = STAGES.len() as f64;

/// The last row is the solution.
const STAGES: [&[f64]; 6] = [
    &[0.161],
    &[-0.008480655492356989, 0.335480655492357],
    &[2.8971530571054935, -6.359448489975075, 4.3622954328695815],
    &[5.325864828439257, -11.748883564062828, 7.4955393428898365, -0.09249506636175525],
    &[5.86145544294642, -12.92096931784711, 8.159367898576159, -0.071584973281401, -0.028269050394068383],
    &[0.09646076681806523, 0.01, 0.4798896504144996, 1.379008574103742, -3.290069515436081, 2.324710524099774],
];
const ERROR: [f64; 7] = [
    -0.001780011052225777,
    -0.0008164344596567469,
    0.007880878010261995,
    -0.1447110071732629,
    0.5823571654525552,
    -0.45808210592918697,
    1.0 / 66.0,
];
const INTERPOLANT: [f64; 7] =
    [-1.0530884977290216, 0.1017, 2.490627285651253, -16.548102889244902, 47.37952196281928, -34.87065786149661, 2.5];

pub fn step(system: &mut Counted<impl System>, y: &State, slope: &State, h: f64) -> Attempt {
    let mut slopes = vec![slope.clone()];
    let (mut before, mut end) = (State::default((0, 0)), State::default((0, 0)));
    for weights in STAGES {
        before = std::mem::replace(&mut end, combine(y.clone(), h, weights, &slopes));
        slopes.push(system.velocity(&end));
    }
    // The last two stages are at the same time, so their difference shows the fastest decay.
    let distance = |x: &State, y: &State| Zip::from(x).and(y).fold(0.0, |sum, x, y| sum + (x - y) * (x - y)).sqrt();
    let stiffness = h * distance(&slopes[6], &slopes[5]) / distance(&end, &before);
    let [first, second] = cubic_interpolant([y, &end], [slope, &slopes[6]], h);
    let [error, third] = [ERROR, INTERPOLANT].map(|weights| combine(State::zeros(y.raw_dim()), h, &weights, &slopes));
    Attempt { end, end_slope: slopes.swap_remove(6), error, interpolant: vec![first, second, third], stiffness }
}
