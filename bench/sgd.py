"""SGD: beside the baselines, on one thread and two, and with activations spelt out."""

import subprocess
import sys
from collections.abc import Callable
from functools import partial

import numpy as np
from harness import baseline, command_line, fastest, python, table, times

import rhoflow

# Width, dim, batch, activation and precision, with the ratio that is aimed at.
SHAPES = {
    "16 16 1 tanh f64": 2,
    "800 40 1 relu f64": 2,
    "800 40 1 tanh f64": 3,
    "1024 256 1 tanh f64": 3,
    "1024 256 1 relu f32": 2.5,
    "8192 1024 1 relu f32": 5,
    "100 100 150 tanh f64": 3,
    "8192 128 2048 relu f32": 2,
    "8192 16 2048 tanh f32": 4,
    "3 1001 1 tanh f64": 2,
    "67 7 1 relu f32": 2,
    "333 129 5 relu f64": 2,
    "5001 3 1 tanh f64": 2,
    "517 63 33 relu f32": 2,
}
SPELLINGS = {
    "relu": "(u + abs(u))/2",
    "tanh": "2/(1 + exp(-2*u)) - 1",
    "silu": "u/(1 + exp(-u))",
    "gelu": "0.5*u*(1 + tanh(0.7978845608*(u + 0.044715*u^3)))",
    "softplus": "log(1 + exp(u))",
}


def experiment(shape: str, steps: int) -> rhoflow.Experiment:
    """The risk is recorded only at the start."""
    width, dim, batch, rest = shape.split(maxsplit=3)
    activation, precision = rest.rsplit(maxsplit=1)
    return rhoflow.Experiment(
        data={"dim": int(dim), "target": "z1 + z1*z2"},
        network={"width": int(width), "activation": activation},
        train={"steps": steps, "step": 1e-5, "batch": int(batch), "precision": precision},
        output={"times": [0]},
    )


def microseconds(shape: str, run: Callable[[str, rhoflow.Experiment], float] = command_line) -> float:
    """Per sample, from the difference between a run of about a second and a run of one step."""
    width, dim, batch = map(int, shape.split()[:3])
    steps = int(2e10 / (batch * (width + 40) * (dim + 40))) + 4
    return (run("sgd", experiment(shape, 1 + steps)) - run("sgd", experiment(shape, 1))) / (steps * batch) * 1e6


def product_rate(precision: str) -> float:
    """Operations per microsecond in a large matrix product of NumPy."""
    x = np.ones((2048, 2048), {"f32": np.float32, "f64": np.float64}[precision])
    y = x.copy()
    return 2 * 2048**3 / fastest(lambda: x @ y, 5) / 1e6


def against_baselines(*shapes: str) -> None:
    def row(shape: str) -> list[object]:
        best, name = min((value, name) for name, value in baseline("sgd", *shape.split()).items())
        ours = [microseconds(shape, run) for run in (command_line, python)]
        width, dim, *_, precision = shape.split()
        share = 4 * int(width) * int(dim) / ours[0] / product_rate(precision)
        ratios = [times(best / own) for own in ours]
        return [shape, *ours, best, name, *ratios, f"{SHAPES.get(shape, 2)}×", f"{share:.0%}"]

    columns = "command line | Python | best baseline | in | ratio | from Python | target | of a product's rate"
    table("SGD, µs per sample", f"width, dim, batch, activation, precision | {columns}", map(row, shapes or SHAPES))


def threads(*shapes: str) -> None:
    def row(shape: str) -> list[object]:
        def one_and_two() -> list[float]:
            return [microseconds(shape, partial(command_line, threads=count)) for count in (1, 2)]

        idle = one_and_two()
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
            try:
                return [shape, *idle, *one_and_two()]
            finally:
                busy.kill()

    chosen = shapes or [*SHAPES][:8]
    table(
        "Threads, µs per sample", "shape | one | two | one, with a core busy | two, with a core busy", map(row, chosen)
    )


def spellings() -> None:
    def row(name: str) -> list[object]:
        named, spelt = (microseconds(f"800 40 1 {activation} f64") for activation in (name, SPELLINGS[name]))
        return [name, f"`{SPELLINGS[name]}`", named, spelt, times(spelt / named)]

    table(
        "Activations at 800 40 1 f64, µs per sample", "name | expression | named | spelt | ratio", map(row, SPELLINGS)
    )
