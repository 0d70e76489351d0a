"""Simulations whose surfaces are drawn at random, so that no default can fit their particulars."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from causalgp.datasets.designs import Array
from causalgp.datasets.scenarios.sample import Rng, Sample, Scenario, with_normal_noise

_COLUMNS = 20
_SHAPES: tuple[Callable[[Array, float], np.ndarray], ...] = (
    lambda z, k: z,
    lambda z, k: z,
    lambda z, k: z + 0.4 * k * z**2,
    lambda z, k: 0.5 * z**2 + 0.1 * k * z**3,
    lambda z, k: 2.0 * (z > k),
    lambda z, k: 2.0 * (z < k),
    lambda z, k: 1.5 * np.maximum(z - k, 0),
    lambda z, k: np.tanh(2 * (z - k)),
    lambda z, k: np.sin(1.5 * z + k),
)


def _covariates(rng: Rng, n: int, d: int) -> Array:
    """Correlated columns: normal, skewed, counts, and common or rare indicators."""
    z = rng.standard_normal((n, d)) + rng.standard_normal((n, 4)) @ (0.4 * rng.standard_normal((4, d)))
    z /= z.std(axis=0)
    kinds = (
        lambda v: v,
        lambda v: np.exp(0.5 * v),
        lambda v: np.floor(np.exp(0.6 * v)),
        lambda v: 1.0 * (v > rng.uniform(0, 1.6)),
    )
    return np.column_stack([kinds[rng.choice(4, p=[0.3, 0.15, 0.2, 0.35])](column) for column in z.T])


def _surface(rng: Rng, z: Array, columns: NDArray[np.int64], terms: int | np.integer) -> Array:
    total = np.zeros(len(z))
    for _ in range(terms):
        term = np.ones(len(z))
        for column in rng.choice(columns, rng.choice([1, 2, 3], p=[0.65, 0.27, 0.08]), replace=False):
            term *= _SHAPES[rng.integers(len(_SHAPES))](z[:, column], rng.uniform(-0.8, 0.8))
        total += rng.standard_t(4) * term / (term.std() + 0.3)
    return (total - total.mean()) / (total.std() + 1e-9)


def _draw(rng: Rng, n: int) -> Sample:
    x = _covariates(rng, n, _COLUMNS)
    z = np.clip((x - x.mean(axis=0)) / (x.std(axis=0) + 1e-9), -4, 4)
    columns = rng.choice(_COLUMNS, rng.integers(6, 16), replace=False)
    prognosis = _surface(rng, z, columns, rng.integers(6, 18))
    selection = rng.uniform(-1, 1) * prognosis + _surface(rng, z, columns, 5)
    propensity = 0.02 + 0.96 * expit(selection - rng.uniform(0, 1.2))
    if rng.random() < 0.3:
        prognosis += 0.3 * np.exp(np.clip(0.7 * _surface(rng, z, columns, 4), -3, 2.5))
    size = rng.uniform(1.5, 5)
    effect = 1 + size * rng.choice([0.15, 0.4, 0.8]) * _surface(rng, z, columns, rng.integers(2, 8))
    return with_normal_noise(rng, x, (rng.random(n) < propensity).astype(np.int64), size * prognosis, effect)


SCENARIOS = {"random_surfaces": Scenario("Every cohort has surfaces of its own, drawn at random", _draw)}
