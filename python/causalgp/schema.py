"""How a class declares what a saved file holds of it.

    @saved("IPTW")
    class IPTW(Estimator):
        weights_: np.ndarray

The tag names the class in files, so it never changes, wherever the class moves. It is the class's public
name, or for a part, the public name of something that imports it, a dot and any word: "CMGP.View".

A record's fields are those of its dataclass or named tuple. An estimator's are its options and the learned
attributes that it or its bases annotate. A field that an older file lacks takes its default; any other change
needs a step in `storage/upgrades.py`.
"""

from collections.abc import Callable
from dataclasses import MISSING, fields, is_dataclass
from inspect import Parameter, get_annotations, signature
from typing import Any

import causalgp

_CLASSES: dict[str, type] = {}
_TAGS: dict[type, str] = {}


def saved[Class: type](tag: str) -> Callable[[Class], Class]:
    """Let files hold this class, under `tag`. Its subclasses are not covered."""

    def register(kind: Class) -> Class:
        _CLASSES[tag], _TAGS[kind] = kind, tag
        return kind

    return register


def tag_of(kind: type) -> str | None:
    return _TAGS.get(kind)


def class_of(tag: str) -> type:
    """The class with this tag. Only the module behind one of the package's public names is ever imported."""
    if tag not in _CLASSES and (public := tag.partition(".")[0]) in dir(causalgp):
        getattr(causalgp, public)
    if tag not in _CLASSES:
        raise ValueError(f"it names {tag!r}, which this version of causalgp cannot load")
    return _CLASSES[tag]


def given_fields(kind: type) -> list[str]:
    """What the constructor takes: an estimator's options, or all the fields of a record."""
    if is_dataclass(kind) and not hasattr(kind, "get_params"):
        return [field.name for field in fields(kind)]
    return list(signature(kind).parameters)


def learned_fields(kind: type) -> list[str]:
    """The attributes that a fit may set on an estimator."""
    annotated = (name for base in reversed(kind.__mro__) for name in get_annotations(base))
    return [name for name in dict.fromkeys(annotated) if is_learned(name)]


def is_learned(name: str) -> bool:
    return name != "_" and not name.startswith("__") and "_" in (name[:1], name[-1:])


def defaults(kind: type) -> dict[str, Any]:
    """The value of each given field that has a default."""
    parameters = signature(kind).parameters.values()
    values = {option.name: option.default for option in parameters if option.default is not Parameter.empty}
    for field in fields(kind) if is_dataclass(kind) else ():
        if field.default_factory is not MISSING:
            values[field.name] = field.default_factory()
    return values
