"""What every method returns for a cohort."""

from dataclasses import dataclass

import numpy as np

from causalgp.estimate import normal_bounds


@dataclass(frozen=True)
class Answer:
    """`effects` stacks the estimates and their 95% bounds, and `average` does so for the ATE.

    `seconds` is the processor time for the fit and all its individual intervals.
    """

    effects: np.ndarray | None = None
    average: np.ndarray | None = None
    in_cluster: np.ndarray | None = None
    seconds: float | None = None


def with_bounds(value: np.ndarray, stderr: np.ndarray) -> np.ndarray:
    return np.array([value, *normal_bounds(value, stderr, 0.05)])
