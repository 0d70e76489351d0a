"""Least squares on doubly robust scores, with errors that allow for clusters and sampling weights."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from causalgp.inputs import Cohort

_LEAST_FREEDOM = 1e-10  # One less a leverage, below which a unit fits itself and leaves no residual.


class Regression(NamedTuple):
    estimate: np.ndarray  # (p, m)
    stderr: np.ndarray  # (p, m); infinite for a coefficient that one row or cluster decides.
    degrees_of_freedom: np.ndarray  # (p,)


def regress(design: np.ndarray, scores: np.ndarray, cohort: Cohort) -> Regression:
    """Regress each of `scores` (n, m) on `design` (n, p), which has full rank.

    Errors come from leaving out each row or cluster in turn (HC3, or CR3). The degrees of freedom are one
    less than the effective number of rows or clusters behind each coefficient.
    """
    root = np.ones((len(cohort), 1)) if cohort.weights is None else np.sqrt(cohort.weights)[:, None]
    basis, triangle = np.linalg.qr(root * design)
    to_coefficients = solve_triangular(triangle, np.eye(len(triangle)))
    projected = basis.T @ (root * scores)
    residuals = root * scores - basis @ projected
    reach = basis @ to_coefficients.T  # (n, p): what each row's score adds to each coefficient.
    shares = np.square(reach * root)  # Of each coefficient's variance, were the scores equally noisy.
    if cohort.clusters is None:
        freedom = 1 - np.einsum("ij,ij->i", basis, basis)
        free = freedom > _LEAST_FREEDOM
        variance = np.square(reach[free]).T @ np.square(residuals[free] / freedom[free, None])
        unchecked = np.square(reach[~free]).sum(axis=0)
    else:
        variance, unchecked = _cluster_variance(basis, residuals, to_coefficients, cohort.clusters)
        shares = np.column_stack([np.bincount(cohort.clusters, share) for share in shares.T])
    variance[unchecked > _LEAST_FREEDOM * np.square(to_coefficients).sum(axis=1)] = np.inf
    units = 1 / np.square(shares / shares.sum(axis=0)).sum(axis=0)
    return Regression(to_coefficients @ projected, np.sqrt(variance), np.maximum(units - 1, 1))


def _cluster_variance(
    basis: np.ndarray, residuals: np.ndarray, to_coefficients: np.ndarray, clusters: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The variances (p, m), and how much of each coefficient (p,) lies where a cluster fits itself."""
    variance, unchecked = np.zeros((basis.shape[1], residuals.shape[1])), np.zeros(basis.shape[1])
    order, sizes = np.argsort(clusters, kind="stable"), np.bincount(clusters)
    starts = sizes.cumsum() - sizes
    for size in np.unique(sizes):  # Clusters of one size are decomposed in one call.
        rows = order[starts[sizes == size, None] + np.arange(size)]
        left, singular, right = np.linalg.svd(basis[rows], full_matrices=False)
        reach = to_coefficients @ right.swapaxes(1, 2)  # (clusters, p, rank)
        freedom = 1 - singular**2
        free = freedom > _LEAST_FREEDOM
        gain = singular / np.where(free, freedom, np.inf)
        variance += np.square(reach @ (gain[..., None] * (left.swapaxes(1, 2) @ residuals[rows]))).sum(axis=0)
        unchecked += (np.square(reach) * ~free[:, None]).sum(axis=(0, 2))
    return variance, unchecked
