"""Means and their errors under a study's sampling weights and clusters."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from causalgp.averaging.sandwich import sandwich
from causalgp.estimate import Estimate
from causalgp.inputs import Cohort


@dataclass(frozen=True)
class Design:
    shares: np.ndarray  # The rows' weights, which sum to 1.
    clusters: np.ndarray  # Codes from 0. Without clusters, each row is its own.

    @classmethod
    def of(cls, rows: int, weights: np.ndarray | None = None, clusters: np.ndarray | None = None) -> Self:
        shares = np.full(rows, 1 / rows) if weights is None else weights / weights.sum()
        return cls(
            shares, np.arange(rows) if clusters is None else np.unique(clusters, return_inverse=True)[1]
        )

    @classmethod
    def of_cohort(cls, cohort: Cohort) -> Self:
        return cls.of(len(cohort), cohort.weights, cohort.clusters)

    def take(self, rows: np.ndarray) -> Self:
        return self.of(int(rows.sum()), self.shares[rows], self.clusters[rows])

    def mean(self, values: np.ndarray) -> float:
        return float(self.shares @ values)

    def estimate(self, value: float, influence: np.ndarray, name: str) -> Estimate:
        """`value`, with the standard error of the mean of `influence`."""
        variance = sandwich((self.shares * (influence - self.mean(influence)))[None], self.clusters).item()
        return Estimate(
            value, np.sqrt(variance), name, n=len(influence), degrees_of_freedom=self.clusters.max()
        )
