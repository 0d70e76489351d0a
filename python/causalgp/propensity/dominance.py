"""Stops for when one row, or very few, would decide the answer: through the score, or by their weight."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from causalgp.averaging.checks import Notes, arm_name, row_name
from causalgp.errors import RowError
from causalgp.inputs import Cohort
from causalgp.propensity.regression import multinomial_information, orthonormal_design, solve, weighted
from causalgp.terms import terms_of

# Far values each hold this share of their column's sum of squares, and together most of it.
_SHARE_OF_SPREAD = 0.05
_APART = 4  # They lie this many times as far from the median as any other, which a heavy tail seldom does.
_BY_CHANCE = 0.01  # The level of the test that the other rows reject the fitted score.

_HEAVY = 10  # Times the mean of the arm's other weights. Short of this, a large share only means a small arm.
_STOP_SHARE = 1 / 3
_CAUTION_SHARE = 0.1


class FarValues(NamedTuple):
    rows: np.ndarray
    covariate: str
    text: str  # Names a row and its value.


def far_values(cohort: Cohort, design: np.ndarray) -> list[FarValues]:
    """For each column whose spread comes mostly from a few rows far from the rest, those rows.

    A row's share of any column's spread is at most its leverage in the orthonormal `design`, which is quick.
    """
    n = len(cohort)
    candidates = np.flatnonzero(np.einsum("ij,ij->i", design, design) > _SHARE_OF_SPREAD * n)
    if not len(candidates):
        return []
    squares, totals = (cohort.x[candidates] - cohort.x.mean(axis=0)) ** 2, n * cohort.x.var(axis=0)
    large = squares > _SHARE_OF_SPREAD * totals
    found, terms = [], terms_of(cohort)
    for position in np.flatnonzero((squares * large).sum(axis=0) > totals / 2):
        values, term = cohort.x[:, position], terms[position]
        distances = np.abs(values - np.median(values))
        farthest = np.argsort(-distances)[: np.count_nonzero(large[:, position]) + 1]
        nearer = distances[farthest[1:]]
        breaks = np.flatnonzero((distances[farthest[:-1]] > _APART * nearer) & (nearer > 0))
        if term.level is not None or not len(breaks):
            continue
        rows = farthest[: breaks[-1] + 1]
        others = np.delete(values, rows)
        more = f" (and as far out in {len(rows) - 1} more)" if len(rows) > 1 else ""
        text = (
            f"{term.covariate!r} is {term.show(values[rows[0]])} in {row_name(cohort, int(rows[0]))}{more}, "
            f"where the other rows lie between {term.show(others.min())} and {term.show(others.max())}"
        )
        found.append(FarValues(rows, term.covariate, text))
    return found


def refuse_deciding_rows(cohort: Cohort, far: Sequence[FarValues], probability: np.ndarray) -> None:
    """Raise if far values have pulled the fitted score to where a score test on the other rows rejects it."""
    for rows, covariate, text in far:
        others = np.delete(np.arange(len(cohort)), rows)
        design, chances = orthonormal_design(cohort.x[others])[0], probability[1:, others]
        weights = None if cohort.weights is None else cohort.weights[others] / np.mean(cohort.weights**2)
        observed = cohort.arm[others] == np.arange(1, len(probability))[:, None]
        gradient = (weighted(observed - chances, weights) @ design).ravel()
        statistic = gradient @ solve(multinomial_information(design, chances, weights), gradient)
        if statistic > chdtri(len(chances), _BY_CHANCE):
            raise RowError(
                f"{text}. That decides the propensity score of every row. Correct the value or make it "
                "missing; if it is real, transform the column, as by its logarithm or its ranks.",
                f"A value of {covariate!r} far from the rest decides the propensity score.",
            )


def check_weights(cohort: Cohort, weights: np.ndarray, population: float, notes: Notes) -> None:
    """Stop, or caution, if one row stands for much of its arm, or of the `population` that it estimates.

    Inverse probabilities should sum to that population in every arm, and several huge ones hide in their sum.
    """
    for arm in range(len(cohort.levels)):
        own = weights * (cohort.arm == arm)
        row, total, rows = own.argmax(), own.sum(), np.count_nonzero(own)
        if rows < 2 or own[row] < _HEAVY * (total - own[row]) / (rows - 1):
            continue
        finding = f"holds {own[row] / total:.0%} of the weight of the {rows:,} {arm_name(cohort, arm)} rows"
        if own[row] > _STOP_SHARE * min(total, population):
            raise RowError(
                f"One weight would decide the estimate: at {own[row]:,.5g}, {row_name(cohort, int(row))} "
                f"{finding}. Check that row's values, leave out extreme scores with trim=, or use overlap "
                "weights.",
                f"One row {finding}.",
            )
        if own[row] > _CAUTION_SHARE * total:
            notes.caution(
                f"One row {finding}, so the estimate is fragile. Consider trim= or overlap weights."
            )
