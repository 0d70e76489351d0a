"""How far in time the data can answer for a censored outcome."""

from numbers import Real
from typing import Any

import numpy as np

from causalgp.errors import InputError
from causalgp.inputs.cohort import Cohort

# At the default horizon this share of every arm is still followed, so that no curve rests on a few rows.
_SHARE_AT_RISK = 0.1
# A last event ends the curve by chance, not by evidence, unless no more than this share was left to have it.
_SHARE_LEFT = 0.05


def follow_up(cohort: Cohort, rows: int = 1) -> np.ndarray:
    """The longest time, censored or not, that this many `rows` reach in each arm: (K,).

    An arm that has died out, with an event last, has nobody left to follow, and counts as the longest.
    """
    if cohort.longest_times is not None:
        return cohort.longest_times
    arms = _rows_by_arm(cohort)
    longest = np.array([np.sort(times)[-rows:][0] if len(times) else 0.0 for times, _ in arms])
    return np.where([_died_out(*arm) for arm in arms], longest.max(), longest)


def default_horizon(cohort: Cohort) -> float:
    """The earliest of the arms' 90th percentiles of time, at which each still has a tenth of its rows."""
    latest = min(np.quantile(times, 1 - _SHARE_AT_RISK, method="lower") for times, _ in _rows_by_arm(cohort))
    if (horizon := latest or follow_up(cohort).min()) == 0:
        raise InputError("Every time in one arm is 0, so the arms share no follow-up")
    return float(horizon)


def check_horizon(cohort: Cohort, horizon: Any) -> float:
    """The horizon as a number, or the default for None. One beyond an arm's follow-up is refused."""
    if horizon is None:
        return default_horizon(cohort)
    if isinstance(horizon, bool) or not isinstance(horizon, Real) or not float(horizon) > 0:
        raise InputError(f"The horizon must be a positive number, in the units of the times; got {horizon!r}")
    longest = follow_up(cohort)
    if float(horizon) > longest.min():
        raise InputError(
            f"The horizon {float(horizon):g} is beyond the follow-up of the arm "
            f"{cohort.levels[longest.argmin()]!r}, which ends at {longest.min():.10g}"
        )
    return float(horizon)


def read_times(times: Any) -> np.ndarray:
    """The times at which curves are asked for."""
    asked = np.atleast_1d(times)
    if asked.ndim > 1 or not len(asked) or asked.dtype.kind not in "iuf" or not (asked >= 0).all():
        raise InputError("times must be one or more numbers, none of them negative")
    return asked.astype(float)


def _rows_by_arm(cohort: Cohort) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each arm's times and events."""
    if cohort.event is None:
        raise InputError("A horizon needs a censored outcome; fit with `event`")
    counted = True if cohort.weights is None else cohort.weights > 0
    masks = ((cohort.arm == arm) & counted for arm in range(len(cohort.levels)))
    return [(cohort.y[rows], cohort.event[rows]) for rows in masks]


def _died_out(times: np.ndarray, events: np.ndarray) -> bool:
    if not len(times) or not events[times == times.max()].all():
        return False
    _, moment, leaving = np.unique(times, return_inverse=True, return_counts=True)
    hazard = np.bincount(moment, events) / leaving[::-1].cumsum()[::-1]
    return bool(np.prod(1 - hazard[:-1]) <= _SHARE_LEFT)
