"""Progress, on a terminal or in a notebook."""

import html
import sys
import time
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any, NamedTuple

from ._native import InputError

# Work that is done within these seconds shows nothing.
PATIENCE = 0.3
# The seconds between two drawings.
PAUSE = 0.2
CELLS = 30
MOST_THREADS = 1024


class Supervisor(NamedTuple):
    """How native work runs. It calls `tick(stage, done, messages)` often, and stops if that raises."""

    threads: int | None
    tick: Callable[[str, float, Sequence[str]], None]


def checked_threads(threads: int | None) -> int | None:
    if threads is not None and not (isinstance(threads, Integral) and 1 <= int(threads) <= MOST_THREADS):
        raise InputError(f"threads: {threads!r} is not a whole number from 1 to {MOST_THREADS}; leave it out for all")
    return threads


class Progress:
    """A bar that is cleared at the end. By default it shows only where somebody is watching."""

    def __init__(self, wanted: bool | None) -> None:
        shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
        self._in_notebook = hasattr(shell, "kernel")
        is_watched = self._in_notebook or (sys.stderr is not None and sys.stderr.isatty())
        self._wanted = is_watched if wanted is None else wanted
        self._due = time.monotonic() + PATIENCE
        self._messages: list[str] = []
        self._line = ""
        self._output: Any = None

    def tick(self, stage: str, done: float, messages: Sequence[str]) -> None:
        self._messages += messages
        if self._wanted and time.monotonic() >= self._due:
            self._due = time.monotonic() + PAUSE
            (self._draw_output if self._in_notebook else self._draw_line)(stage, min(max(0.0, done), 1.0))

    def close(self) -> None:
        if self._output is not None:
            self._output.update({"text/plain": "", "text/html": ""}, raw=True)
        if self._line:
            self._write("")

    def _draw_output(self, stage: str, done: float) -> None:
        lines = "".join(f"{html.escape(message)}<br>" for message in self._messages)
        bar = f'{lines}<progress value="{done:.3f}"></progress> {html.escape(stage)} {done:.0%}'
        shown = {"text/plain": f"{stage} {done:.0%}", "text/html": bar}
        if self._output is None:
            self._output = sys.modules["IPython.display"].display(shown, raw=True, display_id=True)
        else:
            self._output.update(shown, raw=True)

    def _draw_line(self, stage: str, done: float) -> None:
        if self._messages:
            self._write("")
            print(*self._messages, sep="\n", file=sys.stderr)
            self._messages.clear()
        self._write(f"{stage} [{'#' * round(CELLS * done):-<{CELLS}}] {done:4.0%}")

    def _write(self, line: str) -> None:
        print(f"\r{line:{len(self._line)}}", end="\r", file=sys.stderr, flush=True)
        self._line = line
