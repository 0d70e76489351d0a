"""Estimates and standard errors against independent calculations and simulation."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit
from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsRegressor

import causalgp as cg

pytestmark = pytest.mark.filterwarnings("ignore::causalgp.CausalWarning")
ESTIMATORS = [
    cg.PropensityMatching(),
    cg.PropensityMatching(replace=True),
    cg.Stratification(),
    cg.IPTW(),
    cg.CovariateAdjustment(),
    cg.AIPW(),
]


def summary(estimator, y, t, scale="difference", **arguments):
    effect = clone(estimator).fit(y, t, **arguments).average_effect(scale=scale)
    return effect.value, effect.stderr


@pytest.mark.parametrize(
    ("estimator", "scale"),
    [
        (cg.IPTW("atc"), "difference"),
        (cg.IPTW(), "risk_ratio"),
        (cg.IPTW("ato"), "odds_ratio"),
        (cg.AIPW("atc"), "difference"),
        (cg.AIPW(), "odds_ratio"),
        (cg.CovariateAdjustment("logit"), "difference"),
        (cg.CovariateAdjustment(), "risk_ratio"),
    ],
)
def test_the_sandwich_is_the_sum_of_squared_influences(confounded, estimator, scale):
    """A row's influence is found by refitting everything on many copies of the data, with one more of it."""
    data, copies = confounded(60, seed=3, binary=scale != "difference"), 100
    x, rows = data.x.to_numpy(), np.tile(np.arange(60), copies)

    def refit(chosen):
        return summary(estimator, data.y[chosen], data.t[chosen], scale, X=x[chosen])

    value, stderr = refit(rows)
    influences = [refit(np.r_[rows, row])[0] - value for row in range(60)]
    assert stderr == pytest.approx(np.sqrt(copies * np.sum(np.square(influences))), rel=0.01)


@pytest.mark.parametrize("kind", [cg.PropensityMatching, cg.Stratification, cg.IPTW, cg.AIPW])
def test_the_atc_is_the_att_of_swapped_arms(confounded, kind):
    data = confounded(401)
    value, stderr = summary(kind(estimand="att"), data.y, ~data.t, X=data.x)
    # Strata are closed below, so swapping the arms moves the rows on a cutpoint.
    tolerance = 0.03 if kind is cg.Stratification else 1e-8
    assert summary(kind(estimand="atc"), data.y, data.t, X=data.x) == pytest.approx(
        (-value, stderr), rel=tolerance
    )


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_intervals_have_the_width_of_the_sampling_distribution(confounded, estimator):
    estimator = cg.Stratification(12) if isinstance(estimator, cg.Stratification) else estimator
    draws = (confounded(500, seed) for seed in range(250))
    values, stderrs = np.array(
        [summary(estimator, d.y, d.t, X=d.x.to_numpy(), score=d.score) for d in draws]
    ).T
    assert stderrs.mean() == pytest.approx(values.std(), rel=0.12)
    assert 0.9 < np.mean(np.abs(values - 1) < 1.96 * stderrs) < 0.99


@pytest.mark.parametrize("estimator", [cg.IPTW(), cg.CovariateAdjustment(), cg.AIPW()], ids=repr)
def test_copies_of_a_row_in_one_cluster_add_no_precision(confounded, estimator):
    data, rows = confounded(), np.tile(np.arange(400), 3)
    value, stderr = summary(estimator, data.y, data.t, X=data.x)
    copied = summary(estimator, data.y[rows], data.t[rows], X=data.x.to_numpy()[rows], clusters=rows)
    assert copied == pytest.approx((value, stderr * np.sqrt(400 / 399)))


@pytest.mark.parametrize("estimator", ESTIMATORS[:3], ids=repr)
def test_an_effect_that_varies_by_site_widens_clustered_errors(confounded, estimator):
    data, site = confounded(2000), np.arange(2000) % 40
    y = data.y + 3 * data.t * data.rng.standard_normal(40)[site]
    _, plain = summary(estimator, y, data.t, X=data.x)
    _, clustered = summary(estimator, y, data.t, X=data.x, clusters=site)
    assert clustered == pytest.approx(3 / np.sqrt(40), rel=0.35)
    assert clustered > 2 * plain


def test_few_clusters_are_flagged(confounded):
    data = confounded()
    with pytest.warns(cg.CausalWarning, match="only 4 clusters"):
        cg.IPTW().fit(data.y, data.t, X=data.x, clusters=np.arange(400) % 4)


def test_ratios_agree_with_weighted_regression(confounded):
    data = confounded(binary=True)
    model = cg.IPTW().fit(data.y, data.t, score=data.score)
    for scale, family in (("risk_ratio", sm.families.Poisson()), ("odds_ratio", sm.families.Binomial())):
        fit = sm.GLM(data.y, sm.add_constant(data.t * 1.0), family, var_weights=model.weights_).fit(
            cov_type="HC0"
        )
        assert model.average_effect(scale=scale).interval() == pytest.approx(np.exp(fit.conf_int()[1]))
    ratio = model.average_effect(scale="risk_ratio").value
    assert model.average_effect().e_value() == pytest.approx(ratio + np.sqrt(ratio * (ratio - 1)))


@pytest.mark.parametrize("estimator", [*ESTIMATORS, cg.AIPW(outcome_model=LinearRegression())], ids=repr)
@pytest.mark.parametrize("seed", range(6))
def test_rare_events_keep_risks_in_range_and_are_flagged(confounded, estimator, seed):
    data = confounded(200, seed)
    y = data.y > np.sort(data.y)[-4]
    with pytest.warns(cg.CausalWarning, match="rests on very few"):
        model = clone(estimator).fit(y, data.t, X=data.x)
    lower, upper = model.average_effect().interval()
    assert -1 <= lower <= upper <= 1
    assert ((model.means_ >= 0) & (model.means_ <= 1)).all()


def test_a_failed_refit_changes_nothing(confounded):
    data = confounded()
    model = cg.IPTW().fit(data.y, data.t, X=data.x)
    weights = model.weights_
    with pytest.raises(cg.InputError, match="2 clusters"):
        model.fit(data.y, data.t, score=0.5, clusters=np.zeros(400))
    assert model.weights_ is weights


def test_two_scores_and_five_strata_are_merged_and_reported(confounded):
    data = confounded()
    high = data.score > 0.4
    with pytest.warns(cg.CausalWarning, match="merged into 2"):
        model = cg.Stratification().fit(data.y, data.t, score=np.where(high, 0.5, 0.2))
    effects = [data.y[rows & data.t].mean() - data.y[rows & ~data.t].mean() for rows in (~high, high)]
    np.testing.assert_allclose(model.strata_["effect"], effects)
    assert model.average_effect().value == pytest.approx(np.average(effects, weights=np.bincount(high)))


def test_a_stratum_with_one_arm_is_merged_or_refused(confounded):
    data = confounded()
    t = data.t & (data.score > np.quantile(data.score, 0.25))
    with pytest.warns(cg.CausalWarning, match="counts 0/80.*merged into 4"):
        model = cg.Stratification().fit(data.y, t, score=data.score)
    assert (model.strata_["n_control"] + model.strata_["n_treated"]).tolist() == [160, 80, 80, 80]
    with pytest.raises(cg.InputError, match=r"counts 0/80.*80/0"):
        cg.Stratification().fit(data.y, data.score > np.median(data.score), score=data.score)


@pytest.mark.parametrize("wrong", ["score", "outcome model"])
def test_aipw_survives_one_wrong_model(confounded, wrong):
    data = confounded(20_000)
    model = cg.AIPW(outcome_model=DummyRegressor() if wrong == "outcome model" else None)
    model.fit(data.y, data.t, X=data.x, score=0.5 if wrong == "score" else None)
    assert model.average_effect().value == pytest.approx(1, abs=0.06)


def test_aipw_takes_risks_from_a_classifier(confounded):
    data = confounded(3000, binary=True)
    model = cg.AIPW(outcome_model=LogisticRegression()).fit(data.y, data.t, X=data.x)
    risks = expit(data.x.to_numpy() @ [[1.0], [-0.3], [0.5]] + [-1, 0])
    assert np.abs(model.outcomes_ - risks).mean() < 0.03
    with pytest.raises(cg.InputError, match="needs a binary outcome"):
        model.fit(data.score, data.t, X=data.x)


def test_aipw_takes_a_cmgp(confounded):
    data = confounded(160)
    model = cg.AIPW(outcome_model=cg.CMGP(kernel="rbf", max_evaluations=15), folds=2)
    effect = model.fit(data.y, np.where(data.t, "yes", "no"), X=data.x).average_effect()
    assert abs(effect.value - 1) < 2.5 * effect.stderr < 0.8
    assert np.corrcoef(model.outcomes_[:, 0], data.x @ [1.0, -0.3, 0.5])[0, 1] > 0.85


def test_nearest_neighbours_agree_with_scikit_learn(confounded):
    data, new = confounded(), confounded(50, seed=1).x
    model = cg.NearestNeighbors(3).fit(data.y, data.t, X=data.x * [1, 100, 0.01])
    x, queries = (((rows - data.x.mean()) / data.x.std()).to_numpy() for rows in (data.x, new))
    control, treated = (KNeighborsRegressor(3).fit(x[arm], data.y[arm]) for arm in (~data.t, data.t))
    np.testing.assert_allclose(
        model.effect(new * [1, 100, 0.01]), treated.predict(queries) - control.predict(queries)
    )
    assert model.average_effect("att").value == pytest.approx(model.effect()[data.t].mean())


def test_nearest_neighbours_count_every_tie_and_refuse_clusters(confounded):
    data = confounded()
    group = data.x["a"] > 0
    model = cg.NearestNeighbors().fit(data.y, data.t, X=group)
    expected = data.y[group & data.t].mean() - data.y[group & ~data.t].mean()
    np.testing.assert_allclose(model.effect()[group], expected)
    with pytest.raises(cg.InputError, match="no clustered errors"):
        model.fit(data.y, data.t, X=group, clusters=group)
