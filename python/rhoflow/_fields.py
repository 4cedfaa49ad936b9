"""The objects of `result.json`, with attributes for their fields and arrays for their curves."""

from collections.abc import Callable, ItemsView, Iterator, KeysView
from functools import cache
from types import UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np

from ._convert import Array


class Fields:
    """Fields by attribute or by key. One that does not apply is `None` as an attribute, and absent as a key."""

    def __init__(self, fields: dict[str, Any]) -> None:
        kind: type = self.__class__
        readers = _readers(kind)
        self._fields = {name: readers.get(name, _inferred)(value) for name, value in fields.items()}
        vars(self).update(dict.fromkeys(readers), **self._fields)

    def __getitem__(self, name: str) -> Any:
        return self._fields[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def keys(self) -> KeysView[str]:
        return self._fields.keys()

    def items(self) -> ItemsView[str, Any]:
        return self._fields.items()

    def __repr__(self) -> str:
        shown = (f"{name}={_brief(value)}" for name, value in self.items())
        return f"{type(self).__name__}({', '.join(shown)})"


def _brief(value: object) -> str:
    return f"<{len(value)} values>" if isinstance(value, np.ndarray) else repr(value)


def _same(value: Any) -> Any:
    return value


def _inferred(value: Any) -> Any:
    """A field without an annotation: its lists of numbers are curves."""
    if isinstance(value, dict):
        return {name: _inferred(part) for name, part in value.items()}
    is_curve = isinstance(value, list) and all(isinstance(entry, float | None) for entry in value)
    return _curve(value) if is_curve else value


def _curve(values: list[float | None]) -> Array:
    """JSON has `null` for an infinite value."""
    return np.array([np.inf if value is None else value for value in values], dtype=np.float64)


@cache
def _readers(kind: type) -> dict[str, Callable[[Any], Any]]:
    return {name: _reader(hint) for name, hint in get_type_hints(kind).items() if not name.startswith("_")}


def _reader(hint: Any) -> Callable[[Any], Any]:
    """What turns a JSON value into the annotated type."""
    if hint == Array:
        return _curve
    if hint == Array | float:
        return _inferred
    if isinstance(hint, type) and issubclass(hint, Fields):
        return hint
    origin, inner = get_origin(hint), [_reader(argument) for argument in get_args(hint)]
    if origin in (UnionType, Union):
        return lambda value: None if value is None else inner[0](value)
    if origin is list:
        return lambda values: [inner[0](value) for value in values]
    if origin is dict:
        return lambda values: {name: inner[1](value) for name, value in values.items()}
    return _same
