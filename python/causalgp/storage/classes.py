"""The classes that a saved file may name."""

import re
from dataclasses import is_dataclass
from importlib import import_module
from importlib.util import find_spec

from sklearn.base import BaseEstimator

_MODULES = re.compile(r"causalgp\.(estimate|inputs|gp|propensity|neural|storage)(\.[a-z][a-z0-9_]*)*")


def is_named_tuple(kind: type) -> bool:
    return issubclass(kind, tuple) and hasattr(kind, "_fields")


def is_storable(kind: type) -> bool:
    """Whether this is one of the package's estimators or records, which are only their attributes."""
    plain = is_dataclass(kind) or is_named_tuple(kind) or issubclass(kind, BaseEstimator)
    return plain and kind.__qualname__.isidentifier() and _MODULES.fullmatch(kind.__module__) is not None


def class_name(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"


def find_class(name: str) -> type:
    """The storable class of this name. Only the package's own modules are ever imported."""
    module, _, attribute = name.rpartition(".")
    kind = None
    if _MODULES.fullmatch(module) and _exists(module):
        kind = vars(import_module(module)).get(attribute)
    if not (isinstance(kind, type) and is_storable(kind)):
        raise ValueError(f"it names {name!r}, which this version of causalgp cannot load")
    return kind


def _exists(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ModuleNotFoundError:
        return False
