"""Arrays, frames and tensors, as the native module takes them."""

import os
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._native import Experiment, InputError

Array: TypeAlias = NDArray[np.float64]
Path: TypeAlias = str | os.PathLike[str]


def _column_types(value: object) -> list[Any]:
    types = getattr(value, "dtypes", None)
    return types if isinstance(types, list) else []


def as_array(value: Any, key: str) -> Array:
    """Real numbers of any type and layout, as doubles."""
    try:
        if hasattr(value, "detach"):
            # NumPy reads no tensor that has a gradient, and has no bfloat16.
            value = value.detach().cpu()
            value = value.double() if value.is_floating_point() else value
        if np.ma.isMaskedArray(value):
            value = np.ma.filled(value.astype(np.float64), np.nan)
        # Polars turns times into bare numbers in their own unit, where other columns hold numbers.
        if times := [kind for kind in _column_types(value) if getattr(kind, "is_temporal", bool)()]:
            raise TypeError(f"a column's type is {times[0]}")
        array = np.asarray(value)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"its type is {array.dtype}")
        return np.require(array, np.float64, "A")
    except (TypeError, ValueError) as error:
        remedy = "give real numbers with none missing, and classes or categories as 0 and 1"
        raise InputError(f"{key}: is not an array of numbers ({error}); {remedy}") from None


def column_names(value: object) -> list[str] | None:
    """The names of a frame's columns, if they tell the columns apart."""
    names = list(getattr(value, "columns", ()))
    are_names = all(isinstance(name, str) for name in names) and len({name.strip() for name in names}) == len(names)
    return [name.strip() for name in names] if names and are_names else None


def in_order(value: Any, wanted: list[str] | None, key: str) -> Any:
    """A frame's columns, picked by the names that they had in training."""
    names = column_names(value)
    if names is None or wanted is None:
        return value
    found = dict(zip(names, value.columns, strict=True))
    if missing := [name for name in wanted if name not in found]:
        raise InputError(f"{key}: has no column `{missing[0]}`; give the columns of training, or a plain array")
    return value[[found[name] for name in wanted]]


def as_setting(value: Any, key: str, arrays: dict[str, Any] | None = None) -> object:
    """Dicts, lists, strings and numbers. What stands in for a file goes into `arrays`, by its key."""
    if isinstance(value, str | os.PathLike):
        return os.fspath(value)
    is_spectrum = key.endswith("covariance") and isinstance(value, list | tuple) and all(map(np.isscalar, value))
    if Experiment.takes_arrays(key) and not isinstance(value, int | float) and not is_spectrum:
        if arrays is None:
            raise InputError(f"{key}: a sweep cannot vary an array; save each one, and vary the paths")
        arrays[key] = value
        return key
    if isinstance(value, Mapping):
        stated = ((str(name), entry) for name, entry in value.items() if entry is not None)
        return {name: as_setting(entry, f"{key}.{name}".lstrip("."), arrays) for name, entry in stated}
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple | range):
        return [as_setting(entry, f"{key}.{index}", arrays) for index, entry in enumerate(value)]
    if isinstance(value, int | float):
        return value
    remedy = "give a number, a list or a dict, or write a function as a string such as 'tanh(u)'"
    raise InputError(f"{key}: cannot be of the type {type(value).__name__}; {remedy}")
