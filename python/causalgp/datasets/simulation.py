"""Draw data sets whose potential outcomes are known."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, ndtr, ndtri

from causalgp.datasets.designs import DESIGNS, SURFACE_COLUMNS, Array
from causalgp.datasets.studies import load_ihdp_covariates
from causalgp.errors import InputError

_NEIGHBOUR_CORRELATION = 0.3
_PROPENSITY_FLOOR = 0.02
_BLOCK_ROWS = 8192
# By column number modulo ten.
_BINARY_PREVALENCE = {3: 0.5, 6: 0.35, 8: 0.2}
_UNIFORM_COLUMN = 4


class Simulation(NamedTuple):
    """`mu0` and `mu1` are the expected outcomes without and with treatment: risks, for a binary outcome."""

    y: Array
    t: NDArray[np.int64]
    x: Array
    mu0: Array
    mu1: Array
    propensity: Array | None  # None where the assignment is a real study's.

    @property
    def effect(self) -> Array:
        return self.mu1 - self.mu0


def draw_covariates(rng: np.random.Generator, n: int, d: int) -> Array:
    """An AR(1) Gaussian copula across columns, drawn in blocks so that only the result is large."""
    x = np.empty((n, d))
    for start in range(0, n, _BLOCK_ROWS):
        block = rng.standard_normal((d, min(_BLOCK_ROWS, n - start)))
        block[1:] *= np.sqrt(1 - _NEIGHBOUR_CORRELATION**2)
        for column in range(1, d):
            block[column] += _NEIGHBOUR_CORRELATION * block[column - 1]
        for column, prevalence in _BINARY_PREVALENCE.items():
            block[column::10] = block[column::10] < ndtri(prevalence)
        block[_UNIFORM_COLUMN::10] = np.sqrt(12) * (ndtr(block[_UNIFORM_COLUMN::10]) - 0.5)
        x[start : start + _BLOCK_ROWS] = block.T
    return x


def simulate(design: str, n: int = 1000, d: int | None = None, seed: int = 0) -> Simulation:
    """Draw `n` rows from one of `DESIGNS`.

    The surfaces depend on the design alone and use the first ten columns. Further columns are irrelevant;
    with `d` under ten, the absent ones are held at zero, so no confounder is ever hidden.
    """
    if design not in DESIGNS:
        raise InputError(f"Unknown design {design!r}. Choose from: {', '.join(DESIGNS)}.")
    spec = DESIGNS[design]
    d = spec.columns if d is None else d
    if n < 1 or d < 1:
        raise InputError(f"n and d must be at least 1, not {n} and {d}.")
    rng = np.random.default_rng(seed)
    x = draw_covariates(rng, n, d)
    leading = np.zeros((SURFACE_COLUMNS, n))
    leading[:d] = x[:, :SURFACE_COLUMNS].T

    propensity = _PROPENSITY_FLOOR + (1 - 2 * _PROPENSITY_FLOOR) * expit(spec.selection(leading))
    treated = rng.random(n) < propensity
    mu0 = spec.control(leading)
    mu1 = mu0 + spec.effect(leading)
    if spec.binary:
        mu0, mu1 = expit(mu0), expit(mu1)
        y = (rng.random(n) < np.where(treated, mu1, mu0)).astype(np.float64)
    else:
        y = np.where(treated, mu1, mu0) + spec.noise(rng, leading, treated)
    if spec.skewed:
        np.exp(x, out=x, where=~np.isin(np.arange(d) % 10, list(_BINARY_PREVALENCE)))
    return Simulation(y, treated.astype(np.int64), x, mu0, mu1, propensity)


def simulate_ihdp(seed: int = 0) -> Simulation:
    """One draw of Hill's (2011) response surface B on the IHDP covariates.

    mu0 = exp(b + (x + ½)β) and mu1 = xβ − ω, where ω makes the effect on the treated 4; the noise is
    standard normal. The coding of x and the laws of b and β are those of the published replications.
    """
    study = load_ihdp_covariates()
    t = study.pop("treat").to_numpy(np.int64, copy=True)
    study["first"] += 1
    x = np.array(study, dtype=np.float64, order="C")
    continuous = x[:, :6]
    continuous[:] = (continuous - continuous.mean(axis=0)) / continuous.std(axis=0, ddof=1)

    rng = np.random.default_rng(seed)
    intercept = rng.choice(np.linspace(-1, 1, 9))
    beta = rng.choice([0, 0.1, 0.2, 0.3, 0.4], x.shape[1], p=[0.6, 0.1, 0.1, 0.1, 0.1])
    mu0 = np.exp(intercept + (x + 0.5) @ beta)
    mu1 = x @ beta
    mu1 += 4 - (mu1 - mu0)[t == 1].mean()
    return Simulation(np.where(t, mu1, mu0) + rng.standard_normal(len(t)), t, x, mu0, mu1, None)
