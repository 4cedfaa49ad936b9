//! A law of neurons at one time, given by weighted particles or on a grid, and its marginals.

use super::coordinate::Coordinate;
use super::lattice::Lattice;
use ndarray::{ArrayD, ArrayView1, Axis, Ix2};
use rhoflow_core::outcome::{Density, Snapshot};

/// The fraction of the mass that may lie beyond each end of an axis.
const TAIL: f64 = 0.001;
/// Values beyond this size belong to a run that has blown up.
const LARGEST: f64 = 1e30;

#[derive(Clone, Copy)]
pub enum Law<'a> {
    Particles(&'a Snapshot),
    /// `particles` serve for the variables that have no axis.
    Grid {
        density: &'a Density,
        time: usize,
        particles: Option<&'a Snapshot>,
    },
}

impl<'a> Law<'a> {
    fn particles(self) -> Option<&'a Snapshot> {
        match self {
            Self::Particles(particles) => Some(particles),
            Self::Grid { particles, .. } => particles,
        }
    }

    pub fn names(self) -> Vec<&'a str> {
        let axes = if let Self::Grid { density, .. } = self { density.edges.as_slice() } else { &[] };
        let rows = self.particles().into_iter().flat_map(|particles| &particles.names);
        rows.chain(axes.iter().map(|(name, _)| name)).map(String::as_str).collect()
    }

    /// If the grid has these axes: their edges, and the mass summed over the others.
    pub fn cells<const N: usize>(self, names: [&str; N]) -> Option<([&'a [f64]; N], ArrayD<f64>)> {
        let Self::Grid { density, time, .. } = self else { return None };
        let position = |name: &&str| density.edges.iter().position(|(axis, _)| axis == name);
        let kept: Vec<usize> = names.iter().map(position).collect::<Option<_>>()?;
        let order: Vec<usize> =
            (0..density.edges.len()).filter(|axis| !kept.contains(axis)).chain(kept.clone()).collect();
        let mut mass = ndarray::CowArray::from(density.mass.index_axis(Axis(0), time).permuted_axes(order));
        while mass.ndim() > N {
            mass = mass.sum_axis(Axis(0)).into();
        }
        Some((std::array::from_fn(|index| density.edges[kept[index]].1.as_slice()), mass.into_owned()))
    }

    /// Calls `visit` with each value of a coordinate and its mass.
    pub fn for_each(self, name: &str, mut visit: impl FnMut(f64, f64)) -> Option<()> {
        if let Some(([edges], mass)) = self.cells([name]) {
            edges.windows(2).zip(mass).for_each(|(cell, mass)| visit(cell[0].midpoint(cell[1]), mass));
        } else {
            let particles = self.particles()?;
            let pairs = row(particles, name)?.into_iter().zip(&particles.mass);
            pairs.filter(|(value, _)| value.abs() < LARGEST).for_each(|(&value, &mass)| visit(value, mass));
        }
        Some(())
    }

    /// About `count` values of equal mass in place of a coordinate's weighted ones: one from each stratum of the mass.
    fn resampled(self, name: &str, count: usize) -> Option<Vec<f64>> {
        let (mut sample, mut reached, mut next) = (Vec::with_capacity(count), 0.0, 0.5);
        self.for_each(name, |value, mass| {
            reached += mass * count as f64;
            while next < reached && sample.len() < count {
                sample.push(value);
                next = sample.len() as f64 + jitter(sample.len());
            }
        })?;
        Some(sample)
    }

    /// The interval that holds all but the tails of a coordinate's mass.
    pub fn bulk(self, name: &str) -> Option<[f64; 2]> {
        let mut sample = self.resampled(name, 2500)?;
        let tail = (TAIL * sample.len() as f64) as usize;
        let ranks = [tail, sample.len().checked_sub(tail + 1)?];
        Some(ranks.map(|rank| *sample.select_nth_unstable_by(rank, f64::total_cmp).1))
    }

    pub fn lattice(self, plane: [&Coordinate; 2]) -> Option<Lattice> {
        let ranges = plane.map(|coordinate| coordinate.range);
        if let Some((edges, mass)) = self.cells(plane.map(|coordinate| coordinate.name.as_str())) {
            return Some(Lattice::of_cells(ranges, edges, &mass.into_dimensionality::<Ix2>().ok()?));
        }
        let particles = self.particles()?;
        let [x, y] = plane.map(|coordinate| row(particles, &coordinate.name));
        let points = x?.into_iter().zip(y?).zip(&particles.mass).map(|((&x, &y), &mass)| ([x, y], mass));
        Some(Lattice::of_particles(ranges, points))
    }
}

pub fn row<'a>(snapshot: &'a Snapshot, name: &str) -> Option<ArrayView1<'a, f64>> {
    snapshot.names.iter().zip(snapshot.coordinates.rows()).find(|(own, _)| *own == name).map(|(_, row)| row)
}

/// A fraction that follows no period in `index`, since particles on a product rule and paired neurons do.
fn jitter(index: usize) -> f64 {
    f64::from((index as u32).wrapping_mul(0x9e37_79b9)) / 2f64.powi(32)
}

/// At most `most` distinct indices below `count`, as a fair sample.
pub fn spread(count: usize, most: usize) -> impl Iterator<Item = usize> {
    let shown = count.min(most);
    (0..shown).map(move |index| {
        let [from, to] = [index, index + 1].map(|stratum| stratum * count / shown);
        from + (jitter(index) * (to - from) as f64) as usize
    })
}

/// At most `most` evenly spaced indices below `count`, the first and the last among them.
pub fn evenly(count: usize, most: usize) -> impl Iterator<Item = usize> {
    let shown = count.min(most);
    (0..shown).map(move |index| index * (count - 1) / (shown - 1).max(1))
}

#[cfg(test)]
mod tests {
    use super::*;
    use ndarray::{Array, array};

    #[test]
    fn far_particles_count_only_if_they_have_mass() {
        let bulk = |far: f64| {
            let (names, coordinates) = (vec!["a".into()], array![[-1.0, 500.0, 2.0]]);
            Law::Particles(&Snapshot { t: 0.0, names, coordinates, mass: vec![0.5, far, 0.5 - far] }).bulk("a")
        };
        assert_eq!([bulk(1e-5), bulk(0.01)], [Some([-1.0, 2.0]), Some([-1.0, 500.0])]);
    }

    #[test]
    fn a_marginal_has_its_axes_in_the_order_asked_for() {
        let mass =
            Array::from_shape_fn((2, 2, 3, 4), |(t, a, s, r)| (1000 * t + 100 * a + 10 * s + r) as f64).into_dyn();
        let edges = [("a", 3), ("s1", 4), ("r", 5)].map(|(name, count)| (name.to_string(), vec![0.0; count])).into();
        let density = Density { edges, mass };
        let (edges, mass) = Law::Grid { density: &density, time: 1, particles: None }.cells(["r", "a"]).unwrap();
        assert_eq!((edges.map(<[f64]>::len), mass.shape()), ([5, 3], [4, 2].as_slice()));
        assert_eq!(mass[[3, 1]], 1103.0 + 1113.0 + 1123.0);
    }

    #[test]
    fn a_sample_of_paired_neurons_has_both_signs() {
        let odd = spread(4000, 1000).filter(|index| index % 2 == 1).count();
        assert!((450..550).contains(&odd), "{odd}");
        assert!(spread(7, 1000).eq(0..7));
    }
}
