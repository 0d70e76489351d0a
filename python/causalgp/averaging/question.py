"""What is asked of a fit: about which rows, and which summary of their outcomes."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from causalgp.inputs import Cohort
from causalgp.schema import saved

MEAN, RESTRICTED_MEAN, SURVIVAL, LOG_HAZARD = "mean", "restricted_mean", "survival", "log_hazard"


@dataclass(frozen=True)
class Target:
    """The population of an average: everyone, those in one `arm`, or the overlap; within any `subset`."""

    estimand: str
    arm: int | None = None
    subset: np.ndarray | None = None

    @classmethod
    def of(cls, estimand: str, subset: np.ndarray | None = None, pair: tuple[int, int] = (0, 1)) -> Self:
        """`pair` is the (control, treated) sides of the comparison."""
        return cls(estimand, {"atc": pair[0], "att": pair[1]}.get(estimand), subset)

    def eligible(self, cohort: Cohort) -> np.ndarray:
        """The rows, of every arm, that may take part."""
        rows = np.ones(len(cohort), dtype=bool) if self.subset is None else self.subset
        return rows if cohort.weights is None else rows & (cohort.weights > 0)

    def rows(self, cohort: Cohort) -> np.ndarray:
        """The rows whose average effect is wanted."""
        eligible = self.eligible(cohort)
        return eligible if self.arm is None else eligible & (cohort.arm == self.arm)


@saved("IPTW.Measure")
@dataclass(frozen=True)
class Measure:
    """A summary of each arm's outcomes. It has one value an arm, or one at each of the sorted `times`.

    The log hazard is that of the second arm of `pair`, against 0 for the first.
    """

    name: str = MEAN
    times: tuple[float, ...] = ()
    pair: tuple[int, int] = (0, 1)

    def describe(self, cohort: Cohort) -> tuple[str, ...]:
        """What an estimate should say of it."""
        if self.name == RESTRICTED_MEAN:
            return (f"The measure is the mean time free of the event, up to {self.times[0]:g}.",)
        if self.name == SURVIVAL:
            return (f"The measure is the probability of being free of the event at {self.times[0]:g}.",)
        return (
            () if cohort.exposure is None else ("The measure is the rows' mean rate per unit of exposure.",)
        )
