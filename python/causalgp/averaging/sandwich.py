"""The covariance of the arms' weighted means, the control first, and its degrees of freedom."""

import numpy as np
import pandas as pd

from causalgp.averaging.checks import is_survey
from causalgp.errors import InputError
from causalgp.inputs import Cohort

_MANY_ROWS = 30  # From this effective size on, Student's interval is within 4% of the normal one.


def arm_shares(cohort: Cohort, weights: np.ndarray) -> np.ndarray:
    """Each row's share of its arm's weight."""
    return weights / np.bincount(cohort.arm, weights)[cohort.arm]


def by_arm(cohort: Cohort, values: np.ndarray) -> np.ndarray:
    """(K, n), with each row's value in the place of its own arm and zero elsewhere."""
    return (cohort.arm == np.arange(len(cohort.levels))[:, None]) * values


def effective_sizes(cohort: Cohort, weights: np.ndarray) -> np.ndarray:
    """Kish's (Σw)² / Σw² for each arm."""
    return np.bincount(cohort.arm, weights) ** 2 / np.bincount(cohort.arm, weights**2)


def is_textbook(cohort: Cohort) -> bool:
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
        and is_textbook(cohort)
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


def sandwich(influence: np.ndarray, clusters: np.ndarray | None = None) -> np.ndarray:
    """The covariance from rows' influences (K, n). Clusters are summed first, with the factor G / (G − 1)."""
    if clusters is None:
        return influence @ influence.T
    codes, labels = pd.factorize(clusters)
    if len(labels) < 2:
        raise InputError("A standard error needs at least 2 clusters or matched sets, and there is 1.")
    totals = np.array([np.bincount(codes, arm) for arm in influence])
    return totals @ totals.T * len(labels) / (len(labels) - 1)
