"""The k-nearest-neighbour estimator of individual effects."""

from typing import Any, Self

import numpy as np

from causalgp.averaging.checks import (
    Notes,
    refuse_censoring,
    require_two_arms,
    response,
    sampling_weights,
    separation_cautions,
)
from causalgp.averaging.question import Measure, Target
from causalgp.errors import InputError
from causalgp.estimate import Estimate, check_choice
from causalgp.estimator import EffectEstimator
from causalgp.gaps import completions, pool
from causalgp.inputs import Cohort, make_cohort, row_mask
from causalgp.options import whole_number
from causalgp.propensity.links import Links, Space
from causalgp.propensity.variance import abadie_imbens, local_variances, nearest_in_arm
from causalgp.schema import saved
from causalgp.separation import single_causes


@saved("NearestNeighbors")
class NearestNeighbors(EffectEstimator):
    """Each potential outcome is the mean over the `n_neighbors` nearest fitted rows of that arm.

    Distance is Euclidean on standardised covariates. All rows tied with the last neighbour count, so the
    row order does not matter. An arm with fewer rows than `n_neighbors` is used whole.
    """

    notes_: tuple[str, ...]
    cautions_: tuple[str, ...] = ()
    centre_: np.ndarray
    scale_: np.ndarray

    def __init__(self, n_neighbors: int = 5, *, treated: Any = None, control: Any = None) -> None:
        self.n_neighbors = n_neighbors
        self.treated = treated
        self.control = control

    def fit(
        self,
        Y: Any,
        T: Any,
        *,
        X: Any = None,
        W: Any = None,
        event: Any = None,
        exposure: Any = None,
        clusters: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """With `exposure`, outcomes are rates. Neighbours and averages count by their `sample_weight`."""
        if clusters is not None:
            raise InputError(
                "NearestNeighbors has no clustered errors; use PropensityMatching, IPTW or AIPW."
            )
        whole_number("n_neighbors", self.n_neighbors, 1)
        roles = {"event": event, "exposure": exposure, "sample_weight": sample_weight}
        cohort = make_cohort(Y, T, X, W, treated=self.treated, control=self.control, **roles)
        if Y is None or cohort.x.shape[1] == 0:
            raise InputError("NearestNeighbors needs an outcome Y and covariates X.")
        require_two_arms(cohort, "NearestNeighbors")
        refuse_censoring(cohort, "NearestNeighbors")
        notes = Notes(cohort.notes)
        notes.caution(*separation_cautions(single_causes(cohort)))
        notes.warn()
        self.notes_, self.cautions_ = tuple(notes.lines), tuple(notes.cautions)
        x = cohort.x if cohort.weights is None else cohort.x[cohort.weights > 0]
        self.centre_, self.scale_ = x.mean(axis=0), np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), np.inf)
        self.cohort_ = cohort
        return self

    def average_effect(
        self, estimand: str = "ate", subset: Any = None, *, scale: str = "difference"
    ) -> Estimate:
        """The mean of the fitted rows' effects, or of a `subset`'s, with Abadie and Imbens's standard error.

        The interval ignores the bias from inexact neighbours, which grows with the number of covariates.
        """
        cohort = self._fitted_cohort()
        check_choice("estimand", estimand, ("ate", "att", "atc"))
        target = Target.of(estimand, None if subset is None else row_mask(subset, cohort))
        if not (rows := target.rows(cohort)).any():
            raise InputError(f"The subset holds none of the rows that the {estimand.upper()} refers to.")
        cohorts = completions(cohort) if cohort.draws_gaps else [cohort]
        pooled = pool(*zip(*(self._moments(full, rows) for full in cohorts), strict=True))
        return Estimate.from_arm_means(
            pooled.mean,
            pooled.covariance,
            estimand=estimand,
            scale=scale,
            binary=cohort.binary,
            n=int(target.eligible(cohort).sum()),
            notes=(
                *self.notes_,
                *Measure().describe(cohort),
                "The interval ignores the bias from inexact neighbours.",
            ),
            degrees_of_freedom=pooled.degrees_of_freedom([-1, 1]),
        )

    def _moments(self, cohort: Cohort, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sampling, reuse = sampling_weights(cohort), np.zeros(len(cohort))
        arms = self._neighbours(cohort, cohort.x[rows])
        for links in arms:
            handed_on = sampling[rows] / links.matched_mean(sampling)
            uses = links.usage(handed_on) ** 2 - links.usage(handed_on, power=2)
            reuse[links.candidates] = uses * sampling[links.candidates] ** 2
        outcomes = _outcomes(cohort, arms)
        variances = local_variances(
            nearest_in_arm(self._space(cohort.x), cohort.t, sampling > 0), response(cohort)
        )
        means = np.average(outcomes, axis=0, weights=sampling[rows])
        return means, abadie_imbens(outcomes, sampling[rows], reuse, cohort.t, variances)

    def _potential_outcomes(self, x: np.ndarray) -> np.ndarray:
        return _outcomes(self.cohort_, self._neighbours(self.cohort_, x))

    def _space(self, x: np.ndarray) -> Space:
        return Space.euclidean((x - self.centre_) / self.scale_)

    def _neighbours(self, cohort: Cohort, x: np.ndarray) -> list[Links]:
        queries, fitted, counted = self._space(x), self._space(cohort.x), sampling_weights(cohort) > 0
        return [
            Links.nearest(queries, np.arange(len(x)), fitted, np.flatnonzero(arm & counted), self.n_neighbors)
            for arm in (~cohort.t, cohort.t)
        ]


def _outcomes(cohort: Cohort, arms: list[Links]) -> np.ndarray:
    sampling = sampling_weights(cohort)
    totals = sampling * response(cohort)
    return np.column_stack([links.matched_mean(totals) / links.matched_mean(sampling) for links in arms])
