"""Encoded columns as the user knows them: their recorded values, in their own names and units."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from causalgp.inputs import Cohort

SMALLEST_NAMED_GROUP = 5  # To describe fewer rows could identify someone.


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
            return f"{pd.Timestamp(round(value * 86_400), unit='s')}".removesuffix(" 00:00:00")
        return f"{value:.6g}" + " days" * (self.kind == "duration")

    def describe(self, low: float, high: float, values: np.ndarray) -> str:
        """A phrase for the recorded `values` from `low` to `high`, to follow "rows with"."""
        name = repr(self.name if self.kind == "cycle" else self.covariate)
        if self.kind == "gap":
            return f"{name} {'missing' if low else 'recorded'}"
        if self.level is not None:
            level = self.level if low else self.other_level
            return f"{name} other than {self.level!r}" if level is None else f"{name} = {level!r}"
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
    columns = {column.name: column for column in encoding.columns}
    # A covariate's marker comes after its other columns.
    gapped = encoding.missing_counts
    markers = {name: j for j, name in enumerate(encoding.sources) if name in gapped}
    terms = []
    for position, (name, source) in enumerate(zip(encoding.names, encoding.sources, strict=True)):
        column, marker = columns[source], markers.get(source)
        if position == marker:
            terms.append(Term(position, name, source, "gap", None))
        elif column.levels:
            other = column.levels[0] if len(column.levels) == 2 else None
            terms.append(Term(position, name, source, "category", marker, name[len(source) + 1 :], other))
        else:
            terms.append(Term(position, name, source, column.kind if name == source else "cycle", marker))
    return terms
