"""What is kept, the measures and the crossing, against dense linear algebra and closed forms."""

import json
import math
import pickle
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import rhoflow
from rhoflow import Experiment

RANDOM = np.random.default_rng(8)
X, TESTED = RANDOM.normal(size=(150, 4)), RANDOM.normal(size=(7, 4))
CLASSES = np.argmax(X[:, :3], axis=1)
RATES = {"a": 0.5, "b": 2.0, "w": 1.5}
LOSSES = {
    "squared": (np.sin(X[:, :2]), lambda y, f: 2 * (f - y)),
    "logistic": (np.sign(X[:, :1]), lambda y, f: -y / (1 + np.exp(y * f))),
    "cross-entropy": (np.eye(3)[CLASSES], lambda y, f: np.exp(f) / np.exp(f).sum(axis=1, keepdims=True) - y),
    "sqrt(1 + (y - f)^2)": (X[:, :1] ** 2, lambda y, f: (f - y) / np.sqrt(1 + (y - f) ** 2)),
}


def on_rows(loss="squared", **output):
    return Experiment(
        data={"x": X, "y": CLASSES if loss == "cross-entropy" else LOSSES[loss][0].squeeze(), "standardize": False},
        network={"activation": "tanh", "width": 9, "scale": 1.3},
        train={"time": 2, "step": 0.05, "batch": "full", "loss": loss, "rate": RATES, "weight_decay": 0.01},
        output={"points": 3, "keep": 3} | output,
    )


def rows_of(weights):
    """A row for each neuron: a, b, w."""
    return np.column_stack([weights[name] for name in "abw"])


def features(theta, x):
    """f, and the derivative of each output in each neuron's parameters."""
    a, inputs = theta[:, :-5], np.column_stack([np.ones(len(x)), x])
    values = np.tanh(inputs @ theta[:, -5:].T)
    parts = np.einsum("ni,cd->ncid", values, np.eye(a.shape[1])), np.einsum("ni,ic,nj->ncij", 1 - values**2, a, inputs)
    return 1.3 * values @ a / len(a), 1.3 * np.concatenate(parts, axis=3)


def rates_of(theta):
    return np.r_[np.full(theta.shape[1] - 5, RATES["a"]), RATES["b"], np.full(4, RATES["w"])]


def kernel(theta, x, other):
    return np.einsum("ncij,mcij,j->nm", features(theta, x)[1], features(theta, other)[1], rates_of(theta)) / len(theta)


def spectrum(theta, loss, origin=None):
    def gradient(at):
        f, derivatives = features(at if origin is None else origin, X)
        f = f if origin is None else f + np.einsum("ncij,ij->nc", derivatives, at - origin) / len(at)
        return np.einsum("nc,ncij->ij", LOSSES[loss][1](LOSSES[loss][0], f), derivatives) / len(X) + 0.02 * at

    nudges = 1e-5 * np.eye(theta.size).reshape(-1, *theta.shape)
    hessian = np.array([(gradient(theta + nudge) - gradient(theta - nudge)).ravel() / 2e-5 for nudge in nudges])
    roots = np.sqrt(np.tile(rates_of(theta), len(theta)))
    return np.linalg.eigvalsh(hessian * np.outer(roots, roots))


@pytest.mark.parametrize("solver", [rhoflow.sgd, rhoflow.flow])
@pytest.mark.parametrize("loss", LOSSES)
def test_the_hessian_and_the_kernel_are_those_of_dense_matrices(loss, solver):
    run, y = solver(on_rows(loss, measure=["hessian", "kernel"])), LOSSES[loss][0]
    first = kernel(rows_of(run.at(0).weights), X, X)
    for index, t in enumerate(run.t):
        theta = rows_of(run.at(t).weights)
        values, now = spectrum(theta, loss), kernel(theta, X, X)
        np.testing.assert_allclose(
            [run.hessian.smallest[index], run.hessian.largest[index]], values[[0, -1]], atol=1e-7
        )
        size = np.linalg.norm(now)
        assert run.kernel.distance[index] == pytest.approx(
            1 - np.sum(now * first) / size / np.linalg.norm(first), abs=1e-12
        )
        assert run.kernel.alignment[index] == pytest.approx(np.sum(y * (now @ y)) / size / np.sum(y * y))
        np.testing.assert_allclose(run.at(t).tangent_kernel(TESTED, X), kernel(theta, TESTED, X), atol=1e-12)
    np.testing.assert_allclose(run.hessian.spectrum, values, atol=1e-7)
    assert "hessian.spectrum" not in run.to_pandas()


def test_the_tangent_model_keeps_its_kernel_and_has_no_curvature_of_its_own():
    run = rhoflow.sgd(on_rows("logistic", measure=["hessian", "kernel"]).replace({"network.linearized": True}))
    start, end = rows_of(run.at(0).weights), rows_of(run.weights)
    np.testing.assert_allclose(run.hessian.spectrum, spectrum(end, "logistic", start), atol=1e-7)
    np.testing.assert_allclose(run.kernel.distance, 0, atol=1e-12)
    np.testing.assert_allclose(run.tangent_kernel(TESTED), kernel(start, TESTED, TESTED), atol=1e-12)


@pytest.mark.parametrize("is_teacher", [True, False])
def test_on_a_population_the_kink_of_relu_counts(is_teacher):
    teacher = {"a": np.full(3, 3.0), "w": np.eye(3)}
    experiment = Experiment(
        data={"dim": 3, "target": {"network": teacher} if is_teacher else "relu(z1) + relu(z2) + relu(z3)"},
        init={"from": teacher},
        train={"steps": 1, "step": 1e-9, "batch": "full", "rate": {"a": 0}},
        output={"points": 2, "measure": ["hessian"]},
    )
    hessian, right = rhoflow.sgd(experiment).hessian, 6 * (1 / 4 - 1 / (2 * math.pi))
    np.testing.assert_allclose(hessian.smallest, right, rtol=1e-4)


def test_a_series_at_a_kink_has_its_truncation_in_the_error():
    teacher = {"a": np.full(2, 2.0), "w": np.eye(2)}
    experiment = Experiment(
        data={"dim": 2, "target": "(abs(z1) + z1 + abs(z2) + z2)/2"},
        init={"from": teacher},
        train={"steps": 1, "step": 1e-9, "batch": "full", "rate": {"a": 0}},
        output={"points": 2, "measure": ["hessian"]},
    )
    hessian = rhoflow.sgd(experiment).hessian
    assert np.all(np.abs(hessian.smallest - 4 * (1 / 4 - 1 / (2 * math.pi))) <= hessian.smallest_error)


def test_the_margin_is_the_least_over_the_mean_square():
    for loss in "logistic", "cross-entropy":
        run = rhoflow.sgd(on_rows(loss, measure=["margin"]))
        theta, y = rows_of(run.weights), LOSSES[loss][0]
        f = features(theta, X)[0]
        margins = y * f if loss == "logistic" else f[y == 1] - np.where(y == 1, -np.inf, f).max(axis=1)
        assert run.margin[-1] == pytest.approx(margins.min() / np.sum(theta**2, axis=1).mean())


def test_overlaps_are_squared_cosines_and_a_wide_network_has_the_measures_of_its_limit():
    directions = np.array([[1.0, 1, 0, 0, 0, 0], [0, 2, 1, 0, 0, 0]])
    experiment = Experiment(
        data={"dim": 6, "target": "z1 + abs(z2)/2", "directions": directions},
        network={"width": 3000},
        train={"time": 2, "step": 0.01, "batch": 64},
        output={"points": 3, "measure": ["overlap", "kernel"]},
    )
    run, limit = rhoflow.sgd(experiment), rhoflow.limit(experiment)
    w = run.weights["w"]
    for name, direction in zip(["z1", "z2"], directions, strict=True):
        squares = (w @ direction) ** 2 / np.sum(w * w, axis=1) / (direction @ direction)
        assert [run.overlap[name][-1], run.overlap_max[name][-1]] == pytest.approx([squares.mean(), squares.max()])
        np.testing.assert_allclose(limit.overlap[name], run.overlap[name], atol=0.02)
    assert abs(limit.overlap["z1"][0] - 1 / 6) <= limit.overlap_error["z1"][0]
    assert (
        abs(limit.kernel.distance[-1] - run.kernel.distance[-1])
        < limit.kernel.distance_error[-1] + 0.1 * run.kernel.distance[-1]
    )
    x = RANDOM.normal(size=(5, 6))
    np.testing.assert_allclose(limit.tangent_kernel(x), run.tangent_kernel(x), atol=0.08 * run.tangent_kernel(x).max())


def test_each_of_many_teachers_has_an_overlap_and_a_second_degree():
    teacher = {"a": np.ones(20), "w": np.eye(20, 24)}
    experiment = Experiment(
        data={"dim": 24, "target": {"network": teacher}},
        network={"width": 10},
        train={"steps": 2, "step": 0.1},
        output={"measure": ["overlap"]},
    )
    run = rhoflow.sgd(experiment)
    assert list(run.overlap) == [f"t{number}" for number in range(1, 21)]
    assert {f"h2(z{number})" for number in range(1, 21)} <= set(run.coefficients)


@pytest.mark.parametrize("solver", [rhoflow.sgd, rhoflow.flow, rhoflow.limit, rhoflow.compare])
def test_what_is_kept_predicts_as_a_run_that_ends_there(solver, small, command):
    x, kept = RANDOM.normal(size=(4, 6)), solver(small.replace({"output.keep": [0.3, 0.6]}))
    assert [snapshot.t for snapshot in kept.snapshots] == pytest.approx([0.3, 0.6])
    right = solver(small.replace({"train.time": 0.3})).predict(x)
    kept.save("run")
    for result in kept, rhoflow.load("run"), pickle.loads(pickle.dumps(kept)):
        np.testing.assert_allclose(result.at(0.3).predict(x), right, atol=1e-3)
        np.testing.assert_array_equal(result.at(1).predict(x), kept.predict(x))
    np.save("x.npy", x)
    printed = command("predict run x.npy --at 0.3").stdout.split()[1:]
    assert list(map(float, printed)) == list(kept.at(0.3).predict(x))
    with pytest.raises(rhoflow.InputError, match=r"nothing was kept at t = 0\.4; .* 0\.3, 0\.6, 1"):
        kept.at(0.4)


def test_a_movie_has_a_frame_for_each_snapshot(small, command):
    rhoflow.sgd(small.replace({"output.keep": 20})).save("run")
    assert command("report run --movie").returncode == 0
    with Image.open("run/movie.gif") as movie:
        assert movie.n_frames == 20


LINEAR = Experiment(
    data={"dim": 5, "target": "z1"},
    network={"activation": "u", "width": 4},
    init={"a": 1, "w": {"normal": 0}},
    train={"time": 1e6, "step": 1e-3, "batch": "full", "rate": {"a": 0}, "until": 0.05},
)


@pytest.mark.parametrize("points", [2, 101])
def test_the_crossing_is_that_of_the_closed_form_whatever_the_output_times(points):
    """The risk is e^(−4t), and (1 − 2h)^(2n) in steps."""
    experiment = LINEAR.replace({"output.points": points})
    for run in rhoflow.limit(experiment), rhoflow.flow(experiment):
        assert abs(run.crossing - math.log(20) / 4) <= run.crossing_error < 5e-3
        assert run.t[-1] == run.crossing
    run, steps = rhoflow.sgd(experiment), math.ceil(math.log(0.05) / (2 * math.log(0.998)))
    assert (run.steps, run.crossing, run.crossing_error) == (steps, pytest.approx(steps * 1e-3), 0)
    both = rhoflow.compare(experiment)
    assert both.sgd.crossing == run.crossing
    assert both.t[-1] == pytest.approx(max(both.limit.crossing, run.crossing), abs=1e-3)


@pytest.mark.parametrize("solver", [rhoflow.sgd, rhoflow.flow, rhoflow.limit, rhoflow.compare])
def test_a_level_may_be_met_at_once_in_a_later_stage_or_never(solver):
    def last_run(settings):
        result = solver(LINEAR.replace(settings))
        return result.sgd if solver is rhoflow.compare else result

    assert last_run({"train.until": 2}).crossing == 0
    never = last_run({"train.time": 0.5})
    assert (never.crossing, never.t[-1], never.status) == (None, 0.5, "ok")
    staged = last_run({"train.stages": [{"time": 0.2, "schedule": 0.5}, {"time": 5}, {"time": 1}]})
    assert staged.crossing == pytest.approx(0.1 + math.log(20) / 4, abs=3e-3)
    assert len(staged.stages) == 2


def test_a_noisy_run_stops_where_its_curve_first_reaches_the_level(small):
    whole = rhoflow.sgd(small.replace({"train.time": 6, "output.points": 601}))
    level = float(np.quantile(whole.risk, 0.3))
    run, first = rhoflow.sgd(small.replace({"train.time": 6, "train.until": level})), whole.t[whole.risk <= level][0]
    assert run.crossing - run.crossing_error - 1e-9 <= first <= run.crossing + 1e-9
    assert run.risk[-1] <= level


def test_each_seed_of_a_sweep_has_its_own_training_set_unless_that_is_stated(small):
    experiment = small.replace({"data.samples": 12, "train.batch": "full", "output.keep": 2, "solver.effort": 0.005})
    study = rhoflow.sweep(experiment, vary={"network.width": [4, 8]}, seeds=3, run="sgd")
    study.save("study")
    for index, member in enumerate(rhoflow.load("study").runs[:3]):
        alone = rhoflow.sgd(experiment.replace({"network.width": 4, "train.seed": index, "data.seed": index}))
        np.testing.assert_array_equal(member.result.at(1).weights["w"], alone.weights["w"])
        np.testing.assert_array_equal(rhoflow.sgd(member.result.experiment).risk, alone.risk)
    risks = np.array([member.result.test_risk for member in study.runs[:3]])
    np.testing.assert_allclose(study.means[0].mean["test_risk"], risks.mean(axis=0))
    np.testing.assert_allclose(study.means[0].spread["test_risk"], risks.std(axis=0, ddof=1))
    row = study.summary().iloc[0]
    assert (row["network.width"], row.seeds, row.test_risk) == (4, 3, pytest.approx(risks[:, -1].mean()))
    stated = rhoflow.sweep(experiment.replace({"data.seed": 0}), vary={"network.width": [4]}, seeds=2, run="sgd")
    assert len({member.result.scale for member in stated.runs}) == 1
    rough = experiment.replace({"solver.tolerance": 0.2})
    compared = rhoflow.sweep(rough, vary={"network.width": [4, 8]}, seeds=2)
    assert all(member.result.limit.scale == member.result.sgd.scale for member in compared.runs)
    assert len({member.result.limit.scale for member in compared.runs}) == 2


def test_a_sweep_fits_a_power_law_only_where_there_is_one():
    def fit(study, quantity):
        return next(fit for fit in study.fits if fit.quantity == quantity)

    crossings = rhoflow.sweep(LINEAR, vary={"train.rate.w": [0.1, 0.3, 1]}, run="sgd")
    assert fit(crossings, "crossing").exponent == pytest.approx(-1, abs=0.01)
    ridgeless = Experiment(
        data={"dim": 8, "target": "z1", "noise": 0.3, "samples": 40}, train={"time": 0, "rate": {"a": math.inf}}
    )
    study = rhoflow.sweep(ridgeless, vary={"network.width": [10, 20, 40, 80, 160]}, seeds=4, run="sgd")
    for quantity in "test_risk", "risk":
        assert (fit(study, quantity).exponent, fit(study, quantity).levels_off) == (None, False)
    assert "test risk" in str(study)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"output.keep": [0.5, 2]}, "output.keep: 2 is after the horizon"),
        ({"output.keep": 0.5}, "output.keep: must be a list of times, or a count"),
        ({"output.keep": 100_000, "network.width": 1_000_000}, "output.keep: keeping the neurons"),
        ({"output.measure": ["hesian"]}, "did you mean `hessian`"),
        ({"output.measure": ["margin"]}, "output.measure.0: fresh samples"),
        ({"output.measure": ["kernel"], "train.reduced": True}, "output.measure.0: needs all the weights"),
        ({"train.until": "low"}, "train.until: must be a number"),
    ],
)
def test_a_wrong_setting_is_refused_at_its_place(small, settings, words):
    with pytest.raises(rhoflow.InputError, match=words):
        rhoflow.sgd(small.replace(settings))


def test_a_stored_sweep_that_shared_one_training_set_goes_on_with_it(small):
    experiment, design = small.replace({"data.samples": 12}), {"vary": {"network.width": [4]}, "seeds": 2, "run": "sgd"}
    rhoflow.sweep(experiment, out="drawn", **design)
    manifest = json.loads(Path("drawn/job.json").read_text())
    del manifest["draws_data"]
    Path("shared").mkdir()
    Path("shared/job.json").write_text(json.dumps(manifest))
    assert len({member.result.scale for member in rhoflow.resume("shared").runs}) == 1
    with pytest.raises(rhoflow.InputError):
        rhoflow.sweep(experiment, out="shared", **design)
