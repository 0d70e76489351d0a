"""Subsets, sampling weights, clusters, gaps, exposures and several arms."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit, softmax
from scipy.stats import t as student
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression

import causalgp as cg
from causalgp.propensity import propensity_score

pytestmark = pytest.mark.filterwarnings("ignore::causalgp.CausalWarning", "error::RuntimeWarning")
WEIGHTING = [cg.IPTW(), cg.AIPW(), cg.Stratification(10), cg.PropensityMatching("ate", replace=True)]
ESTIMATORS = [*WEIGHTING, cg.PropensityMatching(), cg.CovariateAdjustment(), cg.NearestNeighbors(20)]
every = pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)


def numbers(estimate):
    return estimate.value, estimate.stderr


def result(estimator, y, t, **arguments):
    return numbers(clone(estimator).fit(y, t, **arguments).average_effect())


@pytest.mark.parametrize("estimator", WEIGHTING, ids=repr)
def test_asking_for_another_estimand_equals_fitting_it(confounded, estimator):
    data = confounded()
    model = clone(estimator).fit(data.y, data.t, X=data.x)
    expected = result(clone(estimator).set_params(estimand="att"), data.y, data.t, X=data.x)
    assert numbers(model.average_effect("att")) == pytest.approx(expected)
    reversed_pair = model.compare(0, 1).average_effect("atc")
    assert numbers(reversed_pair) == pytest.approx((-expected[0], expected[1]))
    assert reversed_pair.estimand == "atc"


@every
def test_a_subset_has_its_own_effect(confounded, estimator):
    data = confounded(4000)
    high = data.x["c"] > 0
    model = clone(estimator).fit(data.y + 2 * data.t * high, data.t, X=data.x)
    for subset, truth in ((high, 3), (~high, 1)):
        assert model.average_effect(subset=subset).value == pytest.approx(truth, abs=0.4)
    assert numbers(model.average_effect(subset=high | ~high)) == pytest.approx(
        numbers(model.average_effect())
    )
    with pytest.raises(cg.InputError, match=r"0 treated|none of the rows"):
        model.average_effect("att", ~data.t)


def test_a_users_model_is_fitted_only_once(confounded, tmp_path):
    data = confounded()
    model = cg.AIPW(score_model=LogisticRegression(), outcome_model=LinearRegression())
    model.fit(data.y, data.t, X=data.x).save(tmp_path / "model.cgp")
    assert cg.load(tmp_path / "model.cgp").average_effect("att") == model.average_effect("att")


@every
def test_weights_count_only_in_proportion_and_zero_drops_a_row(confounded, estimator):
    data = confounded()
    weights = data.rng.lognormal(0, 0.5, 400) * (np.arange(400) % 10 > 0)
    expected, rest = result(estimator, data.y, data.t, X=data.x, sample_weight=weights), weights > 0
    without = result(estimator, data.y[rest], data.t[rest], X=data.x[rest], sample_weight=1e4 * weights[rest])
    assert without == pytest.approx(expected)
    equal = result(estimator, data.y, data.t, X=data.x, sample_weight=np.full(400, 7))
    assert equal == pytest.approx(result(estimator, data.y, data.t, X=data.x))


@pytest.mark.parametrize(
    "estimator", [cg.IPTW(), cg.IPTW("ato"), cg.AIPW("att"), cg.CovariateAdjustment()], ids=repr
)
def test_whole_weights_equal_copies_of_rows_in_clusters(confounded, estimator):
    data = confounded()
    copies = data.rng.integers(1, 4, 400)
    rows = np.repeat(np.arange(400), copies)
    expected = result(estimator, data.y[rows], data.t[rows], X=data.x.to_numpy()[rows], clusters=rows)
    weighted = result(estimator, data.y, data.t, X=data.x, sample_weight=copies, clusters=np.arange(400))
    assert weighted[0] == pytest.approx(expected[0])
    assert weighted[1] == pytest.approx(expected[1], rel=0.05)


@every
def test_weights_undo_sampling_on_something_unrecorded(confounded, estimator):
    data = confounded(24_000)
    hidden = data.rng.standard_normal(24_000)
    chance = 0.15 + 0.7 * expit(2 * hidden * np.where(data.t, 1, -1))
    rows = data.rng.random(24_000) < chance
    sample = (data.y + hidden)[rows], data.t[rows]
    value, stderr = result(estimator, *sample, X=data.x[rows], sample_weight=1 / chance[rows])
    assert abs(value - 1) < 3.5 * stderr < 0.3 < result(estimator, *sample, X=data.x[rows])[0] - 1


def test_clustered_errors_are_hc1_with_students_interval():
    rng, site = np.random.default_rng(0), np.arange(240) % 12
    t, y = site < 6, rng.standard_normal(240) + rng.standard_normal(12)[site]
    estimate = cg.IPTW().fit(y, t, score=0.5, clusters=site).average_effect()
    oracle = sm.OLS(y, sm.add_constant(t * 1.0)).fit(cov_type="cluster", cov_kwds={"groups": site})
    assert numbers(estimate) == pytest.approx((oracle.params[1], oracle.bse[1]))
    assert estimate.interval() == pytest.approx(student.interval(0.95, 10, *numbers(estimate)))


@pytest.mark.parametrize(("estimator", "treated"), [(cg.IPTW(), 3), (cg.IPTW(), 8), (cg.AIPW(), 8)], ids=repr)
def test_intervals_cover_with_few_clusters(estimator, treated):
    rng, site, covered = np.random.default_rng(0), np.arange(320) % 16, []
    for _ in range(200):
        size, level = rng.standard_normal((2, 16))[:, site]
        x = np.column_stack([rng.standard_normal(320), size * (treated > 3)])
        y = x.sum(axis=1) + level + rng.standard_normal(320)
        try:
            covered.append(
                estimator.fit(y, site < treated, X=x, clusters=site).average_effect().p_value > 0.05
            )
        except cg.InputError:
            continue
    assert len(covered) > 190 and 0.91 < np.mean(covered) < 0.995


@pytest.mark.parametrize("estimator", [*WEIGHTING, cg.CovariateAdjustment()], ids=repr)
def test_gaps_in_a_confounder_leave_no_confounding(estimator):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((4000, 2))
    t = rng.random(4000) < expit(x[:, 0])
    y, gaps = 1.5 * x[:, 0] + t + rng.standard_normal(4000), rng.random(4000) < 0.4
    value, stderr = result(estimator, y, t, X=np.where(gaps[:, None] & [True, False], np.nan, x))
    filled = np.column_stack([x * np.where(gaps[:, None], [0, 1], 1), gaps])
    assert abs(value - 1) < 3 * stderr < 0.3 < result(estimator, y, t, X=filled)[0] - 1


@every
def test_an_exposure_gives_rates(confounded, estimator):
    data = confounded(5000)
    years = data.rng.uniform(0.5, 2, 5000) * (1 + data.t)
    counts = data.rng.poisson(years * np.exp(0.3 * data.x["a"]) * np.where(data.t, 0.5, 1))
    model = clone(estimator).fit(counts, data.t, X=data.x, exposure=years)
    assert model.average_effect(scale="ratio").value == pytest.approx(0.5, abs=0.06)


@every
def test_an_exposure_may_be_time_that_the_event_ends(confounded, estimator):
    data = confounded(8000)
    rate = 0.3 * np.exp(0.3 * data.x["a"])
    life = data.rng.exponential(1 / (rate * np.where(data.t, 0.5, 1)))
    model = clone(estimator).fit(life < 5, data.t, X=data.x, exposure=np.minimum(life, 5))
    assert model.average_effect().arm_means == pytest.approx([rate.mean(), rate.mean() / 2], rel=0.15)


@pytest.fixture
def three_arms():
    rng = np.random.default_rng(0)
    x = rng.standard_normal((900, 2))
    chances = softmax(x @ [[0, 0.6, -0.3], [0, 0, 0.5]], axis=1)
    arm = (rng.random((900, 1)) > chances.cumsum(axis=1)).sum(axis=1)
    y = x.sum(axis=1) + arm * (1 + x[:, 0]) + rng.standard_normal(900)
    return y, np.array(["none", "high", "low"])[arm], x, arm


def test_the_multinomial_score_and_means_equal_statsmodels(three_arms):
    y, t, x, arm = three_arms
    chances = sm.MNLogit(arm, sm.add_constant(x)).fit(disp=False).predict()
    np.testing.assert_allclose(propensity_score(t, X=x, control="none"), chances, rtol=1e-7)
    model, own = cg.IPTW(control="none").fit(y, t, X=x), chances[np.arange(900), arm]
    for estimand, tilt in (("ate", 1), ("att", chances[:, 2]), ("ato", 1 / (1 / chances).sum(axis=1))):
        means = np.bincount(arm, y * tilt / own) / np.bincount(arm, tilt / own)
        assert model.compare("low", "high").average_effect(estimand).arm_means == pytest.approx(means[1:])
    known = cg.IPTW(control="none").fit(
        y, t, score=pd.DataFrame(chances[:, ::-1], columns=["low", "high", "none"])
    )
    assert known.means_ == pytest.approx(model.means_)
    assert "low against none" in str(model.summary())


@pytest.mark.parametrize("kind", [cg.IPTW, cg.AIPW])
@pytest.mark.parametrize("estimand", ["ate", "atc"])
def test_multinomial_errors_are_the_sum_of_squared_influences(three_arms, kind, estimand, monkeypatch):
    monkeypatch.setattr("causalgp.propensity.variance._MOST_LEVERAGE", 0)
    y, t, x, _ = (values[:70] for values in three_arms)

    def ask(**weights):
        return kind(control="none").fit(y, t, X=x, **weights).compare("low", "high").average_effect(estimand)

    moved = [ask(sample_weight=1 + 1e-4 * unit).value for unit in np.eye(70)]
    assert ask().stderr == pytest.approx(np.linalg.norm(np.subtract(moved, ask().value)) / 1e-4, rel=1e-3)


def test_balance_sets_each_arm_against_the_control(three_arms):
    y, t, x, _ = three_arms
    model, pair = cg.AIPW(control="none", score_model=LogisticRegression()).fit(y, t, X=x), t != "high"
    table = cg.balance(t, X=x, weights=model.weights_, control="none")
    expected = cg.balance(t[pair], X=x[pair], weights=model.weights_[pair], treated="low")
    pd.testing.assert_frame_equal(table[table.arm == "low"].drop(columns="arm"), expected)
    pd.testing.assert_frame_equal(model.compare("low", "none").balance(), expected)
    assert table.smd.abs().max() < 0.1 < table.smd_before.abs().max()


def test_a_category_that_lacks_one_of_three_arms_is_named(three_arms):
    y, t, x, _ = three_arms
    east = (t != "low") & (np.arange(900) % 9 == 0)
    frame = pd.DataFrame({"age": x[:, 0], "site": np.where(east, "east", "west")})
    with pytest.raises(
        cg.InputError, match=f"none of the {east.sum()} rows with 'site' = 'east' is in the arm 'low'"
    ):
        cg.IPTW(control="none").fit(y, t, X=frame)
    assert np.array_equal(cg.IPTW(control="none", trim=1e-6).fit(y, t, X=frame).kept_, ~east)


@every
def test_a_pair_must_be_named(three_arms, estimator):
    y, t, x, _ = three_arms
    with pytest.raises(cg.InputError, match=r"pair.*'high'.*'none'"):
        clone(estimator).set_params(control="none").fit(y, t, X=x).average_effect()
