"""Linear, logistic and multinomial regression, with the pieces that sandwich variances need."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, softmax

from causalgp.errors import InputError

_BLOCK_ROWS = 4096  # A block of a few dozen columns stays in cache between the steps applied to it.
_RANK_TOLERANCE = 1e-12
_WARM_START_ROWS = 50_000
_MAX_NEWTON_STEPS = 200


def blocks(n: int) -> Iterator[slice]:
    return (slice(start, start + _BLOCK_ROWS) for start in range(0, n, _BLOCK_ROWS))


def rough_centre(x: np.ndarray) -> np.ndarray:
    """Subtracting this keeps sums of squares accurate, and makes a constant column exactly zero."""
    return np.median(x[:: len(x) // 100 + 1], axis=0)


def whitening(covariance: np.ndarray) -> np.ndarray:
    """B (d, rank) with B' covariance B = I. Constant and redundant columns lower the rank."""
    spread = np.sqrt(np.maximum(np.diag(covariance), 0))
    inverse_spread = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)
    values, vectors = np.linalg.eigh(covariance * inverse_spread * inverse_spread[:, None])
    keep = values > _RANK_TOLERANCE * values.max(initial=1)
    return inverse_spread[:, None] * vectors[:, keep] / np.sqrt(values[keep])


def moments(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Column means and covariance (divisor n). A constant column has a variance of exactly zero."""
    n, d = x.shape
    shift = rough_centre(x)
    total, products = np.zeros(d), np.zeros((d, d))
    for block in blocks(n):
        shifted = x[block] - shift
        total += np.ones(len(shifted)) @ shifted
        products += shifted.T @ shifted
    return shift + total / n, products / n - np.outer(total, total) / n**2


def orthonormal_design(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The design [1, (x − mean) B], whose columns are uncorrelated with unit variance, and B."""
    mean, covariance = moments(x)
    basis = whitening(covariance)
    design = np.empty((len(x), basis.shape[1] + 1))
    padded = np.column_stack([np.zeros(len(basis)), basis])
    for block in blocks(len(x)):
        np.matmul(x[block] - mean, padded, out=design[block])
        design[block, 0] = 1
    return design, basis


def weighted_gram(design: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """design' diag(weights) design, for non-negative weights."""
    gram = np.zeros((design.shape[1],) * 2)
    root = np.sqrt(weights)[:, None]
    for block in blocks(len(design)):
        scaled = design[block] * root[block]
        gram += scaled.T @ scaled
    return gram


def solve(gram: np.ndarray, right: np.ndarray, tolerance: float = _RANK_TOLERANCE) -> np.ndarray:
    """The least-norm solution, which ignores directions that the data do not determine."""
    return np.linalg.lstsq(gram, right, rcond=tolerance)[0]


def weighted(values: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """`values` (..., n) times the rows' weights, if there are any."""
    return values if weights is None else values * weights


def with_reference(linear: np.ndarray) -> np.ndarray:
    """Log odds against class 0, (K − 1, n), below that class's own row of zeros."""
    return np.vstack([np.zeros(linear.shape[1]), linear])


def class_probabilities(log_odds: np.ndarray) -> np.ndarray:
    """From log odds (K, n) with any origin. Two classes take a quicker route."""
    if len(log_odds) > 2:
        return softmax(log_odds, axis=0)
    logit = log_odds[1] - log_odds[0]
    return expit([-logit, logit])


def multinomial_information(
    design: np.ndarray, chances: np.ndarray, weights: np.ndarray | None
) -> np.ndarray:
    """The information in the stacked coefficients, given the chances (K − 1, n) of the later classes."""
    parts: list[list[np.ndarray]] = [[] for _ in chances]
    for j, chance in enumerate(chances):
        parts[j].append(weighted_gram(design, weighted(chance * (1 - chance), weights)))
        for k in range(j + 1, len(chances)):
            parts[j].append(-weighted_gram(design, weighted(chance * chances[k], weights)))
            parts[k].append(parts[j][-1])
    return np.block(parts)


def fit_multinomial(
    design: np.ndarray, label: np.ndarray, classes: int, weights: np.ndarray | None = None, ridge: float = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """Newton's method: the coefficients (K − 1, rank) against class 0, and a mask (K, n) of the classes that
    are ruled out for each row, whose log odds have no finite limit.

    The first column of `design` is the intercept. The others are penalised by ridge / 2 × coefficient².
    """
    n, rank = design.shape
    penalty = np.tile(np.r_[0.0, np.full(rank - 1, ridge)], classes - 1)
    coefficients = np.zeros((classes - 1, rank))
    if n > 2 * _WARM_START_ROWS:
        sample = np.sort(np.random.default_rng(0).choice(n, _WARM_START_ROWS, replace=False))
        sampled = None if weights is None else weights[sample]
        start, ruled_out = fit_multinomial(design[sample], label[sample], classes, sampled, ridge=1.0)
        if not ruled_out.any():
            coefficients = start
    linear, observed = coefficients @ design.T, label == np.arange(1, classes)[:, None]

    def against_own_class(log_odds: np.ndarray) -> np.ndarray:
        return with_reference(log_odds) - (log_odds * observed).sum(axis=0)

    def loss(log_odds: np.ndarray, at: np.ndarray) -> float:
        surprise = np.logaddexp.reduce(against_own_class(log_odds))
        return weighted(surprise, weights).sum() + penalty @ at.ravel() ** 2 / 2

    for _ in range(_MAX_NEWTON_STEPS):
        chances = expit(linear) if classes == 2 else softmax(with_reference(linear), axis=0)[1:]
        gradient = (weighted(observed - chances, weights) @ design).ravel() - penalty * coefficients.ravel()
        information = multinomial_information(design, chances, weights) + np.diag(penalty)
        step = solve(information, gradient, tolerance=1e-15).reshape(-1, rank)
        change = step @ design.T
        if gradient @ step.ravel() < 1e-12 * n:
            # The likelihood has stopped rising; only separated rows still move, by about 1 a step.
            return coefficients + step, against_own_class(change) < -0.1
        # A Newton step that moves no log odds by more than 1 always lowers the loss.
        current = None
        while np.abs(change).max() * min(classes - 1, 2) > 1:
            current = loss(linear, coefficients) if current is None else current
            if loss(linear + change, coefficients + step) <= current:
                break
            step, change = step / 2, change / 2
        coefficients = coefficients + step
        linear += change
    raise InputError(
        f"Logistic regression did not converge in {_MAX_NEWTON_STEPS} steps; look for extreme values."
    )


@dataclass(frozen=True)
class OutcomeRegression:
    """Least squares, or logistic regression for a binary outcome.

    A row's influence on the coefficients is information⁻¹ × its design row × its weight × its residual.
    """

    coefficients: np.ndarray
    information: np.ndarray
    binary: bool

    @classmethod
    def fit(
        cls, design: np.ndarray, y: np.ndarray, weights: np.ndarray, binary: bool, ridge: float = 0.0
    ) -> Self:
        """`ridge` applies to the logistic case only."""
        if not binary:
            gram = weighted_gram(design, weights)
            return cls(solve(gram, (weights * y) @ design), gram, binary)
        coefficients = fit_multinomial(design, y, 2, weights, ridge)[0][0]
        penalty = np.diag(np.r_[0.0, np.full(len(coefficients) - 1, ridge)])
        information = multinomial_information(design, expit(design @ coefficients)[None], weights)
        return cls(coefficients, information + penalty, binary)

    def predict(self, design: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean outcome, and its derivative in the linear predictor."""
        linear = design @ self.coefficients
        if not self.binary:
            return linear, np.ones_like(linear)
        risk = expit(linear)
        return risk, risk * (1 - risk)
