"""Scores for individual effects, where the truth is known."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from causalgp.errors import InputError


def _same_shape(**named: ArrayLike) -> list[NDArray[np.float64]]:
    """Refuse what would broadcast: (n, 1) against (n,) gives a plausible but wrong score."""
    arrays = {name: np.asarray(values, dtype=np.float64) for name, values in named.items()}
    if len({array.shape for array in arrays.values()}) > 1:
        shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
        raise InputError(f"The shapes differ: {shapes}.")
    for name, array in arrays.items():
        if array.size == 0 or np.isnan(array).any():
            raise InputError(f"{name} is empty or has missing values.")
    return list(arrays.values())


def root_pehe(estimate: ArrayLike, truth: ArrayLike) -> float:
    """√PEHE: the root mean square error of individual effects."""
    estimate, truth = _same_shape(estimate=estimate, truth=truth)
    return float(np.sqrt(np.mean((estimate - truth) ** 2)))


def coverage(lower: ArrayLike, upper: ArrayLike, truth: ArrayLike) -> float:
    """The share of intervals that hold the truth, ends included."""
    lower, upper, truth = _same_shape(lower=lower, upper=upper, truth=truth)
    return float(np.mean((lower <= truth) & (truth <= upper)))
