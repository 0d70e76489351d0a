"""Censored times to an event.

A design gives survival curves alone. Both the drawn times and the true restricted means come from them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, logit, ndtr, pdtrc

from causalgp.datasets.designs import Array, Surface
from causalgp.datasets.scenarios.sample import Rng, Sample, Scenario, assign
from causalgp.datasets.simulation import draw_covariates

type Curve = Callable[[Any], Array]  # Each row's chance of outlasting a time, which may differ by row.
type Law = Callable[[Array, Any], Curve]  # Of the covariates as rows, and the arm.

_COLUMNS = 15
_BISECTIONS, _DECIMALS = 32, 5  # The bisection ends well inside the last decimal, so whole times stay whole.
_AREA_STEPS = 120


def _weibull(log_hazard: Array, shape: Any = 1.0) -> Curve:
    hazard = np.exp(log_hazard)
    return lambda time: np.exp(-hazard * time**shape)


def _lognormal(log_median: Array, log_sd: float = 1.0) -> Curve:
    return lambda time: ndtr((log_median - np.log(time)) / log_sd)


def _poisson(mean: Array) -> Curve:
    return lambda time: pdtrc(np.floor(time), mean)


def _uniform(start: float, end: float) -> Law:
    return lambda x, arm: lambda time: np.clip((end - time) / (end - start), 0, 1)


def _rounded_down(curve: Curve) -> Curve:
    return lambda time: curve(np.floor(time) + 1)


def _cured(log_odds: Array, others: Curve) -> Curve:
    share = expit(log_odds)
    return lambda time: share + (1 - share) * others(time)


def _draw_times(rng: Rng, n: int, curve: Curve, end: float) -> Array:
    """Inverts `curve` by bisection. Times past `end` come out as `end`."""
    level, low, high = rng.random(n), np.zeros(n), np.full(n, end)
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        later = curve(middle) > level
        low, high = np.where(later, middle, low), np.where(later, high, middle)
    return high.round(_DECIMALS)


def _unit_cube(rng: Rng, n: int, d: int) -> Array:
    return rng.random((n, d))


@dataclass(frozen=True)
class _Design:
    """Follow-up stops at `end`. Rows that reach it are censored, unless the design counts that as failing."""

    failure: Law
    censoring: Law
    selection: Surface
    horizon: float
    end: float
    whole_times: bool = False
    fails_at_end: bool = False
    covariates: Callable[[Rng, int, int], Array] = draw_covariates

    def __call__(self, rng: Rng, n: int) -> Sample:
        x = self.covariates(rng, n, _COLUMNS).T
        t = assign(rng, self.selection(x))
        failure, censoring = (_draw_times(rng, n, f(x, t), self.end) for f in (self.failure, self.censoring))
        event = (failure <= censoring) & (self.fails_at_end | (failure < self.end))
        effect = self._area(self.failure(x, 1)) - self._area(self.failure(x, 0))
        return Sample(np.minimum(failure, censoring), t, x.T, effect, {"event": event}, self.horizon)

    def _area(self, curve: Curve) -> Array:
        """The midpoint rule, which is exact for whole times."""
        steps = int(self.horizon) if self.whole_times else _AREA_STEPS
        width = self.horizon / steps
        return width * np.asarray(sum(curve(width * (step + 0.5)) for step in range(steps)))


def _cui(failure: Law, censoring: Law, selection: Surface, horizon: float, whole: bool = False) -> Scenario:
    """The four designs of Cui, Kosorok, Sverdrup, Wager and Zhu (2023), with the horizons that grf uses."""
    design = _Design(failure, censoring, selection, horizon, horizon, whole, True, _unit_cube)
    times = "whole" if whole else "continuous"
    return Scenario(f"A design of grf's `generate_causal_survival_data`, with {times} times", design, 2000)


def _beta_bump(x: Array) -> Array:
    return logit((1 + 20 * x[0] * (1 - x[0]) ** 3) / 4)


def _cui_first_failure(x: Array, arm: Any) -> Curve:
    low, root = x[0] < 0.5, np.sqrt(x[1])
    return _lognormal(-1.85 - 0.8 * low + 0.7 * root + 0.2 * x[2] + arm * (0.7 - 0.4 * low - 0.4 * root))


def _cui_first_censoring(x: Array, arm: Any) -> Curve:
    low, root = x[0] < 0.5, np.sqrt(x[1])
    return _weibull(-1.75 - 0.5 * root + 0.2 * x[2] + arm * (1.15 + 0.5 * low - 0.3 * root), 2)


SCENARIOS = {
    "crossing_hazards": Scenario(
        "The treatment kills early and protects later",
        _Design(
            lambda x, arm: _weibull(
                -2.3 + 0.6 * x[0] + 0.5 * x[3] - 0.3 * x[4] + arm * (0.9 + 0.45 * x[1]), 1.6 - 0.95 * arm
            ),
            _uniform(1, 12),
            lambda x: -0.5 * x[0] + 0.4 * x[6],
            horizon=6,
            end=10,
        ),
        1200,
    ),
    "cured_fraction": Scenario(
        "Curves level off, and the treatment cures more of some rows",
        _Design(
            lambda x, arm: _cured(
                -0.9 - 0.8 * x[2] + 0.5 * x[6] + arm * (0.2 + 1.3 * (x[4] > 0)),
                _weibull(-0.3 + 0.4 * x[0] + 0.3 * np.abs(x[5]), 1.4),
            ),
            _uniform(0, 14),
            lambda x: -0.3 + 0.6 * x[2],
            horizon=5,
            end=10,
        ),
        1200,
    ),
    "heavy_censoring": Scenario(
        "85% of the rows are censored",
        _Design(
            lambda x, arm: _weibull(
                -4.0 + 0.8 * x[0] + 0.6 * x[8] + 0.4 * x[4] + arm * (0.6 * x[3] - 0.8), 1.3
            ),
            _uniform(0, 9),
            lambda x: 0.5 * x[0] - 0.3 * x[1],
            horizon=5,
            end=8,
        ),
        2000,
    ),
    "no_survival_effect": Scenario(
        "Frail rows are treated more, to no effect",
        _Design(
            lambda x, arm: _lognormal(1.6 - 0.6 * x[0] - 0.5 * np.abs(x[1]) + 0.4 * x[3] * x[2], 0.9),
            lambda x, arm: _weibull(np.full_like(x[0], -2.6) + 0.4 * arm),
            lambda x: -0.7 + 0.7 * x[0] + 0.6 * np.abs(x[1]),
            horizon=5,
            end=10,
        ),
        1200,
    ),
    "whole_months": Scenario(
        "Times are completed months, and a tenth are zero",
        _Design(
            lambda x, arm: _rounded_down(
                _weibull(-2.5 + 0.5 * x[1] + 0.7 * (x[7] > 0.5) + arm * (0.5 * np.tanh(2 * x[2]) - 0.3), 0.75)
            ),
            lambda x, arm: _rounded_down(_uniform(0, 70)(x, arm)),
            lambda x: 0.5 * x[1] - 0.6 * x[3],
            horizon=24,
            end=48,
            whole_times=True,
        ),
        1200,
    ),
    "dependent_censoring": Scenario(
        "Frail rows drop out sooner, above all when treated",
        _Design(
            lambda x, arm: _weibull(
                -1.9 + 0.8 * x[0] - 0.5 * x[6] + 0.3 * x[2] * x[4] - arm * expit(2 * x[0])
            ),
            lambda x, arm: _weibull(-2.3 + 0.4 * x[0] + 0.4 * x[3] + 0.6 * arm * (x[0] > 0)),
            lambda x: 0.4 * x[0] + 0.4 * x[4],
            horizon=4,
            end=8,
        ),
        1200,
    ),
    "grf_type1": _cui(_cui_first_failure, _cui_first_censoring, _beta_bump, 1.5),
    "grf_type2": _cui(lambda x, arm: _weibull(x[0] + arm * (x[1] - 0.5), 0.5), _uniform(0, 3), _beta_bump, 2),
    "grf_type3": _cui(
        lambda x, arm: _poisson(6 + x[1] ** 2 + x[2] + 2 * arm * (np.sqrt(x[0]) - 0.3)),
        lambda x, arm: _poisson(12 + np.logaddexp(0, x[2])),
        _beta_bump,
        15,
        whole=True,
    ),
    "grf_type4": _cui(
        lambda x, arm: _poisson(x[1] + x[2] + arm * np.maximum(x[0] - 0.3, 0)),
        lambda x, arm: _poisson(1 + np.logaddexp(0, x[2])),
        lambda x: logit(expit(x[0]) * expit(x[1])),
        3,
        whole=True,
    ),
}
