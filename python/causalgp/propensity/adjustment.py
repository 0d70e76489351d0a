"""Covariate adjustment: regression of the outcome on the treatment and the propensity score."""

from dataclasses import dataclass

import numpy as np

from causalgp.averaging.checks import Notes, refuse_censoring, response, sampling_weights
from causalgp.averaging.question import Target
from causalgp.averaging.sandwich import sandwich
from causalgp.errors import InputError
from causalgp.estimate import check_choice
from causalgp.inputs import Cohort
from causalgp.propensity.base import Adjusted, Memo, ScoreEstimator
from causalgp.propensity.regression import OutcomeRegression, solve
from causalgp.propensity.scores import ScoreInfluence
from causalgp.propensity.variance import leverage_factors
from causalgp.schema import saved


@saved("CovariateAdjustment")
@dataclass(eq=False, repr=False)
class CovariateAdjustment(ScoreEstimator):
    """Regress Y on T and the score, and average the predictions under each treatment.

    on: the regressor, "score" or "logit".

    The regression is linear, or logistic for a binary outcome, and has one coefficient for treatment: it
    gives the ATE if the effect does not vary with the score. The standard error is the M-estimation
    sandwich. `ScoreOptions` describes the remaining options.
    """

    estimand = "ate"

    on: str = "score"

    def _adjust(self, cohort: Cohort, target: Target, memo: Memo, notes: Notes) -> Adjusted:
        check_choice("on", self.on, ("score", "logit"))
        refuse_censoring(cohort, "CovariateAdjustment")
        scores, kept = self._usable(cohort, target, memo, notes)
        y, t, probability = response(cohort)[kept], cohort.t[kept], scores.public[kept]
        weights = sampling_weights(cohort)[kept]
        shares = weights * target.rows(cohort)[kept]
        shares /= shares.sum()
        regressor = probability if self.on == "score" else scores.logit[kept]
        spread = np.ptp(regressor)
        if spread > 0 and np.ptp(regressor[t]) == np.ptp(regressor[~t]) == 0:
            raise InputError("The score takes one value in each arm, so its effect cannot be told from T's.")
        scale = 1 / spread if spread > 0 else 0.0
        design = np.column_stack([np.ones(len(y)), t, (regressor - regressor.mean()) * scale])
        model = OutcomeRegression.fit(design, y, weights, cohort.binary)
        fitted, fitted_slope = model.predict(design)
        residual, coefficient = weights * (y - fitted), model.coefficients[2]

        means, (influence, derivative) = np.empty(2), np.zeros((2, 2, len(kept)))
        for arm in (0, 1):
            assigned = design.copy()
            assigned[:, 1] = arm
            predicted, slope = model.predict(assigned)
            means[arm] = shares @ predicted
            direction = solve(model.information, (shares * slope) @ assigned)
            leverage = design @ direction
            influence[arm, kept] = shares * (predicted - means[arm]) + leverage * residual
            # A row's regressor moves the mean directly, and through the row's estimating equation.
            directly = coefficient * (shares * slope - leverage * weights * fitted_slope)
            derivative[arm, kept] = (directly + direction[2] * residual) * scale
        in_logit = scores.probability.prod(axis=0) if self.on == "score" else np.ones(len(kept))
        influence += ScoreInfluence(scores, cohort)(derivative, in_logit[None])
        notes.add("Covariate adjustment assumes that the effect does not vary with the propensity score.")
        used = sampling_weights(cohort) * kept
        influence *= leverage_factors(cohort, scores.design, used)
        moments = [(means, sandwich(influence, cohort.clusters))]
        return Adjusted(used, lambda _: moments, {"score_": scores.public, "kept_": kept})
