"""How often the error estimates hold, on seeded random problems.

The truth is a closed form where there is one, and else a much finer run, which is kept in `target/coverage`. That of a
grid without noise is by particles.
The even seeds are for setting the policy's constants, and the odd ones for stating figures.
"""

import hashlib
import json
import math
import random
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from harness import COMMAND, HERE, table

import rhoflow

Settings = dict[str, Any]

PROBLEMS = 1000
EFFORT = 0.01
# A reference aims at this share of the run's own error, and counts if it reaches the second.
AIM, FINER = 0.04, 0.25
# What differs by less than this is rounding.
ROUNDING = 1e-12
KEPT = HERE.parent / "target" / "coverage"

TARGETS = ["z1", "tanh(2*z1)", "abs(z1)", "relu(z1)", "relu(z1 - 0.5)", "sign(z1)", "z1 + he3(z1)/3", "sin(2*z1) + 1"]
TARGETS_OF_TWO = ["max(z1, z2)", "z1 + z1*z2", "abs(z1 + z2) - z2"]
ACTIVATIONS = ["relu", "relu", "tanh", "gelu", "softplus", "erf", "sin", "max(u, u/10)", "clamp(u, -1, 1)"]


def data_of(draw: random.Random, is_logistic: bool) -> Settings:
    kind = draw.choice(["gaussian"] * 5 + ["sphere", "sphere", "hypercube", "mixture", "set"])
    dim = draw.choice([2, 3, 4, 6, 20, 100, 10_000])
    if kind == "mixture":
        classes = [{"label": 1, "mean": [draw.choice([0, 1])]}, {"label": -1, "std": draw.choice([0.5, 1.5])}]
        return {"dim": dim, "classes": classes}
    if kind == "hypercube":
        return {"kind": kind, "dim": max(dim, 3), "target": "z1*z2" if is_logistic else "z1 + z1*z2"}
    targets = TARGETS + TARGETS_OF_TWO * (kind == "gaussian" and dim >= 100)
    target = draw.choice(["sign(z1)", "sign(z1 - 0.4)"] if is_logistic else targets)
    if kind == "set":
        return {"dim": min(dim, 6), "target": target, "samples": draw.choice([12, 40])}
    return {"kind": kind, "dim": dim, "target": target}


def problem(seed: int) -> tuple[str, Settings, Settings]:
    """The command, the settings, and those of the solver."""
    draw = random.Random(seed)
    command, is_logistic = draw.choice(["limit"] * 3 + ["flow"]), draw.random() < 0.15
    data = data_of(draw, is_logistic)
    init = {
        "a": draw.choice([1, {"normal": 0.7}, {"uniform": [-1, 1]}, {"values": [-1, 0.5]}]),
        "w": draw.choice([{"normal": 1}, {"normal": 0.4}, {"sphere": 1}]),
    } | draw.choice([{}, {}, {"b": 0}, {"b": {"uniform": [-1, 1]}}])
    train = {
        "time": draw.choice([0.4, 1, 3, 6]),
        "loss": "logistic" if is_logistic else "squared",
        "weight_decay": draw.choice([0, 0, 0.05]),
        "sphere": draw.random() < 0.12,
        "seed": seed,
    }
    network, solver = {"activation": draw.choice(ACTIVATIONS), "width": 16}, {"effort": EFFORT}
    if command == "flow":
        data["dim"] = min(data["dim"], 20)
    elif draw.random() < 0.06:
        data, network = {"dim": max(data["dim"], 4), "target": "z1"}, {"activation": "u"}
        init, train = {"a": 1}, train | {"rate": {"a": 0}, "loss": "squared", "sphere": False}
        train["temperature"] = draw.choice([0, 0.1]) * (data["dim"] <= 100)
    elif draw.random() < 0.05:
        data = {"dim": draw.choice([3, 5, 10]), "target": draw.choice(TARGETS)}
        init, solver = {"a": 1}, {"method": "grid", "effort": 5 * EFFORT}
        train |= {"rate": {"a": 0}, "loss": "squared", "sphere": False, "time": min(train["time"], 1)}
    output = {"points": draw.choice([6, 21, 51])} | draw.choice([{}, {}, {"observe": {"square": "a^2"}}])
    return command, {"data": data, "network": network, "init": init, "train": train, "output": output}, solver


def closed_form(settings: Settings, times: list[float]) -> Settings | None:
    """For σ(u) = u with a = 1 frozen, the mean of s₁ follows a linear equation, whatever the noise."""
    if settings["network"]["activation"] != "u":
        return None
    rate = 1 + settings["train"]["weight_decay"]
    risk = [(1 - (1 - math.exp(-2 * rate * t)) / rate) ** 2 for t in times]
    return {"risk": risk, "risk_error": [0.0] * len(times)}


def solve(command: str, settings: Settings, solver: Settings) -> Settings:
    with tempfile.NamedTemporaryFile("w", suffix=".toml") as file:
        file.write(rhoflow.Experiment(**settings, solver=solver).to_toml())
        file.flush()
        words = [COMMAND, command, file.name, "--json", "--quiet", "--threads", "1"]
        return json.loads(subprocess.run(words, check=False, capture_output=True).stdout or "{}")


def reference(command: str, settings: Settings, run: Settings) -> Settings:
    path = KEPT / hashlib.sha256(json.dumps([command, settings]).encode()).hexdigest()
    if not path.exists():
        tolerance = max(AIM * max(run["risk_error"]) / run["scale"], ROUNDING)
        KEPT.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(solve(command, settings, {"tolerance": tolerance, "effort": EFFORT})))
    return json.loads(path.read_text())


def curves(run: Settings) -> Iterator[tuple[tuple[str, str], list[float], list[float]]]:
    """Each curve's kind and name, its values and its estimates."""
    for kind in ("risk", "test_risk", "movement"):
        if f"{kind}_error" in run:
            yield (kind, ""), run[kind], run[f"{kind}_error"]
    if "classification_uncertainty" in run:
        yield ("classification_error", ""), run["classification_error"], run["classification_uncertainty"]
    for name, errors in run.get("coefficients_error", {}).items():
        yield ("coefficients", name), run["coefficients"][name], errors
    for name, curve in run.get("observables", {}).items():
        yield ("observables", name), curve["mean"], curve.get("mean_error", [None])


def measure(seed: int) -> dict[str, tuple[float, float]]:
    """By kind of curve with a finer truth: the worst error over its estimate, and peak estimate over peak error."""
    command, settings, solver = problem(seed)
    run = solve(command, settings, solver)
    if run.get("status") != "ok":
        return {}
    truth = closed_form(settings, run["t"]) or reference(command, settings, run)
    truths, found = {key: rest for key, *rest in curves(truth)}, {}
    for key, values, estimates in curves(run):
        right, doubts = truths.get(key, ([], []))
        if len(right) != len(values) or None in doubts + estimates or max(doubts) > FINER * max(estimates):
            continue
        errors = [abs(value - true) for value, true in zip(values, right, strict=True)]
        worst = max((e - doubt) / (own + ROUNDING) for e, doubt, own in zip(errors, doubts, estimates, strict=True))
        found[key[0]] = max(found.get(key[0], (-math.inf, 0.0)), (worst, max(estimates) / (max(errors) + ROUNDING)))
    return found


def coverage(*halves: str) -> None:
    """The rows are `even` and `odd`."""
    for half in halves or ("even", "odd"):
        with ThreadPoolExecutor(2) as pool:
            runs = list(pool.map(measure, range(["even", "odd"].index(half), PROBLEMS, 2)))

        def row(kind: str, runs: list[dict[str, tuple[float, float]]] = runs) -> tuple[object, ...]:
            worst, slack = zip(*(run[kind] for run in runs if kind in run), strict=True)
            held = sum(ratio <= 1 for ratio in worst)
            return f"`{kind}`", len(worst), f"{held / len(worst):.1%}", max(worst), statistics.median(slack)

        columns = "curve | runs with a finer reference | every point within its estimate | worst ratio | median slack"
        table(f"Coverage on the {half} seeds", columns, map(row, sorted({kind for run in runs for kind in run})))
