"""How far the answer can be trusted: the E-value and a placebo treatment."""

import numpy as np
import pandas as pd
from sklearn.base import clone

from causalgp.errors import InputError
from causalgp.estimate import Estimate
from causalgp.gp import CMGP

_FEWEST_IN_AN_ARM = 10
_PLACEBO_ROWS = (300, 5000)  # A third of the rows, within these limits, keeps the refit cheap.


def risk_ratio(average: Estimate) -> Estimate:
    """A risk difference as the ratio of the same two risks."""
    return Estimate.from_arm_means(
        np.array(average.arm_means),
        np.array(average.arm_covariance),
        estimand=average.estimand,
        scale="risk_ratio",
        binary=True,
    )


def e_value_table(average: Estimate, y: np.ndarray, alpha: float) -> pd.DataFrame:
    """For the "estimate", and for the end of its "interval" that is nearest to no effect."""
    spread = float(y.std(ddof=1))
    values = {"estimate": average.e_value(spread), "interval": average.e_value(spread, alpha=alpha)}
    return pd.DataFrame({"e_value": values}).rename_axis("bound")


def placebo_effect(model: CMGP, score: np.ndarray, rng: np.random.Generator) -> Estimate:
    """The model's average effect of a made-up treatment whose true effect is zero.

    Rows of the larger arm get the placebo with their propensity score, so it is confounded by the measured
    covariates as the real treatment is. A shuffled treatment would have no confounding to remove.
    """
    cohort = model.cohort_
    larger_arm = cohort.t.mean() > 0.5
    rows = rng.permutation(np.flatnonzero(cohort.t == larger_arm))[
        : np.clip(len(cohort) // 3, *_PLACEBO_ROWS)
    ]
    placebo = rng.random(len(rows)) < score[rows]
    if min(placebo.sum(), (~placebo).sum()) < _FEWEST_IN_AN_ARM:
        raise InputError(f"One placebo arm would have fewer than {_FEWEST_IN_AN_ARM} rows")
    return (
        clone(model).set_params(treated=None).fit(cohort.y[rows], placebo, X=cohort.x[rows]).average_effect()
    )
