"""Predicts how a wide two-layer network learns, and how far a real one strays from that.

    experiment = rhoflow.Experiment.example("staircase")
    result = rhoflow.compare(experiment)
    result.plot()

The settings, and the fields of each result, have the names that they have in the files of the `rhoflow` command.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ._native import VERSION, InputError

if TYPE_CHECKING:
    from ._commands import compare, flow, forecast, limit, load, resume, sgd, sweep, width
    from ._experiment import Experiment
    from ._results import Comparison, Forecast, Result, ResultWarning, Run, Sizing, Snapshot, Sweep
    from ._state import State
else:

    def __getattr__(name: str) -> object:
        """Imports the API at its first use, so that the command starts without NumPy."""
        for module in ("._experiment", "._results", "._commands") if name in __all__ else ():
            if found := getattr(import_module(module, __name__), name, None):
                return globals().setdefault(name, found)
        raise AttributeError(f"module 'rhoflow' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]


__version__ = VERSION
__all__ = [
    "Comparison",
    "Experiment",
    "Forecast",
    "InputError",
    "Result",
    "ResultWarning",
    "Run",
    "Sizing",
    "Snapshot",
    "State",
    "Sweep",
    "compare",
    "flow",
    "forecast",
    "limit",
    "load",
    "resume",
    "sgd",
    "sweep",
    "width",
]
