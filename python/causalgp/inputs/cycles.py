"""The yearly and weekly cycles of a date, each as a sine and a cosine. Dates are days since 1970-01-01."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

_PERIODS = {"yearly": 365.2425, "weekly": 7.0}
_FEWEST_DAYS = 20
_FEWEST_TURNS = 1.25  # A cycle that does not come round again is part of the trend.
_FEWEST_PHASES = 4  # Of seven equal parts of the cycle. Quarterly dates have four, and yearly ones one.


def day_counts(days: np.ndarray) -> Counter[int]:
    """The rows on each whole day, gaps aside. Counts add across partitions."""
    distinct, counts = np.unique(np.floor(days[~np.isnan(days)]).astype(np.int64), return_counts=True)
    return Counter(dict(zip(distinct.tolist(), counts.tolist(), strict=True)))


def cycles_shown(counts: Counter[int]) -> tuple[str, ...]:
    """The cycles that these days can show: they span it, fall all round it, and are fine enough for it."""
    days = np.sort(np.fromiter(counts, dtype=np.int64, count=len(counts)))
    return tuple(
        cycle
        for cycle, period in _PERIODS.items()
        if len(days) >= _FEWEST_DAYS
        and days[-1] - days[0] >= _FEWEST_TURNS * period
        and len(np.unique(days % period * 7 // period)) >= _FEWEST_PHASES
        and np.diff(days).min() < 2 * period  # Dates that stand for months say nothing of weekdays.
    )


def cycle_names(name: str, cycles: Sequence[str]) -> tuple[str, ...]:
    return tuple(f"{name} ({cycle} {wave})" for cycle in cycles for wave in ("sine", "cosine"))


def cycle_values(days: np.ndarray, cycles: Sequence[str]) -> np.ndarray:
    """(rows, 2 × cycles), in the order of `cycle_names`. The time of day does not count."""
    periods = np.array([_PERIODS[cycle] for cycle in cycles])
    angles = 2 * np.pi * (np.floor(days)[:, None] % periods) / periods
    return np.stack([np.sin(angles), np.cos(angles)], axis=2).reshape(len(days), 2 * len(cycles))


def cycle_means(counts: Counter[int], cycles: Sequence[str]) -> list[float]:
    days, rows = np.array(list(counts), dtype=float), np.array(list(counts.values()))
    return (rows @ cycle_values(days, cycles) / rows.sum()).tolist() if cycles else []
