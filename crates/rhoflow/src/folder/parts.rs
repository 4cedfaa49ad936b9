//! The arrays of an outcome, to and from the files that hold them.

use crate::Outcome;
use crate::arrays::{self, Arrays, View};
use ndarray::{Array2, ArrayD, ArrayView1, aview0};
use rhoflow_core::model::Cloud;
use rhoflow_core::outcome::{Density, Run, Snapshot, Solver};

pub const SNAPSHOTS: &str = "snapshots.npz";
pub const WEIGHTS: &str = "weights.npz";
pub const ALL_WEIGHTS: [&str; 2] = [WEIGHTS, "weights.safetensors"];
pub const ORIGIN: &str = "start.npz";
pub const DENSITY: &str = "density.npz";
pub const LAW: &str = "law.npz";

/// Each array file of the outcome, with its contents.
pub fn files(outcome: &Outcome) -> Vec<(&'static str, Vec<View<'_>>)> {
    let runs = &outcome.runs;
    let mut files =
        vec![(SNAPSHOTS, runs.iter().flat_map(|(solver, run)| snapshot_views(solver.name(), run)).collect())];
    for (solver, run) in runs {
        if let Some(network) = &run.arrays.weights {
            files.extend(ALL_WEIGHTS.map(|name| (name, arrays::weights(network))));
        }
        files.extend(run.arrays.origin.iter().map(|origin| (ORIGIN, arrays::weights(origin))));
        files.extend(run.arrays.density.iter().map(|density| (DENSITY, arrays::density(density))));
        if let Some(Cloud { theta, mass }) = run.arrays.law.as_ref().filter(|_| *solver == Solver::Limit) {
            let views = [("theta", theta.view().into_dyn()), ("mass", ArrayView1::from(mass).into_dyn())];
            files.push((LAW, views.map(|(name, view)| (name.to_owned(), view)).into()));
        }
    }
    files.retain(|(_, views)| !views.is_empty());
    files
}

/// `SOLVER/INDEX/t`, `SOLVER/INDEX/mass`, and one array for each coordinate, such as `limit/0/s1`.
fn snapshot_views<'a>(solver: &'a str, run: &'a Run) -> impl Iterator<Item = View<'a>> {
    run.arrays.snapshots.iter().enumerate().flat_map(move |(index, snapshot)| {
        let rows = snapshot.names.iter().map(String::as_str).zip(snapshot.coordinates.rows());
        let vectors = [("mass", ArrayView1::from(&snapshot.mass))].into_iter().chain(rows);
        let all = [("t", aview0(&snapshot.t).into_dyn())]
            .into_iter()
            .chain(vectors.map(|(name, row)| (name, row.into_dyn())));
        all.map(move |(name, array)| (format!("{solver}/{index}/{name}"), array))
    })
}

/// One solver's snapshots, or `None` if the arrays do not fit together.
pub fn snapshots(arrays: &Arrays, solver: &str) -> Option<Vec<Snapshot>> {
    let prefixes = (0..).map(|index| format!("{solver}/{index}/"));
    let snapshot = |prefix: String| {
        let entries = arrays.0.iter().filter_map(|(name, array)| Some((name.strip_prefix(&prefix)?, array)));
        let (names, rows): (Vec<&str>, Vec<&ArrayD<f64>>) =
            entries.filter(|(name, _)| !["t", "mass"].contains(name)).unzip();
        let mass: Vec<f64> = arrays.get(&format!("{prefix}mass"))?.iter().copied().collect();
        let coordinates =
            Array2::from_shape_vec((rows.len(), mass.len()), rows.into_iter().flatten().copied().collect());
        let (t, names) = (*arrays.get(&format!("{prefix}t"))?.first()?, names.into_iter().map(String::from).collect());
        Some(Snapshot { t, names, coordinates: coordinates.ok()?, mass })
    };
    prefixes.take_while(|prefix| arrays.get(&format!("{prefix}t")).is_some()).map(snapshot).collect()
}

/// The density, or `None` if the arrays do not fit together.
pub fn density(arrays: Arrays) -> Option<Density> {
    let axis = |(name, edges): &(String, ArrayD<f64>)| {
        Some((name.strip_prefix("edges_")?.to_owned(), edges.flatten().to_vec()))
    };
    let edges: Vec<(String, Vec<f64>)> = arrays.0.iter().filter_map(axis).collect();
    let (_, mass) = arrays.0.into_iter().find(|(name, _)| name == "mass")?;
    let fits = mass.shape().iter().skip(1).map(|cells| cells + 1).eq(edges.iter().map(|(_, edges)| edges.len()));
    fits.then_some(Density { edges, mass })
}

/// The limit's last particles, or `None` if the arrays do not fit together.
pub fn law(arrays: &Arrays) -> Option<Cloud> {
    let theta: Array2<f64> = arrays.get("theta")?.as_standard_layout().into_owned().into_dimensionality().ok()?;
    let mass = arrays.get("mass")?.flatten().to_vec();
    (theta.ncols() == mass.len()).then_some(Cloud { theta, mass })
}
