"""The Hessian beside PyTorch, and each protocol and measure at a usual size and at ten times that."""

import math
import tempfile
from pathlib import Path

import numpy as np
from harness import baseline, command_line, python, table, times

import rhoflow

BASE = rhoflow.Experiment(data={"dim": 40, "target": "z1 + z1*z2"}, network={"width": 200}, train={"time": 5})
ON_A_SET = {"data.samples": 200, "train.batch": "full", "train.step": 0.01}
RIDGE = {"train.time": 0, "train.rate.a": math.inf, "train.weight_decay": 1e-3}
# Each has its command, its settings, and the key that grows, with its usual value.
JOBS = {
    "the tangent limit": ("limit", {"network.linearized": True}, "train.time", 1e5),
    "the same on a set": ("limit", {"network.linearized": True, "train.time": 1e6}, "data.samples", 400),
    "random features": ("sgd", RIDGE | {"data.samples": 1000}, "network.width", 200),
    "a power-law spectrum": ("limit", {"data.covariance": "i^-1.5"}, "data.dim", 100),
    "stages": (
        "sgd",
        {"train.stages": [{"time": 2, "rate": {"a": 0}}, {"time": 2}], "train.step": 1e-3},
        "network.width",
        200,
    ),
    "a loss as an expression": ("sgd", {"train.loss": "abs(y - f)", "train.step": 1e-3}, "network.width", 200),
    "recording": ("sgd", ON_A_SET | {"init.b": 0, "network.width": 100, "train.time": 30}, "output.points", 300),
    "keeping": ("sgd", {"train.step": 1e-3}, "output.keep", 10),
    "the kernel": ("sgd", ON_A_SET | {"output.measure": ["kernel"], "output.points": 11}, "data.samples", 200),
    "a crossing": ("sgd", {"train.time": 1e4, "train.until": 0.5, "train.step": 1e-3}, "network.width", 200),
}


def tenfold(*names: str) -> None:
    def row(name: str) -> list[object]:
        command, settings, key, usual = JOBS[name]
        jobs = [BASE.replace(settings | {key: size}) for size in (usual, 10 * usual)]
        seconds = [run(command, job, 1) for job in jobs for run in (command_line, python)]
        return [name, f"`{key}` = {usual:g}", *seconds]

    columns = "work | what grows | command line | Python | tenfold | from Python"
    table("Protocols and measures, seconds", columns, map(row, names or JOBS))


def hessian(*shapes: str) -> None:
    def row(shape: str) -> list[object]:
        *sizes, activation = shape.split()
        width, dim, samples = map(int, sizes)
        x = np.random.default_rng(0).normal(size=(samples, dim))
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "set.npz"
            np.savez(path, x=x, y=np.sin(x[:, 0]) + x[:, 1] * x[:, 2])
            plain = rhoflow.Experiment(
                data={"path": str(path)},
                network={"width": width, "activation": activation},
                train={"steps": 1, "step": 0.01, "batch": "full"},
                output={"times": [0]},
            )
            ours = python("sgd", plain.replace({"output.measure": ["hessian"]}), 2) - python("sgd", plain, 2)
        theirs = baseline("hessian", *shape.split())
        return [shape, ours, theirs, times(theirs / ours)]

    columns = "width, dim, samples, activation | both ends | PyTorch, the largest | ratio"
    table("The Hessian, seconds", columns, map(row, shapes or ["128 784 1000 relu", "1000 98 1000 tanh"]))
