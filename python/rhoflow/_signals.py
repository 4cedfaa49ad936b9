"""Signals that would end the process wait until its work is saved."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ._convert import Path

# From `kill` or a scheduler, and from a closed terminal. Ctrl-C raises an exception already.
FATAL = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]
# A shell's status for a process that died of a signal is this plus the signal's number.
KILLED = 128


@contextmanager
def deferred_signals(folder: Path | None) -> Iterator[None]:
    """Such a signal stops the work as Ctrl-C does, and ends the process when the block is left.

    One that the program handles or ignores is left to it. Python lets only the main thread handle any.
    """
    can_save = folder is not None and threading.current_thread() is threading.main_thread()
    deferred = [number for number in FATAL if can_save and signal.getsignal(number) == signal.SIG_DFL]
    process = os.getpid()
    caught: list[int] = []

    def deliver() -> None:
        for number in deferred:
            signal.signal(number, signal.SIG_DFL)
        if caught:
            signal.raise_signal(caught[0])

    def stop(number: int, frame: object) -> None:
        caught.append(number)
        if os.getpid() != process:
            # A forked worker has nothing to save.
            deliver()
        if len(caught) == 1:
            raise SystemExit(KILLED + number)

    try:
        for number in deferred:
            signal.signal(number, stop)
        yield
    finally:
        deliver()
