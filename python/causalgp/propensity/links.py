"""Who is matched to whom, in memory linear in the rows however many are tied."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from causalgp import _matching
from causalgp.schema import saved


@dataclass(frozen=True)
class Space:
    """Where rows lie: `coordinates` (n, d), `score` (n,) and `stratum` (n,).

    Distance is Euclidean, or the difference in score when d = 0. Calipers always bound the score.
    """

    coordinates: np.ndarray
    score: np.ndarray
    stratum: np.ndarray

    @classmethod
    def euclidean(cls, coordinates: np.ndarray) -> Self:
        return cls(coordinates, np.zeros(len(coordinates)), np.zeros(len(coordinates), dtype=np.int64))

    def side(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.coordinates.take(rows, axis=0), self.score[rows], self.stratum[rows]

    def cells(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Group identical rows: each row's cell, numbered by first appearance, and a row from each cell."""
        coordinates, score, stratum = self.side(rows)
        cell, distinct = pd.factorize(score)
        for column in (stratum, *coordinates.T):
            if len(distinct) < len(rows):
                cell, distinct = pd.factorize(cell * len(rows) + pd.factorize(column)[0])
        representative = np.empty(len(distinct), dtype=np.int64)
        representative[cell] = rows
        return cell, representative


@saved("PropensityMatching.Links")
@dataclass(frozen=True)
class Links:
    """Focal rows and their matches. Rows are grouped in cells, numbered by first appearance, and link k
    joins every row of focal cell `source[k]` to every row of candidate cell `target[k]`. Links are sorted by
    source.
    """

    focal: np.ndarray
    focal_cell: np.ndarray
    candidates: np.ndarray
    candidate_cell: np.ndarray
    source: np.ndarray
    target: np.ndarray
    distance: np.ndarray

    @classmethod
    def from_pairs(
        cls,
        focal: np.ndarray,
        candidates: np.ndarray,
        source: np.ndarray,
        target: np.ndarray,
        distance: np.ndarray,
    ) -> Self:
        """Links between single rows; `source` and `target` are positions in `focal` and `candidates`."""
        order = stable_order(source)
        own_cells = np.arange(len(focal)), np.arange(len(candidates))
        return cls(
            focal, own_cells[0], candidates, own_cells[1], source[order], target[order], distance[order]
        )

    @classmethod
    def nearest(
        cls,
        focal_space: Space,
        focal: np.ndarray,
        candidate_space: Space,
        candidates: np.ndarray,
        ratio: int,
        caliper: float = np.inf,
    ) -> Self:
        """Each focal row's `ratio` nearest candidates and all that tie with the last, with replacement."""
        focal_cell, focal_points = focal_space.cells(focal)
        candidate_cell, candidate_points = candidate_space.cells(candidates)
        found = _matching.match_nearest(
            focal_space.side(focal_points),
            candidate_space.side(candidate_points),
            np.bincount(candidate_cell),
            ratio,
            caliper,
        )
        return cls(focal, focal_cell, candidates, candidate_cell, *found)

    @cached_property
    def set_sizes(self) -> np.ndarray:
        """The number of matches of each focal row."""
        return self._sum_over_matches(None).astype(np.int64)

    def matched_mean(self, values: np.ndarray) -> np.ndarray:
        """For each focal row, the mean over its matches of `values`, indexed by row; zero if it has none."""
        return self._sum_over_matches(values[self.candidates]) / np.maximum(self.set_sizes, 1)

    def usage(self, weights: np.ndarray, power: int = 1) -> np.ndarray:
        """For each candidate, the sum over its sets of (the focal row's weight / the set's size) ** power."""
        per_cell = np.bincount(
            self.focal_cell, (weights[self.focal] / np.maximum(self.set_sizes, 1)) ** power
        )
        return np.bincount(self.target, per_cell[self.source], len(self.candidates))[self.candidate_cell]

    def _sum_over_matches(self, values: np.ndarray | None) -> np.ndarray:
        """None counts the matches."""
        per_cell = np.bincount(self.candidate_cell, values)
        return np.bincount(self.source, per_cell[self.target], len(self.focal))[self.focal_cell]

    def to_pairs(self, at_most: int | None = None) -> Links:
        """The same links between single rows, keeping each focal row's first `at_most` matches.

        Where only part of a cell is needed its rows are used in rotation, which spreads the weight evenly.
        """
        cell_size = np.bincount(self.candidate_cell)
        if (
            at_most is None
            and len(cell_size) == len(self.candidates)
            and self.focal_cell[-1] == len(self.focal) - 1
        ):
            return self
        links_of_cell = np.bincount(self.source, minlength=len(self.focal))
        row, offset = _runs(links_of_cell[self.focal_cell])
        link = _starts(links_of_cell)[self.focal_cell[row]] + offset
        cell = self.target[link]
        wanted = cell_size[cell]
        if at_most is not None:
            before = _starts(wanted)
            wanted = np.clip(at_most - (before - before[np.arange(len(link)) - offset]), 0, wanted)
        use, _ = _runs(wanted)
        use = use[stable_order(cell[use])]
        _, turn = _runs(np.bincount(cell[use]))
        members = stable_order(self.candidate_cell)
        chosen = members[_starts(cell_size)[cell[use]] + turn % cell_size[cell[use]]]
        return Links.from_pairs(self.focal, self.candidates, row[use], chosen, self.distance[link[use]])


def stable_order(codes: np.ndarray) -> np.ndarray:
    """A stable argsort of row numbers or cells, through NumPy's far faster vectorised sort of values."""
    return np.sort(codes << 32 | np.arange(len(codes))) & 0xFFFFFFFF


def _starts(lengths: np.ndarray) -> np.ndarray:
    return np.cumsum(lengths) - lengths


def _runs(lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For consecutive runs of these lengths: each element's run, and its offset within the run."""
    run = np.repeat(np.arange(len(lengths)), lengths)
    return run, np.arange(len(run)) - _starts(lengths)[run]
