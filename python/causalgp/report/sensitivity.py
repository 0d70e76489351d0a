"""How far the answer can be trusted: the E-value and a placebo treatment."""

import numpy as np
from sklearn.base import clone

from causalgp.errors import InputError
from causalgp.estimate import Estimate
from causalgp.gp import CMGP

_FEWEST_IN_AN_ARM = 10
_MOST_ROWS = 5000


def e_values(model: CMGP, average: Estimate, alpha: float) -> tuple[float, float]:
    """For the estimate, and for the end of its interval nearest to no effect."""
    cohort = model.cohort_
    if cohort.binary:
        ratio = model.average_effect(scale="risk_ratio")
        return ratio.e_value(), ratio.e_value(alpha=alpha)
    spread = float(cohort.y.std(ddof=1))
    return average.e_value(spread), average.e_value(spread, alpha=alpha)


def placebo_effect(model: CMGP, score: np.ndarray, rng: np.random.Generator) -> Estimate:
    """The model's average effect of a made-up treatment whose true effect is zero.

    Rows of one arm get the placebo with their propensity for the other arm, so it is confounded by the
    measured covariates as the real treatment is. A shuffled treatment would have no confounding to remove.
    """
    cohort = model.cohort_
    larger_arm = cohort.t.mean() > 0.5
    rows = rng.permutation(np.flatnonzero(cohort.t == larger_arm))[: min(len(cohort) // 2, _MOST_ROWS)]
    placebo = rng.random(len(rows)) < score[rows]
    if min(placebo.sum(), (~placebo).sum()) < _FEWEST_IN_AN_ARM:
        raise InputError(f"One placebo arm would have fewer than {_FEWEST_IN_AN_ARM} rows")
    return clone(model).set_params(treated=None).fit(cohort.y[rows], placebo, X=cohort.x[rows]).average_effect()
