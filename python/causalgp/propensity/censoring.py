"""Censored times as outcomes that AIPW can average: right if the model of events, or that of censoring, is.

Each arm has a Cox model of each. A row's stand-in for surviving past t is its predicted survival, less its
martingale residuals up to t, each divided by its chance of being still uncensored and carried forward to t.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from causalgp.averaging.checks import sampling_weights
from causalgp.averaging.question import SURVIVAL, Measure
from causalgp.inputs import Cohort
from causalgp.propensity.cox import Cox

# With more distinct times, events move to the mean time of their quantile; the error is O(1/64²).
_STEPS = 64


class Imputed(NamedTuple):
    predicted: np.ndarray  # (n,): the measure under this arm, for every row.
    residuals: np.ndarray  # For the arm's own rows: the stand-in for the outcome, less the prediction.


class CensoredArm:
    """The two models of the arm whose rows are `rows`, on an orthonormal `design` without an intercept."""

    def __init__(self, cohort: Cohort, rows: np.ndarray, design: np.ndarray, follow_up: float) -> None:
        assert cohort.event is not None
        self._rows, self._time, self._event = rows, cohort.y[rows], cohort.event[rows]
        self._weights = sampling_weights(cohort)[rows]
        self._event_risk = self._relative_risk(design, self._event)
        # The close of a study censors everyone alike, and says nothing about who drops out before.
        self._censoring_risk = self._relative_risk(design, ~self._event & (self._time < follow_up))[rows]

    def impute(self, measure: Measure) -> Iterator[Imputed]:
        """At each of the measure's times. Memory is linear in the rows, however many steps there are."""
        steps, last_step, dies = self._steps(measure.times)
        survival, lost = np.ones_like(self._event_risk), np.zeros_like(self._event_risk)
        residuals, residual_area = np.zeros((2, len(self._rows)))
        uncensored, done = np.ones(len(self._rows)), 0
        for time in measure.times:
            start, done = done, int(np.searchsorted(steps, time, side="right"))
            for step in range(start, done):
                left, at_risk = last_step == step - 1, last_step >= step
                staying = at_risk | (left & ~dies)
                lapse = self._hazard(self._censoring_risk, staying, staying & left) * self._censoring_risk
                uncensored *= np.exp(-lapse * at_risk)
                dying = dies & (last_step == step)
                hazard = -np.expm1(
                    -self._hazard(self._event_risk[self._rows], at_risk, dying) * self._event_risk
                )
                change = -residuals * hazard[self._rows] - at_risk * (dying - hazard[self._rows]) / uncensored
                residuals += change
                residual_area -= change * steps[step]
                lost += survival * hazard * steps[step]
                survival *= 1 - hazard
            if measure.name == SURVIVAL:
                yield Imputed(survival.copy(), residuals.copy())
            else:
                yield Imputed(lost + survival * time, residual_area + residuals * time)

    def _relative_risk(self, design: np.ndarray, happened: np.ndarray) -> np.ndarray:
        """For every row. The ridge is a prior under which the log hazard has unit variance."""
        if not happened.any():
            return np.ones(len(design))
        own = design[self._rows]
        slopes = Cox(own, self._time, happened, self._weights, ridge=design.shape[1]).coefficients
        linear = own @ slopes
        return np.exp((design @ slopes).clip(linear.min(), linear.max()) - linear.mean())

    def _steps(self, times: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The events' times; the last of them that each row reaches; and whether it has the event there."""
        dies = self._event & (self._time <= times[-1])
        edges = np.unique(self._time[self._event])
        if len(edges) > _STEPS:
            edges = np.quantile(self._time[self._event], np.linspace(0, 1, _STEPS + 1), method="lower")
        edges = np.union1d(edges, times)
        ends, group = np.unique(np.searchsorted(edges, self._time[dies]), return_inverse=True)
        early = (edges[ends][group] - self._time[dies]) * self._weights[dies]
        steps = edges[ends] - np.bincount(group, early) / np.bincount(group, self._weights[dies])
        last_step = np.searchsorted(steps, self._time, side="right") - 1
        last_step[dies] = group
        return steps, last_step, dies

    def _hazard(self, risk: np.ndarray, at_risk: np.ndarray, leaving: np.ndarray) -> float:
        """A step's baseline cumulative hazard, which with no covariates gives Kaplan and Meier's factor."""
        weights = self._weights * at_risk
        staying = weights @ ~leaving / weights.sum()
        return np.inf if staying == 0 else -np.log(staying) * weights.sum() / (weights @ risk)
