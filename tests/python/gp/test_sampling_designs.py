"""Clusters, sampling weights and gaps."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from each_outcome import OUTCOMES, observe, root_mean_square, standard_errors_off, study
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

import causalgp as cg

pytestmark = pytest.mark.filterwarnings("ignore::causalgp.CausalWarning")

VILLAGES = np.array([f"village {number:02}" for number in range(30)])
VILLAGE = np.repeat(np.arange(30), 30)


@pytest.fixture(scope="module")
def within_villages():
    rng = np.random.default_rng(0)
    (levels, effects), x, t = rng.normal(size=(2, 30)), rng.normal(size=(900, 2)), rng.random(900) < 0.5
    y = x[:, 0] + levels[VILLAGE] + t * (1 + effects[VILLAGE]) + 0.5 * rng.normal(size=900)
    return cg.CMGP().fit(y, t, X=x, clusters=VILLAGES[VILLAGE]), x[:30], 1 + effects


def test_a_named_cluster_has_its_own_effect(within_villages):
    model, x, effects = within_villages
    table = model.effect_table(x, clusters=VILLAGES)
    assert root_mean_square(table.effect - effects) < 0.3
    assert np.mean((table.lower < effects) & (effects < table.upper)) > 0.85
    assert (table.upper - table.lower).mean() < 1.2
    assert_array_equal(pickle.loads(pickle.dumps(model)).effect(x, clusters=VILLAGES), table.effect)


def test_a_new_cluster_has_the_mean_effect_and_the_clusters_spread(within_villages):
    model, x, effects = within_villages
    table = model.effect_table(x)
    assert_allclose(table.effect, effects.mean(), atol=0.2)
    assert_allclose((table.upper - table.lower) / 3.92, effects.std(), rtol=0.3)
    assert_allclose(model.effect(x[:2], clusters=[None, VILLAGES[0]])[0], table.effect[0])
    assert model.average_effect().stderr == pytest.approx(effects.std() / np.sqrt(30), rel=0.3)


def test_clusters_that_were_not_fitted_are_named(within_villages):
    model, x, _ = within_villages
    with pytest.raises(cg.InputError, match="'town'"):
        model.effect(x, clusters="town")
    with pytest.raises(cg.InputError, match="2 labels for 30 rows"):
        model.effect(x, clusters=VILLAGES[:2])


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_a_treatment_by_cluster_has_the_error_of_the_clusters_means(outcome):
    rng = np.random.default_rng(1)
    x, t = rng.normal(size=(900, 2)), VILLAGE % 2
    latent = 0.3 * x[:, 0] + 0.6 * rng.normal(size=30)[VILLAGE]
    data = observe(outcome, np.column_stack([latent, latent]), t, x, rng)
    model = replace(data, roles=data.roles | {"clusters": VILLAGE}).fit()
    estimate = (model.at(1) if outcome == "survival" else model).average_effect()
    spread = data.outcomes[:, 0].reshape(30, 30).mean(axis=1).std()
    assert 0.8 < estimate.stderr / (2 * spread / np.sqrt(30)) < 1.8
    assert standard_errors_off(estimate, 0) < 3


def test_weights_give_the_populations_effect_with_the_designs_error():
    rng = np.random.default_rng(0)
    x, t = rng.normal(size=(1500, 2)), rng.random(1500) < 0.5
    oversampled = rng.random(1500) < 0.8  # Half of the population, and not among the covariates.
    y, weights = x[:, 0] + 2 * t * oversampled + rng.normal(size=1500), np.where(oversampled, 1, 4)
    model = cg.CMGP().fit(y, t, X=x, sample_weight=weights)
    estimate, scores = model.average_effect(), np.diff(model.robust_scores()).ravel()
    assert standard_errors_off(estimate, 1) < 3
    assert estimate.value == pytest.approx(np.average(scores, weights=weights))
    design = np.linalg.norm(weights * (scores - estimate.value)) / weights.sum()
    assert estimate.stderr == pytest.approx(design, rel=0.15)


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_rows_of_no_weight_have_no_say(outcome):
    data, counted = study(outcome, 600), np.arange(600) % 3 > 0
    spoiled = np.where(counted, data.y, np.where(data.t == 1, data.y.max(), data.y.min()))
    weighted = replace(data, y=spoiled, roles=data.roles | {"sample_weight": counted}).fit(outcome=outcome)
    alone = data.take(counted).fit(outcome=outcome)
    if outcome == "survival":
        weighted, alone = weighted.at(1), alone.at(1)
    assert standard_errors_off(weighted.average_effect(), alone.average_effect().value) < 0.5
    assert weighted.average_effect().stderr == pytest.approx(alone.average_effect().stderr, rel=0.2)


def test_gaps_in_a_confounder_leave_no_confounding_and_widen_intervals():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1000, 2))
    t = rng.random(1000) < expit(1.5 * x[:, 0])
    y = 2 * x[:, 0] + t * (1 + x[:, 0]) + rng.normal(size=1000)
    truth = 1 + x[:, 0].mean()
    x[rng.random(1000) < 0.4, 0] = np.nan
    model = cg.CMGP().fit(y, t, X=x)
    assert standard_errors_off(model.average_effect(), truth) < 3
    assert model.average_effect().stderr < 0.2
    lower, upper = model.effect_interval([[0, 0], [np.nan, 0]])
    assert upper[1] - lower[1] > 2 * (upper[0] - lower[0])


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_clusters_weights_gaps_and_arms_work_together(outcome):
    data, rng = study(outcome, 450, arms=3), np.random.default_rng(1)
    x = np.where(rng.random((450, 3)) < 0.05, np.nan, data.x)
    roles = data.roles | {"clusters": rng.integers(0, 40, 450), "sample_weight": rng.uniform(1, 3, 450)}
    model = replace(data, x=x, roles=roles).fit().compare(1, 0)
    model = model.at(1) if outcome == "survival" else model
    assert standard_errors_off(model.average_effect(), data.effect.mean()) < 3
    assert root_mean_square(model.effect(data.x) - data.effect) < 0.7 * data.effect.std()
