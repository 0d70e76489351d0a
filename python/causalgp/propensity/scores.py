"""Propensity scores: fitted by logistic regression, cross-fitted by a classifier, or supplied."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from causalgp.averaging.checks import row_numbers, separation_cautions
from causalgp.errors import InputError, listing, warn
from causalgp.gaps.layout import marker_columns
from causalgp.inputs import Cohort, make_cohort
from causalgp.propensity.crossfit import CrossFitting, features
from causalgp.propensity.dominance import far_values, refuse_deciding_rows
from causalgp.propensity.regression import (
    class_probabilities,
    fit_multinomial,
    multinomial_information,
    orthonormal_design,
    solve,
    weighted,
    with_reference,
)
from causalgp.schema import saved
from causalgp.separation import combined_cause, single_causes

_LEAST_EXPECTED = 5  # Rows of the smallest arm; with this many expected, under 1% of groups have none.
_ROUNDING = 1e-3  # Supplied probabilities, perhaps typed to a few places, sum to 1 within this.


@saved("IPTW.Scores")
@dataclass(frozen=True)
class Scores:
    """Each row's probability of each arm, (K, n). Nothing is clipped: one ruled out has exactly 0."""

    probability: np.ndarray
    log_odds: np.ndarray  # (K, n), with any origin for each row
    cause: str = ""  # Why any score is 0
    cautions: tuple[str, ...] = ()
    design: np.ndarray | None = None  # Of the logistic regression, when that gave the scores

    @classmethod
    def of(cls, probability: np.ndarray, cause: str) -> Self:
        with np.errstate(divide="ignore"):
            return cls(probability, np.log(probability), cause)

    @cached_property
    def logit(self) -> np.ndarray:
        """With two arms, the log odds of treatment."""
        return self.log_odds[1] - self.log_odds[0]

    @cached_property
    def certain(self) -> np.ndarray:
        """The rows for which some arm is ruled out."""
        return np.isinf(self.log_odds).any(axis=0)

    @property
    def public(self) -> np.ndarray:
        """As users give and get them: (n,) for treatment with two arms, else (n, K)."""
        return self.probability[1] if len(self.probability) == 2 else self.probability.T


class ScoreInfluence:
    """How rows move statistics through the fitted regression. Other scores are taken as known."""

    def __init__(self, scores: Scores, cohort: Cohort) -> None:
        self._design = scores.design
        if scores.design is not None:
            chances = scores.probability[1:]
            observed = cohort.arm == np.arange(1, len(cohort.levels))[:, None]
            self._residuals = weighted(observed - chances, cohort.weights)
            information = multinomial_information(scores.design, chances, cohort.weights)
            self._inverse = solve(information, np.eye(len(information)))

    def __call__(self, terms: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """Each row's influence (k, n) on k statistics, whose derivatives in the rows' log odds against the
        control are `terms` (k, n) × `slopes` (K − 1, n).
        """
        influence = np.zeros_like(terms)
        if self._design is None:
            return influence
        for term, total in zip(terms, influence, strict=True):
            direction = self._inverse @ ((term * slopes) @ self._design).ravel()
            moves = direction.reshape(len(slopes), -1) @ self._design.T
            np.einsum("jn,jn->n", moves, self._residuals, out=total)
        return influence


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
    control: Any = None,
    sample_weight: Any = None,
    n_jobs: int | None = None,
    random_state: int | None = 0,
) -> np.ndarray:
    """Each row's probability of treatment given its covariates; with K > 2 arms, of each arm: (n, K).

    The default is unpenalised logistic, or multinomial, regression. `score_model` may be any scikit-learn
    classifier with `predict_proba`, and is cross-fitted over `folds` folds.
    """
    cohort = make_cohort(None, T, X, W, treated=treated, control=control, sample_weight=sample_weight)
    scores = resolve_scores(cohort, None, score_model, CrossFitting(folds, n_jobs, random_state))
    for message in scores.cautions:
        warn(message)
    if extreme := np.count_nonzero(scores.certain):
        warn(f"The propensity score is 0 or 1 in {extreme:,} of the rows: {scores.cause}.")
    return scores.public


def _supplied(cohort: Cohort, score: Any) -> Scores:
    arms = len(cohort.levels)
    columns = [score] if arms == 2 and np.shape(score)[1:] != (2,) else _score_of_each_arm(cohort, score)
    given = np.array(
        [
            row_numbers(np.full(len(cohort), part) if np.isscalar(part) else part, cohort, "score")
            for part in columns
        ]
    )
    if outside := np.count_nonzero(((given < 0) | (given > 1)).any(axis=0)):
        raise InputError(
            f"score must be a probability, but is outside [0, 1] in {outside:,} rows. To match on another "
            "kind of score, call match with distance='score'."
        )
    if len(given) == 1:
        given = np.vstack([1 - given, given])
    elif off := np.count_nonzero(np.abs(given.sum(axis=0) - 1) > arms * _ROUNDING):
        raise InputError(f"The arms' scores must sum to 1, and do not in {off:,} rows.")
    return Scores.of(given, "the supplied scores say so")


def _score_of_each_arm(cohort: Cohort, score: Any) -> list[Any]:
    """From a mapping or a frame with the arms' labels, or else by position, with the control first."""
    if hasattr(score, "keys") and set(score.keys()) == set(cohort.levels):
        return [score[level] for level in cohort.levels]
    if hasattr(score, "keys") or np.shape(score)[-1:] != (len(cohort.levels),):
        raise InputError(
            f"score needs a probability, or a column of them, for each of the arms {cohort.levels!r}: in "
            "that order, or under those labels."
        )
    return list(np.transpose(score))


def _cross_fitted(cohort: Cohort, model: Any, crossfit: CrossFitting) -> Scores:
    if not hasattr(model, "predict_proba") or isinstance(model, type):
        raise InputError(f"score_model must be a scikit-learn classifier with predict_proba; got {model!r}.")
    separation = single_causes(cohort)
    if separation.complete:
        raise _completely_separated(separation.cause)

    def fit_predict(train: np.ndarray, held_out: np.ndarray) -> np.ndarray:
        fitted = crossfit.fit(model, cohort, train, cohort.arm)
        return fitted.predict_proba(features(model, cohort, held_out))[:, _class_order(fitted, cohort)]

    probability = crossfit.predict(fit_predict, cohort, np.ones(len(cohort), dtype=bool))
    certain = f"{type(model).__name__} is certain of them, and may need more smoothing"
    scores = Scores.of(probability, separation.cause or certain)
    return scores if scores.certain.any() else replace(scores, cautions=separation_cautions(separation))


def _class_order(fitted: Any, cohort: Cohort) -> list[int]:
    """Each arm's column in `predict_proba`. A frozen classifier knows the arms by the user's labels."""
    positions = list(range(len(cohort.levels)))
    classes = list(getattr(fitted, "classes_", positions))
    if isinstance(fitted, FrozenEstimator) and set(classes) == set(cohort.levels):
        return [classes.index(level) for level in cohort.levels]
    if classes != positions:
        raise InputError(
            f"score_model has the classes {listing(classes)}, but the arms are {cohort.levels!r}."
        )
    return positions


def _logistic(cohort: Cohort, crossfit: CrossFitting) -> Scores:
    x = _without_rare_markers(cohort)
    design, basis = orthonormal_design(x)
    coefficients, ruled_out = fit_multinomial(design, cohort.arm, len(cohort.levels), cohort.weights)
    slopes = coefficients[:, 1:] @ basis.T
    # BLAS rounds a row according to its position, which would let the row order break ties.
    linear = np.array([np.einsum("ij,j->i", x, arm) for arm in slopes])
    log_odds = with_reference(linear + (coefficients[:, 0] - linear.mean(axis=1))[:, None])
    separated, cause, far = np.logical_or.reduce(ruled_out), "", far_values(cohort, design)
    if separated.any():
        smaller_arm = cohort.arm_sizes.min()
        if separated.all() and cohort.x.shape[1] >= smaller_arm:
            return _penalised(cohort, crossfit, smaller_arm)
        strays = [found.covariate for found in far if separated[found.rows].sum() == separated.sum()]
        if strays:
            cause = f"{strays[0]!r} has a value far from all the others, which may be a slip"
        else:
            cause = single_causes(cohort).cause or combined_cause(cohort, np.abs(slopes).max(axis=0))
        if separated.all():
            raise _completely_separated(cause)
        log_odds[ruled_out] = -np.inf
    probability = class_probabilities(log_odds)
    refuse_deciding_rows(replace(cohort, x=x), far, probability)
    return Scores(probability, log_odds, cause, design=design)


def _without_rare_markers(cohort: Cohort) -> np.ndarray:
    """x, with zeros for each marker of gaps that few rows tell apart from no gaps or from a commoner marker.

    By chance alone those rows would often lack an arm, and so get a score of 0 or 1.
    """
    positions = marker_columns(cohort.encoding)
    markers = cohort.x[:, positions]
    shared = markers.T @ markers
    counts, needed = np.diag(shared), _LEAST_EXPECTED * len(cohort) / cohort.arm_sizes.min()
    kept: list[int] = []
    for j in np.argsort(-counts, kind="stable"):
        if (counts[j] + counts[kept] - 2 * shared[j, kept]).min(initial=counts[j]) >= needed:
            kept.append(j)
    if len(kept) == len(positions):
        return cohort.x
    x = cohort.x.copy()
    x[:, np.delete(positions, kept)] = 0
    return x


def _completely_separated(cause: str) -> InputError:
    return InputError(f"The arms are completely separated, so no rows are comparable: {cause}.")


def _penalised(cohort: Cohort, crossfit: CrossFitting, smaller_arm: int) -> Scores:
    """With this many columns any two groups can be separated, which says nothing about overlap."""
    columns = cohort.x.shape[1]
    # The default penalty is a standard normal prior. On columns this small it gives the logit unit variance.
    shrink = FunctionTransformer(partial(np.multiply, columns**-0.5))
    model = make_pipeline(StandardScaler(), shrink, LogisticRegression(max_iter=1000))
    scores = _cross_fitted(cohort, model, crossfit)
    message = (
        f"{columns:,} columns are too many for unpenalised logistic regression with {smaller_arm:,} rows in "
        "the smaller arm, so the scores come from cross-fitted ridge logistic regression."
    )
    return replace(scores, cautions=(*scores.cautions, message))
