//! The degrees at which neurons have Hermite coefficients. Without a bias, most activations skip every other one.

/// All degrees below this are kept.
pub const LOW: usize = 2;

#[derive(Clone)]
pub struct Degrees {
    pub highest: usize,
    /// The first degree from `LOW` on, and the step to each next one.
    first: usize,
    pub step: usize,
    /// Those up to the highest.
    pub kept: Vec<Degree>,
}

#[derive(Clone, Copy)]
pub struct Degree {
    pub n: usize,
    /// νₙ = √n, or 1 for n = 0.
    pub root: f64,
    /// The places of n + 1 and n + 2 with νₙ and νₙ·√(n + 1), or with 0 if there is none.
    pub above: [(usize, f64); 2],
}

impl Degrees {
    /// Up to the `highest`, and from `LOW` on only those of one `parity`, if it is given.
    pub fn new(highest: usize, parity: Option<usize>) -> Self {
        let (first, step) = parity.map_or((LOW, 1), |parity| (LOW + parity, 2));
        let degrees = Self { highest, first, step, kept: Vec::new() };
        let degree = |n: usize| {
            let root = (n.max(1) as f64).sqrt();
            let above = |by: usize, factor: f64| degrees.place(n + by).map_or((0, 0.0), |place| (place, root * factor));
            Degree { n, root, above: [above(1, 1.0), above(2, (n as f64 + 1.0).sqrt())] }
        };
        Self { kept: (0..=highest).filter(|&n| degrees.place(n).is_some()).map(degree).collect(), ..degrees }
    }

    /// Where degree n stands in a list with an entry for each that is kept.
    pub fn place(&self, n: usize) -> Option<usize> {
        if n < LOW {
            return Some(n);
        }
        n.checked_sub(self.first).filter(|past| past % self.step == 0).map(|past| LOW + past / self.step)
    }

    /// The entries of the kept degrees, from those of all.
    pub fn select<T: Copy>(&self, all: Vec<T>) -> Vec<T> {
        if self.step == 1 {
            return all;
        }
        all[..LOW].iter().chain(all.iter().skip(self.first).step_by(self.step)).copied().collect()
    }
}
