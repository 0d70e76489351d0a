"""Find a few values that lie apart from the rest of their column: codes for a gap, and typing slips.

A group at either end of a column is stray if a wide gap parts it from the rest, it could move a mean by half
a standard error, and the rest's own tail does not explain the gap. The last lets heavy tails pass.
"""

import re
from statistics import median_low

import numpy as np

_MOST_VALUES = 10  # More distinct values than this are a population of their own.
_MOST_SHARE = 0.08  # Of the rows, for values that are neither codes nor one value very far out.
_VERY_FAR = 10.0  # In spreads of the rest.
_OVER_LAST_STEPS = 4.0  # Round answers such as 100, 200 and 500 widen their steps up to threefold.
_TAIL_ROWS = 30  # From which the weight of the rest's tail is judged.
_LIGHT_TAIL = 4.0  # The farthest value from the median, over the lowest decile's distance. Normal: about 2.5.

# The chance of so wide a gap in an honest tail, under which a group is stray. It is small, since a table has
# many columns. But an honest extreme is seldom spelled as a code is, or follows a rest with light tails.
_CHANCE = {("any", "heavy"): 1e-5, ("any", "light"): 1e-2, ("code", "heavy"): 2e-2, ("code", "light"): 1e-1}
_CODE = re.compile(r"([6-9])\1*(\.\1+)?|9+[5-8]")  # As 9, 77, 99.9 and 998 are.


def find_strays(values: np.ndarray) -> np.ndarray:
    """The distinct stray values, in order. Gaps and infinities are ignored."""
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    low = _count_strays(-distinct[::-1], counts[::-1], sign=-1)
    high = _count_strays(distinct, counts, sign=1)
    return np.concatenate([distinct[:low], distinct[len(distinct) - high :]])


def _count_strays(distinct: np.ndarray, counts: np.ndarray, sign: int) -> int:
    """How many of the highest values are stray. `distinct` ascends, and is the column times `sign`."""
    below, ends_in_code = np.cumsum(counts), _are_codes(sign * distinct[-1:], 0.0)
    for cut in range(max(len(distinct) - _MOST_VALUES, 2), len(distinct)):
        share = 1 - below[cut - 1] / below[-1]
        # The rest's lowest tenth is passed over, since it may hold strays of its own.
        origin = min(int(below.searchsorted(below[cut - 1] / 10)), cut - 2)
        top, group = distinct[cut - 1], distinct[cut:]
        gap, spread = group[0] - top, top - distinct[origin]
        if share >= 0.5 or not (ends_in_code or gap >= spread):
            continue
        steps = np.diff(distinct[max(cut - _MOST_VALUES, 0) : cut]).tolist()
        step = median_low(steps)
        if gap < 2 * step:
            continue
        # One value that skips a single step, as 7 days a week does after 5, may be a real answer.
        if group[-1] - top >= 3 * step and _are_codes(sign * group, sign * top):
            spelling = "code"
        elif gap >= max(spread, _OVER_LAST_STEPS * max(steps[-3:])) and (
            share <= _MOST_SHARE or (len(group) == 1 and gap >= _VERY_FAR * spread)
        ):
            spelling = "any"
        else:
            continue
        median = distinct[below.searchsorted(below[cut - 1] / 2)]
        light = max(top - median, median - distinct[0]) <= _LIGHT_TAIL * max(median - distinct[origin], step)
        chance = _chance_of_gap(distinct[origin:], counts[origin:], cut - origin)
        if chance < _CHANCE[spelling, "light" if light else "heavy"] and _moves_mean(distinct, counts, cut):
            return len(group)
    return 0


def _are_codes(group: np.ndarray, nearest: float) -> bool:
    """Whether all are spelled as codes are, or are negative whole numbers under a rest that is not."""
    negative = nearest >= 0 and (group < 0).all() and (group == group.round()).all()
    return bool(negative or all(_CODE.fullmatch(f"{abs(value):.7g}".split("e")[0]) for value in group))


def _moves_mean(distinct: np.ndarray, counts: np.ndarray, cut: int) -> bool:
    deviations = distinct - np.average(distinct[:cut], weights=counts[:cut])
    return bool(2 * counts[cut:] @ deviations[cut:] >= np.sqrt(counts[:cut] @ deviations[:cut] ** 2))


def _chance_of_gap(distinct: np.ndarray, counts: np.ndarray, cut: int) -> float:
    """The chance of the gap below `distinct[cut]`, in a power tail as heavy as that of the values under it.

    In such a tail, i log(xᵢ / xᵢ₊₁) for the i-th highest row are independent exponentials (Rényi), so their
    ratio has an F distribution. Tied rows are first spread over the step below them, as if unrounded.
    """
    steps = np.diff(distinct[:cut])
    heights = distinct - distinct[0] + np.median(steps[:_MOST_VALUES])
    edges = np.cumsum(np.append(0, counts[cut - 1 : 0 : -1]))  # Rows of the rest above each of its values.
    rows = min(_TAIL_ROWS, edges[-1])
    tail = np.log(np.interp(np.arange(rows + 1), edges, heights[cut - 1 :: -1]))
    strays = counts[cut:].sum()
    start = heights[cut] - min(steps[-1], (heights[cut] - heights[cut - 1]) / 2)
    ratio = strays * (np.log(start) - tail[0]) / (-np.diff(tail) @ (strays + np.arange(1, rows + 1)))
    return float((1 + ratio) ** -rows)
