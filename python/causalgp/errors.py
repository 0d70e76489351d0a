"""The package's exception and warning, and optional imports."""

import warnings
from collections.abc import Iterable
from importlib import import_module
from inspect import currentframe
from types import ModuleType


class InputError(ValueError):
    """The data, an option or a file cannot be used. The message names the cause."""


class RowError(InputError):
    """An InputError whose message names a row. `finding` says what is wrong without it, for reports."""

    def __init__(self, message: str, finding: str = "") -> None:
        super().__init__(message)
        self.finding = finding


class CausalWarning(UserWarning):
    """A result was computed, but something about it deserves the analyst's attention."""


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or raise ImportError with the step that installs it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(f"This needs {module}. Install it with: pip install 'causalgp[{extra}]'") from error


def warn(message: str) -> None:
    """Issue a CausalWarning that points at the first caller outside this package."""
    level, frame = 1, currentframe()
    while frame is not None and frame.f_globals.get("__name__", "").startswith("causalgp."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, CausalWarning, stacklevel=level)


def listing(values: Iterable[object], limit: int = 5) -> str:
    """The first few values, quoted and on one line, for a message."""
    items = list(values)
    shown = ", ".join(repr(value)[:60] for value in items[:limit])
    return shown if len(items) <= limit else f"{shown} and {len(items) - limit:,} more"
