//! Interval arithmetic: bounds, to rounding, on a function over a whole range of its argument.

use std::f64::consts::{PI, TAU};
use std::ops::{Add, Mul, Neg, Sub};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Interval {
    /// An end that is not a number bounds nothing.
    pub fn new(low: f64, high: f64) -> Self {
        let or = |end: f64, unbounded| if end.is_nan() { unbounded } else { end };
        Self { low: or(low, f64::NEG_INFINITY), high: or(high, f64::INFINITY) }
    }

    pub fn point(value: f64) -> Self {
        Self::new(value, value)
    }

    /// From −`reach` to `reach`.
    pub fn within(reach: f64) -> Self {
        Self::new(-reach, reach)
    }

    pub fn width(self) -> f64 {
        self.high - self.low
    }

    pub fn middle(self) -> f64 {
        0.5 * (self.low + self.high)
    }

    pub fn halves(self) -> [Self; 2] {
        [Self::new(self.low, self.middle()), Self::new(self.middle(), self.high)]
    }

    pub fn contains(self, value: f64) -> bool {
        self.low <= value && value <= self.high
    }

    pub fn meets(self, other: Self) -> bool {
        self.low <= other.high && other.low <= self.high
    }

    pub fn hull(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    /// The image under a function that never falls.
    pub fn rising(self, f: impl Fn(f64) -> f64) -> Self {
        Self::new(f(self.low), f(self.high))
    }

    pub fn abs(self) -> Self {
        Self::new(self.low.max(-self.high).max(0.0), self.high.max(-self.low))
    }

    pub fn recip(self) -> Self {
        if self.low < 0.0 && 0.0 < self.high {
            return Self::within(f64::INFINITY);
        }
        let size = Self::new(self.abs().high.recip(), self.abs().low.abs().recip());
        if self.low < 0.0 { -size } else { size }
    }

    pub fn cos(self) -> Self {
        let reaches = |phase: f64| ((self.high - phase) / TAU).floor() >= ((self.low - phase) / TAU).ceil();
        let ends = Self::point(self.low.cos()).hull(Self::point(self.high.cos()));
        Self::new(if reaches(PI) { -1.0 } else { ends.low }, if reaches(0.0) { 1.0 } else { ends.high })
    }
}

impl Neg for Interval {
    type Output = Self;
    fn neg(self) -> Self {
        Self::new(-self.high, -self.low)
    }
}

impl Add for Interval {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self::new(self.low + other.low, self.high + other.high)
    }
}

impl Sub for Interval {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Mul for Interval {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        // An infinite end stands for large numbers, and 0 times any of them is 0.
        let times = |x: f64, y: f64| Self::point(if x == 0.0 || y == 0.0 { 0.0 } else { x * y });
        let scaled = |x: f64| times(x, other.low).hull(times(x, other.high));
        scaled(self.low).hull(scaled(self.high))
    }
}
