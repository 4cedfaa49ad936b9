"""A sweep's tasks on a `concurrent.futures.Executor`, which alone decides where each one runs.

Data sets and solved limits are *blobs*. A worker keeps those that it has seen, and hands back a task for which it
lacks one. The task is then submitted again with the blob.
"""

import os
import socket
import time
import uuid
import warnings
from collections import deque
from collections.abc import Sequence
from concurrent.futures import CancelledError, Executor, Future
from contextlib import suppress
from functools import cache, lru_cache
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple, TypeAlias

from . import _native
from ._progress import Supervisor

# A task, and the keys of its blobs.
Task: TypeAlias = tuple[bytes, list[int]]
# A worker, and the key of a blob that it lacks.
Want: TypeAlias = tuple[str, int]

# More than a cluster runs at once, and few enough to cancel in a moment.
MOST_SUBMITTED = 2048
# The seconds after which a task that was handed back is tried again, while its blob is on the way.
RETRY = 0.25


class Order(NamedTuple):
    """What all tasks of one call have in common."""

    name: str
    version: str
    threads: int


# The orders that this process has ended, so that tasks on its own threads stop.
_ended: set[str] = set()


@lru_cache(maxsize=2)
def _held(order: str) -> _native.Blobs:
    return _native.Blobs()


def rhoflow_task(order: Order, task: Task, sent: dict[str, bytes]) -> bytes | list[Want]:
    """Runs on a worker, and gives the answer or the blobs that it lacks."""
    body, needs = task
    if order.version != _native.VERSION:
        versions = f"a worker has rhoflow {_native.VERSION}, but the sweep comes from {order.version}"
        raise _native.InputError(f"{versions}; install the same version everywhere")
    held = _held(order.name)
    for key, blob in sent.items():
        if not held.holds(int(key)):
            held.receive(blob)
    if wants := [(f"{socket.gethostname()}:{os.getpid()}", key) for key in needs if not held.holds(key)]:
        return wants

    def stop_if_unwanted(stage: str, done: float, messages: Sequence[str]) -> None:
        if order.name in _ended:
            raise CancelledError

    return held.run(body, Supervisor(order.threads, stop_if_unwanted))


def check_executor(executor: object) -> None:
    """Other things have a `submit` too, such as Dask's `Client`, but their futures behave differently."""
    if executor is not None and not isinstance(executor, Executor):
        given = f"the class {executor.__name__}" if isinstance(executor, type) else f"a {type(executor).__name__}"
        remedy = "give one such as `ProcessPoolExecutor()`, or Dask's `client.get_executor()`"
        raise TypeError(f"executor: {given} is not a `concurrent.futures.Executor`; {remedy}")


class Dispatch:
    """Submits the tasks, and gives their answers to the sweep as they arrive."""

    def __init__(self, work: _native.Work, executor: Executor, supervisor: Supervisor) -> None:
        self._work, self._executor, self._supervisor = work, executor, supervisor
        self._order = Order(uuid.uuid4().hex, _native.VERSION, supervisor.threads or 1)
        self._submitted: dict[Future[Any], tuple[Task, list[Want]]] = {}
        self._done: SimpleQueue[Future[Any]] = SimpleQueue()
        self._on_the_way: set[Want] = set()
        self._dask = getattr(executor, "_client", None) if type(executor).__module__.startswith("distributed") else None
        self._blob = cache(self._load)

    def run(self) -> None:
        try:
            while tasks := self._work.ready(self._supervisor):
                self._map(tasks)
        finally:
            _ended.add(self._order.name)
            for future in self._submitted:
                future.cancel()
            self._blob.cache_clear()

    def _map(self, tasks: list[Task]) -> None:
        waiting, answered = deque((0.0, task) for task in tasks), 0
        while answered < len(tasks):
            while waiting and waiting[0][0] <= time.monotonic() and len(self._submitted) < MOST_SUBMITTED:
                self._submit(waiting.popleft()[1], [])
            self._supervisor.tick(f"{len(tasks)} tasks", answered / len(tasks), ())
            with suppress(Empty):
                future = self._done.get(timeout=0.05)
                task, carried = self._submitted.pop(future)
                self._on_the_way.difference_update(carried)
                answer = future.result()
                if isinstance(answer, bytes):
                    self._work.accept(answer)
                    answered += 1
                elif wants := [want for want in answer if want not in self._on_the_way]:
                    self._submit(task, wants)
                else:
                    waiting.append((time.monotonic() + RETRY, task))

    def _submit(self, task: Task, wants: list[Want]) -> None:
        keys = task[1] if self._dask else [key for _, key in wants]
        sent = {str(key): self._blob(key) for key in keys}
        future = self._executor.submit(rhoflow_task, self._order, task, sent)
        self._submitted[future] = (task, wants)
        self._on_the_way.update(wants)
        future.add_done_callback(self._done.put)

    def _load(self, key: int) -> Any:
        """A blob, or a Dask future of it. Dask moves that to each worker once, and again to one that replaces it."""
        if not self._dask:
            return self._work.blob(key)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._dask.submit(bytes, self._work.blob(key), key=f"rhoflow_blob-{self._order.name}{key:x}")
