"""Adjusted survival curves, and the numbers at risk under them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from causalgp.gp import CMGP
from causalgp.report.privacy import withhold

_CURVE_POINTS = 60
_MOST_TICKS = 6
_ROUND_STEPS = np.array([1, 2, 2.5, 3, 4, 5, 6, 10])


@dataclass(frozen=True)
class Survival:
    curves: pd.DataFrame  # time, arm, survival, lower, upper: from 0 to the horizon.
    at_risk: pd.DataFrame  # A row an arm and a column a time. NaN stands for a few rows.


def survival_tables(model: CMGP, horizon: float, alpha: float) -> Survival:
    cohort = model.cohort_
    curves = model.survival_curves(np.linspace(0, horizon, _CURVE_POINTS + 1), alpha=alpha)
    steps = _ROUND_STEPS * 10 ** np.floor(np.log10(horizon / _MOST_TICKS))
    step = steps[steps >= horizon / _MOST_TICKS][0]
    times = [float(f"{step * tick:.10g}") for tick in range(int(horizon / step) + 1)]
    at_risk = {time: withhold(np.bincount(cohort.arm, cohort.y >= time)) for time in times}
    return Survival(curves, pd.DataFrame(at_risk, index=pd.Index(cohort.levels, dtype=object, name="arm")))
