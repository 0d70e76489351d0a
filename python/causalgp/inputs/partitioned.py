"""A cohort too large for memory: validated and encoded as a whole, and visited in pieces."""

import operator
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd

from causalgp.errors import InputError
from causalgp.inputs.cohort import Cohort
from causalgp.inputs.containers import as_table
from causalgp.inputs.encoding import Encoding
from causalgp.inputs.labels import (
    Label,
    check_outcome_varies,
    describe,
    label_key,
    learn_arms,
    read_outcome,
    read_treatment,
)
from causalgp.inputs.sources import Result, open_source
from causalgp.inputs.survey import Survey

Rows = tuple[np.ndarray, np.ndarray, np.ndarray]  # (y, t, x), as in a Cohort.

_ENCODED_CELLS = 8_000_000  # At once, however large a partition is.


class PartitionedCohort:
    """Making one reads the data once. The encoding is what `make_cohort` would learn from all rows."""

    def __init__(self, data: Any, outcome: str, treatment: str, X: Any, W: Any, treated: Any) -> None:
        roles = _covariate_roles(outcome, treatment, X, W)
        covariates = [name for names in roles.values() for name in names]
        self._source = open_source(data, [outcome, treatment, *covariates])
        survey = self._source.total(lambda frame, _: Survey.of(frame, outcome, treatment, covariates))
        if not survey.outcome.seen:
            raise InputError("The data have 0 rows")
        levels = learn_arms(sum(survey.treatments, Counter()), describe("treatment", treatment), treated)
        check_outcome_varies(survey.outcome.lowest, survey.outcome.highest, survey.outcome.seen, outcome)
        sizes = np.array([_arm_sizes(counts, levels) for counts in survey.treatments])
        starts = np.vstack([[0, 0], sizes.cumsum(axis=0)])
        self.binary = survey.binary
        self.arm_sizes: np.ndarray = starts[-1]  # (control, treated)
        self._reader = _Reader(outcome, treatment, levels, survey.encoding(roles), starts)

    def __len__(self) -> int:
        return int(self.arm_sizes.sum())

    def take(self, ranks: Sequence[np.ndarray]) -> Cohort:
        """The controls and the treated rows with these ranks in their arms, indexed by row number."""
        reader = self._reader
        pieces = self._source.total(partial(reader.take, [np.sort(arm) for arm in ranks]))
        numbers, y, t, x = map(np.concatenate, zip(*pieces, strict=True))
        return Cohort(
            y=y,
            arm=t,
            x=x,
            binary=self.binary,
            index=pd.Index(numbers),
            indexed=True,
            outcome_name=reader.outcome,
            treatment_name=reader.treatment,
            levels=reader.levels,
            encoding=reader.encoding,
        )

    def total(self, function: Callable[[np.ndarray, np.ndarray, np.ndarray], Result]) -> Result:
        """The sum of `function(y, t, x)` over pieces that hold each row once. A piece may be empty."""
        return self._source.total(partial(self._reader.total, function))


@dataclass(frozen=True, eq=False)
class _Reader:
    """The part that travels to the workers."""

    outcome: str
    treatment: str
    levels: tuple[Label, ...]
    encoding: Encoding
    starts: np.ndarray  # (partitions + 1, 2): the rows of each arm before each partition.

    def take(
        self, ranks: Sequence[np.ndarray], frame: pd.DataFrame, number: int
    ) -> list[tuple[np.ndarray, ...]]:
        t, (start, stop) = self._treatments(frame, number), self.starts[number : number + 2]
        chosen = [
            np.flatnonzero(t == arm)[
                wanted[slice(*wanted.searchsorted([start[arm], stop[arm]]))] - start[arm]
            ]
            for arm, wanted in enumerate(ranks)
        ]
        rows = np.sort(np.concatenate(chosen))
        return [(start.sum() + rows, *self._encode(frame.take(rows), t[rows]))]

    def total(self, function: Callable[..., Result], frame: pd.DataFrame, number: int) -> Result:
        t, step = self._treatments(frame, number), _ENCODED_CELLS // len(self.encoding.names)
        pieces = (slice(start, start + step) for start in range(0, max(len(frame), 1), step))
        return reduce(
            operator.add, (function(*self._encode(frame.iloc[rows], t[rows] > 0)) for rows in pieces)
        )

    def _treatments(self, frame: pd.DataFrame, number: int) -> np.ndarray:
        t = read_treatment(frame[self.treatment], self.levels)
        expected = np.diff(self.starts[number : number + 2], axis=0).ravel()
        if not np.array_equal(np.bincount(t, minlength=2), expected):
            raise InputError(
                "The rows changed between two readings. Keep the files as they are during the fit, "
                "and seed or persist any random step in a Dask frame"
            )
        return t

    def _encode(self, frame: pd.DataFrame, t: np.ndarray) -> Rows:
        x, _ = self.encoding.transform_tables({role: as_table(frame, role) for role in self.encoding.blocks})
        return read_outcome(frame[self.outcome]), t, x


def _arm_sizes(counts: Mapping[Label, int], levels: tuple[Label, ...]) -> list[int]:
    return [
        sum(rows for label, rows in counts.items() if label_key(label) == label_key(level))
        for level in levels
    ]


def _covariate_roles(outcome: Any, treatment: Any, X: Any, W: Any) -> dict[str, list[str]]:
    """The names in X and in W. A name in both counts once, in X."""
    given = {"outcome": [outcome], "treatment": [treatment], "X": _names(X), "W": _names(W)}
    for role, names in given.items():
        if others := [name for name in names if not isinstance(name, str)]:
            raise InputError(
                f"{role} must name columns of the data, as text; got a {type(others[0]).__name__}"
            )
    x, w = dict.fromkeys(given["X"]), dict.fromkeys(given["W"])
    if not (x or w):
        raise InputError("X or W must name at least one covariate")
    if outcome == treatment or {outcome, treatment} & {*x, *w}:
        raise InputError(
            f"The outcome {outcome!r} and the treatment {treatment!r} can each have only one role"
        )
    roles = {"X": list(x), "W": [name for name in w if name not in x]}
    return {role: names for role, names in roles.items() if names}


def _names(names: Any) -> list[Any]:
    if names is None:
        return []
    return list(names) if isinstance(names, list | tuple | pd.Index | np.ndarray) else [names]
