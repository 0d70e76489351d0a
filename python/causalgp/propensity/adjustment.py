"""Covariate adjustment: regression of the outcome on the treatment and the propensity score."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from causalgp.errors import InputError
from causalgp.estimate import check_choice
from causalgp.inputs import Cohort
from causalgp.propensity.base import ScoreEstimator
from causalgp.propensity.crossfit import CrossFitting
from causalgp.propensity.regression import OutcomeRegression, solve
from causalgp.propensity.variance import sandwich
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

    def _estimate(
        self, cohort: Cohort, score: Any, crossfit: CrossFitting, notes: list[str]
    ) -> tuple[np.ndarray, np.ndarray, int]:
        check_choice("on", self.on, ("score", "logit"))
        scores, kept = self._scores(cohort, score, crossfit, notes)
        y, t, probability = cohort.y[kept], cohort.t[kept], scores.probability[kept]
        n = len(y)
        regressor = probability if self.on == "score" else scores.logit[kept]
        regressor_slope = probability * (1 - probability) if self.on == "score" else np.ones(n)
        spread = np.ptp(regressor)
        if spread > 0 and np.ptp(regressor[t]) == np.ptp(regressor[~t]) == 0:
            raise InputError("The score takes one value in each arm, so its effect cannot be told from T's.")
        scale = 1 / spread if spread > 0 else 0.0
        design = np.column_stack([np.ones(n), t, (regressor - regressor.mean()) * scale])
        model = OutcomeRegression.fit(design, y, cohort.binary)
        fitted, fitted_slope = model.predict(design)
        residual, coefficient = y - fitted, model.coefficients[2]

        means, influence, derivative = np.empty(2), np.zeros((len(kept), 2)), np.zeros((len(kept), 2))
        for arm in (0, 1):
            assigned = design.copy()
            assigned[:, 1] = arm
            predicted, slope = model.predict(assigned)
            means[arm] = predicted.mean()
            direction = solve(model.information, slope @ assigned / n)
            leverage = design @ direction
            influence[kept, arm] = (predicted - means[arm]) / n + leverage * residual
            # A row's regressor moves the mean directly, and through the row's estimating equation.
            in_regressor = coefficient * (slope / n - leverage * fitted_slope) + direction[2] * residual
            derivative[kept, arm] = in_regressor * scale * regressor_slope
        influence += scores.estimation_influence(cohort.t, derivative)
        notes.append("Covariate adjustment assumes that the effect does not vary with the propensity score.")
        return means, sandwich(influence, crossfit.clusters), n
