"""Adam on a set of MNIST's shape, with ten classes, beside JAX and PyTorch."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from harness import baseline, command_line, python, table, times
from sgd import product_rate

import rhoflow

IMAGES, PIXELS, CLASSES = 10_000, 784, 10


def microseconds(path: Path, width: int, batch: int, run: Callable[..., float]) -> float:
    """Per sample, from the difference between a long run and a short one."""

    def seconds(steps: int) -> float:
        train = {
            "steps": steps,
            "step": 1e-3,
            "batch": batch,
            "optimizer": "adam",
            "precision": "f32",
            "loss": "cross-entropy",
        }
        data = {"path": str(path), "order": "shuffle"}
        return run(
            "sgd", rhoflow.Experiment(data=data, network={"width": width}, train=train, output={"times": [0]}), 2
        )

    steps = int(4e7 / (width * (batch + 10)))
    return (seconds(2 + steps) - seconds(2)) / (steps * batch) * 1e6


def against_baselines(*shapes: str) -> None:
    rng, rate = np.random.default_rng(0), product_rate("f32")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "images.npz"
        np.savez(path, x=rng.integers(256, size=(IMAGES, PIXELS), dtype=np.uint8), y=rng.integers(CLASSES, size=IMAGES))

        def row(shape: str) -> list[object]:
            width, batch = map(int, shape.split())
            ours = [microseconds(path, width, batch, run) for run in (command_line, python)]
            name, theirs = min(baseline("adam", width, batch).items(), key=lambda peer: peer[1])
            return [shape, *ours, theirs, name, times(theirs / ours[0]), f"{4 * width * PIXELS / ours[0] / rate:.0%}"]

        columns = "width, batch | command line | Python | best baseline | in | ratio | of a product's rate"
        table("Adam, microseconds per sample", columns, map(row, shapes or ["1024 128", "1024 16", "1024 4", "1024 1"]))
