"""Outcomes that are far from normal: money of either sign, costs and counts."""

import numpy as np
from scipy.special import expit

from causalgp.datasets.scenarios.sample import Rng, Sample, Scenario, assign
from causalgp.datasets.simulation import draw_covariates


def _unit_lognormal(rng: Rng, n: int, log_sd: float) -> np.ndarray:
    return rng.lognormal(-(log_sd**2) / 2, log_sd, n)


def _wealth(rng: Rng, n: int) -> Sample:
    x = draw_covariates(rng, n, 8).T
    t = assign(rng, -0.5 + 0.7 * x[0] + 0.3 * x[3])
    assets = 15 * np.exp(0.9 * x[0] + 0.5 * x[4]) * _unit_lognormal(rng, n, 1.3)
    debts = 8 * np.exp(0.4 * x[0] - 0.5 * x[6]) * _unit_lognormal(rng, n, 1.1)
    x[0] = np.exp(0.6 * x[0])
    return Sample(assets - debts, t, x.T, np.zeros(n))


def _costs(rng: Rng, n: int) -> Sample:
    x = draw_covariates(rng, n, 10).T
    t = assign(rng, -0.3 + 0.6 * x[1] + 0.7 * x[6])
    control = 2000 * np.exp(0.55 * x[1] + 0.6 * x[6] + 0.35 * np.abs(x[2]) - 0.25 * x[4])
    effect = control * np.expm1(0.35 - 0.45 * x[3])
    return Sample((control + t * effect) * _unit_lognormal(rng, n, 0.9), t, x.T, effect)


def _costs_with_zeros(rng: Rng, n: int) -> Sample:
    x = draw_covariates(rng, n, 10).T
    t = assign(rng, 0.6 * x[0] - 0.5 * (x[2] > 0))
    arms = np.array([[0], [1]])
    spends = expit(-0.3 + 0.9 * x[0] + 0.6 * x[3] + 0.6 * arms)
    amount = 400 * np.exp(0.4 * x[0] + 0.5 * (x[2] > 0) + 0.3 * np.sin(1.5 * x[5]) + arms * 0.2 * x[4])
    rows = np.arange(n)
    y = (rng.random(n) < spends[t, rows]) * amount[t, rows] * rng.gamma(1.2, 1 / 1.2, n)
    return Sample(y.round(2), t, x.T, np.diff(spends * amount, axis=0)[0])


def _rates(rng: Rng, n: int) -> Sample:
    x = draw_covariates(rng, n, 10).T
    t = assign(rng, -0.2 + 0.7 * x[0] - 0.4 * x[3])
    exposure = rng.uniform(0.2, 3, n) * np.exp(0.3 * t - 0.2 * x[0])
    control = np.exp(0.2 + 0.6 * x[0] + 0.4 * (x[1] > 0.3) - 0.3 * x[3] + 0.2 * x[4] ** 2)
    effect = control * np.expm1(-0.45 + 0.4 * x[6])
    y = rng.poisson(exposure * (control + t * effect))
    return Sample(y.astype(float), t, x.T, effect, {"exposure": exposure})


def _visits(rng: Rng, n: int) -> Sample:
    x = draw_covariates(rng, n, 12).T
    t = assign(rng, 0.5 * x[2] + 0.6 * x[8] - 0.3 * np.abs(x[5]))
    control = np.exp(0.7 + 0.45 * x[2] + 0.6 * x[8] + 0.5 * np.tanh(x[0] + x[7]))
    effect = 0.25 * control + 0.9 * (x[4] > 0)
    y = rng.poisson((control + t * effect) * rng.gamma(1.1, 1 / 1.1, n))
    return Sample(y.astype(float), t, x.T, effect)


SCENARIOS = {
    "wealth": Scenario("Log-normal assets less log-normal debts, and no effect", _wealth, 1500),
    "costs": Scenario("Log-normal costs, which the treatment multiplies", _costs),
    "costs_with_zeros": Scenario("Half the rows spend nothing; the rest a gamma amount", _costs_with_zeros),
    "rates": Scenario("Poisson counts, with an exposure that depends on the arm", _rates),
    "visits": Scenario("Overdispersed counts, with an effect that is partly additive", _visits),
}
