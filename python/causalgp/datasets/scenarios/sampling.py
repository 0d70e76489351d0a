"""Rows that come in clusters, with sampling weights, or with gaps."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from causalgp.datasets.designs import Array
from causalgp.datasets.scenarios.sample import Rng, Sample, Scenario, assign, with_normal_noise
from causalgp.datasets.simulation import draw_covariates

_LEAST_INCLUSION = 0.1


def _clustered_rows(rng: Rng, n: int, count: int) -> tuple[Array, NDArray[np.int64]]:
    """Covariates as rows, of which the last describes the cluster, and clusters of unequal sizes."""
    clusters = np.concatenate([np.arange(count), rng.choice(count, n, p=rng.dirichlet(np.full(count, 4)))])[
        :n
    ]
    x = draw_covariates(rng, n, 10).T
    x[0] = 0.9 * x[0] + 0.45 * rng.standard_normal(count)[clusters]
    x[-1] = rng.standard_normal(count)[clusters]
    return x, clusters


def _by_cluster(rng: Rng, n: int, count: int) -> Sample:
    x, clusters = _clustered_rows(rng, n, count)
    priority = 0.5 * x[-1, :count] + rng.logistic(size=count)  # The first rows are one from each cluster.
    t = (priority > np.median(priority)).astype(np.int64)[clusters]
    control = x[0] + 0.7 * np.abs(x[1]) + 0.6 * x[3] + 0.5 * x[-1] + rng.normal(0, 0.6, count)[clusters]
    sample = with_normal_noise(rng, x.T, t, control, 0.6 + 0.7 * np.tanh(1.5 * x[2]) + 0.6 * x[6])
    return replace(sample, keywords={"clusters": clusters})


def _within_clusters(rng: Rng, n: int) -> Sample:
    count = max(n // 30, 2)
    x, clusters = _clustered_rows(rng, n, count)
    level, slope, keenness = rng.normal(0, [[0.8], [0.5], [0.4]], (3, count))[:, clusters]
    t = assign(rng, -0.2 + 0.6 * x[0] + keenness)
    effect = 0.7 + 0.8 * (x[1] > 0) - 0.4 * x[4]
    control = 0.9 * x[0] + np.sin(1.4 * x[2]) - 0.7 * x[6] + 0.4 * x[-1] + level
    sample = with_normal_noise(rng, x.T, t, control, effect + slope)
    return replace(sample, effect=effect, effect_in_cluster=effect + slope, keywords={"clusters": clusters})


def _survey(rng: Rng, n: int) -> Sample:
    frame = round(2 * n / _LEAST_INCLUSION)
    x, hidden = draw_covariates(rng, frame, 8), rng.standard_normal(frame)
    inclusion = _LEAST_INCLUSION + (1 - _LEAST_INCLUSION) * expit(1.5 * hidden + x[:, 3] - 1.5)
    rows = np.argsort(rng.random(frame) >= inclusion, kind="stable")[:n]
    x, hidden = x[rows].T, hidden[rows]
    t = assign(rng, -0.2 + 0.6 * x[0] - 0.4 * x[2])
    effect = 0.8 + 0.5 * x[1] + 0.6 * x[3]
    sample = with_normal_noise(rng, x.T, t, x[0] + 0.6 * np.abs(x[2]) + 0.5 * hidden, effect + 0.8 * hidden)
    return replace(sample, effect=effect, keywords={"sample_weight": 1 / inclusion[rows]})


def _random_gaps(rng: Rng, n: int) -> Sample:
    x = draw_covariates(rng, n, 8).T
    t = assign(rng, 1.2 * x[0] + 0.3 * x[2])
    control, effect = 1.5 * x[0] + 0.6 * np.abs(x[1]) + 0.5 * x[2], 1 + 0.4 * x[4]
    x[0, assign(rng, -1.1 + 0.5 * x[1] + 0.6 * x[3]) == 1] = np.nan
    return with_normal_noise(rng, x.T, t, control, effect)


def _informative_gaps(rng: Rng, n: int) -> Sample:
    x = draw_covariates(rng, n, 8).T
    untested = assign(rng, -0.8 - 1.2 * x[0]) == 1
    t = assign(rng, np.where(untested, -1.0, 0.2 + x[0]) + 0.4 * x[2])
    control, effect = x[0] - 1.2 * untested + 0.7 * x[2] + 0.5 * (x[5] > 0), 1 + 0.5 * x[6] - 0.5 * untested
    x[0, untested] = np.nan
    return with_normal_noise(rng, x.T, t, control, effect)


SCENARIOS = {
    "clusters_20": Scenario("Half of 20 clusters are treated", partial(_by_cluster, count=20)),
    "clusters_100": Scenario("Half of 100 clusters are treated", partial(_by_cluster, count=100), 1500),
    "within_clusters": Scenario("Rows are treated, and the effect varies by cluster", _within_clusters, 1200),
    "survey": Scenario("Sampling depends on something unrecorded that changes the effect", _survey),
    "random_gaps": Scenario("A strong confounder is missing at random in a third of the rows", _random_gaps),
    "informative_gaps": Scenario(
        "Low values go unrecorded, and the assignment sees only what is recorded", _informative_gaps
    ),
}
