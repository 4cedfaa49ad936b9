"""What the commands return. The fields are those of `result.json`."""

import base64
import html
import json
import math
import os
from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Literal

from numpy.typing import ArrayLike

from . import _plot
from ._convert import Array, Path, as_array, in_order
from ._experiment import Experiment
from ._fields import Fields
from ._native import InputError, Record

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

SOLVERS = {"limit", "sgd", "flow"}


class ResultWarning(RuntimeWarning):
    """A result diverged, missed its tolerance, or is unfinished."""


class Result(Fields):
    """What all results have. `notes` names each approximation."""

    command: str
    status: Literal["ok", "unconverged", "diverged", "interrupted"]
    notes: list[str]
    seconds: float
    # A part of a larger result gets a record of its own only when that is needed.
    _source: Callable[[], Record]

    @cached_property
    def _record(self) -> Record:
        return self._source()

    @property
    def experiment(self) -> Experiment:
        """The settings that repeat it, with the defaults filled in."""
        experiment = Experiment._of(self._record.experiment())
        data = experiment.to_dict().get("data", {})
        if "x" in data and "columns" not in data:
            experiment._columns = self._record.columns()
        return experiment

    def save(self, folder: Path) -> None:
        """Writes the folder that the command line would, with its report. One that holds another run is refused."""
        self._record.save(folder)

    def to_json(self) -> str:
        """The text of `result.json`."""
        return self._record.to_json()

    def to_pandas(self) -> "pd.DataFrame":
        """The table of `curves.csv`: a row for each time, and columns such as `t`, `risk` and `gap.rms`."""
        import pandas as pd

        return pd.DataFrame({path: pd.Series(curve) for path, curve in self._record.curves()})

    def plot(self, ax: "Axes | None" = None, *, show: str | None = None) -> "Axes":
        """Draws the risk with Matplotlib, on `ax` or in a new figure, and returns the axes.

        `show` chooses other curves by their path or its start: `movement`, `gap.rms`, `gap`, `terms`.
        """
        return _plot.curves(dict(self._record.curves()), show or "risk", ax)

    def __reduce__(self) -> tuple[Callable[[Record], "Result"], tuple[Record]]:
        return result_of, (self._record,)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.command}: {self.status}, {self.seconds:.2g} s>"

    def __str__(self) -> str:
        notes = "".join(f"note: {note}\n" for note in self._record.notes())
        return f"{self._record.summary()}\n{notes}{self.status}, {self.seconds:.2f} s"

    def _repr_html_(self) -> str:
        svg = base64.b64encode(self._record.figure() or b"").decode()
        image = f'<img src="data:image/svg+xml;base64,{svg}" style="background: white; max-width: 100%">' if svg else ""
        return f'<div>{image}<pre style="white-space: pre-wrap">{html.escape(str(self))}</pre></div>'

    def _attach(self, source: Callable[[], Record]) -> None:
        self._source = source
        for solver in self.keys() & SOLVERS:
            self[solver].command = solver
            self[solver]._attach(partial(_part, source, solver))


class Trained(Result):
    """A result that has a predictor and neurons. Those of a comparison are its network's."""

    t: Array

    def predict(self, x: ArrayLike | Path) -> Array:
        """f(x) at the last time, for each row of an array, a frame, a tensor or a file.

        Inputs and outputs are in the data's own units. Under the logistic loss, f is the log-odds of the higher class.
        With several outputs there is a column for each, and classes are in the order of their values or names.
        Named columns are matched to those of training by name.
        """
        if isinstance(x, str | os.PathLike):
            values = self._record.predict_file(x)
        else:
            rows = as_array(in_order(x, self._record.columns(), "x"), "x")
            if rows.ndim == 0:
                raise InputError(f"x: has the shape {rows.shape}; give it the shape (samples, inputs)")
            values = self._record.predict(rows.reshape(len(rows), math.prod(rows.shape[1:])))
        return values[:, 0] if values.shape[1] == 1 else values

    @cached_property
    def weights(self) -> dict[str, Array] | None:
        """From `sgd` and `flow`: `a` (N, or N × outputs), `w` (N, d), and `b` (N) if there is a bias."""
        return dict(self._record.weights() or ()) or None

    @cached_property
    def snapshots(self) -> list["Snapshot"]:
        """The neurons, or the limit's weighted particles, at a few times from the first to the last."""
        return [
            Snapshot({"t": t, "mass": mass} | dict(zip(names, rows, strict=True)))
            for t, names, rows, mass in self._record.snapshots()
        ]


class Snapshot(Fields):
    """Particles at the time `t`: the probability `mass` of each, and its coordinates `a`, `b`, `s1`…, `r` or `r1`…."""

    t: float

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Array: ...

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each particle."""
        import pandas as pd

        return pd.DataFrame(dict(self))


class Observable(Fields):
    """A test function's mean over the neurons, and how far that is from obeying the weak form."""

    mean: Array
    mean_error: Array | None
    weak_residual: Array | None


class Run(Trained):
    """The result of `limit`, `sgd` or `flow`. Each curve has a value for each time in `t`."""

    risk: Array
    risk_error: Array
    test_risk: Array | None
    test_risk_error: Array | None
    risks: dict[str, Array] | None
    risks_error: dict[str, Array] | None
    movement: Array | None
    movement_error: Array | None
    coefficients: dict[str, Array] | None
    coefficients_error: dict[str, Array] | None
    target_coefficients: dict[str, float] | None
    classification_error: Array | None
    classification_uncertainty: Array | None
    test_classification_error: Array | None
    test_classification_uncertainty: Array | None
    observables: dict[str, Observable] | None
    free_energy: Array | None
    free_energy_error: Array | None
    scale: float
    tolerance: float | None
    step: float | None
    steps: int | None
    stages: list[dict[str, float]] | None
    method: str

    @cached_property
    def density(self) -> dict[str, Array] | None:
        """From the grid: the cell edges `edges_a`, `edges_s1`…, and each cell's `mass`, with time as its first axis."""
        return dict(self._record.density() or ()) or None


class Gap(Fields):
    """Between the risks, between the predictors in L², and from the neurons to their twins."""

    risk: Array
    function: Array
    rms: Array
    max: Array


class Terms(Fields):
    """The root mean square over neurons of each term of the gap. `stochastic` is the three before it together."""

    time_step: Array
    feedback: Array
    sampling: Array
    interaction: Array
    martingale: Array
    stochastic: Array
    rescale: Array | None


class PlainLimit(Fields):
    """The limit without finite steps."""

    risk: Array
    risk_error: Array


class Contribution(Fields):
    """What the width or the step adds to the mean of the risk, and to its standard deviation."""

    shift: Array
    spread: Array


class Band(Fields):
    """The mean `risk` of SGD over seeds, and its standard deviation `spread`."""

    status: Literal["ok", "unconverged", "diverged", "interrupted"]
    t: Array
    risk: Array
    risk_error: Array
    spread: Array
    from_width: Contribution
    from_step: Contribution
    width: int
    step: float
    method: str


class Forecast(Band, Result):
    """The result of `forecast`."""

    limit: Run


class Comparison(Trained):
    """The result of `compare`: the limit, one of `sgd` and `flow`, and how far apart they are."""

    limit: Run
    sgd: Run | None
    flow: Run | None
    plain_limit: PlainLimit | None
    forecast: Band | None
    gap: Gap
    gap_error: Gap
    terms: Terms | None
    terms_error: Terms | None
    stride: int | None
    bound: Array | None


class Shares(Fields):
    """The distance from the limit: in all, from the width alone, and from the step alone."""

    total: float
    width: float
    step: float


class Trial(Fields):
    """Runs of one width and step, with each seed's largest distance from the limit."""

    width: int
    step: float
    first_seed: int
    seeds: int
    successes: int
    errors: Array


class Sizing(Result):
    """The result of `width`: a width and a step, and the evidence for them. `risk` is the limit's."""

    width: int | None
    step: float | None
    within: float
    confidence: float
    error: Shares | None
    extrapolated: bool
    check: Trial | None
    trials: list[Trial]
    t: Array
    risk: Array
    risk_error: Array
    from_width: Array
    from_step: Array
    scale: float
    method: str


class SweepRun(Fields):
    """One seed of one combination. Its result has the curves, and no weights or snapshots."""

    settings: dict[str, Any]
    seed: int
    whole: bool
    result: Any

    def __init__(self, fields: dict[str, Any]) -> None:
        super().__init__(fields | {"result": _read(fields["result"])})


class Fit(Fields):
    """`quantity` ∝ `key` ** `exponent`, fitted to `sizes` at `values`, with the 95% interval from `low` to `high`."""

    key: str
    quantity: str
    others: dict[str, Any]
    exponent: float | None
    low: float | None
    high: float | None
    levels_off: bool
    theory: float | None
    values: Array
    sizes: Array


class Sweep(Result):
    """The result of `sweep`: its runs, and the power laws through them."""

    run: str
    seeds: int
    at: float | None
    runs: list[SweepRun]
    fits: list[Fit]

    def to_pandas(self) -> "pd.DataFrame":
        """The runs' tables one after another, each row beginning with its run's settings and seed."""
        import pandas as pd

        def table(run: SweepRun) -> pd.DataFrame:
            curves = run.result.to_pandas()
            return pd.DataFrame([run.settings | {"seed": run.seed}] * len(curves)).join(curves)

        return pd.concat(map(table, self.runs), ignore_index=True) if self.runs else pd.DataFrame()

    def plot(self, ax: "Axes | None" = None, *, show: str | None = None) -> "Axes":
        """Draws the power laws in the first varied key that has any, and returns the axes.

        `show` chooses the quantities by their path or its start. By default they are the gaps. A sweep
        without gaps or without fits shows the curves of each combination's first seed, by default the risk.
        """
        if self.fits and (show or self.run == "compare"):
            return _plot.power_laws(self.fits, show or "gap", ax)
        firsts = {_plot.in_words(run.settings): run.result for run in reversed(self.runs)}
        ax = _plot.axes(ax)
        for settings, result in reversed(firsts.items()):
            _plot.curves(dict(result._record.curves()), show or "risk", ax, settings)
        return ax

    def _attach(self, source: Callable[[], Record]) -> None:
        super()._attach(source)
        for index, run in enumerate(self.runs):
            run.result._attach(partial(_member, source, index))


def _part(source: Callable[[], Record], solver: str) -> Record:
    return source().part(solver)


def _member(source: Callable[[], Record], index: int) -> Record:
    return source().member(index)


def _read(fields: dict[str, Any]) -> Result:
    kinds: dict[str, type[Result]] = dict.fromkeys(SOLVERS, Run)
    kinds |= {"compare": Comparison, "forecast": Forecast, "width": Sizing, "sweep": Sweep}
    return kinds.get(fields["command"], Result)(fields)


def result_of(record: Record) -> Result:
    result = _read(json.loads(record.to_json()))
    result._attach(lambda: record)
    return result
