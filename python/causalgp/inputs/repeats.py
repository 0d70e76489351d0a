"""Tell a table that repeats its rows from one whose rows agree by chance."""

import numpy as np
import pandas as pd

_LEAST_SHARE = 0.02  # Fewer repeats than this narrow an interval by under 2%.
_OVER_CHANCE = 5.0  # Honest rows of one person or place agree up to a few times as often as chance has it.
_FEWEST_TO_JUDGE = 30  # Distinct rows. That all of them occur an even number of times is then no accident.


def find_repeats(frame: pd.DataFrame) -> pd.Series:
    """For each row that repeats an earlier one, that row's label. Empty if chance explains the repeats."""
    hashes = [_hashes(frame.iloc[:, position], position) for position in range(frame.shape[1])]
    whole = np.sum(hashes, axis=0)
    codes, _ = pd.factorize(whole)
    counts = np.bincount(codes)
    if len(counts) > (1 - _LEAST_SHARE) * len(frame):
        return pd.Series(dtype=object)
    multiplied = len(counts) >= _FEWEST_TO_JUDGE and np.gcd.reduce(counts) > 1
    pairs = _equal_pairs(whole)
    if not multiplied and any(
        pairs <= _OVER_CHANCE * (_chance_pairs(whole, column, pairs) + 1) for column in hashes
    ):
        return pd.Series(dtype=object)
    first = pd.Series(frame.index[np.unique(codes, return_index=True)[1][codes]], index=frame.index)
    return first[pd.Index(codes).duplicated()]


def _hashes(column: pd.Series, position: int) -> np.ndarray:
    """Sums of these identify rows. The position counts, so that swapped values make another row."""
    return pd.util.hash_array(
        pd.util.hash_pandas_object(column, index=False).to_numpy() + np.uint64(position)
    )


def _equal_pairs(hashes: np.ndarray) -> float:
    counts = np.bincount(pd.factorize(hashes)[0]).astype(float)
    return float(counts @ (counts - 1) / 2)


def _chance_pairs(whole: np.ndarray, column: np.ndarray, pairs: float) -> float:
    """The equal pairs to expect, from the pairs that differ in this column alone and how often it agrees."""
    agreement = _equal_pairs(column) / (len(column) * (len(column) - 1) / 2)
    return (_equal_pairs(whole - column) - pairs) * agreement / (1 - agreement) if agreement < 1 else 0.0
