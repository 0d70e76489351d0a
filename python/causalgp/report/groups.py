"""Splitting the rows by a covariate's levels or ranges, into groups that are large enough to show."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from causalgp.report.privacy import FEWEST_SHOWN, pooled
from causalgp.report.units import plain

_MOST_LEVELS = 6
_CUT_DIGITS = 2  # Significant digits of the spread between cuts.
_EPOCH = pd.Timestamp(0)


class Group(NamedTuple):
    label: str
    centre: object  # The median of a range; None for a level.
    members: np.ndarray


def split(values: pd.Series, ranges: int) -> list[Group]:
    """Disjoint groups: at most `ranges` ranges of many ordered values, or levels. Enough gaps form one."""
    if values.count() < FEWEST_SHOWN:
        groups = []
    elif values.dtype.kind in "iufMm" and values.nunique() > _MOST_LEVELS:
        groups = _ranges(values, ranges)
    else:
        levels = pooled(values, _MOST_LEVELS).cat
        groups = [
            Group(name, None, (levels.codes == code).to_numpy())
            for code, name in enumerate(levels.categories)
        ]
    if values.isna().sum() >= FEWEST_SHOWN:
        groups.append(Group("(missing)", None, values.isna().to_numpy()))
    return groups


def _ranges(values: pd.Series, ranges: int) -> list[Group]:
    """Each range ends at a round number and includes it, so a heap of equal values stays together.

    The outer ranges are open, since the least and the greatest value are one row's.
    """
    numbers, spell = _as_numbers(values)
    recorded = np.sort(numbers[~np.isnan(numbers)])
    whole = bool((recorded == recorded.round()).all())
    cuts = np.quantile(recorded, np.arange(1, ranges) / ranges, method="inverted_cdf")
    if not whole:
        spread = np.ptp(cuts) or np.ptp(recorded)
        cuts = cuts.round(_CUT_DIGITS - 1 - math.floor(math.log10(spread)))
    bounds, placed = [-np.inf], 0
    for cut in np.unique(cuts):
        below = int(np.searchsorted(recorded, cut, side="right"))
        if min(below - placed, len(recorded) - below) >= FEWEST_SHOWN:
            bounds.append(cut)
            placed = below
    groups = []
    for low, high in zip(bounds, [*bounds[1:], np.inf], strict=True):
        members = (numbers > low) & (numbers <= high)
        alike = np.ptp(numbers[members]) == 0
        label = spell(numbers[members][0]) if alike else _range_label(low, high, whole, spell)
        groups.append(Group(label, values[members].median(), members))
    return groups


def _range_label(low: float, high: float, whole: bool, spell: Callable[[float], str]) -> str:
    if np.isinf(low):
        return "all" if np.isinf(high) else f"up to {spell(high)}"
    if np.isinf(high):
        return f"from {spell(low + 1)}" if whole else f"over {spell(low)}"
    return f"{spell(low + 1) if whole else f'over {spell(low)}'} to {spell(high)}"


def _as_numbers(values: pd.Series) -> tuple[np.ndarray, Callable[[float], str]]:
    """The values as floats, dates and durations in days, and how to write one."""
    day = pd.Timedelta(days=1)
    if values.dtype.kind == "M":
        days = (values.dt.tz_localize(None) - _EPOCH) // day
        return days.to_numpy(float, na_value=np.nan), lambda days: str(np.datetime64(int(days), "D"))
    if values.dtype.kind == "m":
        return (values / day).to_numpy(float, na_value=np.nan), lambda days: f"{plain(days)} days"
    return values.to_numpy(float, na_value=np.nan), plain
