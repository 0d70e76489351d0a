"""Curves, restricted means and hazard ratios, against statsmodels, brute force and known truths."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar
from scipy.special import expit
from sklearn.base import clone
from statsmodels.duration.api import PHReg, SurvfuncRight

import causalgp as cg
from causalgp.propensity.cox import Cox
from causalgp.propensity.statistics import KaplanMeier

pytestmark = pytest.mark.filterwarnings("ignore::causalgp.CausalWarning", "error::RuntimeWarning")
ESTIMATORS = [
    cg.IPTW(),
    cg.PropensityMatching(),
    cg.PropensityMatching(replace=True),
    cg.Stratification(),
    cg.AIPW(),
]


def draw(n=400, seed=0, dropout=0.0, curved=0.0, whole=False):
    """Treatment halves the hazard. With `dropout`, the frail among the treated leave sooner."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((n, 2))
    score = expit(0.5 * x[:, 0])
    t = rng.random(n) < score
    rate = 0.2 * np.exp(0.8 * x[:, 0] + curved * x[:, 0] * x[:, 1])
    death = rng.exponential(1 / (rate * np.where(t, 0.5, 1)))
    leaving = np.minimum(rng.exponential(1 / (0.12 * np.exp(dropout * t * x[:, 0]))), 9)
    if whole:
        death, leaving = np.floor(death), np.floor(leaving)
    return SimpleNamespace(
        y=np.minimum(death, leaving), event=death <= leaving, t=t, x=x, score=score, rate=rate
    )


def fit(estimator, data, **arguments):
    return clone(estimator).fit(data.y, data.t, X=data.x, event=data.event, **arguments)


def product_limit(time, event, weights, until):
    moments = np.unique(time[event & (time <= until)])
    return np.prod([1 - weights[event & (time == s)].sum() / weights[time >= s].sum() for s in moments])


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(st.integers(0, 10_000), st.integers(3, 25), st.integers(1, 6))
def test_a_curve_its_area_and_their_residuals_equal_brute_force(seed, n, horizon):
    rng = np.random.default_rng(seed)
    time, event, weights = rng.integers(0, 7, n) * 1.0, rng.random(n) < 0.6, rng.random(n) + 0.1
    curve = KaplanMeier(time, event, weights)
    oracles = {
        curve.at: lambda w: product_limit(time, event, w, horizon),
        curve.area: lambda w: sum(product_limit(time, event, w, day) for day in range(horizon)),
    }
    for ours, oracle in oracles.items():
        value, residuals = ours(horizon)
        slopes = [(oracle(weights + 1e-7 * unit) - value) / 1e-7 for unit in np.eye(n)]
        assert value == pytest.approx(oracle(weights), abs=1e-12)
        np.testing.assert_allclose(residuals / weights.sum(), slopes, atol=1e-5)


def test_unweighted_curves_have_greenwoods_errors():
    data = draw(whole=True)
    model = fit(cg.IPTW(), data, score=0.5)
    curves = model.survival_curves([5, 0, 2]).astype({"arm": int}).set_index(["arm", "time"])
    for arm in (0, 1):
        oracle = SurvfuncRight(data.y[data.t == arm], data.event[data.t == arm])
        value, error = oracle.surv_prob[5], oracle.surv_prob_se[5]
        assert curves.survival[arm].tolist() == pytest.approx(oracle.surv_prob[[5, 0, 2]])
        assert model.at(5, "survival").average_effect().arm_covariance[arm][arm] == pytest.approx(error**2)
        assert curves.lower[arm, 5] == pytest.approx(
            value ** np.exp(-1.959964 * error / value / np.log(value))
        )


def test_cox_regression_with_ties_equals_statsmodels():
    data = draw(whole=True)
    expected = PHReg(data.y, data.x, data.event, ties="efron").fit().params
    np.testing.assert_allclose(
        Cox(data.x, data.y, data.event, np.ones(400)).coefficients, expected, rtol=1e-7
    )


def test_the_hazard_ratio_maximises_efrons_weighted_likelihood():
    data = draw(150, whole=True)
    model = fit(cg.IPTW(), data)

    def loss(slope):
        risk, total = model.weights_ * np.exp(slope * data.t), 0
        for s in np.unique(data.y[data.event]):
            dying = data.event & (data.y == s)
            left = risk[data.y >= s].sum() - np.arange(dying.sum()) / dying.sum() * risk[dying].sum()
            total += (
                model.weights_[dying].mean() * np.log(left).sum()
                - slope * model.weights_[dying] @ data.t[dying]
            )
        return total

    ratio = model.hazard_ratio()
    assert np.log(ratio.value) == pytest.approx(minimize_scalar(loss).x, abs=1e-6)
    assert model.compare(0, 1).hazard_ratio().interval()[0] == pytest.approx(1 / ratio.interval()[1])


@pytest.mark.parametrize(
    "ask", [lambda model: model.hazard_ratio(), lambda model: model.at(4).average_effect()]
)
def test_errors_allow_for_the_fitted_score(ask):
    """A row's influence is found by refitting with a little more weight on it."""
    data = draw(120)
    estimate = ask(fit(cg.IPTW(), data))
    moved = [ask(fit(cg.IPTW(), data, sample_weight=1 + 1e-4 * unit)).value for unit in np.eye(120)]
    assert estimate.stderr == pytest.approx(
        np.linalg.norm(np.subtract(moved, estimate.value)) / 1e-4, rel=1e-3
    )


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_with_no_censoring_the_measures_are_means(estimator):
    data = draw(whole=True)
    data.event[:] = True
    model = fit(estimator, data)
    for measure, outcome in (("restricted_mean", np.minimum(data.y, 4)), ("survival", data.y > 4)):
        ours = model.at(4, measure).average_effect()
        plain = clone(estimator).fit(outcome, data.t, X=data.x).average_effect()
        # AIPW's outcome models differ between the two, as do the neighbours that give local variances.
        tolerance = (
            0.3 * plain.stderr if hasattr(model, "outcomes_") or getattr(model, "replace", 0) else 1e-9
        )
        assert (ours.value, ours.stderr) == pytest.approx((plain.value, plain.stderr), abs=tolerance)


@pytest.mark.parametrize(("whole", "tolerance"), [(True, 1e-9), (False, 2e-3)])
def test_aipw_with_nothing_to_adjust_for_is_kaplan_meier(whole, tolerance):
    data = draw(1500, whole=whole)
    data.x = np.ones((1500, 1))
    for measure in ("restricted_mean", "survival"):
        ours, plain = (fit(kind(), data).at(5, measure).average_effect() for kind in (cg.AIPW, cg.IPTW))
        assert ours.arm_means == pytest.approx(plain.arm_means, rel=tolerance)
        assert ours.stderr == pytest.approx(plain.stderr, rel=10 * tolerance)


@pytest.mark.parametrize(("curved", "score"), [(0.7, None), (0.0, 0.5)], ids=["wrong hazards", "wrong score"])
def test_aipw_allows_for_censoring_that_depends_on_arm_and_covariates(curved, score):
    data = draw(30_000, dropout=0.9, curved=curved)
    truth = np.exp(-2.5 * data.rate).mean() - np.exp(-5 * data.rate).mean()
    ours = fit(cg.AIPW(), data, score=score).at(5, "survival").average_effect()
    naive = fit(cg.IPTW(), data).at(5, "survival").average_effect()
    assert abs(ours.value - truth) < 2.5 * ours.stderr < 0.025 < abs(naive.value - truth)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_curves_are_ordered_and_survive_saving(estimator, tmp_path):
    model = fit(estimator, draw(), sample_weight=np.arange(400) % 3, clusters=np.arange(400) % 40)
    curves = model.survival_curves(np.linspace(0, 8, 9))
    assert curves.eval("0 <= lower <= survival <= upper <= 1").all()
    assert curves.groupby("arm").survival.is_monotonic_decreasing.all()
    view = model.at(3, "survival")
    view.save(tmp_path / "view.cgp")
    assert cg.load(tmp_path / "view.cgp").average_effect() == view.average_effect() != model.average_effect()
    assert f"up to {model.horizon_:g}" in repr(model.average_effect())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda data: fit(cg.IPTW(), data).at(10), "beyond the follow-up"),
        (lambda data: fit(cg.IPTW(), data).survival_curves([1, 10]), "beyond the follow-up"),
        (lambda data: fit(cg.IPTW(), data).at(8).average_effect(subset=data.y < 5), "beyond the follow-up"),
        (lambda data: fit(cg.IPTW(), data).survival_curves([-1]), "negative"),
        (lambda data: fit(cg.IPTW(), data).at(3, "median"), "measure must be"),
        (lambda data: fit(cg.IPTW(), data).hazard_ratio(subset=~(data.t & data.event)), "no finite estimate"),
        (lambda data: fit(cg.AIPW(), data).hazard_ratio(), "no hazard ratio"),
        (lambda data: fit(cg.CovariateAdjustment(), data), "cannot allow for censoring"),
        (lambda data: fit(cg.NearestNeighbors(), data), "cannot allow for censoring"),
        (lambda data: cg.IPTW().fit(data.y, data.t, X=data.x).at(3), "needs a censored outcome"),
    ],
)
def test_what_cannot_be_answered_is_refused(call, message):
    with pytest.raises(cg.InputError, match=message):
        call(draw())
