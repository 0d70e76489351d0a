"""Inverse probability of treatment weighting."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from causalgp.averaging.checks import Notes
from causalgp.averaging.question import Target
from causalgp.averaging.sandwich import arm_shares, by_arm, sandwich
from causalgp.inputs import Cohort
from causalgp.propensity.base import Adjusted, Memo
from causalgp.propensity.scores import ScoreInfluence
from causalgp.propensity.tilting import balancing_weights, population_size
from causalgp.propensity.variance import leverage_factors, regression_factor
from causalgp.propensity.weighted import WeightingEstimator, weighted_moments
from causalgp.schema import saved


@saved("IPTW")
@dataclass(eq=False, repr=False)
class IPTW(WeightingEstimator):
    """The difference of normalised weighted means, or of weighted Kaplan–Meier curves.

    estimand: "ate", "att", "atc", or "ato" for overlap weights.

    The standard error is the M-estimation sandwich, which allows for the fitted logistic regression. Other
    scores are taken as known. `ScoreOptions` describes the remaining options.
    """

    estimands: ClassVar[tuple[str, ...]] = ("ate", "att", "atc", "ato")
    several_arms: ClassVar[bool] = True

    estimand: str = "ate"

    def _adjust(self, cohort: Cohort, target: Target, memo: Memo, notes: Notes) -> Adjusted:
        scores, kept = self._usable(cohort, target, memo, notes)
        weights, slopes = balancing_weights(scores, cohort, kept, target)
        shares, through_score = by_arm(cohort, arm_shares(cohort, weights)), ScoreInfluence(scores, cohort)
        # With known scores this is a regression on the arm. Clustered, it takes HC1's factor, which the
        # design-based error of a survey does not.
        as_regression = scores.design is None and cohort.clusters is not None and cohort.weights is None
        factor = regression_factor(int(kept.sum()), len(shares)) if as_regression else 1.0
        restored = leverage_factors(cohort, scores.design, weights)

        def covariance(residuals: np.ndarray) -> np.ndarray:
            influence = shares * residuals
            return factor * sandwich(
                (influence + through_score(influence, slopes)) * restored, cohort.clusters
            )

        fitted = {"score_": scores.public, "kept_": kept, "weights_": weights}
        population = np.inf if target.estimand == "ato" else population_size(cohort, kept, target)
        return Adjusted(weights, weighted_moments(cohort, weights, covariance), fitted, population)
