"""The k-nearest-neighbour estimator of individual effects."""

from typing import Any, Self

import numpy as np

from causalgp.errors import InputError
from causalgp.estimate import Estimate, check_choice
from causalgp.estimator import EffectEstimator
from causalgp.inputs import make_cohort
from causalgp.propensity.checks import check_count, note_separation
from causalgp.propensity.links import Links, Space
from causalgp.propensity.overlap import target_rows
from causalgp.propensity.variance import abadie_imbens, local_variances
from causalgp.schema import saved
from causalgp.separation import single_causes


@saved("NearestNeighbors")
class NearestNeighbors(EffectEstimator):
    """Each potential outcome is the mean over the `n_neighbors` nearest fitted rows of that arm.

    Distance is Euclidean on standardised covariates. All rows tied with the last neighbour count, so the
    row order does not matter. An arm with fewer rows than `n_neighbors` is used whole.
    """

    notes_: tuple[str, ...]
    centre_: np.ndarray
    scale_: np.ndarray

    def __init__(self, n_neighbors: int = 5, *, treated: Any = None) -> None:
        self.n_neighbors = n_neighbors
        self.treated = treated

    def fit(self, Y: Any, T: Any, *, X: Any = None, W: Any = None, clusters: Any = None) -> Self:
        if clusters is not None:
            raise InputError(
                "NearestNeighbors has no clustered errors; use PropensityMatching, IPTW or AIPW."
            )
        check_count("n_neighbors", self.n_neighbors)
        cohort = make_cohort(Y, T, X, W, treated=self.treated)
        if Y is None or cohort.x.shape[1] == 0:
            raise InputError("NearestNeighbors needs an outcome Y and covariates X.")
        notes = list(cohort.notes)
        note_separation(single_causes(cohort), notes)
        self.notes_ = tuple(notes)
        self.centre_ = cohort.x.mean(axis=0)
        self.scale_ = np.where(np.ptp(cohort.x, axis=0) > 0, cohort.x.std(axis=0), np.inf)
        self.cohort_ = cohort
        return self

    def average_effect(self, estimand: str = "ate", scale: str = "difference") -> Estimate:
        """The mean of the fitted rows' effects, with Abadie and Imbens's standard error.

        The interval ignores the bias from inexact neighbours, which grows with the number of covariates.
        """
        self._fitted_cohort()
        check_choice("estimand", estimand, ("ate", "att", "atc"))
        y, t, x = self.cohort_.y, self.cohort_.t, self.cohort_.x
        arms = self._neighbours(x[target_rows(t, estimand)])
        outcomes = np.column_stack([links.matched_mean(y) for links in arms])
        reuse = np.zeros(len(y))
        for links in arms:
            reuse[links.candidates] = links.usage() ** 2 - links.usage(power=2)
        variances = local_variances(self._space(x), y, t, np.ones_like(t))
        return Estimate.from_arm_means(
            outcomes.mean(axis=0),
            abadie_imbens(outcomes, reuse, t, variances),
            estimand=estimand,
            scale=scale,
            binary=self.cohort_.binary,
            target="population",
            n=len(y),
            notes=(*self.notes_, "The interval ignores the bias from inexact neighbours."),
        )

    def _potential_outcomes(self, x: np.ndarray) -> np.ndarray:
        return np.column_stack([links.matched_mean(self.cohort_.y) for links in self._neighbours(x)])

    def _space(self, x: np.ndarray) -> Space:
        return Space.euclidean((x - self.centre_) / self.scale_)

    def _neighbours(self, x: np.ndarray) -> list[Links]:
        queries, fitted, t = self._space(x), self._space(self.cohort_.x), self.cohort_.t
        return [
            Links.nearest(queries, np.arange(len(x)), fitted, np.flatnonzero(arm), self.n_neighbors)
            for arm in (~t, t)
        ]
