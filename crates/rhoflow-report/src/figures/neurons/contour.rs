//! The level sets of a field on a lattice.

use crate::chart::Point;
use contour::ContourBuilder;
use ndarray::{Array2, s};

/// Where the `contour` crate sees the field's first value: in the middle of a cell, and after the border.
const FIRST_VALUE: f64 = 1.5;

/// The closed outlines of where `field` is at least `level` > 0, in units of its indices. Holes run the other way.
pub fn outlines(field: &Array2<f64>, level: f64) -> Vec<Vec<Point>> {
    // With a border of zeros, an outline is interpolated at the field's edge as it is elsewhere.
    let (rows, columns) = (field.nrows() + 2, field.ncols() + 2);
    let mut bordered = Array2::zeros((rows, columns));
    bordered.slice_mut(s![1..=field.nrows(), 1..=field.ncols()]).assign(field);
    let values = bordered.as_slice().expect("rows are contiguous");
    let lines = ContourBuilder::new(columns, rows, true).lines(values, &[level]).expect("one value for each cell");
    // The crate's y counts the rows, and its x the columns.
    let rings = lines.iter().flat_map(|line| line.geometry());
    rings.map(|ring| ring.coords().map(|point| [point.y - FIRST_VALUE, point.x - FIRST_VALUE]).collect()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::f64::consts::PI;

    #[test]
    fn a_ring_has_an_outline_and_a_hole() {
        let ring = |(i, j): (usize, usize)| 10.0 - ((i as f64 - 30.0).hypot(j as f64 - 30.0) - 15.0).abs();
        let area =
            |outline: &Vec<Point>| outline.windows(2).map(|p| p[0][0] * p[1][1] - p[1][0] * p[0][1]).sum::<f64>() / 2.0;
        let mut areas: Vec<f64> = outlines(&Array2::from_shape_fn((61, 61), ring), 5.0).iter().map(area).collect();
        areas.sort_by(|a, b| b.total_cmp(a));
        assert_eq!(areas.len(), 2);
        assert!(
            (areas[0] / (400.0 * PI) - 1.0).abs() < 0.01 && (areas[1] / (100.0 * PI) + 1.0).abs() < 0.01,
            "{areas:?}"
        );
    }

    #[test]
    fn a_peak_in_a_corner_is_outlined_around_its_indices() {
        let mut field = Array2::zeros((2, 5));
        field[[0, 4]] = 4.0;
        let [outline] = &outlines(&field, 3.0)[..] else { panic!("one peak has one outline") };
        assert_eq!((outline.len(), outline.first()), (5, outline.last()));
        for corner in [[-0.25, 4.0], [0.25, 4.0], [0.0, 3.75], [0.0, 4.25]] {
            assert!(outline.contains(&corner), "{outline:?}");
        }
    }
}
