//! What may be typed.

use crate::sweep::Design;
use crate::{Command, Error};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, value_parser};
use rhoflow_core::study::{CompareOptions, Trainee};
use rhoflow_report::Format;
use std::path::PathBuf;

const AFTER_HELP: &str = "Start with: rhoflow compare --example staircase";

#[derive(Parser)]
#[command(name = "rhoflow", bin_name = "rhoflow", version, about, after_help = AFTER_HELP)]
pub struct Arguments {
    #[command(subcommand)]
    pub action: Action,
    /// The number of threads, which changes no result [default: all cores]
    #[arg(long, global = true, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
    /// Show no progress, and no messages but those of failure
    #[arg(long, short, global = true)]
    pub quiet: bool,
}

#[derive(Subcommand)]
pub enum Action {
    /// Solve the limit, train the network, and show how far apart they are
    Compare {
        #[command(flatten)]
        run: RunOptions,
        #[command(flatten)]
        compare: CompareArguments,
    },
    /// Solve the mean-field limit: infinitely many neurons, and infinitely small steps
    Limit(RunOptions),
    /// Train a finite network by SGD
    Sgd(RunOptions),
    /// Follow the gradient flow of a finite network, from the same start as `sgd`
    Flow(RunOptions),
    /// Give the mean and the spread of SGD's risk over seeds, for this width and step, without training
    Forecast(RunOptions),
    /// Run every combination of some settings, and fit power laws
    Sweep(SweepOptions),
    /// Find a width and a step that keep SGD's whole risk curve close to the limit's
    Width {
        #[command(flatten)]
        run: RunOptions,
        /// The largest distance allowed between the two risks, in their own units
        #[arg(long, value_name = "E", allow_negative_numbers = true)]
        within: f64,
        /// The share of seeds that must keep to it
        #[arg(long, value_name = "P", default_value_t = 0.9)]
        confidence: f64,
    },
    /// Go on with a run or a sweep that was stopped or killed
    Resume {
        /// The folder that it was writing
        folder: PathBuf,
        /// Print the result as JSON
        #[arg(long)]
        json: bool,
    },
    /// Apply a trained network to new rows
    Predict(super::predict::Options),
    /// Draw the report of a run again
    Report {
        /// The folder that the run wrote
        folder: PathBuf,
        /// Also write each figure as a file, under FOLDER/figures
        #[arg(long, value_name = "FORMAT", value_delimiter = ',')]
        #[arg(value_parser = one_of([("svg", Format::Svg), ("pdf", Format::Pdf), ("png", Format::Png)]))]
        figures: Vec<Format>,
        /// Also write FOLDER/movie.gif: the neurons, with a frame for each snapshot
        #[arg(long)]
        movie: bool,
    },
    /// List the bundled experiments, or print one
    Example {
        /// The experiment to print
        name: Option<String>,
    },
}

#[derive(Args)]
pub struct RunOptions {
    /// The experiment file
    #[arg(required_unless_present = "example", conflicts_with = "example")]
    pub file: Option<PathBuf>,
    /// A bundled experiment, in place of FILE
    #[arg(long, value_name = "NAME")]
    pub example: Option<String>,
    /// Change a setting, as in network.width=4096; the value is TOML, or else a string [repeats]
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
    /// Remove a setting, before any --set [repeats]
    #[arg(long, value_name = "KEY")]
    pub unset: Vec<String>,
    /// The folder to write [default: a new one under runs/]
    #[arg(long, value_name = "FOLDER")]
    pub out: Option<PathBuf>,
    /// Print the result as JSON, and write a folder only with --out
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct CompareArguments {
    /// What `compare` sets beside the limit; with `flow` the gap is due to the width alone [default: sgd]
    #[arg(long, value_parser = one_of([("sgd", Trainee::Sgd), ("flow", Trainee::Flow)]))]
    with: Option<Trainee>,
    /// Have `compare` split the gap into the terms of the proof
    #[arg(long)]
    terms: bool,
    /// Have `compare` draw the band of `forecast` too
    #[arg(long)]
    forecast: bool,
}

impl CompareArguments {
    pub fn command(&self) -> Command {
        Command::Compare(CompareOptions {
            with: self.with.unwrap_or_default(),
            terms: self.terms,
            forecast: self.forecast,
        })
    }
}

#[derive(Args)]
pub struct SweepOptions {
    #[command(flatten)]
    pub options: RunOptions,
    /// What each run does
    #[arg(long, value_name = "COMMAND", default_value = "compare", value_parser = one_of([
        ("compare", Command::Compare(CompareOptions::default())),
        ("limit", Command::Limit),
        ("sgd", Command::Sgd),
        ("flow", Command::Flow),
        ("forecast", Command::Forecast),
    ]))]
    run: Command,
    /// A key and its values, as in network.width=64,256,1024 [repeats]
    #[arg(long, value_name = "KEY=V1,V2,…")]
    vary: Vec<String>,
    /// Set a key from others, as in 'train.schedule=1/network.scale^2' [repeats]
    #[arg(long, value_name = "KEY=EXPRESSION")]
    tie: Vec<String>,
    /// How many seeds, counting up from train.seed, and from data.seed unless that is stated
    #[arg(long, value_name = "S", default_value_t = 1)]
    seeds: u64,
    /// Summarise the curves at this time [default: risks at the last, gaps at their largest]
    #[arg(long, value_name = "T", allow_negative_numbers = true)]
    at: Option<f64>,
    #[command(flatten)]
    compare: CompareArguments,
}

impl SweepOptions {
    pub fn command(&self) -> Result<Command, Error> {
        match self.run {
            Command::Compare(_) => Ok(self.compare.command()),
            _ if self.compare.with.is_none() && !self.compare.terms && !self.compare.forecast => Ok(self.run),
            _ => Err(Error::input(
                "`--with`, `--terms` and `--forecast` apply only to `--run compare`",
                "run that, or remove them",
            )),
        }
    }

    pub fn design(&self) -> Result<Design, Error> {
        let mut design = Design { seeds: self.seeds, at: self.at, ..Design::default() };
        self.vary.iter().try_for_each(|text| design.vary(text))?;
        self.tie.iter().try_for_each(|text| design.tie(text)).map(|()| design)
    }
}

fn one_of<T: Copy + Send + Sync + 'static, const N: usize>(
    choices: [(&'static str, T); N],
) -> impl TypedValueParser<Value = T> {
    let meaning = move |word: String| choices.iter().find(|(name, _)| *name == word).expect("clap checked it").1;
    PossibleValuesParser::new(choices.map(|(name, _)| name)).map(meaning)
}
