"""Seeded random mixtures of stages, the best a, the tangent model, losses, covariances and several outputs."""

import math
import random

import numpy as np
import pytest

import rhoflow

DIM, STEP = 4, 0.002
LOSSES = {
    "squared": lambda y, f: (y - f) ** 2,
    "sqrt(1 + (y - f)^2)": lambda y, f: np.sqrt(1 + (y - f) ** 2),
    "f^2/2 - y*f": lambda y, f: f**2 / 2 - y * f,
}
TARGETS = {"z1": lambda x: x[:, 0], "tanh(z2)": lambda x: np.tanh(x[:, 1]), "z1*z2": lambda x: x[:, 0] * x[:, 1]}


def drawn(seed):
    """An experiment, with its covariance, and the targets and the loss of its last stage."""
    dice, factor = random.Random(seed), np.random.default_rng(seed).normal(size=(DIM, DIM)) / 2
    covariance = dice.choice([np.eye(DIM), np.diag([2, 0.5, 1, 1]), factor @ factor.T])
    outputs, is_linearized, stages = dice.choice([1, 1, 2]), dice.random() < 0.3, []
    for _ in range(dice.choice([1, 2, 3])):
        targets, loss = dice.sample(sorted(TARGETS), outputs), dice.choice(sorted(LOSSES))
        rates = [{}, {"a": 0}, {"w": 0}] + ([{"a": math.inf}] if loss == "squared" and not is_linearized else [])
        target = targets if outputs > 1 else targets[0]
        stages.append({"time": 0.1, "target": target, "loss": loss, "rate": dice.choice(rates), "weight_decay": 0.1})
    experiment = rhoflow.Experiment(
        data={"dim": DIM, "target": stages[0]["target"], "covariance": covariance},
        network={"activation": dice.choice(["tanh", "gelu"]), "width": 6, "linearized": is_linearized},
        train={"stages": stages, "step": STEP, "batch": "full", "seed": seed},
        output={"points": 3},
        solver={"tolerance": 1e-2, "effort": 0.02},
    )
    return experiment, covariance, targets, loss


@pytest.mark.parametrize("seed", range(6))
def test_each_solver_has_the_risk_of_its_predictor_and_descent_follows_the_flow(seed):
    experiment, covariance, targets, loss = drawn(seed)
    x = np.random.default_rng(0).multivariate_normal(np.zeros(DIM), covariance, 20_000)
    y = np.stack([TARGETS[target](x) for target in targets], axis=1)
    descent, flow, limit = (solver(experiment) for solver in (rhoflow.sgd, rhoflow.flow, rhoflow.limit))
    for run in descent, flow, limit:
        losses = LOSSES[loss](y, run.predict(x).reshape(y.shape)).sum(axis=1)
        assert abs(run.risk[-1] - losses.mean()) < 4 * losses.std() / math.sqrt(len(x)) + run.risk_error[-1]
    assert abs(descent.risk[-1] - flow.risk[-1]) < descent.risk_error[-1] + flow.risk_error[-1] + 5 * STEP * flow.scale
