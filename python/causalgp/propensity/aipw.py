"""Augmented inverse probability weighting, the doubly robust estimator."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn.base import is_classifier
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from causalgp.errors import InputError
from causalgp.estimate import check_choice
from causalgp.estimator import EffectEstimator
from causalgp.inputs import Cohort
from causalgp.propensity.base import WeightingEstimator
from causalgp.propensity.checks import caution
from causalgp.propensity.crossfit import CrossFitting
from causalgp.propensity.overlap import target_rows
from causalgp.propensity.regression import OutcomeRegression, orthonormal_design, solve
from causalgp.propensity.tilting import balancing_weights
from causalgp.propensity.variance import sandwich
from causalgp.schema import saved

# A unit normal prior on the log odds ratio per SD keeps a logistic outcome model finite with rare events.
_LOGISTIC_RIDGE = 1.0
_RISK_MARGIN = 1e-9


@saved("AIPW")
@dataclass(eq=False, repr=False)
class AIPW(WeightingEstimator):
    """Predicted outcomes plus weighted residuals: consistent if the score or the outcome model is right.

    estimand: "ate", "att" or "atc".
    outcome_model: by default one linear regression an arm (logistic for a binary outcome), with a standard
        error that stacks all the models. Otherwise it is cross-fitted: a scikit-learn regressor (or a
        classifier, for a binary outcome) once an arm, or a causalgp estimator such as CMGP on both arms.

    `outcomes_` (n, 2) holds the predictions. `ScoreOptions` describes the remaining options.
    """

    estimand: str = "ate"
    _: KW_ONLY
    outcome_model: Any = None

    outcomes_: np.ndarray = field(init=False)

    def _estimate(
        self, cohort: Cohort, score: Any, crossfit: CrossFitting, notes: list[str]
    ) -> tuple[np.ndarray, np.ndarray, int]:
        check_choice("estimand", self.estimand, ("ate", "att", "atc"))
        if cohort.x.shape[1] == 0:
            raise InputError("AIPW needs covariates X for its outcome model.")
        scores, kept = self._scores(cohort, score, crossfit, notes)
        y, t = cohort.y, cohort.t
        self.weights_, log_slope = balancing_weights(scores.logit, t, kept, self.estimand)
        target = target_rows(t, self.estimand) & kept
        arms = np.column_stack([~t, t])
        # Each arm's mean is Σ (share × prediction + weight × residual).
        share, weights = (target / target.sum())[:, None], arms * (self.weights_ / target.sum())[:, None]

        model = _wide_data_model(cohort, kept, notes) if self.outcome_model is None else self.outcome_model
        if model is None:
            design = scores.design if scores.design is not None else orthonormal_design(cohort.x)[0]
            outcomes, influence = _regress_by_arm(cohort, kept, design, share - weights)
        else:
            outcomes, influence = _cross_fit(cohort, kept, model, crossfit), np.zeros((len(y), 2))

        def arm_means() -> np.ndarray:
            return (share * outcomes + weights * (y[:, None] - outcomes)).sum(axis=0)

        means = arm_means()
        if cohort.binary:
            for arm in (0, 1):
                events = np.unique(y[weights[:, arm] > 0])
                if len(events) == 1:
                    outcomes[:, arm], influence[:, arm] = events[0], 0
                elif not 0 <= means[arm] <= 1:
                    outcomes[:, arm] = _retarget(outcomes[:, arm], y, weights[:, arm])
                    notes.append(
                        "An AIPW risk fell outside [0, 1], so it is a targeted (TMLE) estimate instead."
                    )
            means = np.clip(arm_means(), 0, 1)  # Only rounding is left to clip.

        augmentation = weights * (y[:, None] - outcomes)
        influence += share * (outcomes - means) + augmentation
        if model is None:
            influence += scores.estimation_influence(t, augmentation * log_slope[:, None])
        self.outcomes_ = outcomes
        return means, sandwich(influence, crossfit.clusters), int(kept.sum())


def _wide_data_model(cohort: Cohort, kept: np.ndarray, notes: list[str]) -> Any:
    """A model for when in-sample regression would fit the noise and leave no residuals; otherwise None."""
    columns, smaller_arm = cohort.x.shape[1], np.bincount(cohort.t[kept]).min()
    if 2 * columns <= smaller_arm:
        return None
    caution(
        notes,
        f"{columns:,} columns are too many for a regression on an arm of {smaller_arm:,} rows, so the "
        "outcome model is cross-fitted ridge regression.",
    )
    return make_pipeline(StandardScaler(), RidgeCV(alphas=np.logspace(-1, 5, 13)))


def _regress_by_arm(
    cohort: Cohort, kept: np.ndarray, design: np.ndarray, derivative: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Predictions (n, 2), and each row's influence through them, given the means' derivative in each."""
    outcomes, influence = np.empty_like(derivative), np.zeros_like(derivative)
    for arm, rows in enumerate((kept & ~cohort.t, kept & cohort.t)):
        own, y = design[rows], cohort.y[rows]
        model = OutcomeRegression.fit(own, y, cohort.binary, _LOGISTIC_RIDGE)
        outcomes[:, arm], slope = model.predict(design)
        direction = solve(model.information, (derivative[:, arm] * slope) @ design)
        influence[rows, arm] = (own @ direction) * (y - outcomes[rows, arm])
    return outcomes, influence


def _cross_fit(cohort: Cohort, kept: np.ndarray, model: Any, crossfit: CrossFitting) -> np.ndarray:
    x, y, t = cohort.x, cohort.y, cohort.t
    joint = isinstance(model, EffectEstimator)
    if isinstance(model, type) or not (joint or hasattr(model, "predict")):
        raise InputError(f"outcome_model must be a scikit-learn regressor or a CMGP; got {model!r}.")
    classifies = not joint and is_classifier(model)
    if classifies and not (cohort.binary and hasattr(model, "predict_proba")):
        raise InputError("A classifier as outcome_model needs a binary outcome and a predict_proba method.")

    def predict_arm(train: np.ndarray, held_out: np.ndarray) -> np.ndarray:
        if np.ptp(y[train]) == 0:
            return np.full(len(held_out), y[train[0]])
        fitted = crossfit.fresh(model).fit(x[train], y[train])
        return fitted.predict_proba(x[held_out])[:, 1] if classifies else fitted.predict(x[held_out])

    def fit_predict(train: np.ndarray, held_out: np.ndarray) -> np.ndarray:
        if joint and np.ptp(y[train]) > 0:
            fitted = crossfit.fresh(model).set_params(treated=None).fit(y[train], t[train], X=x[train])
            return fitted.potential_outcomes(x[held_out])
        return np.column_stack([predict_arm(train[t[train] == arm], held_out) for arm in (False, True)])

    return crossfit.predict(fit_predict, t, kept).astype(np.float64)


def _retarget(risk: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Shift the log odds until the weighted residuals sum to zero, leaving a mean of risks."""
    log_odds = logit(np.clip(risk, _RISK_MARGIN, 1 - _RISK_MARGIN))
    return expit(log_odds + brentq(lambda shift: weights @ (y - expit(log_odds + shift)), -700, 700))
