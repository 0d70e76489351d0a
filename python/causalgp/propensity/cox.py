"""Cox regression under weights, with Efron's treatment of ties."""

from functools import cached_property

import numpy as np

from causalgp.errors import InputError
from causalgp.propensity.regression import solve, weighted_gram

_MAX_NEWTON_STEPS = 50
_LARGEST_MOVE = 5  # In any log hazard, in one step: the partial likelihood is near quadratic only locally.
_SETTLED = 1e-7


class Cox:
    """The fit of `design` (n, d), which has no intercept, penalised by ridge / 2 × coefficient².

    Every weight is positive. Rows are held latest first, so that a risk set is a leading run of them.
    """

    def __init__(
        self, design: np.ndarray, time: np.ndarray, event: np.ndarray, weights: np.ndarray, ridge: float = 0.0
    ) -> None:
        self._order = np.lexsort((event, -time))
        self._x, self._w, self._event = design[self._order], weights[self._order], event[self._order]
        self._deaths, self._ridge = np.flatnonzero(self._event), ridge
        elapsed = -time[self._order]
        # Each death's ties are the deaths from `_first` to `_last`, which end its risk set.
        self._first = np.searchsorted(elapsed[self._deaths], elapsed[self._deaths], side="left")
        self._last = np.searchsorted(elapsed[self._deaths], elapsed[self._deaths], side="right") - 1
        self._ties = self._last - self._first + 1
        self._removed = (np.arange(len(self._deaths)) - self._first) / self._ties
        self._mean_weight = self._over_ties(self._w[self._deaths]) / self._ties
        self._next_death = np.searchsorted(elapsed[self._deaths], elapsed, side="left")
        self.coefficients = self._maximise()

    @cached_property
    def influence(self) -> np.ndarray:
        """Each row's influence (n, d) on the coefficients, whose squares sum to the robust covariance."""
        risk, hazard, means, _ = self._state(self.coefficients)
        scores = -risk[:, None] * (
            self._x * self._while_at_risk(hazard[:, None]) - self._while_at_risk(hazard[:, None] * means)
        )
        scores[self._deaths] += self._x[self._deaths] - self._over_ties(means) / self._ties[:, None]
        influence = np.empty_like(scores)
        influence[self._order] = solve(self._information(risk, hazard, means), scores.T * self._w).T
        return influence

    def _maximise(self) -> np.ndarray:
        coefficients = np.zeros(self._x.shape[1])
        risk, hazard, means, value = self._state(coefficients)
        for _ in range(_MAX_NEWTON_STEPS):
            gradient = self._w[self._deaths] @ self._x[self._deaths] - self._mean_weight @ means
            step = solve(self._information(risk, hazard, means), gradient - self._ridge * coefficients)
            move = np.abs(self._x @ step).max(initial=0)
            if move < _SETTLED:
                return coefficients + step
            shrink = min(1, _LARGEST_MOVE / move)
            while (state := self._state(coefficients + shrink * step))[3] < value and shrink * move > 1e-3:
                shrink /= 2
            coefficients, (risk, hazard, means, value) = coefficients + shrink * step, state
        raise InputError("Cox regression has no finite solution: one group's events all precede another's.")

    def _state(self, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
        """Each row's relative risk; each death's baseline hazard and risk set's mean; the objective."""
        linear = self._x @ coefficients
        linear -= linear.max()
        risk = np.exp(linear)
        terms = np.column_stack([np.ones_like(risk), self._x]) * (self._w * risk)[:, None]
        at_risk = terms.cumsum(axis=0)[self._deaths[self._last]]
        at_risk -= self._removed[:, None] * self._over_ties(terms[self._deaths])
        total = at_risk[:, 0]
        value = self._w[self._deaths] @ linear[self._deaths] - self._mean_weight @ np.log(total)
        penalty = self._ridge * coefficients @ coefficients / 2
        return risk, self._mean_weight / total, at_risk[:, 1:] / total[:, None], value - penalty

    def _information(self, risk: np.ndarray, hazard: np.ndarray, means: np.ndarray) -> np.ndarray:
        exposure = self._w * risk * self._while_at_risk(hazard[:, None])[:, 0]
        spread = weighted_gram(self._x, exposure) - weighted_gram(means, self._mean_weight)
        return spread + self._ridge * np.eye(len(spread))

    def _over_ties(self, values: np.ndarray) -> np.ndarray:
        """For each death, the sum of `values` over the deaths at its time."""
        starts = self._first == np.arange(len(self._first))
        return np.add.reduceat(values, np.flatnonzero(starts))[starts.cumsum() - 1]

    def _while_at_risk(self, values: np.ndarray) -> np.ndarray:
        """For each row, the sum of `values` (deaths, k), each times the row's part in that risk set."""
        earlier = np.vstack([values[::-1].cumsum(axis=0)[::-1], np.zeros(values.shape[1])])
        totals = earlier[self._next_death]
        totals[self._deaths] -= self._over_ties(self._removed[:, None] * values)
        return totals
