"""Propensity scores: fitted by logistic regression, cross-fitted by a classifier, or supplied."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from causalgp.errors import InputError, warn
from causalgp.inputs import Cohort, make_cohort
from causalgp.propensity.checks import caution, note_separation, row_numbers
from causalgp.propensity.crossfit import CrossFitting
from causalgp.propensity.regression import fit_logistic, orthonormal_design, solve, weighted_gram
from causalgp.separation import combined_cause, single_causes


@dataclass(frozen=True)
class Scores:
    """Each row's probability of treatment. Nothing is clipped: a separated row has exactly 0 or 1."""

    probability: np.ndarray
    logit: np.ndarray
    cause: str = ""  # Why any score is 0 or 1
    design: np.ndarray | None = None  # Of the logistic regression, when that gave the scores
    notes: list[str] = field(default_factory=list)

    def estimation_influence(self, t: np.ndarray, derivative: np.ndarray) -> np.ndarray:
        """Each row's influence (n, k), through the fitted score, on k statistics.

        `derivative` (n, k) is that of the statistics in each row's logit. Scores from anywhere but the
        logistic regression are taken as known, and have no influence.
        """
        if self.design is None:
            return np.zeros_like(derivative)
        information = weighted_gram(self.design, self.probability * (1 - self.probability))
        direction = solve(information, self.design.T @ derivative)
        return (self.design @ direction) * (t - self.probability)[:, None]


def resolve_scores(cohort: Cohort, score: Any, model: Any, crossfit: CrossFitting) -> Scores:
    """The supplied `score` if there is one, else those of `model`, else those of logistic regression."""
    if score is not None:
        if model is not None:
            raise InputError("Give either score or score_model, not both.")
        return _supplied(cohort, score)
    if cohort.x.shape[1] == 0:
        raise InputError("Give covariates X to fit a propensity score, or give the score itself.")
    return _logistic(cohort, crossfit) if model is None else _cross_fitted(cohort, model, crossfit)


def propensity_score(
    T: Any,
    *,
    X: Any,
    W: Any = None,
    score_model: Any = None,
    folds: int = 5,
    treated: Any = None,
    n_jobs: int | None = None,
    random_state: int | None = 0,
) -> np.ndarray:
    """Each row's probability of treatment given its covariates.

    The default is unpenalised logistic regression. `score_model` may be any scikit-learn classifier with
    `predict_proba`, and is cross-fitted over `folds` folds.
    """
    cohort = make_cohort(None, T, X, W, treated=treated)
    scores = resolve_scores(cohort, None, score_model, CrossFitting(folds, n_jobs, random_state))
    if extreme := np.count_nonzero(np.isinf(scores.logit)):
        warn(f"{extreme:,} rows have a propensity score of 0 or 1: {scores.cause}.")
    return scores.probability


def _supplied(cohort: Cohort, score: Any) -> Scores:
    probability = row_numbers(np.full(len(cohort), score) if np.isscalar(score) else score, cohort, "score")
    if outside := np.count_nonzero((probability < 0) | (probability > 1)):
        raise InputError(
            f"score must be a probability, but is outside [0, 1] in {outside:,} rows. To match on another "
            "kind of score, call match with distance='score'."
        )
    with np.errstate(divide="ignore"):  # Three times faster than SciPy's logit.
        return Scores(probability, np.log(probability / (1 - probability)), "the supplied scores say so")


def _cross_fitted(cohort: Cohort, model: Any, crossfit: CrossFitting) -> Scores:
    if not hasattr(model, "predict_proba") or isinstance(model, type):
        raise InputError(f"score_model must be a scikit-learn classifier with predict_proba; got {model!r}.")
    x, t = cohort.x, cohort.t.astype(np.int64)
    separation = single_causes(cohort)
    if separation.complete:
        raise _completely_separated(separation.cause)

    def fit_predict(train: np.ndarray, held_out: np.ndarray) -> np.ndarray:
        return crossfit.fresh(model).fit(x[train], t[train]).predict_proba(x[held_out])[:, 1]

    probability = crossfit.predict(fit_predict, cohort.t).astype(np.float64)
    certain = f"{type(model).__name__} is certain of them, and may need more smoothing"
    scores = Scores(probability, logit(probability), separation.cause or certain)
    if np.isfinite(scores.logit).all():
        note_separation(separation, scores.notes)
    return scores


def _logistic(cohort: Cohort, crossfit: CrossFitting) -> Scores:
    design, basis = orthonormal_design(cohort.x)
    coefficients, separated = fit_logistic(design, cohort.t)
    slopes = basis @ coefficients[1:]
    # BLAS rounds a row according to its position, which would let the row order break ties.
    linear = np.einsum("ij,j->i", cohort.x, slopes)
    linear += coefficients[0] - linear.mean()
    if not separated.any():
        return Scores(expit(linear), linear, design=design)

    smaller_arm = np.bincount(cohort.t).min()
    if separated.all() and cohort.x.shape[1] >= smaller_arm:
        return _penalised(cohort, crossfit, smaller_arm)
    cause = single_causes(cohort).cause or combined_cause(cohort, slopes)
    if separated.all():
        raise _completely_separated(cause)
    linear[separated] = np.where(cohort.t[separated], np.inf, -np.inf)
    return Scores(expit(linear), linear, cause, design)


def _completely_separated(cause: str) -> InputError:
    return InputError(f"The arms are completely separated, so no rows are comparable: {cause}.")


def _penalised(cohort: Cohort, crossfit: CrossFitting, smaller_arm: int) -> Scores:
    """With this many columns any two groups can be separated, which says nothing about overlap."""
    columns = cohort.x.shape[1]
    # C = 1 / columns is a prior under which the logit has unit variance.
    model = make_pipeline(StandardScaler(), LogisticRegression(C=1 / columns, max_iter=1000))
    scores = _cross_fitted(cohort, model, crossfit)
    caution(
        scores.notes,
        f"{columns:,} columns are too many for unpenalised logistic regression with {smaller_arm:,} rows in "
        "the smaller arm, so the scores come from cross-fitted ridge logistic regression.",
    )
    return scores
