"""Three to six arms of unequal sizes, whose effects may or may not resemble each other."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from causalgp.datasets.designs import Array, Surface
from causalgp.datasets.scenarios.sample import Rng, Sample, Scenario
from causalgp.datasets.simulation import draw_covariates


@dataclass(frozen=True)
class _Design:
    """`selection` tilts the arms' `shares`, later arms most. If `binary`, the surfaces are log odds."""

    shares: Sequence[float]
    control: Surface
    effects: Callable[[Array], Sequence[Array]]
    selection: Surface
    binary: bool = False

    def __call__(self, rng: Rng, n: int) -> Sample:
        x = draw_covariates(rng, n, 10).T
        utility = np.log(self.shares) + np.outer(self.selection(x), np.linspace(-0.5, 0.5, len(self.shares)))
        t = np.argmax(utility + rng.gumbel(size=utility.shape), axis=1)
        means = self.control(x)[:, None] + np.column_stack([np.zeros(n), *self.effects(x)])
        means = expit(means) if self.binary else means
        expected = means[np.arange(n), t]
        y = rng.binomial(1, expected).astype(float) if self.binary else rng.normal(expected)
        return Sample(y, t, x.T, means[:, 1:] - means[:, :1])


def _two_classes(x: Array) -> list[Array]:
    first, second = 0.4 + 1.1 * (x[1] > 0), 0.8 * x[4] - 0.9 * x[6]
    return [first, 0.8 * first + 0.2, 1.2 * first, second, second + 0.5]


SCENARIOS = {
    "doses": Scenario(
        "Four arms: one effect at three strengths",
        _Design(
            (0.4, 0.3, 0.2, 0.1),
            lambda x: x[0] + 0.8 * np.abs(x[1]) - 0.7 * x[3],
            lambda x: [dose * (0.8 + 0.7 * np.tanh(x[2]) + 0.6 * x[6]) for dose in (0.5, 1.0, 1.4)],
            lambda x: x[0] + 0.5 * x[2],
        ),
        1500,
    ),
    "unrelated_drugs": Scenario(
        "Three arms, whose effects depend on different covariates",
        _Design(
            (0.5, 0.3, 0.2),
            lambda x: 1.2 * np.sin(x[0]) + 0.6 * x[2] + 0.9 * (x[5] > 0.3),
            lambda x: [0.5 + 0.8 * x[1] - x[3], 1.4 * (x[4] > 0.2) - 0.6 * np.maximum(x[7], 0)],
            lambda x: 0.8 * x[0] - 0.8 * x[3],
        ),
        1200,
    ),
    "two_classes": Scenario(
        "Six arms: three drugs of one class and two of another",
        _Design(
            (0.3, 0.2, 0.12, 0.08, 0.2, 0.1),
            lambda x: 0.9 * x[0] + 0.6 * x[2] * x[4] + 0.8 * x[8],
            _two_classes,
            lambda x: 0.9 * x[0] + 0.6 * x[4],
        ),
        2000,
    ),
    "one_active": Scenario(
        "Five arms, of which only one differs from the control",
        _Design(
            (0.15, 0.3, 0.25, 0.2, 0.1),
            lambda x: 0.5 * x[0] ** 2 - 0.8 * x[1] + x[6],
            lambda x: [0 * x[0], 0 * x[0], 1 + 0.9 * x[2] * x[3] + 0.5 * x[5], 0 * x[0]],
            lambda x: np.abs(x[0]) - x[1] - 0.8,
        ),
        1500,
    ),
    "opposed": Scenario(
        "Four arms: two act oppositely, a third is a constant, and the control is small",
        _Design(
            (0.12, 0.4, 0.3, 0.18),
            lambda x: 2 * expit(2 * x[0] + x[1]) + 0.6 * x[7] - 0.5 * x[4],
            lambda x: [np.sin(1.3 * x[2]) + 0.4, 0.2 - np.sin(1.3 * x[2]), np.full_like(x[0], 0.7)],
            lambda x: 0.7 * x[7] + 0.6 * x[0],
        ),
        1500,
    ),
    "binary_arms": Scenario(
        "Three arms and a yes/no outcome",
        _Design(
            (0.45, 0.35, 0.2),
            lambda x: -0.8 + 0.8 * x[0] + 0.7 * x[3] - 0.5 * np.abs(x[2]),
            lambda x: [0.5 + 0.8 * x[1], 0.9 + 0.8 * x[1] - 1.2 * x[6]],
            lambda x: 0.9 * x[0],
            binary=True,
        ),
        2000,
    ),
}
