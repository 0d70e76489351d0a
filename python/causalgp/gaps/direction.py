"""Whether a gap came before the treatment and the outcome, or was caused by them.

A marker that came first may confound, and must be adjusted for. One that the outcome caused is a collider,
and must not be. Either order can give any set of correlations, but a link that is absent in one would be a
coincidence in the other. So the marker is regressed on the covariates and the arm, without the outcome and
with it, and the order in which more of their slopes vanish is the likelier. A gap that came first may follow
the prognosis, as when the sickest are tested. Its slopes then shrink together, which is one coincidence.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logsumexp

from causalgp.gaps.working import by_cluster, ridged_gram, standardised

_SLOPE_SD = 0.3  # Between standardised columns, where there is a link. Each is absent with even odds.
_LINKED_ODDS = 0.1  # Of a link to the outcome. One too weak to overcome these odds biases little.
_LINEAR_ERROR = 0.1  # The share of the change in a slope that linear models may leave behind.
_PROGNOSTIC_CHANCE = 1 / 3  # That a gap which came first follows the covariates as the outcome does.


class Direction(NamedTuple):
    linked: float  # The chance that the gap is related to the outcome. If not, the order does not matter.
    log_ratio: float  # The evidence that the outcome caused the gap, against the gap having come first.


def direction(
    marker: np.ndarray,
    context: np.ndarray,
    arms: np.ndarray,
    outcomes: np.ndarray,
    clusters: np.ndarray | None,
) -> Direction:
    """`marker` is (n,), `context` (n, p) and standardised, `arms` (n, K − 1) and `outcomes` (n, 2)."""
    target, design = (
        standardised(1.0 * marker[:, None]),
        np.hstack([context, standardised(np.hstack([arms, outcomes]))]),
    )
    gram, moments = ridged_gram(design), design.T @ target
    covariates, earlier, every = map(np.arange, (context.shape[1], len(gram) - outcomes.shape[1], len(gram)))

    def regress(columns: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """(2, wanted): slopes and their sandwich variances, in the marker's regression on these columns."""
        inverse, block = np.zeros_like(gram), np.ix_(columns, columns)
        inverse[block] = np.linalg.inv(gram[block])
        slopes = inverse @ moments
        influence = by_cluster(inverse[wanted] @ design.T * (target - design @ slopes).T, clusters)
        variances = np.einsum("ij,ij->i", influence, influence) + np.finfo(float).eps
        return np.array([slopes[wanted, 0], variances])

    links = np.hstack([regress(np.r_[earlier, k], np.r_[k]) for k in every[len(earlier) :]])
    before = np.hstack([regress(covariates, covariates), regress(earlier, earlier[len(covariates) :])])
    after = regress(every, earlier)
    slack = (_LINEAR_ERROR * (after[0] - before[0])) ** 2
    before[1] += slack
    after[1] += slack
    prognosis = np.linalg.solve(gram[np.ix_(earlier, earlier)], gram[earlier, len(earlier)])
    prognosis[len(covariates) :] = 0  # The outcome's slopes in the covariates, and none in the arms.
    first = logsumexp(
        [_log_sparsity(*before), _log_sparsity_beside(prognosis, *before)],
        b=[1 - _PROGNOSTIC_CHANCE, _PROGNOSTIC_CHANCE],
    )
    caused = _log_sparsity(*after)
    return Direction(expit(np.log(_LINKED_ODDS) - _log_absence(*links).min()), caused - first)


def _log_sparsity(slopes: np.ndarray, variances: np.ndarray) -> float:
    """The evidence that some links are absent, against all being present."""
    return np.logaddexp(0, _log_absence(slopes, variances)).sum()


def _log_sparsity_beside(pattern: np.ndarray, slopes: np.ndarray, variances: np.ndarray) -> float:
    """As `_log_sparsity`, after one link that adds a multiple of `pattern` to the slopes."""
    if not pattern.any():
        return _log_sparsity(slopes, variances)
    unit = pattern / np.linalg.norm(pattern)
    weights = unit / variances
    precision = weights @ unit
    rest = slopes - unit * (weights @ slopes) / precision
    return _log_sparsity(rest, variances) - np.log1p(_SLOPE_SD**2 * precision) / 2


def _log_absence(slopes: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """The log odds that each link is absent. Where it is present, no size counts against it."""
    return (np.log1p(_SLOPE_SD**2 / variances) - slopes**2 / variances) / 2
