"""The threshold, or pair of thresholds, that best picks out some rows of a sample."""

from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np

_BINS = 32
_PAIRED_COLUMNS = 20  # Every pair among this many of the columns that do best alone is tried.
_PAIRS_BY_PRODUCT = 20  # And this many more, for interactions in which neither column shows alone.
_SIMPLER_SHARE = 0.85  # One threshold is preferred while it gains this share of what two gain.


class Threshold(NamedTuple):
    """The rows whose value in `column` is at least `cut` (if `above`), or else below it."""

    column: int
    cut: float
    above: bool

    def holds(self, values: np.ndarray) -> np.ndarray:
        return values >= self.cut if self.above else values < self.cut


class RegionSearch:
    """Over a sample `x` (m, d), in which NaN meets no threshold. Cuts lie at quantiles."""

    def __init__(self, x: np.ndarray) -> None:
        columns = np.ascontiguousarray(x.T)
        self._cuts, self._bins = [], np.empty(columns.shape, dtype=np.int16)
        for values, ordered, bins in zip(columns, np.sort(columns), self._bins, strict=True):
            ordered = ordered[~np.isnan(ordered)]
            cuts = ordered[np.append(True, np.diff(ordered) > 0)[: len(ordered)]][1:]
            if len(cuts) >= _BINS:
                quantiles = ordered[np.arange(1, _BINS - 1) * len(ordered) // (_BINS - 1)]
                cuts = np.unique(np.append(quantiles.clip(cuts[0]), cuts[0]))
            self._cuts.append(cuts)
            bins[:] = np.where(np.isnan(values), _BINS, np.searchsorted(cuts, values, side="right"))

    def best(self, gains: np.ndarray) -> list[Threshold]:
        """One or two thresholds whose rows have the most of `gains` (m,); none if no rows gain."""
        histograms = np.array([np.bincount(bins, gains, _BINS + 1)[:_BINS] for bins in self._bins])
        alone = _sides(histograms)
        column, above, cut = np.unravel_index(alone.argmax(), alone.shape)
        chosen: list[tuple[Any, ...]] = [(column, above, cut)]
        most, needed = alone.max(), alone.max() / _SIMPLER_SHARE
        for first, second in self._pairs(gains):
            cells = np.bincount(self._bins[first] * (_BINS + 1) + self._bins[second], gains, (_BINS + 1) ** 2)
            cells = cells.reshape(_BINS + 1, -1)[:_BINS, :_BINS]
            totals = _sides(np.moveaxis(_sides(cells), 0, -1))
            if totals.max() > max(needed, most):
                most, at = totals.max(), np.unravel_index(totals.argmax(), totals.shape)
                chosen = [(second, *at[:2]), (first, *at[2:])]
        return [
            Threshold(int(column), float(self._cuts[column][cut]), bool(above))
            for column, above, cut in sorted(chosen)
            if most > 0 and cut < len(self._cuts[column])
        ]

    def _pairs(self, gains: np.ndarray) -> list[tuple[int, int]]:
        wanted = (gains > 0) - np.mean(gains > 0)
        counts = np.array([np.bincount(bins, minlength=_BINS + 1) for bins in self._bins])
        sums = np.array([np.bincount(bins, wanted, _BINS + 1) for bins in self._bins])
        strength = (sums**2 / np.maximum(counts, 1)).sum(axis=1) - wanted.var() * (counts > 0).sum(axis=1)
        pairs = list(combinations_with_replacement(np.argsort(-strength)[:_PAIRED_COLUMNS].tolist(), 2))
        if len(self._bins) > _PAIRED_COLUMNS:
            ranks = self._bins.astype(np.float32)
            ranks -= ranks.mean(axis=1, keepdims=True)
            ranks /= np.maximum(ranks.std(axis=1, keepdims=True), np.finfo(np.float32).tiny)
            products = np.abs(np.triu((ranks * wanted.astype(np.float32)) @ ranks.T, 1)).ravel()
            leading = np.argpartition(-products, _PAIRS_BY_PRODUCT)[:_PAIRS_BY_PRODUCT]
            pairs += [divmod(int(cell), len(ranks)) for cell in leading]
        return pairs


def _sides(histogram: np.ndarray) -> np.ndarray:
    """From totals by bin (..., bins), the totals below and above each cut: (..., 2, bins − 1)."""
    running = histogram.cumsum(axis=-1)
    return np.stack([running[..., :-1], running[..., -1:] - running[..., :-1]], axis=-2)
