//! Keeps at exactly zero what symmetry keeps at zero.
//!
//! At d = ∞ every s starts at 0, often on an unstable saddle, and rounding alone would push it onto a false curve. So
//! among the coordinates that start at 0, the flow is confined to the smallest subspace that the force does not leave.

use crate::model::{Cloud, Optimizer};
use crate::numerics::random::{Purpose, normal, stream};
use crate::potential::Potential;
use ndarray::{Array2, ArrayViewMut2, Axis};

const PROBES: usize = 16;
const MOST_ROWS: usize = 80;

pub struct Confinement {
    /// The trained rows that start at 0.
    rows: Vec<usize>,
    /// The projection, within them, onto what the flow can reach.
    projection: Array2<f64>,
}

impl Confinement {
    /// `None` if the flow reaches every direction. A force below `precision`, relative to the largest, counts as none.
    pub fn find(potential: &dyn Potential, start: &Cloud, optimizer: &Optimizer, precision: f64) -> Option<Self> {
        let trained = (0..start.theta.nrows()).filter(|&row| optimizer.trains(row));
        let (rows, free): (Vec<usize>, Vec<usize>) =
            trained.partition(|&row| start.theta.row(row).iter().all(|&x| x == 0.0));
        if rows.len() > MOST_ROWS {
            return None;
        }
        let mut random = stream(0, Purpose::Probe, 0);
        let mut nudge = |rows: usize| Array2::from_shape_simple_fn((rows, PROBES), || 0.4 * normal(&mut random));
        let picked: Vec<usize> = (0..PROBES).map(|probe| (2 * probe + 1) * start.count() / (2 * PROBES)).collect();
        let mut projection = Array2::zeros((rows.len(), rows.len()));
        let mut rank = 0;
        while rank < rows.len() {
            // A cloud in general position within the subspace so far shows every direction that can follow.
            let mut probe = Cloud::uniform(start.theta.select(Axis(1), &picked));
            let nudges = [(&free, nudge(free.len())), (&rows, projection.dot(&nudge(rows.len())))];
            for (&row, nudge) in nudges.iter().flat_map(|(rows, nudges)| rows.iter().zip(nudges.rows())) {
                probe.theta.row_mut(row).scaled_add(1.0, &nudge);
            }
            let force = potential.force(probe.view(), None);
            let least = precision * force.fold(0.0, |largest: f64, g| largest.max(g.abs()));
            let force = force.select(Axis(0), &rows);
            let outside = (&force - &projection.dot(&force)).mapv(|g| if g.abs() <= least { 0.0 } else { g });
            let lengths = outside.map_axis(Axis(0), |column| column.dot(&column).sqrt());
            let strongest = (0..PROBES).max_by(|&i, &j| lengths[i].total_cmp(&lengths[j]))?;
            if lengths[strongest] == 0.0 {
                return Some(Self { rows, projection });
            }
            let direction = (&outside.column(strongest) / lengths[strongest]).insert_axis(Axis(1));
            projection += &direction.dot(&direction.t());
            rank += 1;
        }
        None
    }

    /// Whether any of these rows is held back.
    pub fn holds(&self, rows: std::ops::Range<usize>) -> bool {
        self.rows.iter().enumerate().any(|(i, row)| rows.contains(row) && self.projection[[i, i]] < 1.0 - 1e-6)
    }

    /// Whether all these particles start at zero, where it holds.
    pub fn contains(&self, theta: &Array2<f64>) -> bool {
        self.rows.iter().all(|&row| theta.row(row).iter().all(|&x| x == 0.0))
    }

    pub fn project(&self, mut velocity: ArrayViewMut2<f64>) {
        let projected = self.projection.dot(&velocity.select(Axis(0), &self.rows));
        for (&row, values) in self.rows.iter().zip(projected.rows()) {
            velocity.row_mut(row).assign(&values);
        }
    }
}
