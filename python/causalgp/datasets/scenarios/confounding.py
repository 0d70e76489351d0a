"""Assignments that a linear score cannot describe, or that leave an arm nearly absent."""

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

from causalgp.datasets.scenarios.sample import Rng, Sample, Scenario, assign, with_normal_noise
from causalgp.datasets.simulation import draw_covariates


def _curved(rng: Rng, n: int) -> Sample:
    x = draw_covariates(rng, n, 12).T
    strain = 1.1 * np.hypot(x[0], x[1] - 0.3) + np.cos(1.7 * x[2] + x[5]) + 0.6 * np.abs(x[7] - x[9]) - 2.2
    t = assign(rng, 1.2 * strain)
    return with_normal_noise(rng, x.T, t, 0.8 * strain + 0.5 * x[4], 0.6 + 0.4 * np.tanh(x[4] + x[3]), 1.3)


def _seasonal(rng: Rng, n: int) -> Sample:
    x = draw_covariates(rng, n, 5).T
    date = pd.Timestamp("2014-01-01") + pd.to_timedelta(rng.integers(0, 8 * 365, n), "D")
    winter = np.exp(1.5 * (np.cos(2 * np.pi * (date.day_of_year.to_numpy() - 25) / 365.25) - 1))
    weekend, years = date.day_of_week.to_numpy() >= 5, date.year.to_numpy() - 2017.5
    t = assign(rng, 2.2 * winter - 1.0 * weekend + 0.15 * years + 0.4 * x[0] - 0.8)
    control = 2.5 * winter - 0.9 * weekend + 0.1 * years + 0.7 * x[0] + 0.5 * np.abs(x[1])
    table = pd.DataFrame(x.T).add_prefix("x").assign(date=date)
    return with_normal_noise(rng, table, t, control, 0.5 + 0.6 * winter + 0.3 * x[2])


def _weak_interactions(rng: Rng, n: int) -> Sample:
    x = rng.uniform(-np.sqrt(3), np.sqrt(3), (14, n))
    pairs = [(a, b) for a in range(14) for b in range(a) if (a + 2 * b) % 3 == 0]
    load = sum((-1) ** (a * b) * x[a] * x[b] for a, b in pairs) / np.sqrt(len(pairs))
    t = assign(rng, 1.1 * load + 0.3 * x[0])
    return with_normal_noise(rng, x.T, t, 0.7 * load + 0.6 * x[0] - 0.5 * x[1], 0.8 + 0.3 * x[2])


def _targeted(rng: Rng, n: int) -> Sample:
    x = draw_covariates(rng, n, 15).T
    log_odds = 3.15 * x[0] + 1.5 * x[4] - 2.4 * x[3] + 1.6 * x[6] + 1.3 * (x[7] > 0.4) + 0.3
    score = expit(log_odds)
    control = 2.5 * np.sin(2.6 * score) + 2 * score + 0.5 * x[1]
    effect = 0.6 + 0.4 * x[8] - 0.35 * np.tanh(x[2])
    return with_normal_noise(rng, x.T, assign(rng, log_odds), control, effect, 0.6)


def _excluded_region(rng: Rng, n: int) -> Sample:
    x = draw_covariates(rng, n, 10).T
    eligible = (x[0] > -0.6) & ~((x[6] == 1) & (x[4] > 0.9))
    t = assign(rng, 0.5 * x[1] + 0.3 * x[0]) * eligible
    control = 1.5 * np.tanh(x[0]) + 0.4 * x[0] ** 2 + 0.8 * x[1] + x[6] * x[4]
    return with_normal_noise(rng, x.T, t, control, 0.5 + ndtr(x[2]) + 0.4 * x[3])


def _ten_treated(rng: Rng, n: int) -> Sample:
    x = draw_covariates(rng, n, 6).T
    t = np.zeros(n, dtype=np.int64)
    t[np.argsort(0.5 * x[0] + rng.gumbel(size=n))[-10:]] = 1
    return with_normal_noise(rng, x.T, t, 1.2 * x[0] + np.abs(x[1]) - 0.7 * x[3], 1.5 + 0.3 * x[2])


SCENARIOS = {
    "curved": Scenario("Assignment and prognosis share a bowl, a wave and a ridge", _curved),
    "seasonal": Scenario("Winters and weekends confound, and only a date is given", _seasonal),
    "weak_interactions": Scenario("26 products of covariates each confound a little", _weak_interactions),
    "targeted": Scenario(
        "A quarter of the scores are beyond 0.01 or 0.99, and the outcome is a curve in the score", _targeted
    ),
    "excluded_region": Scenario("A threshold and a pair of conditions rule out treatment", _excluded_region),
    "ten_treated": Scenario("Ten rows are treated", _ten_treated, 400),
}
