"""`limit` and `flow` beside JAX, and the limit beside a wide network that stands in for it."""

import json
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from harness import HERE, baseline, command_line, python, table, times

import rhoflow

CASES = HERE / "cases"
# Width, dim and activation.
NETWORKS = ["100 20 relu", "1000 100 relu", "100 20 erf", "1000 100 erf"]


def reference(case: str) -> Any:
    return json.loads((CASES / f"{case}.json").read_text())


def error(risk: Any, case: str) -> str:
    """The largest error of a curve, as a fraction of the scale."""
    return f"{np.abs(np.array(risk) - reference(case)['risk']).max() / reference(case)['scale']:.0e}"


def against_jax(*cases: str) -> None:
    def rows() -> Iterator[list[object]]:
        ratios = []
        for case in cases or sorted(path.stem for path in CASES.glob("*.toml")):
            path = CASES / f"{case}.toml"
            runs = [baseline("limit", path, *reference(case)["baseline"].split()) for _ in range(3)]
            theirs = min(run["seconds"] for run in runs)
            experiment = rhoflow.Experiment.load(path).replace({"solver.tolerance": 1e-6})
            ours = [run("limit", experiment, repeats=7) for run in (command_line, python)]
            ratios.append([theirs / own for own in ours])
            errors = [error(risk, case) for risk in (rhoflow.limit(experiment, progress=False).risk, runs[0]["risk"])]
            yield [case, *(1e3 * seconds for seconds in [*ours, theirs]), *map(times, ratios[-1]), *errors]
        means = map(statistics.geometric_mean, zip(*ratios, strict=True))
        yield ["geometric mean", "", "", "", *map(times, means), "", ""]

    columns = "case | command line | Python | JAX | ratio | from Python | error | error of JAX"
    table("The limit at a tolerance of 1e-6, ms", columns, rows())


def stand_in() -> None:
    case = "erf-single-index"
    network, experiment = baseline("stand_in", 8192, 256, 0.01), rhoflow.Experiment.load(CASES / f"{case}.toml")
    rows = [["PyTorch: width 8192, batch 256, step 0.01", network["seconds"], error(network["risk"], case)]]
    for tolerance in (1e-4, 1e-6):
        tuned = experiment.replace({"solver.tolerance": tolerance})
        risk = rhoflow.limit(tuned, progress=False).risk
        rows.append([f"`limit` at a tolerance of {tolerance:.0e}", command_line("limit", tuned), error(risk, case)])
    table(f"A wide network in the place of the limit, on {case}", "method | seconds | error", rows)


def flow(*networks: str) -> None:
    def row(network: str) -> list[object]:
        width, dim, activation = network.split()
        experiment = rhoflow.Experiment(
            data={"dim": int(dim), "target": {"relu": "abs(z1)", "erf": "tanh(2*z1)"}[activation]},
            network={"width": int(width), "activation": activation},
            train={"time": 20},
            output={"points": 11},
        )
        start = rhoflow.flow(experiment.replace({"train.time": 1e-12, "output.points": 2}), progress=False).weights
        true = rhoflow.flow(experiment.replace({"solver.tolerance": 1e-6}), progress=False)
        with tempfile.TemporaryDirectory() as folder:
            np.savez(Path(folder) / "start.npz", t=true.t, risk=true.risk, **start)
            theirs = baseline("flow", Path(folder) / "start.npz", activation, 1e-4 * true.scale)["seconds"]
        ours = [run("flow", experiment) for run in (command_line, python)]
        return [network, *(1e3 * seconds for seconds in [*ours, theirs]), *(times(theirs / own) for own in ours)]

    columns = "width, dim, activation | command line | Python | JAX | ratio | from Python"
    table("The flow at a tolerance of 1e-4, ms", columns, map(row, networks or NETWORKS))
