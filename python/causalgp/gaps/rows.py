"""Rows to answer for, of which some stand for several draws of their gaps."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

DRAWS = 16


@dataclass(frozen=True, eq=False)
class Rows:
    """Encoded rows to answer for. An answer for one with gaps is over its draws."""

    x: np.ndarray  # (m, d), with gaps at their means.
    incomplete: np.ndarray  # (k,): the positions of the rows that have draws.
    draws: np.ndarray  # (k, DRAWS, d)

    @classmethod
    def complete(cls, x: np.ndarray) -> Self:
        return cls(x, np.empty(0, dtype=np.int64), np.empty((0, DRAWS, x.shape[1])))

    def __len__(self) -> int:
        return len(self.x)

    @cached_property
    def whole(self) -> np.ndarray:
        """A mask of the rows without draws."""
        mask = np.ones(len(self.x), dtype=bool)
        mask[self.incomplete] = False
        return mask

    @cached_property
    def stacked(self) -> np.ndarray:
        """The rows to evaluate: the whole ones, and then each other row's draws."""
        if not len(self.incomplete):
            return self.x
        return np.concatenate([self.x[self.whole], self.draws.reshape(-1, self.x.shape[1])])

    def of_draws(self, values: np.ndarray) -> np.ndarray:
        """The part of values at `stacked` that belongs to draws, as (k, DRAWS, ...)."""
        return values[len(self.x) - len(self.incomplete) :].reshape(-1, DRAWS, *values.shape[1:])

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Values at `stacked`, as one for each row."""
        if not len(self.incomplete):
            return values
        means = np.empty((len(self.x), *values.shape[1:]))
        means[self.whole] = values[: len(self.x) - len(self.incomplete)]
        means[self.incomplete] = self.of_draws(values).mean(axis=1)
        return means

    def variance(self, values: np.ndarray) -> np.ndarray:
        """The variance (m,) that each row's gaps give to values at `stacked`."""
        variance = np.zeros(len(self.x))
        variance[self.incomplete] = self.of_draws(values).var(axis=1)
        return variance

    def bounds(self, lower: np.ndarray, upper: np.ndarray, z: float) -> tuple[np.ndarray, np.ndarray]:
        """Bounds at `stacked`, z standard deviations either side, as each row's with its gaps' share."""
        if not len(self.incomplete):
            return lower, upper
        middle, half = (lower + upper) / 2, (upper - lower) / 2
        centre, reach = self.mean(middle), np.sqrt(self.mean(half**2) + z**2 * self.variance(middle))
        # No bound passes the furthest of the draws' own, so those of a risk stay in range.
        lowest, highest = self.mean(lower), self.mean(upper)
        lowest[self.incomplete] = self.of_draws(lower).min(axis=1)
        highest[self.incomplete] = self.of_draws(upper).max(axis=1)
        return np.maximum(centre - reach, lowest), np.minimum(centre + reach, highest)

    def spread(self, weights: np.ndarray) -> np.ndarray:
        """Weights (m, ...) of the rows, as weights at `stacked` that give the same sums."""
        return np.concatenate(
            [weights[self.whole], np.repeat(weights[self.incomplete] / DRAWS, DRAWS, axis=0)]
        )
