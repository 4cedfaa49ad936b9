"""The commands, each as on the command line."""

import warnings
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from contextlib import closing
from typing import Any, Literal, TypedDict, Unpack, cast

from . import _native
from ._convert import Path, as_setting
from ._executor import Dispatch, check_executor
from ._experiment import Experiment
from ._native import InputError
from ._progress import Progress, Supervisor, checked_threads
from ._results import Comparison, Forecast, Result, ResultWarning, Run, Sizing, Sweep, result_of
from ._signals import deferred_signals


class Options(TypedDict, total=False):
    """What every command takes."""

    out: Path | None
    threads: int | None
    progress: bool | None


def limit(experiment: Experiment, **options: Unpack[Options]) -> Run:
    """Solves the mean-field limit: infinitely many neurons, and infinitely small steps.

    Every command takes these options:
        out: a folder to write. If it holds this same work unfinished, the work goes on from there.
        threads: how many to use, which changes no bit. All cores by default.
        progress: whether to show a bar. By default, on a terminal and in a notebook.

    Bad input raises `InputError`. A result that diverged or missed its tolerance comes with a `ResultWarning`.
    Ctrl-C raises `KeyboardInterrupt`, whose attribute `result` holds what was computed.
    """
    return cast(Run, _perform(experiment, {"command": "limit"}, options))


def sgd(experiment: Experiment, **options: Unpack[Options]) -> Run:
    """Trains a finite network by SGD. The options are those of `limit`."""
    return cast(Run, _perform(experiment, {"command": "sgd"}, options))


def flow(experiment: Experiment, **options: Unpack[Options]) -> Run:
    """Follows the gradient flow of a finite network, from the same start as `sgd`. The options are those of `limit`."""
    return cast(Run, _perform(experiment, {"command": "flow"}, options))


def compare(
    experiment: Experiment,
    *,
    terms: bool = False,
    with_: Literal["sgd", "flow"] = "sgd",
    forecast: bool = False,
    **options: Unpack[Options],
) -> Comparison:
    """Solves the limit, trains the network, and measures how far apart they are.

    `terms` splits the gap into the terms of the proof. With `with_="flow"` the gap is due to the width alone.
    `forecast` adds the band that SGD is expected in. The options are those of `limit`.
    """
    command = {"command": "compare", "with": with_, "terms": terms, "forecast": forecast}
    return cast(Comparison, _perform(experiment, command, options))


def forecast(experiment: Experiment, **options: Unpack[Options]) -> Forecast:
    """Gives the mean and the spread of SGD's risk over seeds, for this width and step, without training.

    The options are those of `limit`.
    """
    return cast(Forecast, _perform(experiment, {"command": "forecast"}, options))


def width(experiment: Experiment, within: float, confidence: float = 0.9, **options: Unpack[Options]) -> Sizing:
    """Finds a width and a step at which SGD's whole risk curve stays `within` that of the limit.

    `confidence` is the share of seeds that must keep to it. The options are those of `limit`.
    """
    command = {"command": "width", "within": float(within), "confidence": float(confidence)}
    return cast(Sizing, _perform(experiment, command, options))


def sweep(
    experiment: Experiment,
    run: Literal["compare", "limit", "sgd", "flow", "forecast"] = "compare",
    vary: Mapping[str, Iterable[Any]] | None = None,
    seeds: int = 1,
    *,
    tie: Mapping[str, str] | None = None,
    at: float | None = None,
    terms: bool = False,
    with_: Literal["sgd", "flow"] = "sgd",
    forecast: bool = False,
    executor: Executor | None = None,
    **options: Unpack[Options],
) -> Sweep:
    """Runs every combination of some settings, and fits power laws.

    Args:
        run: what each run does. `terms`, `with_` and `forecast` pass on to `compare`.
        vary: each key with its values, as in `{"network.width": [64, 256, 1024]}`.
        seeds: how many, counting up from `train.seed`.
        tie: keys that follow others, as in `{"train.step": "1/network.width"}`.
        at: the time at which to fit the curves, in the place of their largest values.
        executor: where the runs are done, such as Dask's `client.get_executor()`. Each then gets one thread, or
            `threads`. The workers need rhoflow, and no shared disk.
        options: those of `limit`. With `out`, runs are saved as they arrive, and a repeated call does what is missing.
    """
    check_executor(executor)
    if run not in ("compare", "limit", "sgd", "flow", "forecast"):
        raise InputError(f"run: a sweep cannot run {run!r}; choose 'compare', 'limit', 'sgd', 'flow' or 'forecast'")
    if run != "compare" and (terms or forecast or with_ != "sgd"):
        raise InputError("`with_`, `terms` and `forecast` apply only to `run='compare'`; run that, or remove them")
    design = {
        "vary": [(key, _spelt(key, values)) for key, values in (vary or {}).items()],
        "tie": [(key, str(expression)) for key, expression in (tie or {}).items()],
        "seeds": seeds,
        "at": at,
    }
    command = {"command": run, "with": with_, "terms": terms, "forecast": forecast}
    return cast(Sweep, _perform(experiment, command, options, as_setting(design, ""), executor))


def load(folder: Path) -> Result:
    """Reads a run's folder, whether Python or the command line wrote it."""
    return _checked(result_of(_native.Record.load(folder)), stacklevel=3)


def resume(
    folder: Path, *, executor: Executor | None = None, threads: int | None = None, progress: bool | None = None
) -> Result:
    """Goes on with a run or a sweep that was stopped or killed. A sweep may go on with another `executor`."""
    check_executor(executor)
    with deferred_signals(folder), closing(Progress(progress)) as bar:
        supervisor = Supervisor(checked_threads(threads), bar.tick)
        work = _native.Work.reopen(folder, supervisor)
        result = _finish(work, executor, supervisor) if work else result_of(_native.Record.load(folder))
    return _checked(result, stacklevel=3)


def _spelt(key: str, values: Iterable[Any]) -> list[str]:
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
        raise InputError(f"{key}: {values!r} is not a list of values; write it like {{{key!r}: [{values!r}]}}")
    return [_native.spell(as_setting(value, key)) for value in values]


def _perform(
    experiment: Experiment, command: object, options: Options, design: object = None, executor: Executor | None = None
) -> Result:
    if not isinstance(experiment, Experiment):
        raise TypeError(f"a {type(experiment).__name__} is not an Experiment; for a file, use `Experiment.load(path)`")
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}; settings go in `experiment.replace(...)`")
    with deferred_signals(options.get("out")), closing(Progress(options.get("progress"))) as bar:
        supervisor = Supervisor(checked_threads(options.get("threads")), bar.tick)
        command = as_setting(command, "")
        work = _native.Work(experiment._held, experiment._columns, command, design, options.get("out"), supervisor)
        result = _finish(work, executor, supervisor)
    return _checked(result, stacklevel=4)


def _finish(work: _native.Work, executor: Executor | None, supervisor: Supervisor) -> Result:
    """Whatever is raised once there is a result carries that result."""
    with closing(work):
        if executor is None or not work.is_sweep():
            record, raised = work.run(supervisor)
        else:
            failure = None
            try:
                Dispatch(work, executor, supervisor).run()
            except BaseException as error:  # noqa: BLE001 - it is raised below
                failure = error
            record, raised = work.reduce()
            raised = failure or raised
    result = result_of(record)
    if raised is None:
        return result
    vars(raised)["result"] = result
    raise raised


def _checked(result: Result, stacklevel: int) -> Result:
    if result.status != "ok":
        message = " ".join([f"The result's status is `{result.status}`.", *result._record.notes()])
        warnings.warn(message, ResultWarning, stacklevel=stacklevel)
    return result
