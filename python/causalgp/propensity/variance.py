"""Covariances of the two arm means, ordered (control, treated), for each design."""

import numpy as np
import pandas as pd

from causalgp.errors import InputError
from causalgp.propensity.links import Links, Space


def weighted_means(y: np.ndarray, t: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each arm's weighted mean, and each row's influence (n, 2) on them with the weights held fixed."""
    arm = t.astype(np.intp)
    totals = np.bincount(arm, weights)
    means = np.bincount(arm, weights * y) / totals
    influence = weights * (y - means[arm]) / totals[arm]
    return means, np.column_stack([influence * ~t, influence * t])


def sandwich(influence: np.ndarray, clusters: np.ndarray | None = None) -> np.ndarray:
    """The covariance from rows' influences. Clusters are summed first, with the factor G / (G − 1)."""
    if clusters is None:
        return influence.T @ influence
    codes, labels = pd.factorize(clusters)
    if len(labels) < 2:
        raise InputError("A standard error needs at least 2 clusters or matched sets, and there is 1.")
    totals = np.column_stack([np.bincount(codes, column) for column in influence.T])
    return totals.T @ totals * len(labels) / (len(labels) - 1)


def by_matched_set(influence: np.ndarray, links: Links, clusters: np.ndarray | None) -> np.ndarray:
    """For matching without replacement: clustered on the set (HC1), two-way if there are clusters too."""
    matched_set = np.full(len(influence), -1)
    matched_set[links.focal[links.source]] = links.source
    matched_set[links.candidates[links.target]] = links.source
    rows = matched_set >= 0
    influence, matched_set = influence[rows], matched_set[rows]
    covariance = sandwich(influence, matched_set)
    if clusters is not None:
        both = clusters[rows] * len(rows) + matched_set
        covariance += sandwich(influence, clusters[rows]) - sandwich(influence, both)
        # Cameron, Gelbach and Miller's repair: the two-way sum need not be positive semi-definite.
        values, vectors = np.linalg.eigh(covariance)
        covariance = (vectors * np.maximum(values, 0)) @ vectors.T
    return covariance * (len(influence) - 1) / (len(influence) - 2)


def local_variances(space: Space, y: np.ndarray, t: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Each kept row's outcome variance, from itself and its nearest neighbour (and ties) in its own arm."""
    variances = np.zeros(len(y))
    for arm in (t, ~t):
        rows = np.flatnonzero(kept & arm)
        centred = y - y[rows].mean()
        links = Links.nearest(space, rows, space, rows, ratio=2)
        size = links.set_sizes
        spread = np.maximum(links.matched_mean(centred**2) - links.matched_mean(centred) ** 2, 0)
        # A row alone in its exact stratum takes the arm's variance, which errs on the wide side.
        variances[rows] = np.where(size > 1, spread * size / np.maximum(size - 1, 1), y[rows].var(ddof=1))
    return variances


def abadie_imbens(
    outcomes: np.ndarray, reuse: np.ndarray, t: np.ndarray, variances: np.ndarray
) -> np.ndarray:
    """The population covariance of Abadie and Imbens (2006) for the mean of imputed `outcomes` (m, 2).

    Their spread counts each use of a row as independent. `reuse` is what that leaves out: the square of the
    row's total weight, less the sum of its squared weights.
    """
    centred = outcomes - outcomes.mean(axis=0)
    return (centred.T @ centred + np.diag(np.bincount(t, reuse * variances))) / len(outcomes) ** 2
