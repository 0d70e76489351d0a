"""An average effect from a network's predictions, corrected by its weighted residuals."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from causalgp.errors import InputError
from causalgp.estimate import Estimate, check_choice
from causalgp.inputs import Cohort
from causalgp.separation import single_causes

_LEAST_OVERLAP = 0.01


def corrected_average(
    cohort: Cohort, standardised_x: np.ndarray, outcomes: np.ndarray, estimand: str, scale: str
) -> Estimate:
    """The doubly robust estimate from `outcomes` (n, 2) and a logistic propensity score.

    A regularised network shrinks effects and has no standard error of its own; the residuals supply both.
    """
    check_choice("estimand", estimand, ("ate", "att", "atc"))
    if (separation := single_causes(cohort)).complete:
        raise InputError(f"The arms cannot be compared: {separation.cause}")
    arms = np.column_stack([~cohort.t, cohort.t])
    chances = LogisticRegression(max_iter=1000).fit(standardised_x, cohort.t).predict_proba(standardised_x)
    if estimand == "ate":
        in_target = target_chance = np.ones(len(cohort))
    else:
        in_target, target_chance = arms[:, int(estimand == "att")], chances[:, int(estimand == "att")]

    weights = np.divide(target_chance[:, None], chances, out=np.zeros_like(chances), where=arms)
    weights /= weights.sum(0)
    shares = in_target / in_target.sum()
    residuals = cohort.y[:, None] - outcomes
    predicted, correction = shares @ outcomes, (weights * residuals).sum(0)
    influence = shares[:, None] * (outcomes - predicted) + weights * (residuals - correction)

    notes = cohort.notes
    if lonely := np.count_nonzero((chances.min(1) < _LEAST_OVERLAP) & (in_target > 0)):
        notes += (f"{lonely:,} rows have under a {_LEAST_OVERLAP:.0%} chance of the rarer treatment.",)
    return Estimate.from_arm_means(
        predicted + correction,
        influence.T @ influence,
        estimand=estimand,
        scale=scale,
        binary=cohort.binary,
        n=len(cohort),
        notes=notes,
    )
