"""Every other job, at its usual size and at ten times that."""

import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import COMMAND, fastest, table

NETWORK = """data = { dim = 100, target = "tanh(2*z1)" }
network = { activation = "tanh", width = 500 }
train = { time = 5, step = 0.001 }
"""
NOISY = """data = { dim = 5, target = "z1^2" }
network = { activation = "u^2" }
init = { a = 1.0 }
train = { time = 2, rate = { a = 0 }, weight_decay = 0.1, temperature = 0.2 }
"""
TABLE = """network = { width = 2 }
train = { steps = 1, step = 0.001 }
output = { times = [0] }
"""
# A child's peak memory counts that of its parent, so a small process starts it.
MEASURE = """import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
# What grows, the command, and the usual and the larger value.
JOBS = {
    "`flow`: width": ("flow network.toml --set network.width={}", 200, 2000),
    "`flow`: dim": ("flow network.toml --set data.dim={}", 100, 1000),
    "`limit`: output times": ("limit network.toml --set output.points={}", 101, 1001),
    "the grid: time": ("limit noisy.toml --set train.time={}", 2, 20),
    "`compare`: width": ("compare network.toml --set network.width={}", 500, 5000),
    "`compare --terms`: width": ("compare network.toml --terms --set network.width={}", 500, 5000),
    "`compare --terms`: step": ("compare network.toml --terms --set train.step={}", 1e-3, 1e-4),
    "`sweep`: seeds": ("sweep network.toml --run compare --vary network.width=32,64,128 --seeds {}", 4, 40),
    "`width`: within": ("width network.toml --set data.dim=10 --set train.time=2 --within {}", 0.06, 0.034),
    "a CSV of 100 columns: rows": ("sgd table.toml --set data.path={}.csv", 20_000, 200_000),
    "the same as `.npz`": ("sgd table.toml --set data.path={}.npz", 20_000, 200_000),
    "`report`: width and output times": ("report {}", 1000, 10_000),
    "`compare` at d = 128: width": (
        "compare network.toml --set data.dim=128 --set train.time=1 --set network.width={0} --out wide{0}",
        13_107,
        131_072,
    ),
}


def measure(line: str, folder: Path) -> tuple[float, float]:
    """The seconds and the peak megabytes of a command."""
    words = shlex.split(line)
    options = ["--quiet"] if words[0] == "report" else ["--quiet", "--json"]
    printed = subprocess.check_output([sys.executable, "-Sc", MEASURE, COMMAND, *words, *options], cwd=folder)
    seconds, peak = map(float, printed.split())
    return seconds, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def prepare(folder: Path) -> None:
    for name, text in {"network": NETWORK, "noisy": NOISY, "table": TABLE}.items():
        (folder / f"{name}.toml").write_text(text)
    for rows in (20_000, 200_000):
        cells = np.random.default_rng(0).normal(size=(rows, 100))
        np.savetxt(folder / f"{rows}.csv", cells, "%.6f", ",")
        np.savez(folder / f"{rows}.npz", x=cells[:, 1:], y=cells[:, 0])
    for size in (1000, 10_000):
        measure(
            f"compare network.toml --set network.width={size} --set output.points={size // 10} --out {size}", folder
        )


def tenfold(*jobs: str) -> None:
    def row(job: str, folder: Path) -> list[object]:
        line, usual, large = JOBS[job]
        (before, _), (after, memory) = (measure(line.format(size), folder) for size in (usual, large))
        return [job, f"{usual:g} → {large:g}", before, after, memory]

    with tempfile.TemporaryDirectory() as folder:
        prepare(Path(folder))
        rows = (row(job, Path(folder)) for job in JOBS if not jobs or any(part in job for part in jobs))
        table("Growth, seconds", "what grows | from, to | usual | tenfold | its peak memory, MB", rows)


def start_up() -> None:
    def row(code: str) -> list[object]:
        return [f"`{code}`", 1e3 * fastest(lambda: subprocess.run([sys.executable, "-c", code], check=True), 10)]

    table("Starting Python, ms", "code | whole process", map(row, ["pass", "import numpy", "import rhoflow"]))
