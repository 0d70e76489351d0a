"""Random choices among rows that depend on the seed and the rows' contents, never on their order."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np

from causalgp.inputs.cohort import Cohort

_SLAB_ROWS = 8192  # Keeps the temporary arrays in cache.


def canonical_order(cohort: Cohort) -> np.ndarray:
    """Positions (n,) that sort the rows by content. Only rows alike in every field keep the order given.

    The first key is the distance from the middle of the covariates' ranges, which changes with neither their
    units, their signs nor their order. The outcome only breaks ties.
    """
    x = cohort.x
    low, high = x.min(axis=0), x.max(axis=0)
    middle, span = (low + high) / 2, np.where(high > low, high - low, 1)
    slabs = (x[start : start + _SLAB_ROWS] for start in range(0, len(x), _SLAB_ROWS))
    distance = np.concatenate([np.square((slab - middle) / span).sum(axis=1) for slab in slabs])
    others = (cohort.arm, cohort.weights, cohort.clusters, cohort.y, cohort.event, cohort.exposure)
    return _sort_by(distance, chain(x.T, (values for values in others if values is not None)))


def deal_folds(cohort: Cohort, folds: int, seed: Any = 0) -> np.ndarray:
    """A fold, 0 to folds − 1, for each row. Rows, or whole clusters, are dealt evenly within arms."""
    arms = len(cohort.levels)
    rng = np.random.default_rng(seed)
    if cohort.clusters is None:
        shuffled = rng.permutation(canonical_order(cohort))
        dealt = shuffled[np.argsort(cohort.arm[shuffled].astype(np.int8), kind="stable")]
    else:
        cells = cohort.clusters * arms + cohort.arm
        rows = np.bincount(cells, minlength=(cohort.clusters.max() + 1) * arms).reshape(-1, arms)
        shuffled = rng.permutation(len(rows))
        shares = (rows / rows.sum(axis=1, keepdims=True))[shuffled]
        # The rarest arm is the main key, since its clusters most need to be spread out.
        dealt = shuffled[np.lexsort(shares.T[np.argsort(-np.count_nonzero(rows, axis=0), kind="stable")])]
    fold = np.empty(len(dealt), dtype=np.int64)
    fold[dealt] = np.arange(len(dealt)) % folds
    return fold if cohort.clusters is None else fold[cohort.clusters]


def _sort_by(first: np.ndarray, tie_breakers: Iterable[np.ndarray]) -> np.ndarray:
    """As `np.lexsort`, but each further key sorts only the rows that are still tied."""
    order = np.argsort(first, kind="stable")
    tied = np.diff(first[order]) == 0  # Between each row in order and the next.
    for key in tie_breakers:
        if not tied.any():
            break
        values = key[order]
        if not (tied & (values[1:] != values[:-1])).any():
            continue
        starts = np.r_[True, ~tied]
        places = np.flatnonzero(~starts | np.r_[tied, False])
        moved = places[np.lexsort((values[places], starts.cumsum()[places]))]
        order[places], values[places] = order[moved], values[moved]
        tied &= values[1:] == values[:-1]
    return order
