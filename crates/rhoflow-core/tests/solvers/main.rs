//! Every solver against something independent: closed forms, Monte Carlo, plain loops and one another.

mod agreement;
mod build;
mod coupling;
mod density;
mod finite_step;
mod forecast;
mod hard;
mod honesty;
mod limit;
mod optimizers;
mod outputs;
mod potentials;
mod random;
mod reduced;
mod references;
mod sgd;
mod sizes;
mod trust;
