"""What the estimators that compare the arms under weights can answer: balance, curves and hazards."""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from causalgp.averaging.question import LOG_HAZARD, RESTRICTED_MEAN, SURVIVAL, Measure
from causalgp.averaging.sandwich import effective_sizes
from causalgp.errors import InputError
from causalgp.estimate import HAZARD_RATIO, Estimate, check_choice, critical_value, log_log_band
from causalgp.inputs import Cohort, check_horizon
from causalgp.inputs.horizon import read_times
from causalgp.propensity.balance_table import cohort_balance
from causalgp.propensity.base import Moments, ScoreEstimator
from causalgp.propensity.statistics import summaries


class WeightingEstimator(ScoreEstimator):
    """An estimator that compares the arms under `weights_` (n,), which include any sampling weights."""

    weights_: np.ndarray

    @property
    def effective_sample_size_(self) -> dict[Any, float]:
        """Kish's (Σw)² / Σw² for the "control" and "treated" arms, or with more than two for each label."""
        cohort = self.cohort_
        sizes = effective_sizes(cohort, self.weights_).tolist()
        if self._pair is None and len(sizes) > 2:
            return dict(zip(cohort.levels, sizes, strict=True))
        return {"control": sizes[self._sides[0]], "treated": sizes[self._sides[1]]}

    def balance(self, denominator: str = "pooled") -> pd.DataFrame:
        """The covariates' balance before and after weighting, as from `causalgp.balance`."""
        # A fit in a file of version 1 adjusted for filled values, and keeps its table of them.
        return cohort_balance(
            self._fitted_cohort(), self.weights_, denominator, self._pair, filled=self._memos is None
        )

    def at(self, horizon: float | None = None, measure: str = RESTRICTED_MEAN) -> Self:
        """A view whose effects are on the "restricted_mean" time, or on "survival", at `horizon`."""
        check_choice("measure", measure, (RESTRICTED_MEAN, SURVIVAL))
        view = copy(self)
        view._measure = Measure(
            measure, (check_horizon(self._censored("at"), self.horizon_ if horizon is None else horizon),)
        )
        return view

    def survival_curves(
        self, times: Any, X: None = None, *, subset: Any = None, alpha: float = 0.05
    ) -> pd.DataFrame:
        """Each arm's adjusted curve, in the columns time, arm, survival, lower and upper.

        The curves are for the estimand of the fit, within any `subset`. The bands are pointwise, and normal
        on the log–log scale.
        """
        cohort = self._censored("survival_curves")
        if X is not None:
            raise InputError(f"{type(self).__name__} has no curve for one row; give a subset, or use CMGP.")
        critical_value(alpha)
        asked = read_times(times)
        if asked.max() > 0:
            check_horizon(cohort, asked.max())
        distinct, place = np.unique(asked.astype(float), return_inverse=True)
        answers = self._answers(
            self._target(None, subset, (0, 1)), Measure(SURVIVAL, tuple(distinct.tolist()))
        )
        # A doubly robust curve can rise a little, or leave [0, 1].
        survival = np.minimum.accumulate(np.clip([answer.means for answer in answers], 0, 1))
        half = np.sqrt([np.diag(answer.covariance).clip(0) for answer in answers])
        half *= [
            [critical_value(alpha, each) for each in np.diag(answer.degrees_of_freedom)] for answer in answers
        ]
        columns = dict(
            zip(("survival", "lower", "upper"), (survival, *log_log_band(survival, half)), strict=True)
        )
        arms = list(self._pair or range(len(cohort.levels)))
        labels = pd.Index([cohort.levels[arm] for arm in arms]).repeat(len(asked))
        values = {name: column[place][:, arms].T.ravel() for name, column in columns.items()}
        return pd.DataFrame({"time": np.tile(distinct[place], len(arms)), "arm": labels} | values)

    def hazard_ratio(self, estimand: str | None = None, subset: Any = None) -> Estimate:
        """The marginal hazard ratio: weighted Cox regression on the arm alone, over the whole follow-up."""
        self._censored("hazard_ratio")
        target, measure = self._target(estimand, subset, self._sides), Measure(LOG_HAZARD, pair=self._sides)
        (answer,) = self._answers(target, measure)
        logged = self._contrast(answer, target, measure, "difference")
        ratio = np.exp(logged.value)
        scaled = {"value": ratio, "stderr": ratio * logged.stderr, "scale": HAZARD_RATIO, "link": "log"}
        return replace(logged, **scaled, arm_means=None, arm_covariance=None)

    def _censored(self, call: str) -> Cohort:
        if (cohort := self._fitted_cohort()).event is None:
            raise InputError(f"{call} needs a censored outcome; fit with event=.")
        return cohort


def weighted_moments(
    cohort: Cohort, weights: np.ndarray, covariance: Callable[[np.ndarray], np.ndarray]
) -> Callable[[Measure], Iterator[Moments]]:
    """For a design that turns the rows' residuals (n,) into the `covariance` of the arms' weighted means."""
    return lambda measure: (
        (values, covariance(rest)) for values, rest in summaries(cohort, weights, measure)
    )
