//! No experiment file panics: it becomes a job, or an error that can be shown.

use crate::test_dir::SMALL;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use rhoflow::{Command, Error, Experiment, Job};
use rhoflow_core::Unwatched;
use std::path::Path;

const MIXTURE: &str = "[data]\ndim = 4\nblocks = [2, 2]\nclasses = [{ label = 1, mean = [1] }, { label = -1 }]\n\
                       [train]\nsteps = 5\nstep = 0.1\n";

const KEYS: &str = "data data.kind data.dim data.target data.target.network data.target.activation data.directions \
    data.noise data.classes data.classes.0 data.classes.1.std data.classes.0.mean data.classes.0.weight data.blocks \
    data.blocks.0 data.samples data.seed data.order data.path network.activation network.width network.scale init \
    init.a init.a.uniform init.b init.b.values init.w init.w.sphere init.paired init.from train.time train.steps \
    train.epochs train.step train.batch train.loss train.rate train.rate.w train.schedule train.temperature \
    train.weight_decay train.sphere train.seed train.precision output.times output.points output.spacing output.start \
    output.observe output.observe.é solver.tolerance solver.effort solver.method limit limit.dim limit.data . 0 a.b.c";

const VALUES: &str = "0 1 2 7 -1 0.5 -0.0 1e-320 1e-30 1e30 1e308 9223372036854775807 nan inf -inf true 2024-01-02 \
    '' \"\\u00e9+\" σ(u) z1*z2 sign(z1) log(z1) u^2 1/u t^(-0.5) 1-t a*s1 full log logistic mixture sphere hypercube \
    file shuffle x.npz [] [0] [1,1] [0.5,0.5] [1,-1] [[1]] ['a'] [{}] [{label=1}] {} {normal=1} {a=0} {network=1}";

fn words(text: &'static str) -> impl Strategy<Value = &'static str> {
    select(text.split(' ').collect::<Vec<_>>())
}

fn settle(experiment: Result<Experiment, Error>) {
    match experiment.and_then(|experiment| Job::new(&experiment, Command::Sgd, &Unwatched)) {
        Ok(job) => {
            let (times, horizon) = (&job.problem().times, job.problem().horizon);
            assert!(times.is_sorted_by(|a, b| a < b) && times[0] >= 0.0 && times[times.len() - 1] <= horizon);
        }
        Err(error) => assert!(matches!(error, Error::Input(_)) && error.to_string().contains("help: "), "{error}"),
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 3000, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn with_any_values(
        base in select(&[SMALL, MIXTURE][..]),
        changes in prop::collection::vec((words(KEYS), words(VALUES)), 1..4),
    ) {
        let mut experiment = Experiment::parse(base, Path::new("any.toml")).unwrap();
        let changed = changes.iter().try_for_each(|(key, value)| experiment.set(&format!("{key}={value}")));
        settle(Experiment::parse(&experiment.to_toml(), Path::new("any.toml")));
        settle(changed.map(|()| experiment));
    }

    #[test]
    fn with_any_text(
        base in select(&[SMALL, MIXTURE][..]),
        edits in prop::collection::vec((any::<Index>(), 0..3usize, "[\\[\\]{}=,.\"'#\\\\\n\r\t\0 a-z0-9é−🙂]{0,3}"), 1..4),
    ) {
        let mut letters: Vec<char> = base.chars().collect();
        for (place, cut, text) in edits {
            let start = place.index(letters.len());
            letters.splice(start..letters.len().min(start + cut), text.chars());
        }
        settle(Experiment::parse(&String::from_iter(letters), Path::new("any.toml")));
    }
}
