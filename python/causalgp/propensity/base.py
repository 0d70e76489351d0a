"""What the estimators of an average effect from a propensity score have in common."""

from copy import copy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from causalgp.errors import InputError
from causalgp.estimate import Estimate
from causalgp.estimator import Estimator
from causalgp.inputs import Cohort, make_cohort
from causalgp.propensity.balance_table import cohort_balance
from causalgp.propensity.checks import caution, row_labels
from causalgp.propensity.crossfit import CrossFitting
from causalgp.propensity.overlap import usable_rows
from causalgp.propensity.scores import Scores, resolve_scores

_FEW_CLUSTERS = 30
_FEW_EVENTS = 5


@dataclass(eq=False, repr=False, kw_only=True)
class ScoreOptions(Estimator):
    """The options that every score estimator takes after its own.

    score_model: a scikit-learn classifier, cross-fitted over `folds` folds in `n_jobs` joblib workers. The
        default is unpenalised logistic regression.
    trim: drop rows with scores outside [trim, 1 − trim], or outside a pair (low, high). The score is not
        refitted.
    """

    score_model: Any = None
    trim: float | tuple[float, float] | None = None
    folds: int = 5
    treated: Any = None
    n_jobs: int | None = None
    random_state: int | None = 0


class ScoreEstimator(ScoreOptions):
    """A subclass turns scores into the two arms' mean outcomes and their covariance."""

    estimand: str
    _target = "population"

    score_: np.ndarray | None  # (n,); None after matching that needed no score
    kept_: np.ndarray  # (n,); False where trimmed or separated
    means_: np.ndarray  # (control, treated)
    covariance_: np.ndarray
    n_: int
    estimand_: str
    notes_: tuple[str, ...]

    def fit(
        self, Y: Any, T: Any, *, X: Any = None, W: Any = None, score: Any = None, clusters: Any = None
    ) -> Self:
        """`score` gives known or externally fitted probabilities of treatment, one for all rows or one each.
        `clusters` labels rows that are not independent, such as those of one site.
        """
        return self._fit(Y, T, X, W, score, clusters)

    def _fit(self, Y: Any, T: Any, X: Any, W: Any, score: Any, clusters: Any, **extras: Any) -> Self:
        if Y is None:
            raise InputError(f"{type(self).__name__} needs an outcome Y.")
        cohort = make_cohort(Y, T, X, W, treated=self.treated)
        notes = list(cohort.notes)
        codes = None if clusters is None else row_labels(clusters, cohort, "clusters")
        if codes is not None and codes.max() + 1 < _FEW_CLUSTERS:
            caution(
                notes, f"With only {codes.max() + 1} clusters, clustered intervals are likely too narrow."
            )
        crossfit = CrossFitting(self.folds, self.n_jobs, self.random_state, codes)
        draft = copy(self)  # A refit that fails leaves the earlier fit whole.
        draft.means_, draft.covariance_, draft.n_ = draft._estimate(cohort, score, crossfit, notes, **extras)
        if cohort.binary:
            _check_events(cohort, getattr(draft, "weights_", draft.kept_) > 0, notes)
        draft.cohort_, draft.estimand_, draft.notes_ = cohort, self.estimand, tuple(notes)
        self.__dict__.update(vars(draft))
        return self

    def _estimate(
        self, cohort: Cohort, score: Any, crossfit: CrossFitting, notes: list[str]
    ) -> tuple[np.ndarray, np.ndarray, int]:
        """The arm means, their covariance and the number of rows used."""
        raise NotImplementedError

    def _scores(
        self, cohort: Cohort, score: Any, crossfit: CrossFitting, notes: list[str]
    ) -> tuple[Scores, np.ndarray]:
        """The scores and the mask of usable rows, which are also stored."""
        scores = resolve_scores(cohort, score, self.score_model, crossfit)
        notes.extend(scores.notes)
        self.score_ = scores.probability
        self.kept_ = usable_rows(scores, cohort.t, self.estimand, self.trim, notes)
        return scores, self.kept_

    def average_effect(self, scale: str = "difference") -> Estimate:
        """The average effect as a "difference", or for a binary outcome a "risk_ratio" or "odds_ratio"."""
        self._fitted_cohort()
        return Estimate.from_arm_means(
            self.means_,
            self.covariance_,
            estimand=self.estimand_,
            scale=scale,
            binary=self.cohort_.binary,
            target=self._target,
            n=self.n_,
            notes=self.notes_,
        )


class WeightingEstimator(ScoreEstimator):
    """An estimator that compares the arms under `weights_` (n,)."""

    weights_: np.ndarray

    @property
    def effective_sample_size_(self) -> dict[str, float]:
        """Kish's (Σw)² / Σw² for the "control" and "treated" arms."""
        t, weights = self.cohort_.t, self.weights_
        sizes = np.bincount(t, weights) ** 2 / np.bincount(t, weights**2)
        return {"control": float(sizes[0]), "treated": float(sizes[1])}

    def balance(self, denominator: str = "pooled") -> pd.DataFrame:
        """The covariates' balance before and after weighting, as from `causalgp.balance`."""
        return cohort_balance(self._fitted_cohort(), self.weights_, denominator)


def _check_events(cohort: Cohort, used: np.ndarray, notes: list[str]) -> None:
    for name, arm in (("treated", cohort.t), ("control", ~cohort.t)):
        outcomes = cohort.y[used & arm]
        events = np.count_nonzero(outcomes)
        if min(events, len(outcomes) - events) < _FEW_EVENTS:
            caution(
                notes,
                f"The outcome occurs in {events:,} of the {len(outcomes):,} {name} rows used, so the "
                "interval rests on very few of them and may be too narrow.",
            )
