"""Completed copies of a cohort, with each gap drawn given the other covariates, the arm and the outcome.

The draws are chained predictive mean matching. A regression on a bootstrap sample of the recorded rows, which
carries the parameters' uncertainty, predicts the covariate; a gap then takes the value of a recorded row with
a like prediction. Categories, counts and skewed values thereby keep their kind.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from causalgp.gaps.evidence import chances_of_acting
from causalgp.gaps.working import Gap, WorkingData, centre_and_scale, inverse_gram, standardised
from causalgp.inputs import Cohort

# More completions lessen the noise of drawing, which matters less the fewer rows are incomplete.
_LEAST_COMPLETIONS, _MOST_COMPLETIONS = 3, 10
_COMPLETIONS_PER_INCOMPLETE_SHARE = 40
_BUDGET_ROWS = 100_000  # Over all completions, beyond the least number.
# A covariate that is missing in this share of another's gaps would only echo its last draw there.
_MISSING_TOGETHER = 0.8
_NEIGHBOURS = 3
_NEIGHBOUR_SLACK = 1.0  # A neighbour may be this much further, relatively, than the true one.
_MATCHED_DIRECTIONS = 3
# Recorded rows beyond this many a gap would add little to the draws.
_DONORS_PER_GAP, _LEAST_DONORS = 3, 1_500
_TIE_BREAK_SD = 1e-5  # In SDs of the covariate.
_LEAST_VARIANCE = 1e-9  # Of a direction among standardised columns; those of a category sum to a constant.


def completions(cohort: Cohort, seed: Any = 0) -> Iterator[Cohort]:
    """Cohorts that differ from this one only in the gaps of `x`, whose markers stay.

    Without gaps or without an outcome there is one, the cohort itself. The same holds where the data show
    that the hidden values play no part.
    """
    if cohort.y is None or not cohort.encoding.missing_counts:
        yield cohort
        return
    rng = np.random.default_rng(seed)
    data = WorkingData(cohort, rng)
    drawn = _plan(data) if data.gaps else np.zeros((1, 0), dtype=bool)
    if not drawn.any():
        yield cohort
        return
    chain = _Chain(data, rng)
    if len(data.gaps) > 1:
        chain.sweep(drawn[0], first=True)
    for chosen in drawn:
        yield replace(cohort, x=chain.sweep(chosen))


def _plan(data: WorkingData) -> np.ndarray:
    """(completions, gaps): which covariates to draw, each in the share of completions that it merits."""
    incomplete = np.logical_or.reduce([gap.missing for gap in data.gaps])
    wanted = math.ceil(incomplete.mean() * _COMPLETIONS_PER_INCOMPLETE_SHARE)
    count = max(_LEAST_COMPLETIONS, min(wanted, _BUDGET_ROWS // len(incomplete), _MOST_COMPLETIONS))
    return ((np.arange(count) + 0.5) / count)[:, None] < chances_of_acting(data)


class _Chain:
    def __init__(self, data: WorkingData, rng: np.random.Generator) -> None:
        cohort = data.cohort
        self._data, self._rng, self._x = data, rng, cohort.x
        everyone = np.arange(len(cohort))
        arms, surprises = data.arm_columns(everyone), data.surprises()
        design = [
            np.log(values + values.mean())
            for values in (cohort.exposure, cohort.weights)
            if values is not None
        ]
        # The effect may vary with the covariate, so each arm has its own slope in the outcome.
        self._responses = np.column_stack([arms, surprises, arms * surprises[:, :1], *design])
        lacking = [gap.missing[data.shuffled] for gap in data.gaps]
        sampled = np.array([missing[: len(data.sample)] for missing in lacking], dtype=np.float32)
        self._together = sampled @ sampled.T > _MISSING_TOGETHER * sampled.sum(axis=1, keepdims=True)
        self._hidden = [data.shuffled[missing] for missing in lacking]
        self._recorded = [
            data.shuffled[~missing][: max(_LEAST_DONORS, _DONORS_PER_GAP * np.count_nonzero(missing))]
            for missing in lacking
        ]

    def sweep(self, chosen: np.ndarray, first: bool = False) -> np.ndarray:
        """A fresh x, with the chosen covariates drawn anew and the gaps of the others at their means.

        No covariate is predicted from a later one that it is missing with, nor at first from any later one.
        Covariates that are missing together are thereby drawn from their joint distribution at once.
        """
        self._x = x = self._x.copy()
        gaps = self._data.gaps
        owner = np.full(x.shape[1], -1)
        for k, gap in enumerate(gaps):
            owner[gap.covariate.columns] = k
        for k, (gap, hidden) in enumerate(zip(gaps, self._hidden, strict=True)):
            columns = gap.covariate.columns
            if chosen[k]:
                unused = np.flatnonzero((owner == k) | (owner > k) & (first | self._together[k, owner]))
                x[hidden, columns] = self._draw(gap, hidden, self._resample(self._recorded[k]), unused)
            else:
                x[hidden, columns] = self._data.cohort.x[hidden, columns]
        return x

    def _resample(self, rows: np.ndarray) -> np.ndarray:
        clusters = self._data.cohort.clusters
        if clusters is None:
            return self._rng.choice(rows, len(rows))
        chances = self._rng.exponential(size=clusters.max() + 1)[clusters[rows]]
        return self._rng.choice(rows, len(rows), p=chances / chances.sum())

    def _draw(self, gap: Gap, hidden: np.ndarray, donors: np.ndarray, unused: np.ndarray) -> np.ndarray:
        columns, rows, split = gap.covariate.columns, np.r_[donors, hidden], len(donors)
        others = self._data.related(gap, split, unused)
        x = self._x.take(rows, axis=0)
        values = x[:split, columns]
        design = np.hstack([x.take(others, axis=1), self._responses.take(rows, axis=0)])
        centre, scale = centre_and_scale(design[:split])
        design -= centre
        design /= scale
        targets = _whitened(gap.basis(values))
        if not targets.shape[1]:  # Every donor has the same value.
            return values[:1]
        moments = design[:split].T @ np.hstack([values[:, :1] - values[0, 0], targets])
        predicted = design @ (inverse_gram(design[:split]) @ moments)
        matched = self._match(predicted[:, 1:], split)
        if not gap.graded:
            return values[matched]
        # Moving the donor's value by the difference in predictions reaches rows that have no close donor.
        moved = values[matched] + predicted[split:, :1] - predicted[matched, :1]
        return moved.clip(values.min(), values.max())

    def _match(self, predicted: np.ndarray, split: int) -> np.ndarray:
        """For each row from `split` on, one of the earlier rows with the nearest predictions."""
        if predicted.shape[1] > _MATCHED_DIRECTIONS:
            directions = np.linalg.eigh(predicted[:split].T @ predicted[:split])[1]
            predicted = predicted @ directions[:, -_MATCHED_DIRECTIONS:]
        points = predicted + self._rng.normal(0, _TIE_BREAK_SD, predicted.shape)
        count = min(_NEIGHBOURS, split)
        tree = KDTree(points[:split], leafsize=32, balanced_tree=False, compact_nodes=False)
        nearest = tree.query(points[split:], k=list(range(1, count + 1)), eps=_NEIGHBOUR_SLACK)[1]
        return nearest[np.arange(len(nearest)), self._rng.integers(count, size=len(nearest))]


def _whitened(values: np.ndarray) -> np.ndarray:
    """Uncorrelated columns of unit variance. The symmetric root keeps them stable under rounding."""
    z = standardised(values)
    variances, directions = np.linalg.eigh(z.T @ z / len(z))
    kept = directions[:, variances > _LEAST_VARIANCE]
    root = kept / np.sqrt(variances[variances > _LEAST_VARIANCE]) @ kept.T
    return z @ root if kept.size else z[:, :0]
