"""A cohort with gaps, as the linear working models behind the draws see it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from causalgp.gaps.layout import Covariate, covariates
from causalgp.inputs import Cohort, canonical_order
from causalgp.inputs.columns import FEW_LEVELS

_MOST_PREDICTORS = 40  # Bounds the cost of each regression, however wide the data are.
_ROWS_PER_TERM = 8
_SAMPLE_ROWS = 20_000  # Enough to rank predictors, and to fit a surface that only serves as a predictor.
_CLIPPED_SHARE = 0.005  # Of each tail of the outcome, so that no single row steers a regression.
_RANK_KNOTS = 32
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
        self.outcomes = _outcome_features(cohort, self.sample)  # (n, 1 or 2), standardised.
        self.graded = cohort.event is None and not cohort.binary  # The noise is not set by the mean.
        marked = [covariate for covariate in covariates(cohort.encoding) if covariate.marker is not None]
        self._markers = np.array([covariate.marker for covariate in marked])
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
        room = min(_MOST_PREDICTORS, rows // _ROWS_PER_TERM)
        if len(columns) <= room:
            return columns
        targets = np.array([-1]) if gap is None else np.r_[gap.covariate.columns, -1]
        closeness = self._correlations[np.ix_(targets, columns)].max(axis=0)
        return np.sort(columns[np.argsort(-closeness.round(9), kind="stable")[:room]])

    def arm_columns(self, rows: np.ndarray) -> np.ndarray:
        return (self.cohort.arm[rows, None] == np.arange(1, self.arms)).astype(float)

    def outcome_design(self, rows: np.ndarray, terms: np.ndarray, fitted_rows: int, width: int) -> np.ndarray:
        """A level for each arm and slopes in `terms`: for each arm too, if the rows bear `width` of them."""
        arms = self.arm_columns(rows)
        by_arm = fitted_rows >= _ROWS_PER_TERM * self.arms * width
        products = [terms * arm[:, None] for arm in arms.T] if by_arm else []
        return np.column_stack([np.ones(len(rows)), arms, terms, *products])

    def surprises(self) -> np.ndarray:
        """The outcomes less what the arm, the complete covariates and the markers explain.

        A shift that comes with being missing is thereby not mistaken for an unusual hidden value. It is
        the same in every arm: the draws would not carry the error of a shift for each.
        """
        x, sample = self.cohort.x, self.sample
        incomplete = np.concatenate([np.r_[gap.covariate.columns] for gap in self.gaps])
        columns = self.related(None, len(sample), incomplete)
        markers = self._markers[np.argsort(-x[np.ix_(sample, self._markers)].sum(axis=0), kind="stable")]
        markers = markers[: min(_MOST_PREDICTORS, len(sample) // _ROWS_PER_TERM)]
        centre, scale = centre_and_scale(x[np.ix_(sample, columns)])
        curved = len(sample) >= _ROWS_PER_TERM * (self.arms + 1) * len(columns)

        def design(rows: np.ndarray) -> np.ndarray:
            slab = x.take(rows, axis=0)
            terms = (slab[:, columns] - centre) / scale
            straight = self.outcome_design(rows, terms, len(sample), len(columns))
            return np.hstack([straight, slab[:, markers], *[np.abs(terms)] * curved])

        fitted = design(sample)
        slopes = inverse_gram(fitted) @ (fitted.T @ self.outcomes[sample])
        slabs = np.array_split(np.arange(len(x)), -(-len(x) // _SAMPLE_ROWS))
        return self.outcomes - np.vstack([design(rows) @ slopes for rows in slabs])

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


def inverse_gram(design: np.ndarray) -> np.ndarray:
    return np.linalg.inv(design.T @ design + _RIDGE * np.eye(design.shape[1]))


def _outcome_features(cohort: Cohort, sample: np.ndarray) -> np.ndarray:
    """The outcome on a scale where linear models serve, and a second view of it if it has one."""
    if cohort.event is not None:  # The martingale residual and the cumulative hazard (White and Royston).
        _, moment, leaving = np.unique(cohort.y, return_inverse=True, return_counts=True)
        hazard = np.cumsum(np.bincount(moment, cohort.event) / leaving[::-1].cumsum()[::-1])[moment]
        return standardised(np.column_stack([cohort.event - hazard, hazard]))
    if cohort.binary:
        return standardised(cohort.y[:, None])
    rate = cohort.y if cohort.exposure is None else cohort.y / cohort.exposure
    ordered = np.sort(rate[sample])
    low, high = np.quantile(ordered, [_CLIPPED_SHARE, 1 - _CLIPPED_SHARE])
    rank = np.interp(rate, *np.unique(ordered[:: -(-len(ordered) // _RANK_KNOTS)], return_index=True))
    return standardised(np.column_stack([rate.clip(low, high) if low < high else rate, rank]))
