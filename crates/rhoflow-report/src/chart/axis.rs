//! From values to pixels: an axis's range and its ticks.

use super::Label;

/// No axis reaches further, so that no arithmetic on its range overflows or underflows.
const LARGEST: f64 = 1e150;

#[derive(Clone, Debug)]
pub struct Axis {
    pub label: Label,
    log: bool,
    /// The range always holds these values…
    held: Vec<f64>,
    /// …and follows the data, but not beyond these bounds.
    bounds: [f64; 2],
    /// The room at each end, as a fraction of the range.
    margin: f64,
    /// Values at which a line crosses the panel, each with a short name.
    pub(super) marked: Vec<(f64, Label)>,
}

impl Axis {
    pub fn linear(label: impl Into<Label>) -> Self {
        Self {
            label: label.into(),
            log: false,
            held: vec![],
            bounds: [-LARGEST, LARGEST],
            margin: 0.04,
            marked: vec![],
        }
    }

    /// Values that are not positive are left out.
    pub fn log(label: impl Into<Label>) -> Self {
        Self { log: true, bounds: [1.0 / LARGEST, LARGEST], ..Self::linear(label) }
    }

    /// An axis from `low` to `high` exactly.
    pub fn between(self, [low, high]: [f64; 2]) -> Self {
        self.holding(low).holding(high).within(low, high).tight()
    }

    pub fn holding(mut self, value: f64) -> Self {
        self.held.push(value);
        self
    }

    pub fn within(self, low: f64, high: f64) -> Self {
        Self { bounds: [self.bounds[0].max(low), self.bounds[1].min(high)], ..self }
    }

    pub fn marking(self, marked: Vec<(f64, Label)>) -> Self {
        Self { marked, ..self }
    }

    pub fn tight(self) -> Self {
        Self { margin: 0.0, ..self }
    }

    pub(super) fn shows(&self, value: f64) -> bool {
        value.is_finite() && (!self.log || value > 0.0)
    }

    /// The scale for data between `extent`'s ends, on an axis of `length` pixels.
    pub(super) fn scale(&self, extent: Option<[f64; 2]>, length: f64) -> Scale {
        let values = extent.iter().flatten().chain(&self.held).filter(|&&value| self.shows(value));
        let bounded = values.map(|value| value.min(self.bounds[1]).max(self.bounds[0]).min(LARGEST));
        let levels = bounded.map(|value| if self.log { value.log10() } else { value });
        let [low, high] = levels.map(|x| [x, x]).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]).unwrap_or([0.0, 1.0]);
        let size = low.abs().max(high.abs());
        let room = match high - low {
            span if self.log && span < 1e-6 => 0.5,
            _ if size < 1.0 / LARGEST => 1.0,
            span if span < 1e-9 * size => 0.1 * size,
            span => self.margin * span,
        };
        Scale { log: self.log, low: low - room, high: high + room, length }
    }
}

/// `low` and `high` are logarithms on a log axis.
#[derive(Clone, Copy, Debug)]
pub struct Scale {
    pub(super) log: bool,
    pub(super) low: f64,
    pub(super) high: f64,
    pub length: f64,
}

/// A minor tick has no label.
pub struct Tick {
    pub pixel: f64,
    pub label: Option<Label>,
}

impl Scale {
    /// The distance from the axis's low end. Far values are brought near enough for any renderer.
    pub fn pixel(&self, value: f64) -> f64 {
        let level = if self.log { value.max(0.0).log10() } else { value };
        ((level - self.low) / (self.high - self.low)).clamp(-100.0, 100.0) * self.length
    }

    pub fn value(&self, pixel: f64) -> f64 {
        let level = self.low + pixel / self.length * (self.high - self.low);
        if self.log { 10f64.powf(level) } else { level }
    }

    /// Labelled ticks are about `spacing` pixels apart.
    pub fn ticks(&self, spacing: f64) -> Vec<Tick> {
        let count = (self.length / spacing).max(2.5);
        let ticks = if self.log && self.high - self.low > 0.8 { self.decades(count) } else { self.multiples(count) };
        let placed = ticks.into_iter().map(|(value, label)| Tick { pixel: self.pixel(value), label });
        placed.filter(|tick| (-0.01..self.length + 0.01).contains(&tick.pixel)).collect()
    }

    fn multiples(&self, count: f64) -> Vec<(f64, Option<Label>)> {
        let (low, high) = (self.value(0.0), self.value(self.length));
        let step = round_step((high - low) / count);
        let (size, place) = (low.abs().max(high.abs()), (step.log10() + 1e-9).floor());
        let label = |value: f64| match value {
            0.0 => Label::plain("0"),
            _ if (2e-3..1e5).contains(&size) => Label::decimal(&format!("{value:.*}", -place as usize)),
            _ => Label::scientific(&format!("{value:.*e}", (size.log10().floor() - place) as usize)),
        };
        let values = ((low / step).floor() as i64..=(high / step).ceil() as i64).map(|index| index as f64 * step);
        values.map(|value| (value, Some(label(value)))).collect()
    }

    fn decades(&self, count: f64) -> Vec<(f64, Option<Label>)> {
        let span = self.high - self.low;
        let stride = round_step(span / (1.3 * count)).max(1.0) as i32;
        let few = span < 2.3;
        let mut ticks = vec![];
        for power in self.low.floor() as i32..=self.high.ceil() as i32 {
            for digit in 1..if stride == 1 && self.length > 22.0 * span { 10 } else { 2 } {
                let value = f64::from(digit) * 10f64.powi(power);
                let label = match digit {
                    1 | 2 | 5 if few => Some(Label::number(value)),
                    1 if power % stride == 0 => Some(Label::scientific(&format!("1e{power}"))),
                    _ => None,
                };
                if label.is_some() || stride <= 5 {
                    ticks.push((value, label));
                }
            }
        }
        ticks
    }
}

/// The nearest of 1, 2 and 5 times a power of ten.
fn round_step(step: f64) -> f64 {
    let unit = 10f64.powf(step.log10().floor());
    unit * [1.0, 2.0, 5.0].into_iter().find(|digit| step <= 1.35 * digit * unit).unwrap_or(10.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(axis: Axis, extent: [f64; 2]) -> Vec<String> {
        let ticks = axis.scale(Some(extent), 250.0).ticks(50.0);
        ticks.iter().filter_map(|tick| tick.label.as_ref().map(Label::html)).collect()
    }

    #[test]
    fn ticks_are_round() {
        assert_eq!(
            labels(Axis::linear(""), [-0.21, 0.7]),
            ["−0.2", "0.0", "0.2", "0.4", "0.6"].map(|x| x.replace("0.0", "0"))
        );
        assert_eq!(labels(Axis::log(""), [0.03, 1.3]), ["0.05", "0.1", "0.2", "0.5", "1"]);
        assert_eq!(labels(Axis::log(""), [1e-3, 1.0]), ["−3", "−2", "−1", "0"].map(|p| format!("10<sup>{p}</sup>")));
    }

    #[test]
    fn every_range_gets_a_few_distinct_labels() {
        let ends = [0.0, 5e-324, 1e-200, 1e-9, 0.3, 1.0, 1.0 + 1e-15, 1.0 + 1e-7, 1.3, 7.0, 49.0, 1e5, 1e40, f64::MAX];
        for (index, &low) in ends.iter().enumerate() {
            for &high in &ends[index..] {
                for (axis, low) in [(Axis::linear(""), low), (Axis::linear(""), -low), (Axis::log(""), low)] {
                    let shown = labels(axis, [low, high]);
                    let distinct = shown.windows(2).all(|pair| pair[0] != pair[1]);
                    assert!(distinct && (2..=10).contains(&shown.len()), "{low:e} to {high:e}: {shown:?}");
                }
            }
        }
    }
}
