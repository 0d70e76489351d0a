"""Censored times, against Kaplan–Meier and known hazards."""

from dataclasses import replace

import numpy as np
import pytest
from each_outcome import HORIZON, fitted, root_mean_square, standard_errors_off, study
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import causalgp as cg

pytestmark = pytest.mark.filterwarnings("ignore::causalgp.CausalWarning", "ignore:The confidence interval")


def kaplan_meier(time, event):
    return stats.ecdf(stats.CensoredData.right_censored(time, ~event)).sf


def trial(recorded, n=1500):
    """The curves cross, and a third of the treated are cured."""
    rng = np.random.default_rng(0)
    t = rng.random(n) < 0.5
    time = np.where(t, rng.exponential(4, n) + 1e3 * (rng.random(n) < 1 / 3), 8 * rng.weibull(3, n))
    time, lost = recorded(time), recorded(rng.uniform(0, 30, n))
    return np.minimum(time, lost), t, time <= lost, rng.normal(size=(n, 2))


@pytest.mark.parametrize(
    "recorded",
    [np.asarray, np.ceil, np.floor, lambda time: 3 * (time // 3)],
    ids=["exact", "whole months", "zeros", "quarters"],
)
def test_a_trials_curves_and_areas_are_kaplan_meiers(recorded):
    time, t, event, x = trial(recorded)
    model, times = cg.CMGP().fit(time, t, X=x, event=event), [0, 1, 3, 4.5, 6, 9, 12]
    curves, grid = model.survival_curves(times), np.arange(0.005, 10, 0.01)
    for arm in (0, 1):
        own, expected = curves[curves.arm == arm], kaplan_meier(time[t == arm], event[t == arm])
        assert_allclose(own.survival, expected.evaluate(times), atol=0.025)
        assert own.survival.between(own.lower, own.upper).all()
        assert model.at(10).average_effect().arm_means[arm] == pytest.approx(
            10 * expected.evaluate(grid).mean(), abs=0.08
        )
        band, middle = expected.confidence_interval(), own.iloc[4]
        width = band.high.evaluate(6) - band.low.evaluate(6)
        assert middle.upper - middle.lower == pytest.approx(width, rel=0.25)
    early, late = (model.at(horizon, measure="survival").effect() for horizon in (3, 12))
    assert early.max() < 0 < late.min()


def test_a_persons_curve_follows_their_hazard():
    model, data = fitted("survival")
    x, times = data.x[:200], np.array([0.25, 1, 2])
    curves = model.survival_curves(times, x)
    scales = np.exp(0.5 * x[curves.row, 0] + curves.arm * (0.3 + 0.6 * x[curves.row, 1]))
    truth = np.exp(-curves.time / scales)
    assert root_mean_square(curves.survival - truth) < 0.06
    assert truth.between(curves.lower, curves.upper).mean() > 0.85
    at_one = curves[curves.time == 1].survival.to_numpy().reshape(-1, 2)
    assert_allclose(at_one, model.at(1, measure="survival").potential_outcomes(x))


def test_the_restricted_mean_is_the_area_under_the_curve():
    model, data = fitted("survival")
    curves = model.survival_curves((np.arange(200) + 0.5) * HORIZON / 200, data.x[:3])
    areas = HORIZON * curves.survival.to_numpy().reshape(3, 2, 200).mean(axis=2)
    assert_allclose(model.potential_outcomes(data.x[:3]), areas, atol=0.002)


def test_a_subgroups_curve_is_its_average_at_each_time():
    model, data = fitted("survival")
    subset = data.x[:, 1] > 0
    expected = model.at(0.8, measure="survival").average_effect(subset=subset).arm_means
    assert_allclose(model.survival_curves([0.8], subset=subset).survival, expected)


def test_censoring_may_depend_on_the_arm_and_the_covariates():
    rng = np.random.default_rng(0)
    x, t = rng.normal(size=(2500, 2)), rng.random(2500) < 0.5
    time, lost = rng.exponential(np.exp(x[:, 0])), rng.exponential(2 * np.exp(t * (x[:, 0] - 1)))
    time, event = np.minimum(time, lost), time <= lost
    crude = [kaplan_meier(time[t == arm], event[t == arm]).evaluate(1) for arm in (0, 1)]
    estimate = cg.CMGP().fit(time, t, X=x, event=event).at(1, measure="survival").average_effect()
    assert standard_errors_off(estimate, 0) < 3 < (crude[1] - crude[0]) / estimate.stderr


def test_a_view_leaves_the_model_at_its_stated_default():
    model = study("survival").fit()
    before = model.effect()
    view = model.at(0.5, measure="survival")
    assert (view.horizon_, view.measure_, model.measure_) == (0.5, "survival", "restricted_mean")
    assert_array_equal(model.effect(), before)
    assert_array_equal(view.at(model.horizon_).effect(), before)
    assert f"{model.horizon_:g}" in model.average_effect().notes[0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model, data: model.at(1e3), "beyond the follow-up"),
        (lambda model, data: model.at(-1), "positive"),
        (lambda model, data: model.at(1, measure="median"), "measure must be one of"),
        (lambda model, data: model.survival_curves([1, 1e3]), "beyond the follow-up"),
        (lambda model, data: model.survival_curves([-1]), "negative"),
        (lambda model, data: model.survival_curves([1], data.x, subset=data.t == 1), "not both"),
        (lambda model, data: replace(data, y=data.y - 1).fit(), "negative"),
        (lambda model, data: replace(data, roles={"event": np.arange(1500) % 3}).fit(), "Competing risks"),
        (lambda model, data: replace(data, roles={"event": data.t == 0}).fit(), "no event"),
        (lambda model, data: data.fit(inference="exact"), "no events"),
        (lambda model, data: fitted("continuous")[0].at(1), "censored"),
        (lambda model, data: fitted("continuous")[0].survival_curves([1]), "censored"),
    ],
)
def test_what_cannot_be_answered_is_named(call, message):
    with pytest.raises(cg.InputError, match=message):
        call(*fitted("survival"))
