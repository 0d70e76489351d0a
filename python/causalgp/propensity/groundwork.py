"""The part of a fit that does not depend on the method, for several estimators to share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from causalgp.gaps import completions
from causalgp.inputs import Cohort
from causalgp.propensity.crossfit import CrossFitting
from causalgp.propensity.scores import Scores, resolve_scores


@dataclass(frozen=True, eq=False)
class Groundwork:
    """A cohort's completions and their logistic scores. It is several times the size of the data."""

    cohort: Cohort
    random_state: int | None

    @cached_property
    def scored(self) -> list[tuple[Cohort, Scores]]:
        crossfit = CrossFitting(random_state=self.random_state)
        completed = completions(self.cohort, seed_of_gaps(self.random_state))
        return [(full, resolve_scores(full, None, None, crossfit)) for full in completed]


def seed_of_gaps(random_state: int | None) -> int:
    return int(np.random.default_rng(random_state).integers(2**31))
