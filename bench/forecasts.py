"""`forecast` beside hundreds of seeds of SGD, on seeded random problems. Its runs are kept in `target/forecasts`.

The even seeds are for setting the constants of the error, and the odd ones for stating figures.
"""

import hashlib
import json
import random
import subprocess
import tempfile
import time
from typing import Any

import numpy as np
from harness import COMMAND, HERE, table

import rhoflow

Settings = dict[str, Any]

PROBLEMS, SEEDS = 24, 400
# The multiply-adds of one run, over two.
MOST_WORK = 3e7
# A difference counts only beyond so many standard errors of the seeds.
STANDARD_ERRORS = 2.5
# Where the risk of a run must be sampled, this keeps that about as dear as its training.
SAMPLING_EFFORT = 0.02
KEPT = HERE.parent / "target" / "forecasts"

TARGETS = ["z1", "tanh(2*z1)", "relu(z1)", "z1 + abs(z1)/2", "tanh(z1) + z2/2", "z1 + z1*z2/2", "max(z1, z2)"]
ACTIVATIONS = ["relu", "relu", "tanh", "gelu", "softplus", "erf"]
CLASSES = [
    [{"label": 1, "mean": [1]}, {"label": -1, "mean": [-1], "std": 0.7}],
    [{"label": 1, "mean": [1.5, 0]}, {"label": -1, "mean": [0, 1]}, {"label": -1, "mean": [0, -1]}],
]


def problem(seed: int) -> Settings:
    draw = random.Random(seed)
    width, dim = draw.choice([50, 50, 80, 150, 400]), draw.choice([16, 30, 60, 150])
    kind, is_logistic = draw.choice(["gaussian"] * 4 + ["sphere", "hypercube", "mixture"]), draw.random() < 0.25
    if kind == "mixture":
        data: Settings = {"dim": dim, "classes": draw.choice(CLASSES)}
    elif is_logistic:
        data = {"kind": kind, "dim": dim, "target": "sign(z1 - 0.3)"}
    else:
        data = {"kind": kind, "dim": dim, "target": draw.choice(TARGETS), "noise": draw.choice([0, 0.2, 0.5])}
    init = {
        "a": draw.choice([1, {"normal": 0.7}, {"uniform": [-1, 1]}, {"values": [-1, 1]}]),
        "w": draw.choice([{"normal": 1}, {"normal": 0.5}, {"sphere": 1}]),
    } | draw.choice([{}, {}, {"b": 0}, {"b": {"uniform": [-1, 1]}}])
    horizon, batch = draw.choice([2, 4, 8]), draw.choice([1, 1, 4])
    ratio = max(draw.choice([0.02, 0.1, 0.3]), min(0.3, horizon * width * dim**2 / MOST_WORK))
    train = {
        "time": horizon,
        "step": horizon / 8 / np.ceil(horizon / 8 * dim / (ratio * batch)),
        "batch": batch,
        "loss": "logistic" if is_logistic else "squared",
        "weight_decay": draw.choice([0, 0, 0.03]),
        "sphere": draw.random() < 0.12,
    }
    network = {"activation": draw.choice(ACTIVATIONS), "width": width}
    return {"data": data, "network": network, "init": init, "train": train, "output": {"points": 9}}


def run(settings: Settings, *words: str) -> Any:
    with tempfile.NamedTemporaryFile("w", suffix=".toml") as file:
        file.write(rhoflow.Experiment(**settings).to_toml())
        file.flush()
        ended = subprocess.run([COMMAND, *words, file.name, "--json", "--quiet"], capture_output=True, check=False)
    return json.loads(ended.stdout)


def trained(settings: Settings) -> dict[str, list[list[float]]]:
    """Each seed's risk, and the error of measuring it."""
    path = KEPT / hashlib.sha256(json.dumps([settings, SEEDS]).encode()).hexdigest()[:20]
    if not path.exists():
        is_exact = settings["data"].get("kind") == "gaussian" and settings["train"]["loss"] == "squared"
        effort = f"solver.effort={1 if is_exact else SAMPLING_EFFORT}"
        runs = run(settings, "sweep", "--run", "sgd", "--seeds", str(SEEDS), "--set", effort)["runs"]
        KEPT.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({name: [run["result"][name] for run in runs] for name in ("risk", "risk_error")}))
    return json.loads(path.read_text())


def row(seed: int) -> list[object]:
    settings = problem(seed)
    start = time.perf_counter()
    forecast = run(settings, "forecast")
    seconds = time.perf_counter() - start
    risks, errors = (np.array(curves) for curves in trained(settings).values())
    mean, spread = risks.mean(axis=0), risks.std(axis=0, ddof=1)
    unsure = STANDARD_ERRORS * spread / np.sqrt(SEEDS) + errors.mean(axis=0)
    miss = np.maximum(np.abs(forecast["risk"] - mean) - unsure, 0)
    shift = np.abs(np.subtract(forecast["risk"], forecast["limit"]["risk"]))
    return [
        seed,
        f"{settings['network']['width']}, {settings['data']['dim']}",
        settings["train"]["step"] * settings["data"]["dim"] / settings["train"]["batch"],
        forecast["status"] + " by pilots" * ("trained" in forecast["method"]),
        seconds,
        f"{np.max(miss / np.maximum(shift, shift.max() / 20)):.0%}",
        f"{np.max(np.abs(forecast['spread'] - spread) / np.maximum(spread, spread.max() / 20)):.0%}",
        f"{np.max(miss / forecast['risk_error']):.2f}",
    ]


def against_seeds(*seeds: str) -> None:
    columns = (
        "problem | width, dim | h·d/batch | status | seconds | miss of the shift | of the spread | over `risk_error`"
    )
    table(
        f"The forecast beside {SEEDS} seeds, at its worst time", columns, map(row, map(int, seeds or range(PROBLEMS)))
    )
