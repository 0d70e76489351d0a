"""Checks of per-row arguments, and of the rows that an average rests on."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from causalgp.averaging.rates import rate_scores
from causalgp.errors import InputError, listing, warn
from causalgp.inputs import Cohort, check_horizon, row_vector
from causalgp.inputs.labels import MAX_ARMS
from causalgp.separation import Separation

_FEW_CLUSTERS = 10
_FEW_ROWS = 5


def row_numbers(values: Any, cohort: Cohort, name: str) -> np.ndarray:
    """One finite float per row, in a new array."""
    vector = row_vector(values, cohort, name)
    if vector.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold numbers, but starts with {vector[0]!r}.")
    return vector.astype(np.float64, copy=False)


def row_labels(values: Any, cohort: Cohort, name: str) -> np.ndarray:
    """One code in 0, 1, ... per row, equal where the labels are equal."""
    return pd.factorize(row_vector(values, cohort, name))[0]


class Notes:
    """What a result says about itself. `cautions` are those of its `lines` that report a failed check."""

    def __init__(self, lines: Iterable[str] = ()) -> None:
        self.lines, self.cautions = list(lines), list[str]()

    def add(self, message: str) -> None:
        self.lines.append(message)

    def caution(self, *messages: str) -> None:
        self.lines += messages
        self.cautions += messages

    def warn(self, known: Collection[str] = ()) -> None:
        """Issue the cautions that are not already `known`."""
        for message in self.cautions:
            if message not in known:
                warn(message)


def separation_cautions(separation: Separation) -> tuple[str, ...]:
    """For when no score of 0 or 1 reveals it: a smoothed classifier's, or none at all."""
    return (f"The arms do not overlap everywhere: {separation.cause}.",) if separation.cause else ()


def sampling_weights(cohort: Cohort) -> np.ndarray:
    return np.ones(len(cohort)) if cohort.weights is None else cohort.weights


def is_survey(cohort: Cohort) -> bool:
    """Whether the rows have sampling weights that differ."""
    return cohort.weights is not None and bool(np.ptp(cohort.weights) > 0)


def response(cohort: Cohort) -> np.ndarray:
    """The outcome whose mean is wanted: with an exposure, each row's score for its rate."""
    return cohort.y if cohort.exposure is None else rate_scores(cohort)


def arm_name(cohort: Cohort, arm: int) -> str:
    """To stand before "rows"."""
    return ("control", "treated")[arm] if len(cohort.levels) == 2 else repr(cohort.levels[arm])


def row_name(cohort: Cohort, row: int) -> str:
    return (
        f"the row labelled {cohort.index[[row]].tolist()[0]!r}" if cohort.indexed else f"row {row:,} (from 0)"
    )


def check_arm_sizes(cohort: Cohort, rows: np.ndarray, predicate: str) -> None:
    if np.bincount(cohort.arm[rows], minlength=len(cohort.levels)).min() < 2:
        raise InputError(f"Only {arm_counts(rows, cohort)} {predicate}; each arm needs at least 2.")


def arm_counts(rows: np.ndarray, cohort: Cohort) -> str:
    sizes = np.bincount(cohort.arm[rows], minlength=len(cohort.levels))
    control, *others = (f"{size:,} {arm_name(cohort, arm)}" for arm, size in enumerate(sizes))
    return f"{', '.join(others)} and {control} rows"


def require_two_arms(cohort: Cohort, method: str) -> None:
    if len(cohort.levels) > 2:
        control, first = cohort.levels[:2]
        raise InputError(
            f"{method} compares two arms, but {cohort.treatment_name} has "
            f"{listing(cohort.levels, MAX_ARMS)}. Give it the rows of one pair, such as {first!r} and "
            f"{control!r}; IPTW and AIPW take every arm."
        )


def refuse_censoring(cohort: Cohort, method: str) -> None:
    if cohort.event is not None:
        raise InputError(
            f"{method} cannot allow for censoring; with event=, use IPTW, PropensityMatching, "
            "Stratification, AIPW or CMGP."
        )


def check_support(cohort: Cohort, used: np.ndarray, times: Sequence[float], notes: Notes) -> None:
    """Refuse `times` beyond the follow-up of the rows `used`, and caution if an interval rests on little."""
    if (
        cohort.clusters is not None
        and (count := np.count_nonzero(np.bincount(cohort.clusters, used))) < _FEW_CLUSTERS
    ):
        notes.caution(f"With only {count} clusters, the interval is Student's and is only approximate.")
    sides = []
    if cohort.binary:
        sides = [("have the outcome", cohort.y == 1), ("lack the outcome", cohort.y == 0)]
    elif cohort.exposure is not None:
        sides = [("have any event", cohort.y > 0)]
    elif cohort.event is not None and not times:
        sides = [("have the event", cohort.event)]
    elif cohort.event is not None and times[-1] > 0:
        check_horizon(replace(cohort, weights=used), times[-1])
        if len(times) == 1:  # A curve's ends always rest on few.
            sides = [
                (f"have the event by {times[0]:g}", cohort.event & (cohort.y <= times[0])),
                (f"are followed until {times[0]:g}", cohort.y >= times[0]),
            ]
    for predicate, rows in sides:
        counts = np.bincount(cohort.arm[used & rows], minlength=len(cohort.levels))
        for arm in np.flatnonzero(counts < _FEW_ROWS).tolist():
            notes.caution(
                f"Fewer than {_FEW_ROWS} of the {arm_name(cohort, arm)} rows used {predicate}, so the "
                "interval rests on very few of them and may be too narrow."
            )
