"""Predictive mean matching: a gap takes the value of a recorded row for which a regression predicts the same.

Categories, counts and skewed values thereby keep their kind.
"""

import numpy as np
from pandas.util import hash_array
from scipy.spatial import KDTree

from causalgp.gaps.working import Gap, centre_and_scale, inverse_gram, standardised

_NEIGHBOURS = 3
_NEIGHBOUR_SLACK = 1.0  # A neighbour may be this much further, relatively, than the true one.
_MATCHED_DIRECTIONS = 3
_TIE_BREAK = 1e-5  # In SDs of the covariate.
_LEAST_VARIANCE = 1e-9  # Of a direction among standardised columns; those of a category sum to a constant.


class Matcher:
    """Draws one covariate, given donors' `predictors` (n, p) and `values` (n, its encoded columns)."""

    def __init__(
        self, gap: Gap, predictors: np.ndarray, values: np.ndarray, rng: np.random.Generator
    ) -> None:
        self._values, self._graded = values, gap.graded
        self._centre, scale = centre_and_scale(predictors)
        design = (predictors - self._centre) / scale
        moments = design.T @ np.hstack([values[:, :1] - values[0, 0], _whitened(gap.basis(values))])
        slopes = inverse_gram(design) @ moments
        if slopes.shape[1] - 1 > _MATCHED_DIRECTIONS:
            leading = np.linalg.eigh(slopes[:, 1:].T @ moments[:, 1:])[1][:, -_MATCHED_DIRECTIONS:]
            leading *= np.sign(leading[np.abs(leading).argmax(axis=0), np.arange(_MATCHED_DIRECTIONS)])
            slopes = np.hstack([slopes[:, :1], slopes[:, 1:] @ leading])
        self._slopes = slopes / scale[:, None]  # For the value itself, and then for what is matched.
        predicted = design @ slopes
        self._expected = predicted[:, :1].copy()
        points = predicted[:, 1:] + _TIE_BREAK * rng.random(predicted[:, 1:].shape)
        self._tree = KDTree(points, leafsize=32, balanced_tree=False, compact_nodes=False)
        self._salts = rng.integers(2**63, size=slopes.shape[1], dtype=np.uint64)

    def draw(self, predictors: np.ndarray, keys: np.ndarray) -> np.ndarray:
        """Values for rows with these predictors. A row's luck depends on its whole-number key alone."""
        salted = keys.astype(np.uint64)[:, None] + self._salts
        luck = (hash_array(salted.ravel()) >> np.uint64(11)).reshape(salted.shape) / 2**53  # In [0, 1).
        predicted = (predictors - self._centre) @ self._slopes
        count = min(_NEIGHBOURS, len(self._values))
        points = predicted[:, 1:] + _TIE_BREAK * luck[:, 1:]
        nearest = self._tree.query(points, k=list(range(1, count + 1)), eps=_NEIGHBOUR_SLACK)[1]
        matched = nearest[np.arange(len(nearest)), (luck[:, 0] * count).astype(int)]
        if not self._graded:
            return self._values[matched]
        # Moving the donor's value by the difference in predictions reaches rows that have no close donor.
        moved = self._values[matched] + predicted[:, :1] - self._expected[matched]
        return moved.clip(self._values.min(), self._values.max())


def _whitened(values: np.ndarray) -> np.ndarray:
    """Uncorrelated columns of unit variance. The symmetric root keeps them stable under rounding."""
    z = standardised(values)
    variances, directions = np.linalg.eigh(z.T @ z / len(z))
    kept = variances > _LEAST_VARIANCE
    return z @ (directions[:, kept] / np.sqrt(variances[kept]) @ directions[:, kept].T)
