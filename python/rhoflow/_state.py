"""A network or a limit at one time."""

import math
import os
from abc import ABC, abstractmethod
from functools import cached_property

from numpy.typing import ArrayLike

from ._convert import Array, Path, as_array, in_order
from ._native import InputError, Record


class Predictor(ABC):
    """The weights of a record, and what they give at new inputs."""

    @property
    @abstractmethod
    def _predictor(self) -> Record: ...

    def predict(self, x: ArrayLike | Path) -> Array:
        """f(x) for each row of an array, a frame, a tensor or a file.

        Inputs and outputs are in the data's own units. Under the logistic loss, f is the log-odds of the higher class.
        With several outputs there is a column for each, and classes are in the order of their values or names.
        Named columns are matched to those of training by name.
        """
        if isinstance(x, str | os.PathLike):
            values = self._predictor.predict_file(x)
        else:
            values = self._predictor.predict(self._rows(x, "x"))
        return values[:, 0] if values.shape[1] == 1 else values

    def tangent_kernel(self, x: ArrayLike, x2: ArrayLike | None = None) -> Array:
        """The mean over neurons of η·∇σ*(x)·∇σ*(x2), summed over the outputs: a row for each of `x`.

        That of a reduced limit is taken on 16,384 neurons drawn from its law, and is good to about 1%.
        """
        rows = self._rows(x, "x")
        return self._predictor.tangent_kernel(rows, rows if x2 is None else self._rows(x2, "x2"))

    @cached_property
    def weights(self) -> dict[str, Array] | None:
        """From `sgd` and `flow`: `a` (N, or N × outputs), `w` (N, d), and `b` (N) if there is a bias."""
        return dict(self._predictor.weights() or ()) or None

    def _rows(self, x: ArrayLike, name: str) -> Array:
        rows = as_array(in_order(x, self._predictor.columns(), name), name)
        if rows.ndim == 0:
            raise InputError(f"{name}: has the shape {rows.shape}; give it the shape (samples, inputs)")
        return rows.reshape(len(rows), math.prod(rows.shape[1:]))


class State(Predictor):
    """What a run kept at the time `t`."""

    def __init__(self, t: float, record: Record) -> None:
        self.t, self._record = t, record

    @property
    def _predictor(self) -> Record:
        return self._record

    def __repr__(self) -> str:
        return f"<State at t = {self.t:g}>"
