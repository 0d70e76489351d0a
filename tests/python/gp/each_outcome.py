"""One small confounded study for each type of outcome, with its true expected outcomes."""

from dataclasses import dataclass, field
from functools import cache

import numpy as np
from scipy.special import expit

import causalgp as cg

OUTCOMES = ("continuous", "binary", "count", "nonnegative", "survival")
HORIZON = 1.0


@dataclass
class Study:
    y: np.ndarray
    t: np.ndarray
    x: np.ndarray
    outcomes: np.ndarray  # (n, K). For a censored time, the restricted means up to HORIZON.
    roles: dict = field(default_factory=dict)

    @property
    def effect(self):
        return self.outcomes[:, 1] - self.outcomes[:, 0]

    def take(self, rows):
        roles = {name: values[rows] for name, values in self.roles.items()}
        return Study(self.y[rows], self.t[rows], self.x[rows], self.outcomes[rows], roles)

    def fit(self, **options):
        control = 0 if self.outcomes.shape[1] > 2 else None
        return cg.CMGP(control=control, **options).fit(self.y, self.t, X=self.x, **self.roles)


def observe(outcome, latent, t, x, rng):
    """A study whose arms have these latent values, (n, K), on the outcome's usual link."""
    n = len(t)
    own, roles = latent[np.arange(n), t], {}
    if outcome == "continuous":
        y, means = own + 0.5 * rng.normal(size=n), latent
    elif outcome == "binary":
        y, means = rng.random(n) < expit(2 * own), expit(2 * latent)
    elif outcome == "count":
        roles["exposure"] = rng.uniform(1, 5, n)
        y, means = rng.poisson(roles["exposure"] * np.exp(own)), np.exp(latent)
    elif outcome == "nonnegative":
        y, means = 500 * np.exp(own) * rng.gamma(2, 0.5, n), 500 * np.exp(latent)
    else:
        time, lost = rng.exponential(np.exp(own)), rng.exponential(3, n)
        y, roles["event"] = np.minimum(time, lost), time <= lost
        means = -np.expm1(-HORIZON / np.exp(latent)) * np.exp(latent)
    return Study(y.astype(float), t, x, means, roles)


def study(outcome, n=300, seed=0, arms=2):
    """Column 0 confounds, column 1 changes the effect of arm 1, and column 2 does nothing."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, 3))
    t = np.where(rng.random(n) < expit(0.7 * x[:, 0]), rng.integers(1, arms, n), 0)
    effects = [np.zeros(n), 0.3 + 0.6 * x[:, 1], *np.full((arms - 2, n), 0.5)]
    return observe(outcome, 0.5 * x[:, :1] + np.column_stack(effects), t, x, rng)


@cache
def fitted(outcome, arms=2):
    """A model and its study, shared between tests, which must change neither."""
    data = study(outcome, 1500, arms=arms)
    model = data.fit()
    return model.at(HORIZON) if outcome == "survival" else model, data


def root_mean_square(values):
    return np.sqrt(np.mean(np.square(values)))


def standard_errors_off(estimate, truth):
    return abs(estimate.value - truth) / estimate.stderr
