"""Covariances of the arms' means, the control first, for each design."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from causalgp.errors import InputError
from causalgp.inputs import Cohort
from causalgp.propensity.checks import is_survey
from causalgp.propensity.links import Links, Space
from causalgp.propensity.regression import solve, weighted_gram

_MANY_ROWS = 30  # From this effective size on, Student's interval is within 4% of the normal one.
_MANY_CLUSTERS = 100
_UNITS_PER_COLUMN = 200  # In an arm with more, leverage is negligible.
_MOST_LEVERAGE = 0.75  # A unit that is fitted all but exactly has no residual to restore.


def arm_shares(cohort: Cohort, weights: np.ndarray) -> np.ndarray:
    """Each row's share of its arm's weight."""
    return weights / np.bincount(cohort.arm, weights)[cohort.arm]


def by_arm(cohort: Cohort, values: np.ndarray) -> np.ndarray:
    """(K, n), with each row's value in the place of its own arm and zero elsewhere."""
    return (cohort.arm == np.arange(len(cohort.levels))[:, None]) * values


def effective_sizes(cohort: Cohort, weights: np.ndarray) -> np.ndarray:
    """Kish's (Σw)² / Σw² for each arm."""
    return np.bincount(cohort.arm, weights) ** 2 / np.bincount(cohort.arm, weights**2)


def _is_textbook(cohort: Cohort) -> bool:
    """Two arms of complete, equally weighted rows, whose errors users check against R's large-sample ones."""
    return len(cohort.levels) == 2 and not is_survey(cohort) and not cohort.encoding.missing_counts


def degrees_of_freedom(cohort: Cohort, weights: np.ndarray) -> np.ndarray:
    """(K, K): of each difference between two arms' weighted means, and on the diagonal of each mean.

    They are Satterthwaite's for the sandwich, as Bell and McCaffrey (2002) proposed, had the clusters' means
    all one variance. Independent rows count as clusters of one, but for a textbook cohort with many.
    """
    arms = len(cohort.levels)
    if (
        cohort.clusters is None
        and _is_textbook(cohort)
        and effective_sizes(cohort, weights).min() >= _MANY_ROWS
    ):
        return np.full((arms, arms), np.inf)
    shares = by_arm(cohort, arm_shares(cohort, weights))
    if cohort.clusters is not None:
        shares = np.array([np.bincount(cohort.clusters, arm) for arm in shares])
    # An arm's sandwich is a quadratic form in the clusters' means; these are the traces of it and its square.
    squares = shares**2
    total = squares.sum(axis=1, keepdims=True)
    offset = total / 2 - shares
    first = (squares * (1 + 2 * offset)).sum(axis=1)
    second = (squares**2 * (1 + 4 * offset) + 2 * total * squares * offset**2).sum(axis=1)
    second += 2 * (squares * offset).sum(axis=1) ** 2
    if (alone := np.count_nonzero(shares, axis=1) < 2).any():
        raise InputError(
            f"The rows used of the arm {cohort.levels[alone.argmax()]!r} lie in one cluster, and a standard "
            "error needs at least 2 clusters."
        )
    freedom = np.add.outer(first, first) ** 2 / np.add.outer(second, second)
    np.fill_diagonal(freedom, first**2 / second)
    return freedom.clip(1, np.count_nonzero(shares.any(axis=0)) - 1)


def leverage_factors(cohort: Cohort, design: np.ndarray | None, weights: np.ndarray) -> np.ndarray:
    """What each row's influence is multiplied by. A unit is a row, or a cluster that was treated whole.

    A regression on `design` fits part of each unit's own level, and the sandwich would miss that part.
    With h the leverage of the unit's mean row in its arm, the factor is HC3's 1 / (1 − h) for a row. For a
    cluster it is HC2's square root of that, since Student's interval does the rest.
    """
    few_clusters = cohort.clusters is not None and cohort.clusters.max() + 1 < _MANY_CLUSTERS
    if design is None or (_is_textbook(cohort) and not few_clusters):
        return np.ones(len(cohort))
    units = np.arange(len(cohort)) if cohort.clusters is None else cohort.clusters
    totals = np.bincount(units, weights)
    leverage = np.zeros(len(totals))
    for own in by_arm(cohort, weights):
        whole = np.flatnonzero((totals > 0) & (np.bincount(units, own) == totals))
        if 0 < len(whole) < _UNITS_PER_COLUMN * design.shape[1]:
            sums = csr_array((own, (units, np.arange(len(own)))))[whole] @ design
            leverage[whole] = (sums.T * solve(weighted_gram(design, own), sums.T)).sum(axis=0) / totals[whole]
    factors = 1 / (1 - leverage.clip(max=_MOST_LEVERAGE))
    return factors if cohort.clusters is None else np.sqrt(factors)[units]


def sandwich(influence: np.ndarray, clusters: np.ndarray | None = None) -> np.ndarray:
    """The covariance from rows' influences (K, n). Clusters are summed first, with the factor G / (G − 1)."""
    if clusters is None:
        return influence @ influence.T
    codes, labels = pd.factorize(clusters)
    if len(labels) < 2:
        raise InputError("A standard error needs at least 2 clusters or matched sets, and there is 1.")
    totals = np.array([np.bincount(codes, arm) for arm in influence])
    return totals @ totals.T * len(labels) / (len(labels) - 1)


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
