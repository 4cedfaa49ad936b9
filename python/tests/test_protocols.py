"""Stages, the best a, the tangent model, losses and covariances, against plain linear algebra and closed forms."""

import math

import numpy as np
import pytest

import rhoflow
from rhoflow import Experiment

INF = math.inf
RANDOM = np.random.default_rng(5)
X, TESTED = RANDOM.normal(size=(40, 6)), RANDOM.normal(size=(9, 6))
Y = np.stack([np.sin(X[:, 0]) + X[:, 1] * X[:, 2], np.abs(X[:, 3])], axis=1)
TANH = np.tanh, lambda u: 1 - np.tanh(u) ** 2
ACTIVATIONS = {"tanh": TANH, "relu": (lambda u: np.maximum(u, 0), lambda u: 1.0 * (u > 0))}


def network(width, outputs=1, dim=6):
    random = np.random.default_rng(width)
    a, b, w = (random.normal(size=shape) for shape in [(width, outputs), width, (width, dim)])
    return {"a": a, "b": b, "w": w / math.sqrt(dim)}


def on_rows(start, activation="relu", y=None, **train):
    y = Y[:, : start["a"].shape[1]] if y is None else y
    return Experiment(
        data={"x": X, "y": y.squeeze(), "standardize": False, "order": "file"},
        network={"activation": activation},
        init={"from": start},
        train=train,
        output={"points": 3},
    )


def jacobian(start, x, activation):
    """Of N·f, with a row for each input and output, in the order a, b, w."""
    (value, slope), u = ACTIVATIONS[activation], x @ start["w"].T + start["b"]
    in_a = np.einsum("ni,cd->ncid", value(u), np.eye(start["a"].shape[1]))
    in_b = np.einsum("ni,ic->nci", slope(u), start["a"])
    parts = in_a, in_b, np.einsum("nci,nj->ncij", in_b, x)
    return np.concatenate([part.reshape(len(x) * start["a"].shape[1], -1) for part in parts], axis=1)


def flat(weights):
    return np.concatenate([np.ravel(weights[name]) for name in "abw"])


def forward(weights, x, activation):
    a = np.reshape(weights["a"], (len(weights["w"]), -1))
    return ACTIVATIONS[activation][0](x @ weights["w"].T + weights["b"]) @ a / len(a)


def arc_cosine(x, other):
    """E σσ′ and E σ̇σ̇′ of ReLU for standard normal weights."""
    lengths = np.outer(np.linalg.norm(x, axis=1), np.linalg.norm(other, axis=1))
    angle = np.arccos(np.clip(x @ other.T / lengths, -1, 1))
    slopes = (np.pi - angle) / (2 * np.pi)
    return lengths * (np.sin(angle) / (2 * np.pi) + slopes * np.cos(angle)), slopes


def within_error(run, right, slack=1e-12):
    assert run.status == "ok", run.notes
    assert np.all(np.abs(run.risk - right) <= run.risk_error + slack), (run.risk, right, run.risk_error)


@pytest.mark.parametrize(("width", "outputs", "decay"), [(12, 1, 0.0), (40, 1, 0.0), (90, 2, 0.0), (41, 2, 1e-3)])
def test_the_best_a_is_that_of_least_squares_even_at_the_threshold(width, outputs, decay):
    start = network(width, outputs)
    experiment = on_rows(start, "tanh", time=0, rate={"a": INF}, weight_decay=decay)
    features = np.tanh(X @ start["w"].T + start["b"]) / width
    stacked = np.vstack([features, math.sqrt(len(X) * decay / width) * np.eye(width)])
    best = np.linalg.lstsq(stacked, np.vstack([Y[:, :outputs], np.zeros((width, outputs))]))[0]
    for run in rhoflow.sgd(experiment), rhoflow.flow(experiment):
        np.testing.assert_allclose(run.weights["a"], best.squeeze(), atol=1e-8 * np.abs(best).max())
        np.testing.assert_allclose(run.risk, np.sum((features @ best - Y[:, :outputs]) ** 2) / len(X), atol=1e-12)


def test_w_descends_on_the_risk_at_the_best_a():
    weights, decay, step = network(10), 0.01, 0.05
    experiment = on_rows(weights, "tanh", steps=20, step=step, batch="full", rate={"a": INF}, weight_decay=decay)
    weights = dict(weights)
    for last in [False] * 20 + [True]:
        features = np.tanh(X @ weights["w"].T + weights["b"]) / 10
        weights["a"] = np.linalg.solve(features.T @ features + 4 * decay * np.eye(10), features.T @ Y[:, :1])
        force = jacobian(weights, X, "tanh").T @ (Y[:, 0] - forward(weights, X, "tanh")[:, 0]) / len(X)
        for name, part in [] if last else [("b", force[10:20]), ("w", force[20:].reshape(10, 6))]:
            weights[name] = weights[name] + 2 * step * (part - decay * weights[name])
    np.testing.assert_allclose(flat(rhoflow.sgd(experiment).weights), flat(weights), atol=1e-10)
    small = rhoflow.sgd(experiment.replace({"train.steps": 2000, "train.step": step / 100}))
    within_error(rhoflow.flow(experiment), small.risk, 2e-5)


@pytest.mark.parametrize(("activation", "outputs", "batch"), [("relu", 1, 1), ("tanh", 2, 8), ("relu", 1, 400)])
def test_sgd_on_the_tangent_model_is_linear_regression(activation, outputs, batch, tmp_path):
    start = network(20, outputs)
    run = rhoflow.sgd(
        on_rows(start, activation, steps=30, step=0.02, batch=batch).replace({"network.linearized": True})
    )
    change, rows = np.zeros_like(flat(start)), np.arange(30 * batch).reshape(30, batch) % len(X)
    for x, y in zip(X[rows], Y[rows, :outputs], strict=True):
        features = jacobian(start, x, activation)
        change += 0.04 * features.T @ ((y - forward(start, x, activation)).ravel() - features @ change / 20) / batch
    np.testing.assert_allclose(flat(run.weights), flat(start) + change, atol=1e-12)
    right = forward(start, TESTED, activation).ravel() + jacobian(start, TESTED, activation) @ change / 20
    run.save(tmp_path / "run")
    np.testing.assert_allclose(rhoflow.load(tmp_path / "run").predict(TESTED).ravel(), right, atol=1e-12)


def decayed(kernel, residual, times):
    """The residual at each time, under ė = −(2/n)·K·e."""
    values, vectors = np.linalg.eigh(kernel)
    return np.exp(-2 * np.outer(times, values) / len(X)) * (residual @ vectors) @ vectors.T


def test_the_tangent_flow_is_one_eigendecomposition_at_any_time():
    start, times = network(30), [0, 0.1, 10, 1e3, 1e7]
    experiment = on_rows(start, time=1e7).replace({"network.linearized": True, "output.times": times})
    features = jacobian(start, X, "relu")
    residuals = decayed(features @ features.T / 30, Y[:, 0] - forward(start, X, "relu")[:, 0], times)
    within_error(rhoflow.flow(experiment), np.mean(residuals**2, axis=1))


@pytest.mark.parametrize("activation", ["relu", "relu(u) + 1e-13*sin(u)"])
def test_the_limit_on_a_set_has_the_arc_cosine_kernel(activation):
    def kernels(x):
        values, slopes = arc_cosine(*(np.column_stack([rows / math.sqrt(6), np.ones(len(rows))]) for rows in (x, X)))
        return values, values + slopes * (0.5 + 2 * x @ X.T) / 3

    times, data = [0, 0.5, 30, 1e6], {"x": X, "y": Y, "standardize": False}
    experiment = Experiment(data=data, network={"activation": activation}, train={"time": 1e6}, output={"times": times})
    tangent = rhoflow.limit(experiment.replace({"network.linearized": True, "train.rate": {"b": 0.5, "w": 2}}))
    (features, kernel), (features_across, across) = kernels(X), kernels(TESTED)
    within_error(tangent, sum(np.mean(decayed(kernel, y, times) ** 2, axis=1) for y in Y.T))
    np.testing.assert_allclose(tangent.predict(TESTED), across @ np.linalg.solve(kernel, Y), atol=1e-5)
    ridge = rhoflow.limit(experiment.replace({"train.rate": {"a": INF, "b": 0, "w": 0}, "train.weight_decay": 1e-3}))
    coefficients = np.linalg.solve(features + len(X) * 1e-3 * np.eye(len(X)), Y)
    within_error(ridge, np.sum((features @ coefficients - Y) ** 2) / len(X))
    np.testing.assert_allclose(ridge.predict(TESTED), features_across @ coefficients, atol=1e-5)


def test_fixed_features_learn_each_degree_at_its_eigenvalue():
    """With σ = u + he2(u) and w on the sphere, z₁ has the eigenvalue 1/d, and z₁z₂ has 4/(d(d + 2))."""
    dim, times = 50, np.array([0, 3, 100, 2000, 1e6])
    of_values = np.array([1 / dim, 4 / (dim * (dim + 2))])
    experiment = Experiment(
        data={"dim": dim, "target": "z1 + z1*z2"},
        network={"activation": "u + u^2 - 1"},
        init={"w": {"sphere": 1}, "a": {"values": [-1, 1]}},
        train={"time": 1e6},
        output={"times": times},
    )
    # The slopes add x·x′·(1 + 4x·x′/d).
    tangent = np.exp(-4 * np.outer(times / 100, of_values + np.array([1, 8 / dim]))).sum(axis=1)
    linearized = {"network.linearized": True, "train.schedule": 0.01}
    within_error(rhoflow.limit(experiment.replace(linearized)), tangent)
    ridge = experiment.replace({"train.rate": {"a": INF, "w": 0}, "train.weight_decay": 2e-3})
    within_error(rhoflow.limit(ridge), np.sum((2e-3 / (2e-3 + of_values)) ** 2))


@pytest.mark.parametrize(
    ("loss", "residual"),
    [
        ("hinge", lambda y, f: 0.5 * y * (y * f < 1)),
        ("abs(y - 2*f)", lambda y, f: np.sign(y - 2 * f)),
        ("f^2/4 - y*f", lambda y, f: (y - f / 2) / 2),
    ],
)
def test_sgd_follows_any_loss(loss, residual):
    weights, y = network(8), np.sign(Y[:, 0])
    run = rhoflow.sgd(on_rows(weights, "tanh", y, steps=80, step=0.1, loss=loss))
    for row in np.arange(80) % len(X):
        x = X[row : row + 1]
        moved = flat(weights) + 0.2 * jacobian(weights, x, "tanh")[0] * residual(y[row], forward(weights, x, "tanh")[0])
        weights = {"a": moved[:8, None], "b": moved[8:16], "w": moved[16:].reshape(8, 6)}
    np.testing.assert_allclose(flat(run.weights), flat(weights), atol=1e-11)


def test_a_loss_that_is_spelt_out_or_shifted_changes_nothing_else(small, bits):
    classes = small.replace({"data.target": "sign(z1)", "solver.tolerance": 1e-2})
    spellings = {"squared": "f^2 - 2*y*f + y^2", "logistic": "log(1 + exp(-f*y))", "hinge": "max(0, 1 - y*f)"}
    for name, spelt in spellings.items():
        assert bits(rhoflow.limit(classes.replace({"train.loss": name}))) == bits(
            rhoflow.limit(classes.replace({"train.loss": spelt}))
        )
    noisy = small.replace({"data.noise": 0.4})
    squared = rhoflow.limit(noisy)
    negative = rhoflow.limit(noisy.replace({"train.loss": "f^2 - 2*y*f"}))
    within_error(negative, squared.risk - squared.scale, squared.risk_error.max())
    assert negative.risk[-1] < -0.05


def test_label_noise_smooths_a_kink():
    """f = m·z under |y − f| with y = z + noise has the risk √(2/π)·√((1 − m)² + 0.25)."""
    experiment = Experiment(
        data={"dim": INF, "target": "z1", "noise": 0.5},
        network={"activation": "u"},
        init={"a": 1, "w": {"normal": 0}},
        train={"time": 2, "loss": "abs(y - f)", "rate": {"a": 0}},
        output={"points": 5},
    )
    left, risks = 1.0, []
    for step in range(20_001):
        risks += [math.sqrt(2 / math.pi) * math.hypot(left, 0.5)] if step % 5000 == 0 else []
        middle = left - 0.5e-4 * math.sqrt(2 / math.pi) * left / math.hypot(left, 0.5)
        left -= 1e-4 * math.sqrt(2 / math.pi) * middle / math.hypot(middle, 0.5)
    within_error(rhoflow.limit(experiment), risks, 1e-8)


ROTATION = np.linalg.qr(RANDOM.normal(size=(48, 48)))[0]
SPECTRA = {
    "spike": np.r_[4.0, np.ones(47)],
    "three": np.tile([2.0, 0.5, 1.0], 16),
    "six": np.repeat([3.0, 2.0, 1.0, 0.5, 0.2, 0.0], 8),
    "power": np.arange(1, 49) ** -1.0,
}


@pytest.mark.parametrize(("name", "is_rotated"), [*((name, False) for name in SPECTRA), ("three", True)])
def test_a_linear_network_learns_each_eigenvector_at_its_own_rate(name, is_rotated):
    """With a = 1 frozen, the mean of w moves by 2Σ(u − w)."""
    spectrum, axes = SPECTRA[name], ROTATION if is_rotated else np.eye(48)
    experiment = Experiment(
        data={"dim": 48, "target": "z1 - z2", "covariance": (axes * spectrum) @ axes.T if is_rotated else spectrum},
        network={"activation": "u", "width": 10},
        init={"a": 1},
        train={"time": 1, "rate": {"a": 0}},
        output={"points": 4},
    ).replace({"data.target": "z1"} if is_rotated else {})
    target = np.eye(48)[0] - (0 if is_rotated else np.eye(48)[1])
    limit, flow = rhoflow.limit(experiment), rhoflow.flow(experiment)
    start = rhoflow.flow(experiment.replace({"train.time": 1e-30})).weights["w"].mean(axis=0)
    for run, mean in (limit, 0), (flow, start):
        within_error(run, np.exp(-4 * np.outer(run.t, spectrum)) @ (spectrum * ((target - mean) @ axes) ** 2))
    assert ("Hermite moments" in limit.method) == (name != "power")


@pytest.mark.parametrize("name", ["three", "power"])
def test_the_risk_under_a_covariance_is_exact_and_the_limit_is_that_of_wide_networks(name):
    experiment = Experiment(
        data={"dim": 48, "target": "relu(z1) - z1*z2", "covariance": SPECTRA[name].tolist()},
        network={"width": 4000},
        train={"time": 2, "step": 0.01, "batch": 64},
        output={"points": 3},
    )
    narrow = rhoflow.sgd(experiment.replace({"network.width": 30}))
    x = np.random.default_rng(0).normal(size=(200_000, 48)) * np.sqrt(SPECTRA[name])
    losses = (np.maximum(x[:, 0], 0) - x[:, 0] * x[:, 1] - narrow.predict(x)) ** 2
    assert narrow.risk_error[-1] < 1e-5
    assert abs(narrow.risk[-1] - losses.mean()) < 4 * losses.std() / math.sqrt(len(x))
    limit, wide = rhoflow.limit(experiment), rhoflow.sgd(experiment)
    within_error(limit, wide.risk, 0.03 * limit.scale)


def test_each_class_of_a_mixture_has_its_own_covariance():
    classes = [{"label": 1, "mean": [0.5], "covariance": [2, 1, 1, 3, 3, 3]}, {"label": -1, "std": 0.7}]
    spectra = Experiment(
        data={"dim": 6, "classes": classes},
        network={"width": 3000},
        train={"time": 1, "step": 0.01, "batch": 64},
        output={"points": 3},
        solver={"tolerance": 1e-2},
    )
    matrix = spectra.replace({"data.classes.0.covariance": np.diag([2.0, 1, 1, 3, 3, 3]) + 1e-9})
    reduced, full = rhoflow.limit(spectra), rhoflow.limit(matrix)
    assert "r2" in reduced.snapshots[0]
    within_error(reduced, full.risk, full.risk_error)
    within_error(reduced, rhoflow.sgd(matrix).risk, 0.03)


def in_stages(experiment, *stages):
    return experiment.replace({"train.stages": list(stages)})


@pytest.mark.parametrize(
    "settings",
    [
        {"train.schedule": "1/(1 + t)", "train.sphere": True},
        {"train.optimizer": "adam", "train.batch": 3, "data.samples": 50, "data.order": "shuffle"},
        {"train.temperature": "0.01*t", "solver.method": "particles"},
        {"network.linearized": True, "train.momentum": 0.5},
    ],
)
def test_a_run_that_is_cut_into_stages_is_the_same_run(small, settings):
    whole = small.replace(settings)
    parts = in_stages(whole, {"time": 0.3}, {"steps": 10}, {"time": 0.6})
    one, other = rhoflow.compare(whole), rhoflow.compare(parts)
    np.testing.assert_allclose(flat(other.weights | {"b": 0}), flat(one.weights | {"b": 0}), atol=1e-12)
    within_error(other.limit, one.limit.risk, one.limit.risk_error)
    np.testing.assert_allclose(other.gap.rms, one.gap.rms, atol=3 * (one.gap_error.rms + other.gap_error.rms).max())


def test_a_giant_step_and_then_ridge():
    start = network(25)
    stages = (
        {"steps": 1, "step": 5, "batch": 40, "rate": {"a": 0}},
        {"time": 0, "rate": {"a": INF}, "weight_decay": 0.01},
    )
    run = rhoflow.sgd(on_rows(start, stages=stages))
    force = jacobian(start, X, "relu").T @ (Y[:, 0] - forward(start, X, "relu")[:, 0]) / len(X)
    b, w = start["b"] + 10 * force[25:50], start["w"] + 10 * force[50:].reshape(25, 6)
    features = np.maximum(X @ w.T + b, 0) / 25
    a = np.linalg.solve(features.T @ features + 0.01 * len(X) / 25 * np.eye(25), features.T @ Y[:, 0])
    np.testing.assert_allclose(flat(run.weights), flat({"a": a, "b": b, "w": w}), atol=1e-9)
    assert list(run.t) == [0, 5]
    assert run.risk[1] == pytest.approx(np.mean((features @ a - Y[:, 0]) ** 2))


def test_the_limit_with_finite_steps_follows_a_giant_step_and_ridge():
    giant = {"steps": 1, "step": 4, "batch": 1600, "rate": {"a": 0}}
    experiment = Experiment(
        data={"dim": 800, "target": "erf(z1)"},
        network={"activation": "erf", "width": 800},
        train={"stages": [giant, {"time": 0, "rate": {"a": INF}, "weight_decay": 0.1}]},
        limit={"dim": INF},
        solver={"finite_step": True},
    )
    risks = np.array([rhoflow.sgd(experiment.replace({"train.seed": seed})).risk for seed in range(6)])
    within_error(rhoflow.limit(experiment), risks.mean(axis=0), 3 * risks.std(axis=0, ddof=1) / math.sqrt(6))


def test_each_target_has_its_risk_throughout():
    """A linear network's mean weight m goes to each target in turn, at the rate 2."""
    experiment = Experiment(
        data={"dim": 5, "target": "z1"},
        network={"activation": "u", "width": 4},
        init={"a": 1, "w": {"normal": 0}},
        train={"rate": {"a": 0}, "batch": "full", "step": 1e-3, "stages": [{"time": 1}, {"time": 1, "target": "z2"}]},
        output={"points": 5},
    )
    for run, slack in (
        (rhoflow.limit(experiment), 1e-4),
        (rhoflow.flow(experiment), 1e-4),
        (rhoflow.sgd(experiment), 1e-3),
    ):
        left = np.exp(-2 * np.maximum(run.t - 1, 0))
        first, second = (1 - np.exp(-2 * np.minimum(run.t, 1))) * left, 1 - left
        risks = (1 - first) ** 2 + second**2, first**2 + (1 - second) ** 2
        np.testing.assert_allclose([run.risks["target1"], run.risks["target2"]], risks, atol=slack)
        np.testing.assert_allclose(run.risk, np.where(run.t <= 1, *risks), atol=slack)
        assert [stage["begins"] for stage in run.stages] == [0, 1]


@pytest.mark.parametrize(
    ("settings", "key"),
    [
        ({"data.covariance": np.ones((6, 6)) - 2 * np.eye(6)}, "data.covariance: the matrix is not positive"),
        ({"data.covariance": np.triu(np.ones((6, 6)))}, "data.covariance: the matrix is not symmetric"),
        ({"data.covariance": "3 - i"}, "data.covariance: eigenvalue 4 is -1"),
        ({"data.covariance": [1, 2]}, "data.covariance: the list has 2"),
        ({"data.covariance": "1/i", "data.kind": "sphere"}, "data.covariance: applies only"),
        ({"train.stages": [{"time": 1}, {"step": 0.1}]}, "train.stages.1.time: is missing"),
        ({"train.stages": [{"time": 0}]}, "train.stages.0.time: must be positive"),
        ({"train.stages": [{"time": 1, "schedule": "-t"}]}, "train.stages.0.schedule"),
        ({"train.stages": [{"time": 1}, {"time": 1, "target": "z9"}]}, "train.stages.1.target: the target reads 9"),
        ({"train.rate.a": INF}, "train.rate.a: a is at its optimum for all the data"),
        ({"train.rate.a": INF, "train.loss": "abs(y - f)"}, "train.rate.a: .* squared loss"),
        ({"train.loss": "hinge"}, "data.target: the hinge loss needs two classes"),
        ({"train.loss": "y^2"}, "train.loss: the loss does not depend on f"),
        ({"train.loss": "-y*log(f)"}, "train.loss: the loss is not finite"),
    ],
)
def test_a_wrong_setting_is_refused_at_its_place(small, settings, key):
    with pytest.raises(rhoflow.InputError, match=key):
        rhoflow.sgd(small.replace(settings))


def test_a_run_of_a_sweep_over_stages_is_the_run_alone(small):
    staged = in_stages(small.replace({"train.step": None}), {"time": 0.3, "rate": {"a": 0}}, {"time": 0.3})
    swept = rhoflow.sweep(staged, run="sgd", vary={"network.width": [20]})
    np.testing.assert_array_equal(swept.runs[0].result.risk, rhoflow.sgd(staged).risk)
