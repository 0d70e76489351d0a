"""An estimator's attributes as JSON and a list of arrays, and back.

None, booleans, numbers, text and lists stand for themselves. Anything else is an object with one tag.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from importlib import import_module
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from causalgp import schema
from causalgp.errors import InputError, listing
from causalgp.inputs.columns import Column
from causalgp.storage import frames
from causalgp.storage.upgrades import current_tag, upgrade


@schema.saved("NotSaved")
@dataclass(frozen=True)
class NotSaved:
    """Stands in for a parameter that was code, such as a scikit-learn model. Using it raises InputError."""

    parameter: str
    description: str

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise InputError(
            f"The parameter {self.parameter} was a {self.description}, which a saved file cannot hold; "
            f"supply it again with set_params({self.parameter}=...)"
        )

    fit = predict = predict_proba = __call__ = __array__ = __sklearn_clone__ = _refuse


class _UnstorableError(InputError):
    pass


class Encoder:
    """Collects `arrays`, the `core` block and the names of the parameters `left_out` while it encodes."""

    def __init__(self, estimator: BaseEstimator, stand_ins: Mapping[Column, Column]) -> None:
        self.arrays: list[np.ndarray] = []
        self.core = b""
        self.left_out: list[str] = []
        self._stand_ins = stand_ins
        self._main_model: Any = getattr(estimator, "model_", None)
        self._positions: dict[int, int] = {}  # By id, so that a shared array is written once.

    def encode(self, value: Any, where: str) -> Any:
        if isinstance(value, np.generic):
            return (
                {"scalar": self._store(np.asarray(value))}
                if value.dtype.kind in "mMc"
                else self.encode(value.item(), where)
            )
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": repr(value)}
        if value is None or isinstance(value, str | int | float):
            return value
        kind = type(value)
        if kind is list:
            return self._items(value, where)
        if kind is tuple:
            return {"tuple": self._items(value, where)}
        if kind is dict:
            return {
                "dict": [[self.encode(key, where), self.encode(item, where)] for key, item in value.items()]
            }
        if kind is date:
            return {"date": value.isoformat()}
        if isinstance(value, np.ndarray):
            if value.dtype.hasobject:
                return {"objects": [list(value.shape), self._items(value.ravel().tolist(), where)]}
            return {"array": self._store(value)}
        if isinstance(value, pd.Index | pd.Series | pd.DataFrame):
            return {"pandas": self.encode(frames.flatten(value), where)}
        class_name = f"{kind.__module__}.{kind.__qualname__}"
        if class_name == "causalgp._core.Model":
            if value is not self._main_model:
                return {"model": self._store(np.frombuffer(value.to_bytes(), dtype=np.uint8))}
            self.core = value.to_bytes()
            return {"model": None}
        if kind is Column:
            value = self._stand_ins.get(value, value)
        if tag := schema.tag_of(kind):
            return {"object": [tag, self._fields(value, where)]}
        raise _UnstorableError(
            f"{where} cannot be saved: it is a {class_name}, and a saved file holds only data and "
            "causalgp's own classes. Use pickle, for files that you trust"
        )

    def _items(self, items: Sequence[Any], where: str) -> list[Any]:
        return [item if type(item) is str else self.encode(item, where) for item in items]

    def _store(self, array: np.ndarray) -> int:
        if id(array) not in self._positions:
            self._positions[id(array)] = len(self.arrays)
            self.arrays.append(array)
        return self._positions[id(array)]

    def _fields(self, value: Any, where: str) -> dict[str, Any]:
        kind = type(value)
        given = schema.given_fields(kind)
        if not isinstance(value, BaseEstimator):
            return {name: self.encode(getattr(value, name), f"{where}.{name}") for name in given}
        others = sorted(name for name in vars(value) if name not in given and not _is_derived(kind, name))
        if undeclared := _undeclared(kind, others):
            raise InputError(
                f"{where} cannot be saved: {kind.__name__} does not declare {listing(undeclared)}"
            )
        options = {name: self._parameter(name, getattr(value, name)) for name in given}
        return options | {name: self.encode(getattr(value, name), f"{where}.{name}") for name in others}

    def _parameter(self, name: str, value: Any) -> Any:
        if name == "progress" and callable(value):  # It affects no result.
            return None
        try:
            return self.encode(value, name)
        except _UnstorableError:
            self.left_out.append(f"{name} (a {type(value).__name__})")
            return self.encode(NotSaved(name, type(value).__name__), name)


class Decoder:
    """The reverse of Encoder. Objects get their attributes directly: no constructor or hook runs."""

    def __init__(self, arrays: Sequence[np.ndarray], core: bytes, version: int) -> None:
        self._arrays, self._core, self._version = arrays, core, version

    def decode(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.decode(item) for item in value]
        if not isinstance(value, dict):
            return value
        ((tag, content),) = value.items()
        match tag:
            case "float":
                return float(content)
            case "tuple":
                return tuple(self.decode(content))
            case "dict":
                return dict(self.decode(content))
            case "date":
                return date.fromisoformat(content)
            case "array":
                return self._arrays[content]
            case "scalar":
                return self._arrays[content][()]
            case "objects":
                return np.fromiter(self.decode(content[1]), dtype=object).reshape(content[0])
            case "pandas":
                return frames.rebuild(self.decode(content))
            case "model":
                block = self._core if content is None else self._arrays[content].tobytes()
                return import_module("causalgp._core").Model.from_bytes(block)
            case "object":
                name, encoded = content
                # The class comes first, since importing it declares its parts.
                kind = schema.class_of(current_tag(self._version, name))
                fields = {key: self.decode(item) for key, item in encoded.items()}
                return _restore(kind, upgrade(self._version, name, fields))
        raise ValueError(f"unknown tag {tag!r}")


def _restore(kind: Any, fields: dict[str, Any]) -> Any:
    tag = schema.tag_of(kind)
    given, fields = schema.given_fields(kind), schema.defaults(kind) | fields
    if absent := [name for name in given if name not in fields]:
        raise ValueError(f"its {tag} lacks {', '.join(absent)}")
    others = [name for name in fields if name not in given]
    if unknown := _undeclared(kind, others) if issubclass(kind, BaseEstimator) else others:
        raise ValueError(f"its {tag} has {listing(unknown)}, which this version of causalgp cannot load")
    if issubclass(kind, tuple):
        return kind(**fields)
    instance = object.__new__(kind)
    for name, value in fields.items():
        object.__setattr__(instance, name, value)
    return instance


def _undeclared(kind: type, names: Sequence[str]) -> list[str]:
    """Those of an estimator's attributes that are neither in its schema nor a user's own plain attribute."""
    learned = schema.learned_fields(kind)
    return [
        name
        for name in names
        if name not in learned and (schema.is_learned(name) or name.startswith("__") or hasattr(kind, name))
    ]


def _is_derived(kind: type, name: str) -> bool:
    return isinstance(getattr(kind, name, None), cached_property)
