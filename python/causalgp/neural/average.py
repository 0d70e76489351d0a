"""An average effect from a network's predictions, corrected by its weighted residuals."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

from causalgp.averaging.checks import check_arm_sizes, sampling_weights
from causalgp.averaging.question import Target
from causalgp.averaging.sandwich import arm_shares, by_arm, degrees_of_freedom, sandwich
from causalgp.errors import InputError
from causalgp.estimate import Estimate, check_choice
from causalgp.gaps import pool
from causalgp.inputs import Cohort, row_mask
from causalgp.separation import single_causes

_LEAST_OVERLAP = 0.01


class Predicted(NamedTuple):
    """One completion of a cohort's covariates, and its held-out outcomes (n, 2)."""

    standardised_x: np.ndarray
    outcomes: np.ndarray


def corrected_average(
    cohort: Cohort, predictions: Iterable[Predicted], estimand: str, subset: Any, scale: str
) -> Estimate:
    """The doubly robust estimate, with a logistic propensity score, pooled over the completions.

    A regularised network shrinks effects and has no standard error of its own; the residuals supply both.
    """
    check_choice("estimand", estimand, ("ate", "att", "atc"))
    if (separation := single_causes(cohort)).complete:
        raise InputError(f"The arms cannot be compared: {separation.cause}")
    target = Target.of(estimand, None if subset is None else row_mask(subset, cohort))
    eligible, sampling = target.eligible(cohort), sampling_weights(cohort)
    check_arm_sizes(cohort, eligible, "are in the subset")
    shares = sampling * target.rows(cohort) / (sampling @ target.rows(cohort))
    own = np.arange(len(cohort)), cohort.arm

    means, covariances = [], []
    for x, outcomes in predictions:
        chances = LogisticRegression(max_iter=1000).fit(x, cohort.t, cohort.weights).predict_proba(x)
        target_chance = 1 if target.arm is None else chances[:, target.arm]
        weights = arm_shares(cohort, sampling * eligible * target_chance / chances[own])
        residuals = cohort.y - outcomes[own]
        predicted, correction = shares @ outcomes, np.bincount(cohort.arm, weights * residuals)
        influence = shares * (outcomes - predicted).T + by_arm(
            cohort, weights * (residuals - correction[cohort.arm])
        )
        means.append(predicted + correction)
        covariances.append(sandwich(influence, cohort.clusters))
    pooled = pool(means, covariances)

    notes = cohort.notes
    if lonely := np.count_nonzero((chances.min(1) < _LEAST_OVERLAP) & (shares > 0)):
        notes += (f"{lonely:,} rows have under a {_LEAST_OVERLAP:.0%} chance of the rarer treatment.",)
    return Estimate.from_arm_means(
        pooled.mean,
        pooled.covariance,
        estimand=estimand,
        scale=scale,
        binary=cohort.binary,
        n=int(eligible.sum()),
        notes=notes,
        degrees_of_freedom=pooled.degrees_of_freedom([-1, 1], degrees_of_freedom(cohort, weights)[0, 1]),
    )
