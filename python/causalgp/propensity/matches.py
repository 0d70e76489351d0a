"""The result of matching."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from causalgp.averaging.checks import sampling_weights
from causalgp.errors import InputError
from causalgp.inputs import Cohort
from causalgp.propensity.links import Links, Space, stable_order
from causalgp.schema import saved

MAX_SHARED_PAIRS = 20_000_000
_NEARBY_ROWS = 50  # Dividing by their mean weight leaves about 1 / 50 of the bias from sampling.
_BATCH_ROWS = 100_000


@saved("PropensityMatching.Matches")
@dataclass(frozen=True, eq=False, repr=False)
class Matches:
    """A matched sample. Rows are identified by position; `index` holds their labels.

    `weights` (n,) includes any sampling weights, is zero for unmatched rows and has mean 1 over each arm's
    matched rows. `caliper` is the width used, in the units of the distance score, or None.
    `history` has a row for each round of the balance loop, and `balanced` says whether it met `max_smd`;
    both are None when the loop was not asked for.
    """

    t: np.ndarray
    index: pd.Index
    estimand: str
    weights: np.ndarray
    caliper: float | None
    links: tuple[Links, ...]
    notes: tuple[str, ...] = ()
    history: pd.DataFrame | None = None
    balanced: bool | None = None

    @property
    def n_treated(self) -> int:
        """The number of distinct treated rows matched."""
        return int(np.count_nonzero(self.weights[self.t]))

    @property
    def n_control(self) -> int:
        """The number of distinct control rows matched."""
        return int(np.count_nonzero(self.weights[~self.t]))

    @property
    def n_pairs(self) -> int:
        return sum(int(links.set_sizes.sum()) for links in self.links)

    @property
    def pairs(self) -> np.ndarray:
        """(n_pairs, 2) row positions, treated then control. For the ATE a pair may occur twice."""
        return self._listing[0]

    @property
    def distances(self) -> np.ndarray:
        """The distance within each of `pairs`."""
        return self._listing[1]

    @cached_property
    def _listing(self) -> tuple[np.ndarray, np.ndarray]:
        if self.n_pairs > MAX_SHARED_PAIRS + sum(len(links.source) for links in self.links):
            raise InputError(
                f"Shared ties make {self.n_pairs:,} pairs, and at most {MAX_SHARED_PAIRS:,} can be listed. "
                "Use the weights, or ties='random'."
            )
        pairs, distances = [], []
        for links in map(Links.to_pairs, self.links):
            ends = np.column_stack([links.focal[links.source], links.candidates[links.target]])
            order = stable_order(ends[:, 0])
            pairs.append(ends[order] if self.t[links.focal[0]] else ends[order, ::-1])
            distances.append(links.distance[order])
        return np.concatenate(pairs), np.concatenate(distances)

    def __repr__(self) -> str:
        caliper = "no caliper" if self.caliper is None else f"caliper {self.caliper:.4g}"
        return (
            f"Matches({self.estimand.upper()}: {self.n_pairs:,} pairs of {self.n_treated:,} of "
            f"{self.t.sum():,} treated and {self.n_control:,} of {(~self.t).sum():,} controls, {caliper})"
        )


def relative_weights(cohort: Cohort, space: Space, kept: np.ndarray) -> np.ndarray:
    """Each row's sampling weight over the mean of those near it in its arm.

    Matching picks among the sampled rows. This factor makes it, on average, a pick among the population's.
    """
    relative = np.ones(len(cohort))
    if cohort.weights is None:
        return relative
    for arm in (cohort.t, ~cohort.t):
        rows = np.flatnonzero(kept & arm)
        for batch in np.array_split(rows, len(rows) // _BATCH_ROWS + 1):
            near = Links.nearest(space, batch, space, rows, min(_NEARBY_ROWS, len(rows)))
            relative[batch] = cohort.weights[batch] / near.matched_mean(cohort.weights)
    return relative


def matching_weights(cohort: Cohort, directions: tuple[Links, ...], relative: np.ndarray) -> np.ndarray:
    """A matched focal row keeps its sampling weight and shares as much among its matches, each times its
    `relative` weight. Each arm is then rescaled.
    """
    t, weights, sampling = cohort.t, np.zeros(len(cohort)), sampling_weights(cohort)
    for links in directions:
        weights[links.focal] += sampling[links.focal] * (links.set_sizes > 0)
        weights[links.candidates] += links.usage(sampling) * relative[links.candidates]
    if weights.any():
        treated, control = (np.count_nonzero(arm & (weights > 0)) / (weights * arm).sum() for arm in (t, ~t))
        weights *= np.where(t, treated, control)
    return weights
