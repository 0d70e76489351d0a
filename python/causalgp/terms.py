"""Encoded columns as the user knows them: their recorded values, in their own names and units."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from causalgp.gaps.layout import covariates
from causalgp.inputs import Cohort, Encoding
from causalgp.inputs.columns import Column
from causalgp.inputs.limits import SMALLEST_NAMED_GROUP


@dataclass(frozen=True)
class Term:
    """The column at `position` in a cohort's `x`."""

    position: int
    name: str
    covariate: str
    kind: str  # "number", "date", "duration", "category", "cycle" of a date, or the marker of a "gap"
    marker: int | None  # The position of the marker of its gaps, if it has any.
    level: str | None = None  # The level that a 1 stands for.
    other_level: str | None = None  # The level that a 0 stands for, if there are only two.

    def recorded(self, x: np.ndarray) -> np.ndarray:
        """Its values in the encoded rows `x`, with NaN where none was recorded."""
        values = x[:, self.position]
        return values.copy() if self.marker is None else np.where(x[:, self.marker] == 1, np.nan, values)

    def show(self, value: float) -> str:
        if self.kind == "date":
            return show_date(value)
        return f"{value:.6g}" + " days" * (self.kind == "duration")

    def describe(self, low: float, high: float, values: np.ndarray) -> str:
        """A phrase for the recorded `values` from `low` to `high`, to follow "rows with"."""
        name = repr(self.name if self.kind == "cycle" else self.covariate)
        if self.kind == "gap":
            return f"{name} {'missing' if low else 'recorded'}"
        if self.level is not None:
            if (level := self.level if low else self.other_level) is not None:
                return f"{name} = {level!r}"
            rare = np.nansum(values) < SMALLEST_NAMED_GROUP
            return f"{name} other than {'a rare level' if rare else repr(self.level)}"
        if low == high:
            return f"{name} = {self.show(low)}"
        if low == np.nanmin(values):
            return f"{name} ≤ {self.show(high)}"
        if high == np.nanmax(values):
            return f"{name} ≥ {self.show(low)}"
        return f"{name} from {self.show(low)} to {self.show(high)}"


def terms_of(cohort: Cohort) -> list[Term]:
    """One for each encoded column."""
    encoding = cohort.encoding
    terms = {}
    for column, covariate in zip(encoding.columns, covariates(encoding), strict=True):
        source, marker = column.name, covariate.marker
        other = column.levels[0] if len(column.levels) == 2 else None
        for offset, name in enumerate(column.encoded_names):
            position = covariate.columns.start + offset
            if column.levels:
                terms[position] = Term(
                    position, name, source, "category", marker, column.coded_levels[offset], other
                )
            else:
                terms[position] = Term(position, name, source, "cycle" if offset else column.kind, marker)
        if marker is not None:
            terms[marker] = Term(marker, encoding.names[marker], source, "gap", None)
    return [terms[position] for position in sorted(terms)]


def recorded_values(encoding: Encoding, x: np.ndarray, chosen: Sequence[int]) -> np.ndarray:
    """(n, len(chosen)): these covariates from encoded rows, with a category's codes, and NaN for gaps."""
    layout, columns = covariates(encoding), encoding.columns
    values = np.asfortranarray(x[:, [layout[j].columns.start for j in chosen]])
    for k, j in enumerate(chosen):
        if levels := columns[j].levels:
            codes = np.arange(len(levels) - len(columns[j].coded_levels), len(levels))
            values[:, k] = x[:, layout[j].columns] @ codes
        if (marker := layout[j].marker) is not None:
            values[x[:, marker] > 0, k] = np.nan
    return values


def rare_codes(column: Column, codes: np.ndarray) -> tuple[int, ...]:
    """The levels of a category that too few rows have to be named, given its `recorded_values`."""
    counts = np.bincount(codes[~np.isnan(codes)].astype(int), minlength=len(column.levels))
    return tuple(np.flatnonzero(counts < SMALLEST_NAMED_GROUP).tolist())


def show_date(days: float) -> str:
    return str(pd.Timestamp(round(days * 86_400), unit="s")).removesuffix(" 00:00:00")
