"""Runs rhoflow through the command line and through Python, runs a baseline, and prints tables."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import rhoflow

HERE = Path(__file__).parent
COMMAND = os.environ["RHOFLOW_COMMAND"]


def fastest(work: Callable[[], object], repeats: int) -> float:
    """The least of several times, since other programs only ever add to one."""

    def seconds() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return min(seconds() for _ in range(repeats))


def command_line(command: str, experiment: rhoflow.Experiment, repeats: int = 3, threads: int = 2) -> float:
    """Seconds for the whole process."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "bench.toml"
        path.write_text(experiment.to_toml())
        words = [COMMAND, command, str(path), "--json", "--quiet", "--threads", str(threads)]
        return fastest(lambda: subprocess.run(words, check=True, stdout=subprocess.DEVNULL), repeats)


def python(command: str, experiment: rhoflow.Experiment, repeats: int = 3, threads: int = 2) -> float:
    """Seconds for one call."""
    return fastest(lambda: getattr(rhoflow, command)(experiment, threads=threads, progress=False), repeats)


def baseline(name: str, *arguments: object) -> Any:
    """What a baseline prints. It has a process of its own, whose idle threads end with it."""
    return json.loads(
        subprocess.check_output([sys.executable, HERE / "baselines" / f"{name}.py", *map(str, arguments)])
    )


def table(title: str, columns: str, rows: Iterable[Iterable[object]]) -> None:
    """Prints Markdown, each row as soon as it is known."""
    print(f"\n## {title}\n\n| {columns} |\n{'|---' * (columns.count('|') + 1)}|")
    for row in rows:
        cells = (f"{float(f'{cell:.3g}'):g}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)


def times(ratio: float) -> str:
    return f"{ratio:.1f}×"
