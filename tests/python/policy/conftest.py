import numpy as np
import pytest

from causalgp.inputs import make_cohort


class Lines:
    """A model of a trial that is quick enough to fit hundreds of times: least squares in each arm."""

    def __init__(self, cohort):
        self.cohort_, self.arms_ = cohort, cohort.levels
        design = np.column_stack([np.ones(len(cohort)), cohort.x])
        arms = cohort.arm == np.arange(len(cohort.levels))[:, None]
        self.slopes = np.column_stack([np.linalg.lstsq(design[arm], cohort.y[arm])[0] for arm in arms])

    def _potential_outcomes(self, x):
        return self.slopes[0] + x @ self.slopes[1:]

    def robust_scores(self, cohort=None):
        rows = self.cohort_ if cohort is None else cohort
        expected = self._potential_outcomes(rows.x)
        had = rows.arm[:, None] == np.arange(len(self.arms_))
        return expected + had * (rows.y[:, None] - expected) * len(self.arms_)

    def refit(self, cohort):
        return type(self)(cohort)


@pytest.fixture
def lines():
    return lambda *columns, **roles: Lines(make_cohort(*columns, **roles))
