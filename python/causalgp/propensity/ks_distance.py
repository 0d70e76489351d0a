"""Exact Kolmogorov–Smirnov distances between the arms, without sorting whole columns."""

import numpy as np

_ROWS_PER_BIN = 64
_MAX_BINS = 4096


def ks_distances(x: np.ndarray, columns: np.ndarray, t: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The largest gap between the arms' distribution functions, (unweighted/weighted, columns)."""
    signed = np.array([np.where(t, 1 / t.sum(), -1 / (~t).sum())] * 2)
    signed[1] = weights * np.where(t, 1 / weights[t].sum(), -1 / weights[~t].sum())
    distances = np.empty((2, len(columns)))
    for k, column in enumerate(columns):
        distances[:, k] = _largest_gaps(np.ascontiguousarray(x[:, column]), t, signed)
    return distances


def _largest_gaps(values: np.ndarray, t: np.ndarray, signed: np.ndarray) -> np.ndarray:
    """A histogram gives the gap at each bin's edge and bounds it inside, so few bins need sorting."""
    bins = min(len(values) // _ROWS_PER_BIN + 1, _MAX_BINS)
    low, span = values.min(), np.ptp(values)
    if span == 0:
        return np.zeros(2)
    slot = ((values - low) / span * (bins - 1)).astype(np.intp)
    by_arm = 2 * slot + t
    largest = np.empty(2)
    for stage, weights in enumerate(signed):
        falls, rises = np.bincount(by_arm, weights, 2 * bins).reshape(bins, 2).T
        net = falls + rises
        start = np.cumsum(net) - net
        at_edges = np.abs(start).max()
        open_bins = np.maximum(start + rises, -(start + falls)) > at_edges
        rows = np.flatnonzero(open_bins[slot])
        rows = rows[np.argsort(values[rows])]
        gaps = np.cumsum(weights[rows]) + np.cumsum(net * ~open_bins)[slot[rows]]
        last_of_value = np.diff(values[rows], append=np.inf) > 0
        largest[stage] = np.abs(gaps[last_of_value]).max(initial=at_edges)
    return largest
