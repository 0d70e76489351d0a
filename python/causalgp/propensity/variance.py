"""Covariances of the arms' means, the control first, after a regression or matching."""

import numpy as np
from scipy.sparse import csr_array

from causalgp.averaging.sandwich import by_arm, is_textbook, sandwich
from causalgp.inputs import Cohort
from causalgp.propensity.links import Links, Space
from causalgp.propensity.regression import solve, weighted_gram

_MANY_CLUSTERS = 100
_UNITS_PER_COLUMN = 200  # In an arm with more, leverage is negligible.
_MOST_LEVERAGE = 0.75  # A unit that is fitted all but exactly has no residual to restore.


def leverage_factors(cohort: Cohort, design: np.ndarray | None, weights: np.ndarray) -> np.ndarray:
    """What each row's influence is multiplied by. A unit is a row, or a cluster that was treated whole.

    A regression on `design` fits part of each unit's own level, and the sandwich would miss that part.
    With h the leverage of the unit's mean row in its arm, the factor is HC3's 1 / (1 − h) for a row. For a
    cluster it is HC2's square root of that, since Student's interval does the rest.
    """
    few_clusters = cohort.clusters is not None and cohort.clusters.max() + 1 < _MANY_CLUSTERS
    if design is None or (is_textbook(cohort) and not few_clusters):
        return np.ones(len(cohort))
    units = np.arange(len(cohort)) if cohort.clusters is None else cohort.clusters
    totals = np.bincount(units, weights)
    leverage = np.zeros(len(totals))
    for own in by_arm(cohort, weights):
        whole = np.flatnonzero((totals > 0) & (np.bincount(units, own) == totals))
        if 0 < len(whole) < _UNITS_PER_COLUMN * design.shape[1]:
            sums = csr_array((own, (units, np.arange(len(own)))))[whole] @ design
            inverse = solve(weighted_gram(design, own), np.eye(design.shape[1]))
            leverage[whole] = np.einsum("ij,ij->i", sums @ inverse, sums) / totals[whole]
    factors = 1 / (1 - leverage.clip(max=_MOST_LEVERAGE))
    return factors if cohort.clusters is None else np.sqrt(factors)[units]


def regression_factor(rows: int, arms: int) -> float:
    """What HC1 adds to a clustered sandwich, for a regression of the outcome on the arm alone."""
    return (rows - 1) / (rows - arms)


def by_matched_set(influence: np.ndarray, links: Links, clusters: np.ndarray | None) -> np.ndarray:
    """For matching without replacement: clustered on the set (HC1), two-way if there are clusters too."""
    matched_set = np.full(influence.shape[1], -1)
    matched_set[links.focal[links.source]] = links.source
    matched_set[links.candidates[links.target]] = links.source
    rows = matched_set >= 0
    influence, matched_set = influence[:, rows], matched_set[rows]
    covariance = sandwich(influence, matched_set)
    if clusters is not None:
        both = clusters[rows] * len(rows) + matched_set
        covariance += sandwich(influence, clusters[rows]) - sandwich(influence, both)
        # Cameron, Gelbach and Miller's repair: the two-way sum need not be positive semi-definite.
        values, vectors = np.linalg.eigh(covariance)
        covariance = (vectors * np.maximum(values, 0)) @ vectors.T
    return covariance * regression_factor(len(matched_set), 2)


def nearest_in_arm(space: Space, t: np.ndarray, kept: np.ndarray) -> list[Links]:
    """For each arm, every kept row with its nearest neighbour (and ties) in that arm."""
    arms = (np.flatnonzero(kept & arm) for arm in (t, ~t))
    return [Links.nearest(space, rows, space, rows, ratio=2) for rows in arms]


def local_variances(neighbours: list[Links], y: np.ndarray) -> np.ndarray:
    """Each row's outcome variance, from its set in `nearest_in_arm`."""
    variances = np.zeros(len(y))
    for links in neighbours:
        rows, size = links.focal, links.set_sizes
        centred = y - y[rows].mean()
        spread = np.maximum(links.matched_mean(centred**2) - links.matched_mean(centred) ** 2, 0)
        # A row alone in its exact stratum takes the arm's variance, which errs on the wide side.
        variances[rows] = np.where(size > 1, spread * size / np.maximum(size - 1, 1), y[rows].var(ddof=1))
    return variances


def abadie_imbens(
    outcomes: np.ndarray, weights: np.ndarray, reuse: np.ndarray, t: np.ndarray, variances: np.ndarray
) -> np.ndarray:
    """Abadie and Imbens's (2006) population covariance for the weighted mean of imputed `outcomes` (m, 2).

    Their spread counts each use of a row as independent. `reuse` is what that leaves out: the square of the
    row's total weight, less the sum of its squared weights.
    """
    centred = (outcomes - np.average(outcomes, axis=0, weights=weights)) * weights[:, None]
    return (centred.T @ centred + np.diag(np.bincount(t, reuse * variances))) / weights.sum() ** 2
