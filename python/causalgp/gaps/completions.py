"""Completed copies of a cohort, with each gap drawn given the other covariates, the arm and the outcome.

The covariates are drawn in turn, each from a bootstrap sample of the rows that record it, which carries the
uncertainty of the parameters.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cache, lru_cache, partial
from typing import Any, Self

import numpy as np

from causalgp.gaps.evidence import chances_of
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
    """Copies that differ only in the gaps of `x`, and in markers that the outcome caused.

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
        self._sweeps = [] if chain is None else [sweep for sweep, _ in chain.sweeps()]
        self._warm_up = 0 if chain is None else chain.warm_up

    def __call__(self, piece: Cohort) -> Iterator[Cohort]:
        if not self._sweeps:
            yield piece
            return
        x, evaluated, keys = piece.x, _evaluator(piece), piece.index.to_numpy()
        for number, (responses, steps) in enumerate(self._sweeps):
            x = x.copy()
            for step in steps:
                step.apply(x, piece.x, evaluated(responses), keys)
            if number >= self._warm_up:
                yield replace(piece, x=x)


class _Way(IntEnum):
    """How a completion treats a covariate. The ways are used in this order, so that a prior chosen on the
    first completion knows the marker if any completion keeps it.
    """

    MARKED = 0  # Drawn, beside its marker.
    MEAN = 1  # Left at the mean, beside its marker.
    CAUSED = 2  # Drawn, with its marker cleared.


@dataclass(frozen=True)
class _Step:
    covariate: Covariate
    predictors: np.ndarray  # Encoded columns.
    matcher: Matcher | None  # None leaves the gaps at their means.
    marked: bool  # False clears the marker.

    def apply(self, x: np.ndarray, means: np.ndarray, responses: np.ndarray, keys: np.ndarray) -> None:
        """Overwrite the covariate's gaps and marker in x. `means` is x as the cohort has it."""
        rows, columns = np.flatnonzero(means[:, self.covariate.marker]), self.covariate.columns
        x[rows, self.covariate.marker] = self.marked
        if self.matcher is None:
            x[rows, columns] = means[rows, columns]
        elif len(rows):
            x[rows, columns] = self.matcher.draw(_predictors(x, responses, rows, self.predictors), keys[rows])


class _Chain:
    def __init__(self, data: WorkingData, ways: np.ndarray, rng: np.random.Generator) -> None:
        self._data, self._ways, self._rng = data, ways, rng
        self.warm_up = int(len(data.gaps) > 1)
        lacking = [gap.missing[data.shuffled] for gap in data.gaps]
        sampled = np.array([missing[: len(data.sample)] for missing in lacking], dtype=np.float32)
        self._together = sampled @ sampled.T > _MISSING_TOGETHER * sampled.sum(axis=1, keepdims=True)
        self._recorded = [
            data.shuffled[~missing][: max(_LEAST_DONORS, _DONORS_PER_GAP * np.count_nonzero(missing))]
            for missing in lacking
        ]

    @classmethod
    def of(cls, cohort: Cohort, seed: Any, most: int) -> Self | None:
        """None if there is nothing to draw."""
        if cohort.y is None or not cohort.encoding.missing_counts:
            return None
        rng = np.random.default_rng(seed)
        data = WorkingData(cohort, rng)
        return (
            cls(data, ways, rng) if data.gaps and ((ways := _plan(data, most)) != _Way.MEAN).any() else None
        )

    def sweeps(self) -> Iterator[tuple[tuple[Responses, list[_Step]], np.ndarray]]:
        """Each pass over the covariates, the warm-up first, with the fresh x that it gave.

        No covariate is predicted from a later one that it is missing with, nor at first from any later one.
        Covariates that are missing together are thereby drawn from their joint distribution at once.
        """
        data, cohort = self._data, self._data.cohort
        x, keys = cohort.x, np.empty_like(data.shuffled)
        responses_without, evaluated = cache(partial(Responses, data)), _evaluator(cohort)
        markers = np.array([gap.covariate.marker for gap in data.gaps])
        keys[data.shuffled] = np.arange(len(keys))
        owner = np.full(x.shape[1], -1)
        for k, gap in enumerate(data.gaps):
            owner[gap.covariate.columns] = k
        for number, ways in enumerate([*self._ways[: self.warm_up], *self._ways]):
            model = responses_without(tuple(markers[ways == _Way.CAUSED]))
            x, responses, steps = x.copy(), evaluated(model), []
            for k, gap in enumerate(data.gaps):
                unused = (owner == k) | (owner > k) & (self._together[k, owner] | (number < self.warm_up))
                predictors = data.related(gap, len(self._recorded[k]), np.flatnonzero(unused))
                matcher = None
                if ways[k] != _Way.MEAN:
                    donors = self._resample(self._recorded[k])
                    known = _predictors(x, responses, donors, predictors)
                    matcher = Matcher(gap, known, x[donors, gap.covariate.columns], self._rng)
                steps.append(_Step(gap.covariate, predictors, matcher, ways[k] != _Way.CAUSED))
                steps[-1].apply(x, cohort.x, responses, keys)
            yield (model, steps), x

    def _resample(self, rows: np.ndarray) -> np.ndarray:
        clusters = self._data.cohort.clusters
        if clusters is None:
            return self._rng.choice(rows, len(rows))
        chances = self._rng.exponential(size=clusters.max() + 1)[clusters[rows]]
        return self._rng.choice(rows, len(rows), p=chances / chances.sum())


def _plan(data: WorkingData, most: int) -> np.ndarray:
    """(completions, gaps): each covariate's ways, in the shares of the completions that they merit."""
    incomplete = np.logical_or.reduce([gap.missing for gap in data.gaps])
    wanted = math.ceil(incomplete.mean() * _COMPLETIONS_PER_INCOMPLETE_SHARE)
    count = max(_LEAST_COMPLETIONS, min(wanted, _BUDGET_ROWS // len(incomplete), most))
    turns, chances = ((np.arange(count) + 0.5) / count)[:, None], chances_of(data)
    drawn, caused = ((turns < share).sum(axis=0) for share in (chances.acting, chances.caused))
    numbers = np.arange(count)[:, None]
    return np.select(
        [numbers < drawn - caused, numbers >= count - caused], [_Way.MARKED, _Way.CAUSED], _Way.MEAN
    )


def _evaluator(cohort: Cohort) -> Callable[[Responses], np.ndarray]:
    """Gives the cohort's responses, which are kept for as long as the sweeps ask for the same."""
    return lru_cache(1)(lambda responses: responses(cohort))


def _predictors(x: np.ndarray, responses: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return np.hstack([x.take(rows[:, None] * x.shape[1] + columns), responses.take(rows, axis=0)])
