"""Finite steps: the overlap equations beside NumPy, and reduced SGD beside the whole run."""

import math
import tempfile
from pathlib import Path

import numpy as np
from harness import baseline, command_line, python, table, times

import rhoflow

DIM = 1000
ERF = "erf(u/sqrt(2))"


def overlaps(*committees: str) -> None:
    def row(committee: str) -> list[object]:
        students, teachers = map(int, committee.split())
        theirs = baseline("overlaps", students, teachers)
        w = np.random.default_rng(0).normal(size=(students, DIM)) / math.sqrt(DIM)
        with tempfile.TemporaryDirectory() as folder:
            np.savez(Path(folder) / "start.npz", a=np.ones(students), w=w)
            np.savez(Path(folder) / "teacher.npz", a=np.ones(teachers), w=np.eye(teachers, DIM))
            target = {"network": str(Path(folder) / "teacher.npz"), "activation": ERF}
            experiment = rhoflow.Experiment(
                data={"dim": DIM, "target": target, "noise": math.sqrt(1e-3)},
                network={"activation": ERF},
                init={"from": str(Path(folder) / "start.npz")},
                train={"time": 500, "step": 0.25 / DIM, "rate": {"a": 0}},
                output={"points": 11},
                solver={"finite_step": True},
            )
            ours = [run("flow", experiment) for run in (command_line, python)]
            result = rhoflow.flow(experiment, progress=False)
        error = np.abs(result.risk - theirs["risk"]).max() / result.scale
        seconds = theirs["seconds"]
        return [committee, *ours, seconds, *(times(seconds / own) for own in ours), f"{error:.0e}"]

    columns = "students, teachers | command line | Python | NumPy | ratio | from Python | difference"
    table("The overlap equations, seconds", columns, map(row, committees or ["8 4", "32 8"]))


def reduced(*shapes: str) -> None:
    def microseconds(width: int, dim: int, batch: int, is_reduced: bool) -> float:
        def seconds(steps: int) -> float:
            train = {"steps": steps, "step": 0.1 / dim, "batch": batch, "reduced": is_reduced}
            data = {"dim": dim, "target": "z1 + z1*z2"}
            return command_line(
                "sgd", rhoflow.Experiment(data=data, network={"width": width}, train=train, output={"times": [0]})
            )

        steps = int(1e9 / (batch * (width + 16) * (4 * width + 30 if is_reduced else dim)))
        return (seconds(1 + steps) - seconds(1)) / (steps * batch) * 1e6

    def row(shape: str) -> list[object]:
        whole, small = (microseconds(*map(int, shape.split()), is_reduced) for is_reduced in (False, True))
        return [shape, whole, small, times(whole / small)]

    rows = map(row, shapes or ["8 10000 1", "8 10000 32", "100 10000 1"])
    table("Reduced SGD, microseconds per sample", "width, dim, batch | whole | reduced | ratio", rows)
