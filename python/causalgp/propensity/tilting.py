"""The weights that make each arm resemble an estimand's population."""

import numpy as np

from causalgp.averaging.question import Target
from causalgp.errors import InputError
from causalgp.inputs import Cohort
from causalgp.propensity.regression import class_probabilities, weighted
from causalgp.propensity.scores import Scores

_LARGEST_LOG_ODDS = 100  # Far past any usable weight, and short of overflow when squared.


def balancing_weights(
    scores: Scores, cohort: Cohort, kept: np.ndarray, target: Target
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's weight (n,), zero unless kept, and its logarithm's derivative (K − 1, n) in the log odds.

    The weight is the sampling weight × h / the chance of the row's own arm. The tilt h is 1 for the ATE, the
    chance of the target's arm for the ATT or ATC, and 1 / Σ (1 / chance) for the ATO.
    """
    log_odds = np.where(kept, scores.log_odds, 0)
    arms = np.arange(len(log_odds))[:, None]
    own = cohort.arm == arms
    if target.estimand == "ato":
        tilt = class_probabilities(-log_odds)
        weights = (tilt * own).sum(axis=0)
    else:
        rivals = log_odds if target.arm is None else log_odds[[target.arm]]
        against = rivals - (log_odds * own).sum(axis=0)
        if extreme := np.count_nonzero(against.max(axis=0) > _LARGEST_LOG_ODDS):
            raise InputError(
                f"{extreme:,} of the rows have all but no chance of their own treatment; use trim=."
            )
        weights = np.exp(against).sum(axis=0)
        tilt = scores.probability if target.arm is None else (arms == target.arm).astype(float)
    return weighted(weights * kept, cohort.weights), tilt[1:] - own[1:]


def population_size(cohort: Cohort, kept: np.ndarray, target: Target) -> float:
    """The total sampling weight of the target's kept rows."""
    return float(weighted(kept & target.rows(cohort), cohort.weights).sum())
