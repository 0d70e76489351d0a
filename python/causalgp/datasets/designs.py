"""Simulation designs: each fixes a prognosis, an effect, an assignment rule and a kind of noise.

A surface takes `x`, the ten leading covariates as rows, so `x[2]` is one covariate. Covariates 3, 6 and 8
are 0/1, covariate 4 is uniform, and the rest are normal; all but the 0/1 ones have mean 0 and variance 1.
Most designs mix smooth terms with kinks or steps, so that neither trees nor smooth kernels are favoured.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

type Array = NDArray[np.float64]
type Surface = Callable[[Array], Array]
type Noise = Callable[[np.random.Generator, Array, NDArray[np.bool_]], Array]

SURFACE_COLUMNS = 10


def _normal_noise(rng: np.random.Generator, x: Array, treated: NDArray[np.bool_]) -> Array:
    return rng.standard_normal(len(treated))


def _uneven_noise(rng: np.random.Generator, x: Array, treated: NDArray[np.bool_]) -> Array:
    return (0.3 + 1.4 * expit(2 * x[1])) * np.where(treated, 1.3, 0.8) * rng.standard_normal(len(treated))


def _heavy_noise(rng: np.random.Generator, x: Array, treated: NDArray[np.bool_]) -> Array:
    return 0.7 * rng.standard_t(3, len(treated))


def _mild_selection(x: Array) -> Array:
    return -0.4 + 0.6 * x[0] - 0.4 * x[2] + 0.5 * x[3]


def _prognosis(x: Array) -> Array:
    return x[0] + 0.8 * np.abs(x[1]) - 0.6 * x[2] + 0.8 * x[3] + 0.7 * np.sin(1.5 * x[4]) + 0.6 * (x[5] > 0.5)


def _effect(x: Array) -> Array:
    return 1 + 0.7 * np.maximum(x[0], -0.5) - 0.8 * x[6] + 0.5 * np.tanh(2 * x[4])


def _severity(x: Array) -> Array:
    return 1.2 * x[0] + 0.9 * np.abs(x[2]) - 0.7 * x[1] + x[3] + 0.5 * x[4] + 0.4 * x[7] - 1.1


def _threshold_effect(x: Array) -> Array:
    return 1.5 * (x[0] > 0.3) - 1.0 * (x[4] < -0.5) + 1.0 * (x[2] > 0) * x[3]


def _first_arm(x: Array) -> Array:
    return 1.2 * x[0] + np.sin(2 * x[1]) + 1.0 * x[3] - 0.8 * (x[2] > 0)


def _second_arm(x: Array) -> Array:
    return 0.5 + 0.6 * x[4] ** 2 - 1.0 * np.maximum(x[5], 0) + 1.2 * x[6] + 0.7 * x[7]


@dataclass(frozen=True)
class Design:
    """For a binary design, `control` and `effect` are on the log-odds scale. `selection` always is."""

    description: str
    control: Surface = _prognosis
    effect: Surface = _effect
    selection: Surface = _mild_selection
    noise: Noise = _normal_noise
    columns: int = 10
    binary: bool = False
    skewed: bool = False  # The continuous covariates are reported as exp(x).


DESIGNS: dict[str, Design] = {
    "confounded": Design(
        "Strong confounding: the worse the prognosis, the likelier the treatment",
        control=lambda x: -1.5 * _severity(x),
        effect=lambda x: 1 + 0.4 * x[1] + 0.5 * x[6],
        selection=lambda x: 1.3 * _severity(x),
        columns=15,
    ),
    "no_effect": Design("The treatment does nothing", effect=lambda x: np.zeros_like(x[0]), columns=15),
    "constant": Design("One effect for everyone", effect=lambda x: np.ones_like(x[0]), columns=15),
    "thresholds": Design(
        "Prognosis, effect and assignment jump at thresholds",
        control=lambda x: 2.0 * (x[0] > -0.4) + 1.5 * (x[1] > 0.6) - 1.2 * (x[5] < 0) * x[6] + 0.4 * x[2],
        effect=_threshold_effect,
        selection=lambda x: -0.9 + 1.3 * (x[0] > 0) + 0.6 * x[6],
    ),
    "interactions": Design(
        "Products of covariates in both prognosis and effect",
        control=lambda x: 0.7 * x[0] + 0.8 * x[0] * x[2] + x[3] * x[5] - 0.6 * x[4] * (x[7] > 0),
        effect=lambda x: 0.5 + 0.7 * x[1] * x[4] + x[6] * x[0] - 0.8 * x[3] * x[8],
        columns=12,
    ),
    "unrelated_arms": Design(
        "The two potential outcomes depend on different covariates",
        control=_first_arm,
        effect=lambda x: _second_arm(x) - _first_arm(x),
        columns=12,
    ),
    "skewed": Design(
        "Log-normal covariates that act through their logarithms, or linearly up to a cap",
        control=lambda x: _prognosis(x) + 0.3 * np.minimum(np.exp(x[7]), 6),
        skewed=True,
        columns=15,
    ),
    "uneven_noise": Design("Noise that varies with a covariate and the arm", noise=_uneven_noise, columns=12),
    "heavy_tails": Design("Student noise with three degrees of freedom", noise=_heavy_noise, columns=12),
    "irrelevant": Design("Seven covariates matter among a hundred", columns=100),
    "small_arm": Design(
        "About 8% of rows are treated",
        selection=lambda x: -3.1 + 0.6 * x[0] - 0.4 * x[2] + 0.5 * x[3],
        columns=15,
    ),
    "smooth": Design(
        "A smooth, nonlinear surface that is not additive",
        control=lambda x: (
            2 * np.sin(0.8 * x[0] + 0.5 * x[1]) + 2 * np.exp(-(x[2] ** 2 + x[4] ** 2) / 2) + x[3]
        ),
        effect=lambda x: 3 * expit(2 * x[0]) * expit(2 * x[4]) + 0.5 * np.cos(1.5 * x[5]),
    ),
    "weak_signals": Design(
        "Ten covariates each add a little to the prognosis, and six to the effect",
        control=lambda x: 0.35 * (x[:5].sum(axis=0) - x[5:].sum(axis=0)) + 0.3 * np.maximum(x[9], 0),
        effect=lambda x: 0.4 + 0.2 * (x[0] - x[2] + x[5] + x[9]) + 0.3 * (x[3] - x[8]),
        columns=25,
    ),
    "binary": Design(
        "A yes/no outcome that about 40% of rows have",
        control=lambda x: 0.8 * _prognosis(x) - 1.6,
        effect=lambda x: _effect(x) - 0.2,
        binary=True,
        columns=12,
    ),
    "rare_binary": Design(
        "A yes/no outcome that about 4% of rows have",
        control=lambda x: 0.7 * _prognosis(x) - 4.2,
        effect=lambda x: -0.7 + 0.3 * x[1] + 0.5 * x[6],
        binary=True,
        columns=12,
    ),
}
