"""A cohort with gaps, as the linear working models behind the draws see it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from causalgp.gaps.layout import Covariate, covariates, marker_columns
from causalgp.gaps.outcomes import OutcomeFeatures
from causalgp.inputs import Cohort, canonical_order
from causalgp.inputs.columns import FEW_LEVELS

_MOST_PREDICTORS = 40  # Bounds the cost of each regression, however wide the data are.
_ROWS_PER_TERM = 8
_SAMPLE_ROWS = 20_000  # Enough to rank predictors, and to fit a surface that only serves as a predictor.
_RIDGE = 0.01  # In rows, on standardised columns: keeps collinear designs solvable and shrinks nothing else.


@dataclass(frozen=True, eq=False)
class Gap:
    """A covariate with gaps among the fitted rows."""

    covariate: Covariate
    missing: np.ndarray  # bool (n,)
    graded: bool  # It takes many values, and so any between them.

    def basis(self, values: np.ndarray) -> np.ndarray:
        """What of the covariate the draws must relate rightly to the rest: its columns, and a bend."""
        return np.hstack([values, np.abs(values - values.mean(axis=0))]) if self.graded else values


class WorkingData:
    """Every choice of rows is made from `shuffled`, which depends on their contents and not their order."""

    def __init__(self, cohort: Cohort, rng: np.random.Generator) -> None:
        self.cohort, self.arms = cohort, len(cohort.levels)
        self.shuffled = rng.permutation(canonical_order(cohort))
        self.sample = self.shuffled[:_SAMPLE_ROWS]
        self.features = OutcomeFeatures(cohort.take(self.sample))
        self.outcomes = self.features(cohort)
        self.graded = cohort.event is None and not cohort.binary  # The noise is not set by the mean.
        marked = [covariate for covariate in covariates(cohort.encoding) if covariate.marker is not None]
        self._markers = marker_columns(cohort.encoding)
        self.gaps = []
        for covariate in marked:
            missing = cohort.x[:, covariate.marker] > 0
            if 0 < np.count_nonzero(missing) < len(missing):  # Part of a cohort may have none, or only gaps.
                seen = cohort.x[self.sample[~missing[self.sample]], covariate.columns]
                graded = seen.shape[1] == 1 and len(np.unique(seen)) > FEW_LEVELS
                self.gaps.append(Gap(covariate, missing, graded))

    def related(self, gap: Gap | None, rows: int, without: np.ndarray, markers: bool = False) -> np.ndarray:
        """As many encoded columns as `rows` can bear: those closest to the outcome or the gap's covariate."""
        excluded = without if markers else np.r_[without, self._markers]
        columns = np.delete(np.arange(self.cohort.x.shape[1]), excluded)
        if len(columns) <= (room := _room(rows)):
            return columns
        targets = np.array([-1]) if gap is None else np.r_[gap.covariate.columns, -1]
        closeness = self._correlations[np.ix_(targets, columns)].max(axis=0)
        return np.sort(columns[np.argsort(-closeness.round(9), kind="stable")[:room]])

    def commonest_markers(self, without: tuple[int, ...]) -> np.ndarray:
        """The columns of as many markers as the sample can bear."""
        markers = np.setdiff1d(self._markers, without)
        counts = self.cohort.x[np.ix_(self.sample, markers)].sum(axis=0)
        return markers[np.argsort(-counts, kind="stable")][: _room(len(self.sample))]

    def clusters(self, rows: np.ndarray) -> np.ndarray | None:
        return None if self.cohort.clusters is None else self.cohort.clusters[rows]

    @cached_property
    def _correlations(self) -> np.ndarray:
        """Unsigned, between the encoded columns and, last, the outcome."""
        z = standardised(np.column_stack([self.cohort.x[self.sample], self.outcomes[self.sample, 0]]))
        return np.abs(z.T @ z) / len(z)


def centre_and_scale(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and SD. A constant column's scale is infinite, so that it drops out everywhere."""
    shifted = values - values[0]  # Exactly zero in a constant column.
    mean = shifted.mean(axis=0)
    spread = np.sqrt((np.einsum("ij,ij->j", shifted, shifted) / len(values) - mean**2).clip(0))
    return values[0] + mean, np.where(spread > 0, spread, np.inf)


def standardised(values: np.ndarray) -> np.ndarray:
    centre, scale = centre_and_scale(values)
    return (values - centre) / scale


def ridged_gram(design: np.ndarray) -> np.ndarray:
    return design.T @ design + _RIDGE * np.eye(design.shape[1])


def inverse_gram(design: np.ndarray) -> np.ndarray:
    return np.linalg.inv(ridged_gram(design))


def by_cluster(influence: np.ndarray, clusters: np.ndarray | None) -> np.ndarray:
    """The rows' influence (k, n), summed within any clusters."""
    if clusters is None or not len(influence):
        return influence
    return np.array([np.bincount(clusters, row) for row in influence])


def arm_columns(arm: np.ndarray, arms: int) -> np.ndarray:
    return (arm[:, None] == np.arange(1, arms)).astype(float)


def outcome_design(arms: np.ndarray, terms: np.ndarray, by_arm: bool) -> np.ndarray:
    """A level for each arm and slopes in `terms`, which may be each arm's own."""
    products = [terms * arm[:, None] for arm in arms.T] if by_arm else []
    return np.column_stack([np.ones(len(arms)), arms, terms, *products])


def bears(rows: int, terms: int) -> bool:
    return rows >= _ROWS_PER_TERM * terms


def _room(rows: int) -> int:
    return min(_MOST_PREDICTORS, rows // _ROWS_PER_TERM)
