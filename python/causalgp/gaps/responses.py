"""What a row's arm and outcome say of its hidden covariates, as predictors for the draws."""

import numpy as np

from causalgp.gaps.working import (
    WorkingData,
    arm_columns,
    bears,
    centre_and_scale,
    inverse_gram,
    outcome_design,
)
from causalgp.inputs import Cohort

_SLAB_ROWS = 20_000


class Responses:
    """The arm, and the outcome less what the arm, the complete covariates and the markers explain.

    A shift that comes with being missing is thereby not mistaken for an unusual hidden value. It is the same
    in every arm, since the draws would not carry the error of a shift for each. The `colliders` are markers
    that the outcome caused, and that explain none of it.
    """

    def __init__(self, data: WorkingData, colliders: tuple[int, ...]) -> None:
        sample = data.cohort.take(data.sample)
        incomplete = np.concatenate([np.r_[gap.covariate.columns] for gap in data.gaps])
        self._features, self._markers = data.features, data.commonest_markers(without=colliders)
        self._columns = data.related(None, len(sample), incomplete)
        self._centre, self._scale = centre_and_scale(sample.x[:, self._columns])
        self._by_arm = bears(len(sample), data.arms * len(self._columns))
        self._bent = bears(len(sample), (data.arms + 1) * len(self._columns))
        design = self._design(sample.x, arm_columns(sample.arm, data.arms))
        self._slopes = inverse_gram(design) @ (design.T @ data.outcomes[data.sample])
        self._typical = {
            name: getattr(data.cohort, name).mean()
            for name in ("exposure", "weights")
            if getattr(sample, name) is not None
        }

    def __call__(self, cohort: Cohort) -> np.ndarray:
        arms, surprises = arm_columns(cohort.arm, len(cohort.levels)), self._features(cohort)
        for start in range(0, len(cohort), _SLAB_ROWS):
            rows = slice(start, start + _SLAB_ROWS)
            surprises[rows] -= self._design(cohort.x[rows], arms[rows]) @ self._slopes
        sizes = [np.log(getattr(cohort, name) + typical) for name, typical in self._typical.items()]
        # The effect may vary with the covariate, so each arm has its own slope in the outcome.
        return np.column_stack([arms, surprises, arms * surprises[:, :1], *sizes])

    def _design(self, x: np.ndarray, arms: np.ndarray) -> np.ndarray:
        terms = (x[:, self._columns] - self._centre) / self._scale
        bends = [np.abs(terms)] if self._bent else []
        return np.hstack([outcome_design(arms, terms, self._by_arm), x[:, self._markers], *bends])
