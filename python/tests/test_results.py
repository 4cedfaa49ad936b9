"""What the commands return, against the command line and against plain NumPy."""

import json
import math
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import rhoflow

CALLS = {
    "limit": rhoflow.limit,
    "sgd": rhoflow.sgd,
    "flow": rhoflow.flow,
    "compare --terms": lambda e: rhoflow.compare(e, terms=True),
    "compare --with flow": lambda e: rhoflow.compare(e, with_="flow", threads=1),
    "forecast --set data.dim=30": lambda e: rhoflow.forecast(e.replace({"data.dim": 30})),
    "compare --forecast --set data.dim=30": lambda e: rhoflow.compare(e.replace({"data.dim": 30}), forecast=True),
    "width --within 0.1": lambda e: rhoflow.width(e, within=0.1),
    "sweep --vary network.width=8,16 --tie train.step=0.1/network.width --seeds 2": lambda e: rhoflow.sweep(
        e, vary={"network.width": np.array([8, 16])}, tie={"train.step": "0.1/network.width"}, seeds=2
    ),
}


def leaves(fields):
    """Every value under a result, with the name of its field and the class that holds it."""
    for name, value in fields.items():
        yield type(fields), name, value
        for inner in value if isinstance(value, list) else [value]:
            if hasattr(inner, "items"):
                yield from leaves(inner)


@pytest.mark.parametrize("line", CALLS)
def test_python_and_the_command_line_agree(small, command, bits, line):
    Path("small.toml").write_text(small.to_toml())
    printed, result = command(f"{line} small.toml --out theirs --json").stdout, CALLS[line](small)
    result.save("ours")
    rhoflow.load("theirs").save("copy")
    for other in (printed, rhoflow.load("ours"), rhoflow.load("copy"), pickle.loads(pickle.dumps(result))):
        assert bits(other) == bits(result)
    for name in {path.name for path in Path("theirs").iterdir()} - {"job.json", "result.json", "report.html", "tasks"}:
        assert Path("ours", name).read_bytes() == Path("theirs", name).read_bytes() == Path("copy", name).read_bytes()
    table = pd.read_csv("theirs/curves.csv", dtype=str).map(float)
    pd.testing.assert_frame_equal(result.to_pandas().astype(float), table, check_exact=True)
    for kind, name, _ in leaves(result):
        declared = {name for base in kind.__mro__ for name in getattr(base, "__annotations__", ())}
        assert kind is dict or name in declared | {"format", "version"}
    assert result.plot(Figure().subplots()).lines
    assert "<img" in result._repr_html_()


def test_fields_are_arrays_or_none(comparison):
    assert np.array_equal(comparison.gap.risk, abs(comparison.sgd.risk - comparison.limit.risk))
    assert comparison.limit.observables["square"].mean.shape == comparison.terms["martingale"].shape == (6,)
    assert comparison.flow is comparison.terms.rescale is comparison.limit.weights is None


def test_predictions_and_snapshots_are_those_of_the_weights(comparison):
    a, w, x = comparison.weights["a"], comparison.weights["w"], np.random.default_rng(0).normal(size=(9, 6))
    assert comparison.predict(x) == pytest.approx(np.vectorize(math.erf)(x @ w.T) @ a / 20, abs=1e-13)
    last = comparison.sgd.snapshots[-1]
    expected = np.column_stack([a, w[:, 0], np.linalg.norm(w[:, 1:], axis=1)])
    assert last.t == 1 and last.to_pandas()[["a", "s1", "r"]].to_numpy() == pytest.approx(expected)


def test_the_limits_particles_have_its_means(comparison):
    last = comparison.limit.snapshots[-1]
    assert last.mass @ last.s1**2 == pytest.approx(comparison.limit.observables["square"].mean[-1], rel=0.02)


def test_the_limit_predicts_with_the_risk_that_it_reports(small, rows):
    limit = rhoflow.limit(small.replace({"network.scale": 2}))
    limit.save("synthetic")
    x = np.random.default_rng(0).normal(size=(20_000, 6))
    losses = (rhoflow.load("synthetic").predict(x) - np.vectorize(math.erf)(x[:, 0])) ** 2
    assert losses.mean() == pytest.approx(limit.risk[-1], abs=4 * losses.std() / len(x) ** 0.5)
    x, y = rows
    own = rhoflow.Experiment(data={"x": x, "y": y}, network={"activation": "tanh"}, train={"time": 0.5})
    limit = rhoflow.limit(own.replace({"solver.tolerance": 0.01}))
    assert np.mean((limit.predict(x) - y) ** 2) == pytest.approx(limit.risk[-1], abs=limit.risk_error[-1])


def test_the_grid_gives_a_density_and_predicts(small):
    changes = {"init.a": 1, "train.rate.a": 0, "solver.tolerance": 0.01}
    grid, particles = (rhoflow.limit(small.replace(changes | {"solver.method": way})) for way in ("grid", "particles"))
    assert grid.density["mass"].sum(axis=(1, 2)) == pytest.approx(np.ones(6))
    assert grid.density["mass"].shape[1] + 1 == len(grid.density["edges_s1"])
    assert grid.predict(np.eye(6)) == pytest.approx(particles.predict(np.eye(6)), abs=0.02)


def test_a_part_pickles_saves_and_repeats_on_its_own(small, comparison):
    member = rhoflow.sweep(small, vary={"network.width": [8]}, seeds=2).runs[1].result
    for folder, part in {"a": comparison.sgd, "b": member.sgd}.items():
        pickle.loads(pickle.dumps(part)).save(folder)
        assert np.array_equal(rhoflow.load(folder).risk, part.risk)
        assert np.array_equal(rhoflow.sgd(part.experiment).risk, part.risk)
    assert np.array_equal(pickle.loads(pickle.dumps(comparison)).weights["w"], comparison.weights["w"])


def test_a_loaded_result_outlives_its_folder(rows, bits):
    experiment = rhoflow.Experiment(data={"x": rows[0], "y": rows[1]}, train={"steps": 5})
    rhoflow.sgd(pickle.loads(pickle.dumps(experiment)), out="first")
    loaded = rhoflow.load("first")
    shutil.rmtree("first")
    loaded.save("second")
    assert bits(rhoflow.sgd(rhoflow.Experiment.load("second/experiment.toml"))) == bits(loaded)


def test_saving_overwrites_no_other_run(comparison):
    comparison.save("run")
    comparison.save("run")
    with pytest.raises(rhoflow.InputError, match="already holds a different run"):
        comparison.limit.save("run")
    assert rhoflow.load("run").command == "compare"


def test_plots_go_on_the_given_axes(comparison):
    left, right = Figure().subplots(1, 2)
    assert comparison.plot(ax=left) is left
    assert np.array_equal([line.get_ydata() for line in left.lines], [comparison.limit.risk, comparison.sgd.risk])
    assert len(comparison.plot(right, show="terms").lines) == 6
    with pytest.raises(rhoflow.InputError, match=r"gap\.rms"):
        comparison.plot(right, show="gaps")


def test_a_users_text_stays_text():
    Path("rows.csv").write_text("u,<script>\n1,2\n2,3.5\n3,1\n")
    page = rhoflow.sgd(rhoflow.Experiment(data={"path": "rows.csv"}, train={"steps": 2}))._repr_html_()
    assert "&lt;script&gt;" in page and "<script>" not in page


@pytest.mark.parametrize(
    ("call", "changes", "status"),
    [
        (rhoflow.sgd, {"network.activation": "u^2", "train.step": 5, "train.time": 500}, "diverged"),
        (rhoflow.limit, {"solver.tolerance": 1e-12, "solver.effort": 1e-4}, "unconverged"),
    ],
)
def test_a_result_that_falls_short_warns(small, call, changes, status):
    with pytest.warns(rhoflow.ResultWarning, match=status) as caught:
        assert call(small.replace(changes)).status == status
    assert caught[0].filename == __file__


def test_a_curve_that_python_has_no_name_for_is_an_array(small):
    rhoflow.limit(small, out="run")
    stored = json.loads(Path("run/result.json").read_text())
    Path("run/result.json").write_text(json.dumps(stored | {"novel": {"curve": stored["risk"]}}))
    run = rhoflow.load("run")
    assert run.novel["curve"].shape == run.t.shape
    assert run.to_pandas()["novel.curve"].tolist() == stored["risk"]
