"""Rubin's rules."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from causalgp.schema import saved


@saved("Cohort.Pooled")
@dataclass(frozen=True, eq=False)
class Pooled:
    """k estimates, combined over the completions of a cohort."""

    mean: np.ndarray  # (k,)
    covariance: np.ndarray  # (k, k), in all.
    between: np.ndarray  # (k, k): the part of `covariance` that is due to the gaps.
    draws: int

    def take(self, positions: list[int]) -> Pooled:
        block = np.ix_(positions, positions)
        return Pooled(self.mean[positions], self.covariance[block], self.between[block], self.draws)

    def degrees_of_freedom(self, gradient: ArrayLike, complete: float = math.inf) -> float:
        """For Student's interval of `gradient` · `mean`, which would have `complete` degrees without gaps.

        The two parts of the variance combine as Satterthwaite has it.
        """
        direction = np.asarray(gradient, dtype=float)
        total, between = direction @ self.covariance @ direction, direction @ self.between @ direction
        if not between > 0:
            return complete
        share = between / total
        return float(1 / (share**2 / (self.draws - 1) + (1 - share) ** 2 / complete))


def pool(means: ArrayLike, covariances: ArrayLike) -> Pooled:
    """Combine the means (m, k) and covariances (m, k, k) from m completions. One is returned as it is."""
    estimates = np.asarray(means, dtype=float)
    draws, mean = len(estimates), estimates.mean(axis=0)
    deviations = estimates - mean
    between = deviations.T @ deviations / max(draws - 1, 1) * (1 + 1 / draws)
    return Pooled(mean, np.mean(np.asarray(covariances), axis=0) + between, between, draws)
