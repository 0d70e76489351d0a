"""A cohort's completions, kept at the cost of its gaps alone."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from causalgp.gaps.layout import marked_gaps, marker_columns
from causalgp.inputs import Cohort
from causalgp.schema import saved


@saved("Cohort.Draws")
@dataclass(frozen=True, eq=False)
class Draws:
    places: np.ndarray  # (cells,): the gaps and their markers, in the flattened x.
    values: np.ndarray  # (completions, cells)

    @classmethod
    def of(cls, cohort: Cohort, completed: Iterable[Cohort]) -> Self:
        places = np.arange(0)
        if cohort.encoding.missing_counts:
            cells, markers = marked_gaps(cohort.encoding, cohort.x), marker_columns(cohort.encoding)
            cells[:, markers] = cohort.x[:, markers] > 0
            places = np.flatnonzero(cells)
        return cls(places, np.array([rows.x.take(places) for rows in completed]))

    def completions(self, cohort: Cohort) -> Iterator[Cohort]:
        """`cohort` is the one that these were drawn for."""
        for values in self.values:
            x = cohort.x
            if len(values):
                (x := x.copy()).put(self.places, values)
            yield replace(cohort, x=x)
