"""Hard confounding, absent arms, and averages that outlast a wrong model."""

import numpy as np
import pandas as pd
import pytest
from each_outcome import HORIZON, OUTCOMES, fitted, observe, root_mean_square, standard_errors_off, study
from numpy.testing import assert_allclose
from scipy.special import expit

import causalgp as cg

pytestmark = pytest.mark.filterwarnings("ignore::causalgp.CausalWarning")


def assert_unbiased_and_precise(estimates, truth, widest):
    errors = np.array([(estimate.value - truth) / estimate.stderr for estimate in estimates])
    assert abs(errors.sum()) < 3 * np.sqrt(len(errors))
    assert max(estimate.stderr for estimate in estimates) < widest


def curved(rng):
    x = rng.normal(size=(700, 4))
    return x, x[:, 0] ** 2 - 1 + np.sin(2 * x[:, 1])


def seasonal(rng):
    days = rng.integers(0, 6 * 365, 700)
    table = pd.DataFrame({"seen": pd.Timestamp("2015-01-01") + pd.to_timedelta(days, "D")})
    return table.assign(age=rng.normal(size=700)), 1.5 * np.cos(2 * np.pi * days / 365.25)


@pytest.mark.parametrize("design", [curved, seasonal])
def test_a_confounder_that_no_line_sees_is_removed(design):
    estimates = []
    for rng in np.random.default_rng(0).spawn(4):
        x, confounder = design(rng)
        t = rng.random(700) < expit(confounder.clip(-2, 2))
        y = confounder + 0.5 * t + rng.normal(size=700)
        assert y[t].mean() - y[~t].mean() > 1
        estimates.append(cg.CMGP().fit(y, t, X=x).average_effect())
    assert_unbiased_and_precise(estimates, 0.5, widest=0.13)


def test_the_score_is_near_the_true_chance():
    model, data = fitted("continuous")
    chances = model.propensity()
    assert_allclose(chances.sum(axis=1), 1)
    assert root_mean_square(chances[:, 1] - expit(0.7 * data.x[:, 0])) < 0.05


def test_ordinary_confounding_is_seldom_called_a_lack_of_overlap():
    models = [study("continuous", 300, seed).fit() for seed in range(10)]
    assert sum("extrapolated" in " ".join(model.notes_) for model in models) <= 1


def test_a_region_without_an_arm_is_flagged_named_and_wider():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"age": rng.normal(60, 10, 1200), "nodes": rng.poisson(1.2, 1200)})
    excluded = (table.nodes == 0).to_numpy()
    t = ~excluded & (rng.random(1200) < 0.5)
    y = table.age / 10 + table.nodes / 2 + t + rng.normal(size=1200)
    with pytest.warns(cg.CausalWarning, match="'nodes' = 0 are controls"):
        model = cg.CMGP().fit(y, t, X=table)
    rows = model.effect_table()
    assert rows.outside_overlap[excluded].mean() > 0.95
    assert rows.outside_overlap[~excluded].mean() < 0.05
    assert rows.effect[excluded].between(0, 2).all()
    assert model.average_effect(subset=excluded).stderr > 2 * model.average_effect(subset=~excluded).stderr


def test_effects_do_not_run_away_where_an_arm_is_absent():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1500, 3))
    t = rng.random(1500) < expit(4 * x[:, 0] + 3 * x[:, 0] * x[:, 1])
    y = 3 * np.tanh(2 * x[:, 0]) + np.tanh(x[:, 0] * x[:, 1]) + t + 0.3 * rng.normal(size=1500)
    with pytest.warns(cg.CausalWarning, match="extrapolated"):
        model = cg.CMGP().fit(y, t, X=x)
    assert abs(model.effect() - 1).max() < 1
    assert standard_errors_off(model.average_effect(), 1) < 3
    assert model.average_effect().stderr < 0.3


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_averages_are_the_means_of_the_robust_scores(outcome):
    model, _ = fitted(outcome)
    scores, average = model.robust_scores(), model.average_effect()
    assert_allclose(average.arm_means, scores.mean(axis=0))
    assert average.stderr == pytest.approx(np.diff(scores).std() / np.sqrt(len(scores)), rel=0.25)
    assert abs(average.value - model.ate()) < average.stderr


def test_scores_are_the_textbook_ones_where_both_arms_are_common():
    model, data = fitted("continuous")
    outcomes, chances = model.potential_outcomes(), model.propensity()
    textbook = np.eye(2)[data.t] * (data.y[:, None] - outcomes) / chances
    common = chances.min(axis=1) > 0.25
    assert_allclose((model.robust_scores() - outcomes)[common], textbook[common], rtol=0.05)


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_averages_stay_right_when_the_outcomes_model_is_wrong(outcome):
    rng = np.random.default_rng(0)
    x = rng.choice([-1.0, 1.0], (6000, 2))
    agree = x[:, :1] * x[:, 1:]  # An additive kernel cannot hold this.
    t = (rng.random(6000) < expit(agree.ravel())).astype(int)
    data = observe(outcome, [0, 0.2] + agree * [0.4, 0.6], t, x, rng)
    model = data.fit(kernel="additive", outcome=outcome)
    model = model.at(HORIZON) if outcome == "survival" else model
    for estimand, rows in {"ate": t >= 0, "att": t == 1, "atc": t == 0}.items():
        estimate, truth = model.average_effect(estimand), data.effect[rows].mean()
        assert (
            standard_errors_off(estimate, truth)
            < 3
            < abs(model.effect()[rows].mean() - truth) / estimate.stderr
        )


def test_heavy_tails_invent_no_subgroup():
    errors = []
    for rng in np.random.default_rng(0).spawn(6):
        x, t = rng.normal(size=(500, 4)), rng.random(500) < 0.4
        model = cg.CMGP().fit(x[:, 0] + np.exp(x[:, 1]) * rng.standard_t(2.5, 500), t, X=x)
        lower, upper = model.effect_interval()
        assert np.mean((lower > 0) | (upper < 0)) < 0.2
        errors.append(standard_errors_off(model.contrast(x[:, 1] > 0, x[:, 1] <= 0), 0))
    assert root_mean_square(errors) < 1.7
