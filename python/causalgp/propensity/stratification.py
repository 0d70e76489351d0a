"""Stratification on the propensity score."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from causalgp.errors import InputError
from causalgp.estimate import check_choice
from causalgp.inputs import Cohort
from causalgp.propensity.base import WeightingEstimator
from causalgp.propensity.checks import caution, check_count
from causalgp.propensity.crossfit import CrossFitting
from causalgp.propensity.overlap import target_rows
from causalgp.propensity.variance import sandwich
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

    The standard error is Neyman's, which takes the strata and their shares as given. `stratum_` (n,) numbers
    each row's stratum from 0, or is −1; `strata_` is a table of them. `ScoreOptions` describes the rest.
    """

    _target = "sample"

    n_strata: int = 5
    estimand: str = "ate"
    _: KW_ONLY
    min_per_arm: int = 2

    stratum_: np.ndarray = field(init=False)
    strata_: pd.DataFrame = field(init=False)

    def _estimate(
        self, cohort: Cohort, score: Any, crossfit: CrossFitting, notes: list[str]
    ) -> tuple[np.ndarray, np.ndarray, int]:
        check_choice("estimand", self.estimand, ("ate", "att", "atc"))
        check_count("n_strata", self.n_strata)
        check_count("min_per_arm", self.min_per_arm)
        if self.n_strata > len(cohort):
            raise InputError(f"n_strata is {self.n_strata:,}, but there are only {len(cohort):,} rows.")
        scores, kept = self._scores(cohort, score, crossfit, notes)
        y, t, probability = cohort.y[kept], cohort.t[kept], scores.probability[kept]
        target = target_rows(t, self.estimand)
        stratum = self._stratify(probability, t, target, notes)

        cell = 2 * stratum + t
        size = np.bincount(cell)
        cell_means = np.bincount(cell, y) / size
        share = np.bincount(stratum, target) / target.sum()
        weights = share[stratum] / size[cell]
        residual = y - cell_means[cell]
        influence = np.column_stack([~t, t]) * (weights * residual)[:, None]
        if crossfit.clusters is None:
            covariance = _neyman(residual, cell, share)
        else:
            covariance = sandwich(influence, crossfit.clusters[kept])

        self.weights_, self.stratum_ = np.zeros(len(kept)), np.full(len(kept), -1)
        self.weights_[kept], self.stratum_[kept] = weights * np.bincount(t)[t.astype(np.intp)], stratum
        ranges = pd.Series(probability).groupby(stratum).agg(lowest_score="min", highest_score="max")
        self.strata_ = ranges.rename_axis("stratum").assign(
            n_control=size[::2], n_treated=size[1::2], share=share, effect=cell_means[1::2] - cell_means[::2]
        )
        return share @ cell_means.reshape(-1, 2), covariance, len(y)

    def _stratify(
        self, probability: np.ndarray, t: np.ndarray, target: np.ndarray, notes: list[str]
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
        caution(
            notes,
            f"{finding}; they were merged into {complete} with at least {self.min_per_arm} rows an arm.",
        )
        return np.minimum(merged, complete - 1)[stratum]


def _neyman(residual: np.ndarray, cell: np.ndarray, share: np.ndarray) -> np.ndarray:
    size, squares = np.bincount(cell).reshape(-1, 2), np.bincount(cell, residual**2).reshape(-1, 2)
    if (size.max(axis=0) < 2).any():
        raise InputError(
            "One arm has a single row in every stratum, so its variance is unknown; use fewer strata."
        )
    pooled = squares.sum(axis=0) / (size - 1).sum(axis=0)
    variances = np.where(size > 1, squares / np.maximum(size - 1, 1), pooled)
    return np.diag(share**2 @ (variances / size))
