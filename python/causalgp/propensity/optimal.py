"""Optimal matching without replacement.

In order of priority: as many focal rows as possible get a first match, then a second and so on, and then
the total distance is least. Each focal row appears once for each match wanted, and skipping an earlier
copy costs more than any saving in distance.
"""

from multiprocessing.pool import ThreadPool

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from causalgp.errors import InputError
from causalgp.propensity.links import Links, Space

# Limits on ratio × focal rows × candidates within one exact stratum.
MAX_SCORE_CELLS = 1_000_000_000  # Two bits each
MAX_COVARIATE_CELLS = 25_000_000  # A few doubles each
_QUICK_CELLS = 500_000


def match_optimally(
    space: Space, focal: np.ndarray, candidates: np.ndarray, ratio: int, caliper: float
) -> Links:
    on_score = space.coordinates.shape[1] == 0
    focal_groups, candidate_groups = (
        pd.Series(rows).groupby(space.stratum[rows]).indices for rows in (focal, candidates)
    )
    problems = [(own, candidate_groups[key]) for key, own in focal_groups.items() if key in candidate_groups]
    largest = max((min(ratio, len(other)) * len(own) * len(other) for own, other in problems), default=0)
    limit = MAX_SCORE_CELLS if on_score else MAX_COVARIATE_CELLS
    if largest > limit:
        raise InputError(
            f"Optimal matching is limited to {limit:,} for ratio × treated × controls in one exact stratum, "
            f"and this has {largest:,}. Use method='greedy', or split the problem with exact=."
        )

    found = [(np.empty(0, dtype=np.int64), np.empty(0, dtype=np.int64), np.empty(0))]
    for own, other in problems:
        rounds = min(ratio, len(other))
        copies, priority = np.tile(own, rounds), np.repeat(np.arange(rounds, 0, -1), len(own))
        if on_score:
            i, j, distance = _align(
                space.score[focal[copies]], space.score[candidates[other]], priority, caliper
            )
        else:
            i, j, distance = _assign(space, focal[copies], candidates[other], priority, caliper)
        found.append((copies[i], other[j], distance))
    return Links.from_pairs(focal, candidates, *map(np.concatenate, zip(*found, strict=True)))


def _align(
    focal: np.ndarray, candidates: np.ndarray, priority: np.ndarray, caliper: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """On a line some optimal matching has no crossing pairs, so it is an alignment of two sorted lists."""
    focal_order, candidate_order = np.argsort(focal, kind="stable"), np.argsort(candidates, kind="stable")
    line = candidates[candidate_order]
    longest = min(caliper, float(np.ptp(np.r_[focal, candidates])))
    penalty = (min(len(focal), len(candidates)) + 1) * (longest or 1)
    # best[j] is the least cost of the focal rows so far, using the first j candidates only.
    best = np.zeros(len(line) + 1)
    choices = []
    for i in focal_order:
        gap = np.abs(line - focal[i])
        paired = np.where(gap <= caliper, best[:-1] + gap, np.inf)
        best += penalty * priority[i]
        pairs_here = paired <= best[1:]
        np.minimum(best[1:], paired, out=best[1:])
        np.minimum.accumulate(best, out=best)
        choices.append(np.packbits([best[1:] < best[:-1], pairs_here], axis=1))
        best -= best[-1]  # Only differences matter, and small values keep their precision.

    pairs, end = [], len(line)
    for i, packed in zip(focal_order[::-1], choices[::-1], strict=True):
        improves, pairs_here = np.unpackbits(packed, axis=1, count=len(line)).view(bool)[:, :end]
        if not improves.any():
            break
        end -= int(improves[::-1].argmax())
        if pairs_here[end - 1]:
            end -= 1
            pairs.append((i, candidate_order[end]))
    rows, columns = np.array(pairs, dtype=np.int64).reshape(-1, 2).T
    return rows, columns, np.abs(focal[rows] - candidates[columns])


def _assign(
    space: Space, focal: np.ndarray, candidates: np.ndarray, priority: np.ndarray, caliper: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    cost = cdist(space.coordinates[focal], space.coordinates[candidates])
    forbidden = np.abs(space.score[focal, None] - space.score[candidates]) > caliper
    # An allowed pair earns back its row's penalty; a forbidden one stands for no match, and earns nothing.
    cost -= ((min(cost.shape) + 1) * (cost.max() or 1) * priority)[:, None]
    cost[forbidden] = 0
    if cost.size < _QUICK_CELLS:
        rows, columns = linear_sum_assignment(cost)
    else:
        with ThreadPool(1) as pool:  # SciPy's solver never checks for Ctrl-C, but waiting for it does.
            rows, columns = pool.apply(linear_sum_assignment, (cost,))
    allowed = ~forbidden[rows, columns]
    rows, columns = rows[allowed], columns[allowed]
    offsets = space.coordinates[focal[rows]] - space.coordinates[candidates[columns]]
    return rows, columns, np.linalg.norm(offsets, axis=1)
