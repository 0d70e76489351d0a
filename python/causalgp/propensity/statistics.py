"""Each arm's weighted summary of its outcomes, and the residuals that give it a variance under any design.

A row's residual is the summary's derivative in the row's share of its arm's weight. For a mean that is the
outcome less the mean, so every design's variance of a mean serves for curves and hazards too.
"""

from collections.abc import Iterator

import numpy as np

from causalgp.averaging.checks import arm_name, response
from causalgp.averaging.question import LOG_HAZARD, MEAN, SURVIVAL, Measure
from causalgp.errors import InputError
from causalgp.inputs import Cohort
from causalgp.propensity.cox import Cox


def summaries(
    cohort: Cohort, weights: np.ndarray, measure: Measure
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The arms' values (K,) and the rows' residuals (n,): once, or at each of the measure's times."""
    if measure.name == MEAN:
        y = response(cohort)
        means = np.bincount(cohort.arm, weights * y) / np.bincount(cohort.arm, weights)
        yield means, y - means[cohort.arm]
        return
    assert cohort.event is not None
    arms = [np.flatnonzero((cohort.arm == arm) & (weights > 0)) for arm in range(len(cohort.levels))]
    if measure.name == LOG_HAZARD:
        yield _log_hazard(cohort, cohort.event, weights, arms, measure.pair)
        return
    curves = [KaplanMeier(cohort.y[rows], cohort.event[rows], weights[rows]) for rows in arms]
    for time in measure.times:
        values, residuals = np.empty(len(arms)), np.zeros(len(cohort))
        for arm, (rows, curve) in enumerate(zip(arms, curves, strict=True)):
            values[arm], residuals[rows] = curve.at(time) if measure.name == SURVIVAL else curve.area(time)
        yield values, residuals


class KaplanMeier:
    """One arm's weighted curve. A row censored at the time of an event was at risk of it."""

    def __init__(self, time: np.ndarray, event: np.ndarray, weights: np.ndarray) -> None:
        self._times, self._place = np.unique(time, return_inverse=True)
        self._event, shares = event, weights / weights.sum()
        died, censored = (np.bincount(self._place, shares * kind) for kind in (event, ~event))
        survivors = censored + np.append((died + censored)[:0:-1].cumsum()[::-1], 0)
        self._hazard = died / (died + survivors)
        self._per_survivor = np.divide(1, survivors, out=np.zeros_like(survivors), where=survivors > 0)
        self._survival = np.cumprod(1 - self._hazard)

    def at(self, time: float) -> tuple[float, np.ndarray]:
        """The probability of surviving past `time`, and its residuals."""
        passed = self._times <= time
        value = self._survival[passed].min(initial=1)
        return value, self._residuals(value * passed)

    def area(self, horizon: float) -> tuple[float, np.ndarray]:
        """The restricted mean, and its residuals."""
        edges = np.minimum(self._times, horizon)
        remaining = (self._survival * np.diff(edges, append=horizon))[::-1].cumsum()[::-1]
        return edges[0] + remaining[0], self._residuals(remaining)

    def _residuals(self, at_stake: np.ndarray) -> np.ndarray:
        """`at_stake` is the part of the summary that is proportional to surviving each time."""
        cost = at_stake * self._per_survivor
        return (cost * self._hazard).cumsum()[self._place] - self._event * cost[self._place]


def _log_hazard(
    cohort: Cohort, event: np.ndarray, weights: np.ndarray, arms: list[np.ndarray], pair: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    for arm, other in (pair, pair[::-1]):
        if not (event[arms[arm]] & (cohort.y[arms[arm]] <= cohort.y[arms[other]].max())).any():
            raise InputError(
                f"The hazard ratio has no finite estimate: none of the {arm_name(cohort, arm)} rows used has "
                "the event while the other arm is followed."
            )
    rows = np.concatenate([arms[arm] for arm in pair])
    treated = cohort.arm[rows] == pair[1]
    model = Cox(treated[:, None] * 1.0, cohort.y[rows], event[rows], weights[rows])
    values, residuals = np.zeros(len(arms)), np.zeros(len(cohort))
    values[pair[1]] = model.coefficients[0]
    shares = weights[rows] / np.bincount(cohort.arm, weights)[cohort.arm[rows]]
    residuals[rows] = np.where(treated, 1, -1) * model.influence[:, 0] / shares
    return values, residuals
