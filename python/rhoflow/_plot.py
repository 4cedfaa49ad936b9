"""Curves and power laws on Matplotlib's axes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ._convert import Array
from ._native import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ._results import Fit


def axes(ax: "Axes | None") -> "Axes":
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.subplots(layout="constrained")[1]


def in_words(settings: Mapping[str, object]) -> str:
    return " ".join(f"{key}={value}" for key, value in settings.items())


def curves(table: dict[str, Array], show: str, ax: "Axes | None", prefix: str = "") -> "Axes":
    """The chosen curves over time. A risk lies in the band of its error, and a forecast in that of two spreads."""
    times = table.pop("t")
    paths, ax = _chosen(table, show), axes(ax)
    for path in paths:
        values = table[path]
        t, style = times[: len(values)], "--" if path.startswith("limit.") else "-"
        (line,) = ax.plot(t, values, style, label=_text(f"{prefix} {path}".strip()))
        spread = table.get(f"{path.removesuffix('risk')}spread")
        if (error := table.get(f"{path}_error") if spread is None else 2 * spread) is not None:
            with np.errstate(invalid="ignore"):
                ax.fill_between(t, values - error, values + error, color=line.get_color(), alpha=0.2, linewidth=0)
    if show.startswith("terms") and any(np.any(table[path] > 0) for path in paths):
        ax.set_yscale("log", nonpositive="mask")
    return _labelled(ax, "t", show)


def power_laws(fits: Sequence["Fit"], show: str, ax: "Axes | None") -> "Axes":
    """The measured sizes on log axes, with a line through those that follow a power law."""
    paths, ax = _chosen(dict.fromkeys(fit.quantity for fit in fits), show), axes(ax)
    key = next(fit.key for fit in fits if fit.quantity in paths)
    for fit in (fit for fit in fits if fit.key == key and fit.quantity in paths):
        none = "levels off" if fit.levels_off else "no power law"
        slope = none if fit.exponent is None else f"exponent {fit.exponent:.2f}"
        label = f"{fit.quantity} {in_words(fit.others)}".strip()
        (dots,) = ax.loglog(fit.values, fit.sizes, "o", label=_text(f"{label}: {slope}"))
        if fit.exponent is not None:
            law = fit.values**fit.exponent
            ax.loglog(fit.values, law * np.exp(np.mean(np.log(fit.sizes / law))), color=dots.get_color())
    return _labelled(ax, key, show)


def _chosen(paths: Iterable[str], show: str) -> list[str]:
    """The paths that are `show` or lie under it, in the result itself or in the runs that it compares."""
    starts = tuple(f"{solver}{show}." for solver in ("", "limit.", "sgd.", "flow.", "forecast."))
    chosen = [path for path in paths if f"{path}.".startswith(starts)]
    if not chosen:
        raise InputError(f"show: there is no curve `{show}`; the choices are: {', '.join(paths) or 'none'}")
    return chosen


def _labelled(ax: "Axes", x: str, y: str) -> "Axes":
    ax.set(xlabel=_text(x), ylabel=_text(y))
    ax.legend()
    return ax


def _text(label: str) -> str:
    """Matplotlib would read what is between dollar signs as mathematics."""
    return label.replace("$", r"\$")
