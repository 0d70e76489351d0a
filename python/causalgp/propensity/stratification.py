"""Stratification on the propensity score."""

from dataclasses import KW_ONLY, dataclass, field
from functools import partial

import numpy as np
import pandas as pd

from causalgp.averaging.checks import Notes, is_survey, response, sampling_weights
from causalgp.averaging.question import Target
from causalgp.averaging.sandwich import sandwich
from causalgp.errors import InputError
from causalgp.inputs import Cohort
from causalgp.options import whole_number
from causalgp.propensity.base import Adjusted, Memo
from causalgp.propensity.variance import leverage_factors
from causalgp.propensity.weighted import WeightingEstimator, weighted_moments
from causalgp.schema import saved

_LISTED_STRATA = 10


@saved("Stratification")
@dataclass(eq=False, repr=False)
class Stratification(WeightingEstimator):
    """The average of within-stratum differences, each counted by its share of the estimand's rows.

    n_strata: strata are [low, high) between quantiles of the scores of the estimand's rows.
    estimand: "ate", "att" or "atc".
    min_per_arm: a stratum with fewer rows in either arm is merged with a neighbour, with a warning. At 1, a
        lone row has no variance of its own and borrows its arm's pooled within-stratum variance.

    The standard error is Neyman's, which takes the strata as given, and without sampling weights their
    shares too. `stratum_` (n,) numbers each row's stratum from 0, or is −1; `strata_` is a table of them.
    `ScoreOptions` describes the rest.
    """

    n_strata: int = 5
    estimand: str = "ate"
    _: KW_ONLY
    min_per_arm: int = 2

    stratum_: np.ndarray = field(init=False)
    strata_: pd.DataFrame = field(init=False)

    def _kind_of_target(self) -> str:
        return "population" if is_survey(self.cohort_) else "sample"

    def _adjust(self, cohort: Cohort, target: Target, memo: Memo, notes: Notes) -> Adjusted:
        whole_number("n_strata", self.n_strata, 1)
        whole_number("min_per_arm", self.min_per_arm, 1)
        if self.n_strata > len(cohort):
            raise InputError(f"n_strata is {self.n_strata:,}, but there are only {len(cohort):,} rows.")
        scores, kept = self._usable(cohort, target, memo, notes)
        t, probability, wanted = cohort.t[kept], scores.public[kept], target.rows(cohort)[kept]
        stratum = self._stratify(probability, t, wanted, notes)
        cells = _Cells(cohort, kept, stratum, wanted)

        weights, numbers = np.zeros(len(kept)), np.full(len(kept), -1)
        weights[kept], numbers[kept] = cells.weights * np.bincount(t)[cohort.arm[kept]], stratum
        ranges = pd.Series(probability).groupby(stratum).agg(lowest_score="min", highest_score="max")
        table = ranges.rename_axis("stratum").assign(
            n_control=cells.size[:, 0], n_treated=cells.size[:, 1], share=cells.share
        )
        if cohort.event is None:
            table["effect"] = np.diff(cells.means(response(cohort)[kept]))[:, 0]
        fitted = {
            "score_": scores.public,
            "kept_": kept,
            "weights_": weights,
            "stratum_": numbers,
            "strata_": table,
        }
        restored = leverage_factors(cohort, None if cohort.clusters is None else scores.design, weights)
        covariance = partial(cells.covariance, restored[kept])
        return Adjusted(weights, weighted_moments(cohort, weights, covariance), fitted)

    def _stratify(
        self, probability: np.ndarray, t: np.ndarray, target: np.ndarray, notes: Notes
    ) -> np.ndarray:
        # Linear quantiles, located in integers: rounding would move a row that lies exactly on a cutpoint.
        ordered = np.sort(probability[target])
        below, remainder = np.divmod(np.arange(1, self.n_strata) * (len(ordered) - 1), self.n_strata)
        cutpoints = (
            ordered[below] + (ordered[below + (remainder > 0)] - ordered[below]) * remainder / self.n_strata
        )
        stratum = np.searchsorted(cutpoints, probability, side="right")
        if len(distinct := np.unique(probability)) <= self.n_strata:
            # Quantiles could lump a rare score with another.
            stratum = np.searchsorted(distinct, probability)
        counts = np.bincount(2 * stratum + t, minlength=2 * self.n_strata).reshape(-1, 2)

        merged = np.empty(self.n_strata, dtype=np.int64)
        complete, gathered = 0, np.zeros(2, dtype=np.int64)
        for k, count in enumerate(counts):
            merged[k] = complete
            gathered += count
            if gathered.min() >= self.min_per_arm:
                complete, gathered = complete + 1, np.zeros(2, dtype=np.int64)
        if complete == self.n_strata:
            return stratum
        listing = ", ".join(f"{treated}/{control}" for control, treated in counts[:_LISTED_STRATA])
        more = ", …" if self.n_strata > _LISTED_STRATA else ""
        finding = f"The {self.n_strata} strata have treated/control counts {listing}{more}"
        if complete == 0 or (complete == 1 and np.ptp(probability) > 0):
            raise InputError(
                f"{finding}. Merging until each has {self.min_per_arm} rows of both arms leaves no strata to "
                "adjust by: the arms overlap too little, or the scores take too few values."
            )
        notes.caution(
            f"{finding}; they were merged into {complete} with at least {self.min_per_arm} rows an arm.",
        )
        return np.minimum(merged, complete - 1)[stratum]


class _Cells:
    """The kept rows, by stratum and arm. Those `wanted` give the strata their shares."""

    def __init__(self, cohort: Cohort, kept: np.ndarray, stratum: np.ndarray, wanted: np.ndarray) -> None:
        self._cohort, self._kept, self._stratum = cohort, kept, stratum
        self._cell, sampling = 2 * stratum + cohort.arm[kept], sampling_weights(cohort)[kept]
        self._within = sampling / np.bincount(self._cell, sampling)[self._cell]
        self._of_target = sampling * wanted / (sampling @ wanted)
        self.size = np.bincount(self._cell).reshape(-1, 2)
        self.share = np.bincount(stratum, self._of_target)
        self.weights = self.share[stratum] * self._within

    def means(self, values: np.ndarray) -> np.ndarray:
        """(strata, 2)."""
        return np.bincount(self._cell, self._within * values).reshape(-1, 2)

    def covariance(self, restored: np.ndarray, residuals: np.ndarray) -> np.ndarray:
        """`restored` holds the kept rows' `leverage_factors`, for clusters."""
        cohort, values = self._cohort, residuals[self._kept]
        means = self.means(values)
        deviations = values - means.ravel()[self._cell]
        # In a survey the strata's shares are estimates too.
        through_shares = means[self._stratum].T * self._of_target * is_survey(cohort)
        if cohort.clusters is None:
            return self._neyman(deviations) + sandwich(through_shares)
        within = (self._cell % 2 == np.arange(2)[:, None]) * self.weights * deviations
        return sandwich((within + through_shares) * restored, cohort.clusters[self._kept])

    def _neyman(self, deviations: np.ndarray) -> np.ndarray:
        size = self.size
        if (size.max(axis=0) < 2).any():
            raise InputError(
                "One arm has a single row in every stratum, so its variance is unknown; use fewer strata."
            )
        pooled = np.bincount(self._cell % 2, deviations**2) / (size - 1).sum(axis=0)
        squares = self.means(self._within * deviations**2)
        return np.diag(self.share**2 @ np.where(size > 1, squares * size / np.maximum(size - 1, 1), pooled))
