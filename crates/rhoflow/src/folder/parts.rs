//! The arrays of an outcome, to and from the files that hold them.

use crate::Record;
use crate::arrays::{self, Arrays, View};
use ndarray::{Array2, ArrayD, ArrayView1, aview0};
use rhoflow_core::model::Cloud;
use rhoflow_core::outcome::{Arrays as RunArrays, Density, Kept, Snapshot, Solver};
use std::collections::HashMap;

pub const SNAPSHOTS: &str = "snapshots.npz";
pub const WEIGHTS: &str = "weights.npz";
pub const ALL_WEIGHTS: [&str; 2] = [WEIGHTS, "weights.safetensors"];
pub const ORIGIN: &str = "start.npz";
pub const KEPT: &str = "kept.npz";
pub const RUNS: &str = "runs.npz";
pub const DENSITY: &str = "density.npz";
pub const LAW: &str = "law.npz";

/// Each array file of a record, with its contents. A sweep has one, in which `RUN/FILE/` stands before each name.
pub fn files(record: &Record) -> Vec<(&'static str, Vec<View<'_>>)> {
    let mut files = of_runs(record.outcome.runs.iter().map(|(solver, run)| (*solver, &run.arrays)));
    let mut of_sweep = Vec::new();
    for (index, runs) in record.sweep.iter().flat_map(|sweep| &sweep.arrays).enumerate() {
        for (file, views) in of_runs(runs.iter().map(|(solver, arrays)| (*solver, arrays))) {
            of_sweep.extend(
                file.strip_suffix(".npz").into_iter().flat_map(|stem| under(format!("{index}/{stem}"), views.clone())),
            );
        }
    }
    files.push((RUNS, of_sweep));
    files.retain(|(_, views)| !views.is_empty());
    files
}

fn of_runs<'a>(runs: impl Iterator<Item = (Solver, &'a RunArrays)>) -> Vec<(&'static str, Vec<View<'a>>)> {
    let (mut files, mut snapshots, mut kept) = (Vec::new(), Vec::new(), Vec::new());
    for (solver, run) in runs {
        snapshots.extend(snapshot_views(solver.name(), run));
        for (index, Kept { t, weights, law }) in run.kept.iter().enumerate() {
            let neurons = weights.iter().flat_map(arrays::weights).chain(law.iter().flat_map(law_views));
            let views = [("t".to_owned(), aview0(t).into_dyn())].into_iter().chain(neurons).collect();
            kept.extend(under(format!("{}/{index}", solver.name()), views));
        }
        if let Some(network) = &run.weights {
            files.extend(ALL_WEIGHTS.map(|name| (name, arrays::weights(network))));
        }
        files.extend(run.origin.iter().map(|origin| (ORIGIN, arrays::weights(origin))));
        files.extend(run.density.iter().map(|density| (DENSITY, arrays::density(density))));
        files.extend(run.law.iter().filter(|_| solver == Solver::Limit).map(|law| (LAW, law_views(law))));
    }
    [(SNAPSHOTS, snapshots), (KEPT, kept)].into_iter().chain(files).collect()
}

fn under(folder: String, views: Vec<View>) -> impl Iterator<Item = View> {
    views.into_iter().map(move |(name, view)| (format!("{folder}/{name}"), view))
}

fn law_views(Cloud { theta, mass }: &Cloud) -> Vec<View<'_>> {
    vec![("theta".to_owned(), theta.view().into_dyn()), ("mass".to_owned(), ArrayView1::from(mass).into_dyn())]
}

/// The arrays whose names begin with two parts such as `sgd/3/`, under those and with the rest as their names.
pub fn grouped(arrays: Arrays) -> HashMap<String, Arrays> {
    let mut groups = HashMap::<String, Arrays>::new();
    for (path, array) in arrays.0 {
        if let [first, second, name] = path.splitn(3, '/').collect::<Vec<_>>()[..] {
            groups.entry(format!("{first}/{second}")).or_default().0.push((name.to_owned(), array));
        }
    }
    groups
}

/// What one solver kept, or `None` if the arrays do not fit together.
pub fn kept(groups: &mut HashMap<String, Arrays>, solver: Solver) -> Option<Vec<Kept>> {
    let state = |mut arrays: Arrays| {
        let t = *arrays.get("t")?.first()?;
        arrays.0.retain(|(name, _)| name != "t");
        Some(match solver {
            _ if arrays.0.is_empty() => Kept { t, weights: None, law: None },
            Solver::Limit => Kept { t, weights: None, law: Some(law(&arrays)?) },
            Solver::Sgd | Solver::Flow => Kept { t, weights: Some(arrays.weights().ok()?), law: None },
        })
    };
    (0..).map_while(|index| groups.remove(&format!("{}/{index}", solver.name()))).map(state).collect()
}

/// `SOLVER/INDEX/t`, `SOLVER/INDEX/mass`, and one array for each coordinate, such as `limit/0/s1`.
fn snapshot_views<'a>(solver: &'a str, run: &'a RunArrays) -> impl Iterator<Item = View<'a>> {
    run.snapshots.iter().enumerate().flat_map(move |(index, snapshot)| {
        let rows = snapshot.names.iter().map(String::as_str).zip(snapshot.coordinates.rows());
        let vectors = [("mass", ArrayView1::from(&snapshot.mass))].into_iter().chain(rows);
        let all = [("t", aview0(&snapshot.t).into_dyn())]
            .into_iter()
            .chain(vectors.map(|(name, row)| (name, row.into_dyn())));
        all.map(move |(name, array)| (format!("{solver}/{index}/{name}"), array))
    })
}

/// One solver's snapshots, or `None` if the arrays do not fit together.
pub fn snapshots(groups: &HashMap<String, Arrays>, solver: Solver) -> Option<Vec<Snapshot>> {
    let snapshot = |arrays: &Arrays| {
        let entries = arrays.0.iter().filter(|(name, _)| name != "t" && name != "mass");
        let (names, rows): (Vec<String>, Vec<&ArrayD<f64>>) = entries.map(|(name, row)| (name.clone(), row)).unzip();
        let mass: Vec<f64> = arrays.get("mass")?.iter().copied().collect();
        let coordinates =
            Array2::from_shape_vec((rows.len(), mass.len()), rows.into_iter().flatten().copied().collect());
        Some(Snapshot { t: *arrays.get("t")?.first()?, names, coordinates: coordinates.ok()?, mass })
    };
    (0..).map_while(|index| groups.get(&format!("{}/{index}", solver.name()))).map(snapshot).collect()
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
