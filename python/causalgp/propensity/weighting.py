"""Inverse probability of treatment weighting."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from causalgp.estimate import check_choice
from causalgp.inputs import Cohort
from causalgp.propensity.base import WeightingEstimator
from causalgp.propensity.crossfit import CrossFitting
from causalgp.propensity.tilting import balancing_weights
from causalgp.propensity.variance import sandwich, weighted_means
from causalgp.schema import saved


@saved("IPTW")
@dataclass(eq=False, repr=False)
class IPTW(WeightingEstimator):
    """The difference of normalised weighted means.

    estimand: "ate", "att", "atc", or "ato" for overlap weights.

    The standard error is the M-estimation sandwich, which allows for the fitted logistic regression. Other
    scores are taken as known. `ScoreOptions` describes the remaining options.
    """

    estimand: str = "ate"

    def _estimate(
        self, cohort: Cohort, score: Any, crossfit: CrossFitting, notes: list[str]
    ) -> tuple[np.ndarray, np.ndarray, int]:
        check_choice("estimand", self.estimand, ("ate", "att", "atc", "ato"))
        scores, kept = self._scores(cohort, score, crossfit, notes)
        self.weights_, log_slope = balancing_weights(scores.logit, cohort.t, kept, self.estimand)
        means, influence = weighted_means(cohort.y, cohort.t, self.weights_)
        influence += scores.estimation_influence(cohort.t, influence * log_slope[:, None])
        return means, sandwich(influence, crossfit.clusters), int(kept.sum())
