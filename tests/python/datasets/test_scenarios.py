import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from statsmodels.duration.survfunc import SurvfuncRight

from causalgp import InputError
from causalgp.datasets import FAMILIES, SCENARIOS, draw_scenario, population_effect
from causalgp.datasets.scenarios import arms, confounding, outcomes, real_covariates, sampling, survival
from causalgp.inputs import make_cohort


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_scenario_repeats_and_is_a_valid_cohort(name):
    first, again, other = (draw_scenario(name, 400, seed) for seed in (3, 3, 4))
    np.testing.assert_array_equal(first.y, again.y)
    pd.testing.assert_frame_equal(pd.DataFrame(first.x), pd.DataFrame(again.x))
    assert not np.array_equal(first.y, other.y)
    cohort = make_cohort(first.y, first.t, first.x, **first.options, **first.keywords)
    assert np.isfinite(first.effect).all()
    assert first.effect.size == 400 * (len(cohort.levels) - 1)


@pytest.fixture
def randomised(monkeypatch):
    """Every assignment becomes a coin's toss, so that plain comparisons of the arms check the truth."""
    for module in (confounding, outcomes, real_covariates, sampling, survival):
        monkeypatch.setattr(module, "assign", lambda rng, log_odds: rng.integers(2, size=len(log_odds)))


@pytest.mark.usefixtures("randomised")
@pytest.mark.parametrize("name", ["curved", "targeted", "survey", *FAMILIES["outcomes"], "nsw_covariates"])
def test_a_trial_finds_the_population_effect(name):
    study = draw_scenario(name, 40_000)
    weight = study.keywords.get("sample_weight", np.ones(40_000))
    y, means, variance = study.y / study.keywords.get("exposure", 1), [], 0
    for rows in (study.t == 0, study.t == 1):
        means.append(np.average(y[rows], weights=weight[rows]))
        variance += np.sum((weight[rows] * (y[rows] - means[-1]) / weight[rows].sum()) ** 2)
    assert means[1] - means[0] == pytest.approx(population_effect(name), abs=4 * np.sqrt(variance))


@pytest.mark.usefixtures("randomised")
@pytest.mark.parametrize("name", ["crossing_hazards", "cured_fraction", "whole_months", "heavy_censoring"])
def test_kaplan_meier_areas_give_the_true_restricted_means(name):
    study, areas = draw_scenario(name, 40_000), []
    for rows in (study.t == 0, study.t == 1):
        curve = SurvfuncRight(study.y[rows], study.keywords["event"][rows])
        steps = np.diff([0, *np.minimum(curve.surv_times, study.horizon), study.horizon])
        areas.append(steps @ [1, *curve.surv_prob])
    assert areas[1] - areas[0] == pytest.approx(study.effect.mean(), abs=0.012 * study.horizon)


def test_each_arms_outcomes_follow_its_effect():
    design = arms.SCENARIOS["two_classes"].draw
    study = design(np.random.default_rng(0), 30_000)
    own = np.column_stack([np.zeros(30_000), study.effect])[np.arange(30_000), study.t]
    noise = pd.Series(study.y - design.control(study.x.T) - own).groupby(study.t)
    np.testing.assert_allclose(noise.mean(), 0, atol=0.08)
    np.testing.assert_allclose(noise.std(), 1, atol=0.06)


def test_scenarios_are_as_hard_as_they_say(monkeypatch):
    assert draw_scenario("ten_treated").t.sum() == 10
    assert draw_scenario("heavy_censoring", 10_000).keywords["event"].mean() == pytest.approx(0.15, abs=0.015)
    assert np.isnan(draw_scenario("random_gaps", 10_000).x[:, 0]).mean() == pytest.approx(1 / 3, abs=0.03)
    months = draw_scenario("whole_months").y
    assert (months % 1 == 0).all()
    assert (months == 0).mean() == pytest.approx(0.1, abs=0.04)
    excluded = draw_scenario("excluded_region")
    assert not excluded.t[excluded.x[:, 0] < -0.6].any()
    villages = draw_scenario("clusters_20")
    assert sorted(pd.Series(villages.t).groupby(villages.keywords["clusters"]).mean()) == [0] * 10 + [1] * 10
    survey = draw_scenario("survey", 5000)
    unweighted = np.linalg.lstsq(np.column_stack([survey.t, np.ones(5000), survey.x]), survey.y, None)[0][0]
    assert unweighted > population_effect("survey") + 0.25
    scores = []
    monkeypatch.setattr(confounding, "expit", lambda log_odds: scores.append(expit(log_odds)) or scores[0])
    draw_scenario("targeted", 10_000)
    assert np.mean(np.abs(scores[0] - 0.5) > 0.49) == pytest.approx(0.25, abs=0.02)


def test_take_keeps_a_rows_parts_together():
    study = draw_scenario("within_clusters")
    part = study.take(np.array([700, 2]))
    for name in ("y", "t", "x", "effect", "effect_in_cluster"):
        np.testing.assert_array_equal(getattr(part, name), getattr(study, name)[[700, 2]])
    np.testing.assert_array_equal(part.keywords["clusters"], study.keywords["clusters"][[700, 2]])


def test_bad_arguments_are_named():
    with pytest.raises(InputError, match="seasonal"):
        draw_scenario("none")
    with pytest.raises(InputError, match="at least 100 rows"):
        population_effect("curved", 0)
