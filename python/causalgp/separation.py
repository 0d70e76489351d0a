"""Naming the covariates that decide the treatment."""

from typing import NamedTuple

import numpy as np
from scipy.special import betaln

from causalgp.inputs import Cohort

_NAMED = 5
_BY_CHANCE = 0.05
_BLOCK_ROWS = 4096


class Separation(NamedTuple):
    cause: str  # Empty if no column separates any rows
    complete: bool  # One column tells every row's arm, in a cohort too large for that to be chance


def single_causes(cohort: Cohort) -> Separation:
    """Look for columns with a value on one side of which only one arm is found."""
    deciding, partial = [], []
    for position in _separating_columns(cohort):
        name, column = cohort.encoding.names[position], cohort.x[:, position]
        arms = {"control": column[~cohort.t], "treated": column[cohort.t]}
        for (low_arm, low), (high_arm, high) in (tuple(arms.items()), tuple(arms.items())[::-1]):
            if low.max() > high.min():
                continue
            above, below = np.count_nonzero(high > low.max()), np.count_nonzero(low < high.min())
            if above + below == len(column):
                deciding.append(f"{name!r} decides the treatment")
            elif above:
                partial.append(f"all {above:,} rows with {name!r} above {low.max():g} are {high_arm}")
            else:
                partial.append(f"all {below:,} rows with {name!r} below {high.min():g} are {low_arm}")
    # A column of noise puts the arms in order with probability 2 / (rows choose treated).
    chance = 2 * cohort.x.shape[1] * (len(cohort) + 1) * np.exp(betaln(*np.bincount(cohort.t) + 1))
    return Separation("; ".join((deciding + partial)[:_NAMED]), bool(deciding and chance < _BY_CHANCE))


def _separating_columns(cohort: Cohort) -> np.ndarray:
    """The varying columns whose ranges in the two arms at most touch. The first rows rule out most."""
    columns = np.arange(cohort.x.shape[1])
    low, high = np.full((2, len(columns)), np.inf), np.full((2, len(columns)), -np.inf)
    for start in range(0, len(cohort), _BLOCK_ROWS):
        rows = slice(start, start + _BLOCK_ROWS)
        x, t = cohort.x[rows, columns], cohort.t[rows]
        for arm, values in enumerate((x[~t], x[t])):
            low[arm] = np.minimum(low[arm], values.min(axis=0, initial=np.inf))
            high[arm] = np.maximum(high[arm], values.max(axis=0, initial=-np.inf))
        apart = (high <= low[::-1]).any(axis=0)
        columns, low, high = columns[apart], low[:, apart], high[:, apart]
        if not len(columns):
            break
    return columns[low.min(axis=0) < high.max(axis=0)]


def combined_cause(cohort: Cohort, slopes: np.ndarray) -> str:
    """The covariates that carry the diverging log odds, given each encoded column's coefficient."""
    size = np.abs(slopes) * cohort.x.std(axis=0)
    leading = [cohort.encoding.sources[j] for j in np.argsort(-size) if size[j] > 0.1 * size.max()]
    names = ", ".join(map(repr, list(dict.fromkeys(leading))[:_NAMED]))
    return f"a combination of covariates, led by {names}, decides the treatment"
