"""A file's cells, before they have types, and how its columns are named."""

import difflib
import shlex
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from causalgp.errors import InputError

TEXT = "string[pyarrow]"

# NFKC would do this too, but would also turn 10² into 102.
_PLAIN_CHARACTERS: dict[int, int | None] = {
    **dict.fromkeys([*range(0x20), 0x7F], ord(" ")),  # Control characters.
    **dict.fromkeys([0x200B, 0xFEFF]),  # Zero-width spaces.
    **{wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)},  # Full-width ASCII.
}


@dataclass(frozen=True)
class ReadOptions:
    """What a file cannot say about itself. Each is the command-line option of the same name."""

    sheet: str | None = None
    encoding: str = "utf-8-sig"
    decimal: str | None = None
    date_format: str | None = None
    missing: Sequence[str] = ()  # Each is VALUE, for every column, or COLUMN=VALUE.
    zero: Sequence[str] = ()


@dataclass(frozen=True)
class Request:
    """What a reader is to look for."""

    expected: frozenset[str]  # Folded column names, which identify the delimiter, the sheet and the header.
    options: ReadOptions
    admit: Callable[[list[str]], None]  # Sees the column names before the rows are read, and may raise.


@dataclass(frozen=True)
class Table:
    """`cells` is indexed by the row's place in the file. Text files and spreadsheets give text alone."""

    cells: pd.DataFrame
    delimiter: str | None = None
    variable_labels: Mapping[str, str] = field(default_factory=dict)
    value_labels: Mapping[str, Mapping[Any, str]] = field(default_factory=dict)  # By column, then by code.

    def find(self, name: str) -> str:
        return name if name in self._unique_names else find_column(name, list(self.cells.columns))

    @cached_property
    def _unique_names(self) -> frozenset[str]:
        return frozenset(self.cells.columns.drop_duplicates(keep=False))


def find_column(name: str, columns: Sequence[str], kind: str = "column") -> str:
    """The column that `name` means, ignoring case and spacing where no column has that exact name."""
    matches = [column for column in columns if column == name] or [
        column for column in columns if fold(column) == fold(name)
    ]
    if len(matches) == 1:
        return str(matches[0])
    if matches:
        raise InputError(f"{len(matches)} columns are named {name!r}. Rename all but one.")
    close = difflib.get_close_matches(name, columns, n=1)
    shown = ", ".join(map(repr, columns[:15])) + (", ..." if len(columns) > 15 else "")
    hint = f"Did you mean {close[0]!r}?" if close else f"The {kind}s are {shown}."
    raise InputError(f"There is no {kind} {name!r}. {hint}")


def option(flag: str, *values: str) -> str:
    """An option as it would be typed, for a message."""
    return shlex.join([flag, *values])


def column_names(header: Iterable[object]) -> list[str]:
    return [tidy(str(name)) or f"Unnamed: {position}" for position, name in enumerate(header)]


def tidy(text: str) -> str:
    """Remove the differences that mean nothing: spacing, unseen marks, width and Unicode composition."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_PLAIN_CHARACTERS).split())


def fold(text: str) -> str:
    return tidy(text).casefold()
