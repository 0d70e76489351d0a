"""Completed copies of a cohort, with each gap drawn given the other covariates, the arm and the outcome.

The covariates are drawn in turn, each from a bootstrap sample of the rows that record it, which carries the
uncertainty of the parameters.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from causalgp.gaps.evidence import chances_of_acting
from causalgp.gaps.layout import Covariate
from causalgp.gaps.matching import Matcher
from causalgp.gaps.responses import Responses
from causalgp.gaps.working import WorkingData
from causalgp.inputs import Cohort

# More completions lessen the noise of drawing, which matters less the fewer rows are incomplete.
_LEAST_COMPLETIONS, _MOST_COMPLETIONS = 3, 10
_COMPLETIONS_PER_INCOMPLETE_SHARE = 40
_BUDGET_ROWS = 100_000  # Over all completions, beyond the least number.
# A covariate that is missing in this share of another's gaps would only echo its last draw there.
_MISSING_TOGETHER = 0.8
# Recorded rows beyond this many a gap would add little to the draws.
_DONORS_PER_GAP, _LEAST_DONORS = 3, 1_500


def completions(cohort: Cohort, seed: Any = 0, most: int = _MOST_COMPLETIONS) -> Iterator[Cohort]:
    """Cohorts that differ from this one only in the gaps of `x`, whose markers stay.

    Without gaps or without an outcome there is one, the cohort itself. The same holds where the data show
    that the hidden values play no part.
    """
    chain = _Chain.of(cohort, seed, most)
    if chain is None:
        yield cohort
        return
    for number, (_, x) in enumerate(chain.sweeps()):
        if number >= chain.warm_up:
            yield replace(cohort, x=x)


class Completer:
    """`completions` for a table that is read in pieces: learned from a sample, and applied to each piece.

    A row's draws depend on its number in the piece's index, and not on how the table was split.
    """

    def __init__(self, sample: Cohort, seed: Any = 0) -> None:
        chain = _Chain.of(sample, seed, _MOST_COMPLETIONS)
        self._sweeps = [] if chain is None else [steps for steps, _ in chain.sweeps()]
        self._warm_up = 0 if chain is None else chain.warm_up
        self._responses: Responses | None = None if chain is None else chain.responses

    def __call__(self, piece: Cohort) -> Iterator[Cohort]:
        if self._responses is None:
            yield piece
            return
        x, responses, keys = piece.x, self._responses(piece), piece.index.to_numpy()
        for number, steps in enumerate(self._sweeps):
            x = x.copy()
            for step in steps:
                step.apply(x, piece.x, responses, keys)
            if number >= self._warm_up:
                yield replace(piece, x=x)


@dataclass(frozen=True)
class _Step:
    covariate: Covariate
    predictors: np.ndarray  # Encoded columns.
    matcher: Matcher | None  # None leaves the gaps at their means.

    def apply(self, x: np.ndarray, means: np.ndarray, responses: np.ndarray, keys: np.ndarray) -> None:
        """Overwrite the covariate's gaps in x. `means` is x as the cohort has it."""
        rows, columns = np.flatnonzero(means[:, self.covariate.marker]), self.covariate.columns
        if self.matcher is None:
            x[rows, columns] = means[rows, columns]
        elif len(rows):
            x[rows, columns] = self.matcher.draw(_predictors(x, responses, rows, self.predictors), keys[rows])


class _Chain:
    def __init__(self, data: WorkingData, drawn: np.ndarray, rng: np.random.Generator) -> None:
        self._data, self._drawn, self._rng = data, drawn, rng
        self.responses, self.warm_up = Responses(data), int(len(data.gaps) > 1)
        lacking = [gap.missing[data.shuffled] for gap in data.gaps]
        sampled = np.array([missing[: len(data.sample)] for missing in lacking], dtype=np.float32)
        self._together = sampled @ sampled.T > _MISSING_TOGETHER * sampled.sum(axis=1, keepdims=True)
        self._recorded = [
            data.shuffled[~missing][: max(_LEAST_DONORS, _DONORS_PER_GAP * np.count_nonzero(missing))]
            for missing in lacking
        ]

    @classmethod
    def of(cls, cohort: Cohort, seed: Any, most: int) -> "_Chain | None":
        """None if there is nothing to draw."""
        if cohort.y is None or not cohort.encoding.missing_counts:
            return None
        rng = np.random.default_rng(seed)
        data = WorkingData(cohort, rng)
        return cls(data, drawn, rng) if data.gaps and (drawn := _plan(data, most)).any() else None

    def sweeps(self) -> Iterator[tuple[list[_Step], np.ndarray]]:
        """Each pass over the covariates, the warm-up first, with the fresh x that it gave.

        No covariate is predicted from a later one that it is missing with, nor at first from any later one.
        Covariates that are missing together are thereby drawn from their joint distribution at once.
        """
        data, cohort = self._data, self._data.cohort
        x, responses, keys = cohort.x, self.responses(cohort), np.empty_like(data.shuffled)
        keys[data.shuffled] = np.arange(len(keys))
        owner = np.full(x.shape[1], -1)
        for k, gap in enumerate(data.gaps):
            owner[gap.covariate.columns] = k
        for number, chosen in enumerate([*self._drawn[: self.warm_up], *self._drawn]):
            x, steps = x.copy(), []
            for k, gap in enumerate(data.gaps):
                unused = (owner == k) | (owner > k) & (self._together[k, owner] | (number < self.warm_up))
                predictors = data.related(gap, len(self._recorded[k]), np.flatnonzero(unused))
                matcher = None
                if chosen[k]:
                    donors = self._resample(self._recorded[k])
                    known = _predictors(x, responses, donors, predictors)
                    matcher = Matcher(gap, known, x[donors, gap.covariate.columns], self._rng)
                steps.append(_Step(gap.covariate, predictors, matcher))
                steps[-1].apply(x, cohort.x, responses, keys)
            yield steps, x

    def _resample(self, rows: np.ndarray) -> np.ndarray:
        clusters = self._data.cohort.clusters
        if clusters is None:
            return self._rng.choice(rows, len(rows))
        chances = self._rng.exponential(size=clusters.max() + 1)[clusters[rows]]
        return self._rng.choice(rows, len(rows), p=chances / chances.sum())


def _plan(data: WorkingData, most: int) -> np.ndarray:
    """(completions, gaps): which covariates to draw, each in the share of completions that it merits."""
    incomplete = np.logical_or.reduce([gap.missing for gap in data.gaps])
    wanted = math.ceil(incomplete.mean() * _COMPLETIONS_PER_INCOMPLETE_SHARE)
    count = max(_LEAST_COMPLETIONS, min(wanted, _BUDGET_ROWS // len(incomplete), most))
    return ((np.arange(count) + 0.5) / count)[:, None] < chances_of_acting(data)


def _predictors(x: np.ndarray, responses: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return np.hstack([x.take(rows[:, None] * x.shape[1] + columns), responses.take(rows, axis=0)])
