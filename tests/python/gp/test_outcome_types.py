"""Every type of outcome is recognised, learned and kept in its range, on easy data and on awkward."""

import pickle

import numpy as np
import pandas as pd
import pytest
from each_outcome import OUTCOMES, Study, fitted, observe, root_mean_square, standard_errors_off, study
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

import causalgp as cg
from causalgp.gp import partitions

pytestmark = pytest.mark.filterwarnings("ignore::causalgp.CausalWarning")


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_each_type_is_recognised_learned_and_covered(outcome):
    model, data = fitted(outcome)
    lower, upper = model.effect_interval()
    assert (model.outcome_, model.converged_) == (outcome, True)
    assert root_mean_square(model.effect() - data.effect) < 0.4 * data.effect.std()
    assert np.mean((lower <= data.effect) & (data.effect <= upper)) > 0.85
    assert np.median(upper - lower) < 2 * data.effect.std()
    assert standard_errors_off(model.average_effect(), data.effect.mean()) < 3
    assert model.drivers().share.index[0] == model.cohort_.encoding.sources[1]


@pytest.mark.parametrize(
    ("outcome", "make"),
    [
        ("count", lambda f, rng: rng.negative_binomial(2, 2 / (2 + np.exp(f)))),
        ("nonnegative", lambda f, rng: (rng.random(len(f)) < 0.6) * rng.lognormal(f, 0.8)),
        ("nonnegative", lambda f, rng: np.rint(2000 * rng.lognormal(f, 0.8))),
        ("continuous", lambda f, rng: np.rint(120 + 10 * f + 8 * rng.normal(size=len(f)))),
        ("continuous", lambda f, rng: f + rng.standard_t(3, len(f))),
    ],
    ids=["visits", "costs with zeros", "whole dollars", "blood pressure", "heavy tails"],
)
def test_recognition_goes_by_fit(outcome, make):
    data = study("continuous", 500)
    y = make(data.outcomes[np.arange(500), data.t], np.random.default_rng(1))
    assert cg.CMGP().fit(y, data.t, X=data.x).outcome_ == outcome


@pytest.mark.parametrize(
    ("outcome", "of", "message"),
    [
        ("binary", "nonnegative", "0 and 1"),
        ("count", "nonnegative", "whole numbers"),
        ("nonnegative", "continuous", "values from 0"),
        ("continuous", "survival", "no event"),
        ("survival", "nonnegative", "an event"),
        ("ordinal", "count", "outcome must be one of"),
    ],
)
def test_a_named_type_must_suit_the_data(outcome, of, message):
    with pytest.raises(cg.InputError, match=message):
        study(of, 60).fit(outcome=outcome)


@pytest.mark.parametrize("outcome", ["binary", "count", "nonnegative", "survival"])
def test_expected_outcomes_stay_in_range_far_from_the_data(outcome):
    model, data = fitted(outcome)
    table = model.effect_table(20 * data.x[:200], alpha=1e-4)
    highest = 1 if outcome in ("binary", "survival") else 3 * data.y.max()
    assert table.filter(like="outcome").stack().between(0, highest).all()
    assert table[["lower", "upper"]].stack().between(-highest, highest).all()


@pytest.mark.parametrize("outcome", ["binary", "count", "nonnegative", "survival"])
def test_ratios_are_those_of_the_arms_means(outcome):
    model, data = fitted(outcome)
    ratio, (control, treated) = model.average_effect(scale="ratio"), model.robust_scores().mean(axis=0)
    lower, upper = ratio.interval(0.003)
    assert ratio.value == pytest.approx(treated / control)
    assert 0 < lower < data.outcomes[:, 1].mean() / data.outcomes[:, 0].mean() < upper


def test_answers_are_per_unit_of_exposure():
    data = study("count")
    days = Study(data.y, data.t, data.x, data.outcomes, {"exposure": 365 * data.roles["exposure"]})
    assert_allclose(365 * days.fit().potential_outcomes(), data.fit().potential_outcomes(), rtol=1e-6)


def test_longer_exposure_in_one_arm_is_no_effect():
    rng = np.random.default_rng(0)
    x, t = rng.normal(size=(800, 2)), rng.random(800) < 0.5
    exposure = rng.lognormal(2 * t, 1)
    model = cg.CMGP().fit(rng.poisson(exposure * np.exp(x[:, 0] / 2)), t, X=x, exposure=exposure)
    assert standard_errors_off(model.average_effect(), 0) < 3
    assert_allclose(model.average_effect().arm_means, np.exp(x[:, 0] / 2).mean(), rtol=0.1)


def test_person_time_that_the_event_ends_gives_the_hazard():
    data = study("survival", 2000)
    model = cg.CMGP().fit(data.roles["event"], data.t, X=data.x, exposure=data.y)
    hazards = np.exp(-0.5 * data.x[:, :1] - np.outer(0.3 + 0.6 * data.x[:, 1], [0, 1]))
    assert_allclose(model.average_effect().arm_means, hazards.mean(axis=0), rtol=0.12)


def rare_events(rows, risk, seed=0):
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(2, rows))
    y = rng.random(rows) < expit(np.log(risk) + a / 2)
    return pd.DataFrame({"a": a, "b": b, "t": rng.random(rows) < expit(a / 2 - 0.5), "y": y})


def assert_events_are_fitted(model, table):
    risks = model.potential_outcomes(table[["a", "b"]])
    for arm in (0, 1):
        own = table.t == arm
        assert abs(risks[own, arm].sum() - table.y[own].sum()) < 1 + np.sqrt(table.y[own].sum())
    assert model.converged_


@pytest.mark.parametrize(
    ("rows", "risk", "options"),
    [
        (500, 0.03, {}),
        (500, 0.01, {"inference": "exact", "kernel": "matern32+additive"}),
        (500, 0.01, {"kernel": "lmc", "objective": "risk"}),
        (6000, 0.002, {}),
        (20_000, 0.0005, {}),
    ],
)
def test_rare_events_are_fitted_as_they_occurred(rows, risk, options):
    table = rare_events(rows, risk)
    model = cg.CMGP(**options).fit(table.y, table.t, X=table[["a", "b"]])
    assert_events_are_fitted(model, table)
    average = model.average_effect()
    assert standard_errors_off(average, 0) < 3
    assert 0.5 < average.stderr / np.sqrt(4 * table.y.mean() / rows) < 2


def test_rare_events_are_fitted_from_partitions(monkeypatch, tmp_path):
    monkeypatch.setattr(partitions, "SAMPLE_ROWS", 2000)
    table = rare_events(30_000, 0.002)
    table.to_parquet(tmp_path / "rows.parquet", row_group_size=7000)
    model = cg.CMGP().fit_partitions(tmp_path / "rows.parquet", "y", "t", X=["a", "b"])
    assert_events_are_fitted(model, table)
    assert standard_errors_off(model.average_effect(), 0) < 3
    assert model.average_effect().stderr < 2 * np.sqrt(4 * table.y.mean() / len(table))


@pytest.mark.parametrize("options", [{}, {"kernel": "matern32"}], ids=["default", "exact"])
@pytest.mark.parametrize("outcome", ["binary", "count"])
def test_an_arm_with_no_event_has_a_low_risk_that_is_not_certain(outcome, options):
    table = rare_events(600, 0.04)
    table["y"] &= ~table.t
    model = cg.CMGP(outcome=outcome, **options).fit(table.y, table.t, X=table[["a", "b"]])
    assert model.converged_
    assert 0 < model.potential_outcomes()[table.t, 1].sum() < 3
    assert model.average_effect().interval()[1] < 0
    ratio = model.average_effect(scale="ratio")
    assert 0 < ratio.value < 0.2 and ratio.interval()[1] < 10


def awkward(name, outcome):
    rng, n = np.random.default_rng(1), 12 if name == "tiny" else 80
    x, t = rng.normal(size=(n, 2)), np.arange(n) % 2
    latent = np.repeat(0.5 * x[:, :1], 2, axis=1)
    if name == "skewed":
        x = np.exp(3 * x)
    elif name == "separated arms":
        t = (x[:, 1] > 0).astype(int)
    elif name == "separated outcome":
        latent = np.repeat(6 * np.sign(x.sum(axis=1, keepdims=True)), 2, axis=1)
    elif name == "three treated":
        t = (np.arange(n) < 3).astype(int)
    data = observe(outcome, latent, t, x, rng)
    return data.take(np.lexsort([data.y, t])) if name == "sorted" else data


ROUTES = {
    "default": {},
    "exact": {"inference": "exact"},
    "named": {"kernel": "matern32+additive"},
    "named approximate": {"kernel": "lmc", "inference": "approximate"},
}


@pytest.mark.parametrize(
    "name", ["tiny", "skewed", "sorted", "separated arms", "separated outcome", "three treated"]
)
@pytest.mark.parametrize(
    ("outcome", "route"),
    [(o, route) for o in OUTCOMES for route in ROUTES if (o, route) != ("survival", "exact")],
)
def test_awkward_data_with_no_effect_show_none(outcome, route, name):
    model = awkward(name, outcome).fit(outcome=outcome, **ROUTES[route])
    table = model.effect_table(alpha=0.001)
    assert np.isfinite(table.to_numpy(float)).all()
    assert table.effect.between(table.lower, table.upper).all()
    assert np.mean((table.lower <= 0) & (table.upper >= 0)) >= 0.7
    lower, upper = model.average_effect().interval(0.001)
    assert lower < 0 < upper


def answers(model, x):
    average = model.average_effect()
    return np.r_[model.effect_table(x).to_numpy(float).ravel(), average.value, average.stderr]


@pytest.mark.parametrize("outcome", OUTCOMES)
@pytest.mark.parametrize("arms", [2, 3])
def test_models_and_views_survive_saving_and_pickling(outcome, arms, tmp_path):
    model, data = fitted(outcome, arms)
    view = model.compare(0, arms - 1)
    view = view.at(0.5, measure="survival") if outcome == "survival" else view
    view.save(tmp_path / "view.cgp")
    for again in (cg.load(tmp_path / "view.cgp"), pickle.loads(pickle.dumps(view))):
        assert (again.outcome_, again.arms_, again.horizon_) == (outcome, view.arms_, view.horizon_)
        assert_allclose(answers(again, data.x[:20]), answers(view, data.x[:20]), rtol=1e-9)
        assert_array_equal(again.propensity(data.x[:20]), view.propensity(data.x[:20]))


@pytest.mark.parametrize("outcome", ["binary", "count", "nonnegative"])
def test_an_exact_model_survives_pickling(outcome):
    data = study(outcome, 80)
    model = data.fit(outcome=outcome, kernel="matern32")
    assert model.inference_ == "exact"
    assert_allclose(answers(pickle.loads(pickle.dumps(model)), data.x), answers(model, data.x), rtol=1e-7)
