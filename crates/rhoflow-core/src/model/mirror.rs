//! A change of sign in some rows. If it changes neither the start nor the risk, each particle's image moves as its image,
//! so half of the particles are enough.

use super::{Cloud, CloudView};
use ndarray::Array2;

/// A bit for each row whose sign changes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mirror(u64);

impl Mirror {
    /// `None` past the 64th row.
    pub fn of(rows: impl IntoIterator<Item = usize>) -> Option<Self> {
        rows.into_iter().try_fold(0, |bits, row| Some(bits | 1u64.checked_shl(row as u32)?)).map(Self)
    }

    /// The mirrors in each choice of these rows.
    pub fn among(rows: &[usize]) -> Vec<Self> {
        let chosen = |choice: usize| Self::of((0..rows.len()).filter(|i| choice >> i & 1 == 1).map(|i| rows[i]));
        (1..1 << rows.len()).filter_map(chosen).collect()
    }

    pub fn flips(self, row: usize) -> bool {
        row < 64 && self.0 >> row & 1 == 1
    }

    fn image(self, row: usize, x: f64) -> f64 {
        if self.flips(row) { 0.0 - x } else { x }
    }

    /// The points on one side with twice their mass, and those on the mirror. `None` unless the cloud is its own image, to the bit.
    pub fn fold(self, cloud: CloudView) -> Option<Cloud> {
        let (CloudView { theta, mass }, points) = (cloud, 0..cloud.mass.len());
        let key = |mirror: Self, point: usize| {
            let coordinates = (0..theta.nrows()).map(move |row| mirror.image(row, theta[[row, point]]));
            coordinates.chain([mass[point]]).map(|x| (x + 0.0).to_bits())
        };
        let sorted = |mirror: Self| {
            let mut keys: Vec<Vec<u64>> = points.clone().map(|point| key(mirror, point).collect()).collect();
            keys.sort_unstable();
            keys
        };
        // One point rules out most mirrors.
        (points.clone().any(|point| key(Self(0), point).eq(key(self, 0))) && sorted(self) == sorted(Self(0)))
            .then_some(())?;
        let side = |point| {
            (0..theta.nrows()).filter(|&row| self.flips(row)).map(|row| theta[[row, point]]).find(|&x| x != 0.0)
        };
        let weighted = |point| match side(point) {
            Some(x) => (x > 0.0).then_some((point, 2.0 * mass[point])),
            None => Some((point, mass[point])),
        };
        Some(cloud.pick(points.filter_map(weighted)))
    }

    /// Each point and then its image, which share its mass.
    pub fn unfold(self, CloudView { theta, mass }: CloudView) -> Cloud {
        let entry = |(row, i): (usize, usize)| {
            if i % 2 == 0 { theta[[row, i / 2]] } else { self.image(row, theta[[row, i / 2]]) }
        };
        Cloud {
            theta: Array2::from_shape_fn((theta.nrows(), 2 * mass.len()), entry),
            mass: mass.iter().flat_map(|mass| [0.5 * mass; 2]).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use ndarray::array;

    #[test]
    fn only_a_cloud_that_is_its_own_image_folds() {
        let cloud =
            Cloud { theta: array![[-1.0, 0.0, 1.0], [2.0, 0.0, -2.0], [3.0, 4.0, 3.0]], mass: vec![0.3, 0.4, 0.3] };
        let folding: Vec<_> =
            Mirror::among(&[0, 1, 2]).into_iter().filter_map(|m| Some((m, m.fold(cloud.view())?))).collect();
        let half = Cloud { theta: array![[0.0, 1.0], [0.0, -2.0], [4.0, 3.0]], mass: vec![0.4, 0.6] };
        assert_eq!(folding, [(Mirror::of([0, 1]).unwrap(), half)]);
        let lopsided = Cloud { mass: vec![0.2, 0.4, 0.4], ..cloud };
        assert!(folding[0].0.fold(lopsided.view()).is_none());
    }
}
