"""Augmented inverse probability weighting, the doubly robust estimator."""

from collections.abc import Iterable, Iterator
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn.base import is_classifier
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from causalgp.averaging.checks import Notes, response, sampling_weights
from causalgp.averaging.question import LOG_HAZARD, Measure, Target
from causalgp.averaging.sandwich import by_arm, sandwich
from causalgp.errors import InputError
from causalgp.estimator import EffectEstimator
from causalgp.inputs import Cohort, follow_up
from causalgp.propensity.base import Adjusted, Memo, Moments
from causalgp.propensity.censoring import CensoredArm
from causalgp.propensity.crossfit import CrossFitting, features
from causalgp.propensity.overlap import within_trim
from causalgp.propensity.regression import OutcomeRegression, orthonormal_design, solve
from causalgp.propensity.scores import ScoreInfluence
from causalgp.propensity.tilting import balancing_weights, population_size
from causalgp.propensity.variance import leverage_factors
from causalgp.propensity.weighted import WeightingEstimator
from causalgp.schema import saved

# A unit normal prior on the log odds ratio per SD keeps a logistic outcome model finite with rare events.
_LOGISTIC_RIDGE = 1.0
_RISK_MARGIN = 1e-9


@dataclass(frozen=True)
class _Predictions:
    outcomes: np.ndarray  # (K, n): each row's expected outcome under each arm.
    residuals: np.ndarray  # (n,): under its own arm.
    influence: np.ndarray | None  # (K, n): on the means, through the outcome model; None if cross-fitted.


@saved("AIPW")
@dataclass(eq=False, repr=False)
class AIPW(WeightingEstimator):
    """Predicted outcomes plus weighted residuals: consistent if the score or the outcome model is right.

    estimand: "ate", "att" or "atc".
    outcome_model: by default one linear regression an arm (logistic for a binary outcome), with a standard
        error that stacks all the models. Otherwise it is cross-fitted: a scikit-learn regressor (or a
        classifier, for a binary outcome) once an arm, or a causalgp estimator such as CMGP on all arms.
        Censored times always take Cox models, of the event and of censoring, in each arm.

    `outcomes_` (n, K) holds the predictions. `ScoreOptions` describes the remaining options.
    """

    several_arms: ClassVar[bool] = True

    estimand: str = "ate"
    _: KW_ONLY
    outcome_model: Any = None

    outcomes_: np.ndarray = field(init=False)

    def _uses_covariates(self, memo: Memo) -> bool:
        return True

    def _adjust(self, cohort: Cohort, target: Target, memo: Memo, notes: Notes) -> Adjusted:
        if cohort.x.shape[1] == 0:
            raise InputError("AIPW needs covariates X for its outcome model.")
        if cohort.event is not None and self.outcome_model is not None:
            raise InputError(
                "With event=, AIPW fits Cox models and takes no outcome_model; for more, use CMGP."
            )
        scores, kept = self._usable(cohort, target, memo, notes)
        weights, slopes = balancing_weights(scores, cohort, kept, target)
        population = population_size(cohort, kept, target)
        # Each arm's mean is Σ (share × prediction + correction × residual).
        shares = sampling_weights(cohort) * (kept & target.rows(cohort)) / population
        corrections = by_arm(cohort, weights / population)
        # The outcome model learns from the rows outside a subset too.
        trainable = within_trim(scores, self.trim) & ~scores.certain & (sampling_weights(cohort) > 0)
        design = scores.design
        if design is None and self.outcome_model is None:
            design = orthonormal_design(cohort.x)[0]
        fitted = {"score_": scores.public, "kept_": kept, "weights_": weights}

        def moments(measure: Measure) -> Iterator[Moments]:
            predictions: Iterable[_Predictions]
            if cohort.event is None:
                predictions = [self._predict(cohort, trainable, design, shares - corrections, memo, notes)]
            else:
                assert design is not None
                predictions = _predict_times(cohort, trainable, design, measure)
            through_score = ScoreInfluence(scores, cohort)
            restored = leverage_factors(cohort, design, weights)
            for each in predictions:
                each = (
                    _keep_risks_in_range(cohort, each, shares, corrections, notes) if cohort.binary else each
                )
                augmentation = corrections * each.residuals
                means = each.outcomes @ shares + augmentation.sum(axis=1)
                influence = shares * (each.outcomes - means[:, None]) + augmentation
                if each.influence is not None:
                    influence += each.influence + through_score(augmentation, slopes)
                fitted["outcomes_"] = each.outcomes.T
                # For risks, only rounding is left to clip.
                yield (
                    means.clip(0, 1) if cohort.binary else means,
                    sandwich(influence * restored, cohort.clusters),
                )

        return Adjusted(weights, moments, fitted, population)

    def _predict(
        self,
        cohort: Cohort,
        rows: np.ndarray,
        design: np.ndarray | None,
        derivative: np.ndarray,
        memo: Memo,
        notes: Notes,
    ) -> _Predictions:
        """`derivative` (K, n) is that of the arms' means in the predictions."""
        model = _wide_data_model(cohort, rows, notes) if self.outcome_model is None else self.outcome_model
        if model is None and design is not None:
            return _regress_by_arm(cohort, rows, design, derivative)
        if "outcomes" not in memo:
            memo["outcomes"] = _cross_fit(cohort, rows, model, self._crossfit)
        return _Predictions(memo["outcomes"], _residuals(cohort, memo["outcomes"]), None)


def _residuals(cohort: Cohort, outcomes: np.ndarray) -> np.ndarray:
    return response(cohort) - outcomes[cohort.arm, np.arange(len(cohort))]


def _wide_data_model(cohort: Cohort, kept: np.ndarray, notes: Notes) -> Any:
    """A model for when in-sample regression would fit the noise and leave no residuals; otherwise None."""
    columns, smaller_arm = cohort.x.shape[1], np.bincount(cohort.arm[kept]).min()
    if 2 * columns <= smaller_arm:
        return None
    notes.caution(
        f"{columns:,} columns are too many for a regression on an arm of {smaller_arm:,} rows, so the "
        "outcome model is cross-fitted ridge regression."
    )
    return make_pipeline(StandardScaler(), RidgeCV(alphas=np.logspace(-1, 5, 13)))


def _regress_by_arm(
    cohort: Cohort, kept: np.ndarray, design: np.ndarray, derivative: np.ndarray
) -> _Predictions:
    outcomes, influence = np.empty_like(derivative), np.zeros_like(derivative)
    for arm in range(len(derivative)):
        rows = np.flatnonzero(kept & (cohort.arm == arm))
        own, y, weights = design.take(rows, axis=0), response(cohort)[rows], sampling_weights(cohort)[rows]
        model = OutcomeRegression.fit(own, y, weights, cohort.binary, _LOGISTIC_RIDGE)
        outcomes[arm], slope = model.predict(design)
        direction = solve(model.information, (derivative[arm] * slope) @ design)
        influence[arm, rows] = (own @ direction) * weights * (y - outcomes[arm, rows])
    return _Predictions(outcomes, _residuals(cohort, outcomes), influence)


def _predict_times(
    cohort: Cohort, kept: np.ndarray, design: np.ndarray, measure: Measure
) -> Iterator[_Predictions]:
    """At each of the measure's times. The Cox models' own uncertainty vanishes if both are right."""
    if measure.name == LOG_HAZARD:
        raise InputError("AIPW gives no hazard ratio; use IPTW, PropensityMatching or Stratification.")
    slopes_only = design[:, 1:]
    arms = [np.flatnonzero(kept & (cohort.arm == arm)) for arm in range(len(cohort.levels))]
    models = [
        CensoredArm(cohort, rows, slopes_only, end) for rows, end in zip(arms, follow_up(cohort), strict=True)
    ]
    for imputed in zip(*(model.impute(measure) for model in models), strict=True):
        outcomes, residuals = np.array([arm.predicted for arm in imputed]), np.zeros(len(cohort))
        residuals[np.concatenate(arms)] = np.concatenate([arm.residuals for arm in imputed])
        yield _Predictions(outcomes, residuals, np.zeros_like(outcomes))


def _cross_fit(cohort: Cohort, kept: np.ndarray, model: Any, crossfit: CrossFitting) -> np.ndarray:
    y, arms = response(cohort), range(len(cohort.levels))
    joint = isinstance(model, EffectEstimator)
    if isinstance(model, type) or not (joint or hasattr(model, "predict")):
        raise InputError(f"outcome_model must be a scikit-learn regressor or a CMGP; got {model!r}.")
    classifies = not joint and is_classifier(model)
    if classifies and not (cohort.binary and hasattr(model, "predict_proba")):
        raise InputError("A classifier as outcome_model needs a binary outcome and a predict_proba method.")

    def predict_arm(train: np.ndarray, held_out: np.ndarray) -> np.ndarray:
        if np.ptp(y[train]) == 0:
            return np.full(len(held_out), y[train[0]])
        fitted, x = crossfit.fit(model, cohort, train, y), features(model, cohort, held_out)
        return fitted.predict_proba(x)[:, 1] if classifies else fitted.predict(x)

    def fit_predict(train: np.ndarray, held_out: np.ndarray) -> np.ndarray:
        if not joint or np.ptp(y[train]) == 0:
            return np.column_stack([predict_arm(train[cohort.arm[train] == arm], held_out) for arm in arms])
        fresh = crossfit.fresh(model)
        arm_options = {"treated": None, "control": 0}
        fresh.set_params(**{name: value for name, value in arm_options.items() if name in fresh.get_params()})
        weights = {} if cohort.weights is None else {"sample_weight": cohort.weights[train]}
        fresh.fit(y[train], cohort.arm[train], X=cohort.x[train], **weights)
        return fresh.potential_outcomes(cohort.x[held_out])

    return crossfit.predict(fit_predict, cohort, kept)


def _keep_risks_in_range(
    cohort: Cohort, predictions: _Predictions, shares: np.ndarray, corrections: np.ndarray, notes: Notes
) -> _Predictions:
    outcomes = predictions.outcomes.copy()
    for arm, weights in enumerate(corrections):
        if len(events := np.unique(cohort.y[weights > 0])) == 1:
            outcomes[arm] = events[0]
            if predictions.influence is not None:
                predictions.influence[arm] = 0
        elif not 0 <= shares @ outcomes[arm] + weights @ predictions.residuals <= 1:
            outcomes[arm] = _retarget(outcomes[arm], cohort.y, weights)
            notes.add("An AIPW risk fell outside [0, 1], so it is a targeted (TMLE) estimate instead.")
    return replace(predictions, outcomes=outcomes, residuals=_residuals(cohort, outcomes))


def _retarget(risk: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Shift the log odds until the weighted residuals sum to zero, leaving a mean of risks."""
    log_odds = logit(np.clip(risk, _RISK_MARGIN, 1 - _RISK_MARGIN))
    return expit(log_odds + brentq(lambda shift: weights @ (y - expit(log_odds + shift)), -700, 700))
