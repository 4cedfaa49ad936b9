"""What the commands return. The fields are those of `result.json`."""

import base64
import html
import json
from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Literal

from . import _plot
from ._convert import Array, Path
from ._experiment import Experiment
from ._fields import Fields
from ._native import Record
from ._state import Predictor, State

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


class Trained(Result, Predictor):
    """A result that has neurons, and predicts as they do at the last time. Those of a comparison are its network's."""

    t: Array

    @property
    def _predictor(self) -> Record:
        return self._record

    def at(self, t: float) -> State:
        """The state at one of the times of `output.keep`, or at the last."""
        return State(*self._record.at(t))

    @cached_property
    def snapshots(self) -> list["Snapshot"]:
        """The neurons, or the limit's weighted particles, at the times of `output.keep` or else at a few."""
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


class Hessian(Fields):
    """Its extreme eigenvalues over time, and all of them at the last."""

    largest: Array
    largest_error: Array
    smallest: Array
    smallest_error: Array
    spectrum: Array | None


class Kernel(Fields):
    """How far the tangent kernel has turned from its start, and how well it is aligned with the labels."""

    distance: Array
    distance_error: Array | None
    alignment: Array
    alignment_error: Array | None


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
    hessian: Hessian | None
    kernel: Kernel | None
    margin: Array | None
    margin_error: Array | None
    overlap: dict[str, Array] | None
    overlap_error: dict[str, Array] | None
    overlap_max: dict[str, Array] | None
    overlap_max_error: dict[str, Array] | None
    crossing: float | None
    crossing_error: float | None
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
    """One seed of one combination. Its result has the curves, and the neurons only with `output.keep`."""

    settings: dict[str, Any]
    seed: int
    data_seed: int | None
    whole: bool
    result: Any

    def __init__(self, fields: dict[str, Any]) -> None:
        super().__init__(fields | {"result": _read(fields["result"])})


class Means(Fields):
    """Each curve of a combination over its seeds, by its path: the `mean`, and the standard deviation `spread`."""

    settings: dict[str, Any]
    t: Array
    mean: dict[str, Array | float]
    spread: dict[str, Array | float]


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
    means: list[Means] | None
    fits: list[Fit]

    def summary(self) -> "pd.DataFrame":
        """A row for each combination: its settings, its whole `seeds`, and the mean and the `_spread` of each quantity.

        A risk is taken at the last time and a gap at its largest, unless the sweep has `at`.
        """
        import pandas as pd

        def row(settings: dict[str, Any], seeds: int, numbers: dict[str, dict[str, float | None]]) -> dict[str, Any]:
            means = {path: number["mean"] for path, number in numbers.items()}
            spreads = {f"{path}_spread": number["spread"] for path, number in numbers.items()}
            return settings | {"seeds": seeds} | means | spreads

        return pd.DataFrame([row(*combination) for combination in json.loads(self._record.combinations())])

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
