"""Where scores come from, and what happens when they reach 0 or 1."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import causalgp as cg
from causalgp.propensity import propensity_score

pytestmark = pytest.mark.filterwarnings("ignore::causalgp.CausalWarning")
ESTIMATORS = [cg.PropensityMatching, cg.Stratification, cg.IPTW, cg.CovariateAdjustment, cg.AIPW]


@pytest.mark.parametrize("n", [300, 120_000])
def test_the_default_is_unpenalised_logistic_regression(confounded, n):
    data = confounded(n)
    expected = sm.Logit(data.t, sm.add_constant(data.x)).fit(disp=False).predict()
    awkward = data.x.assign(a=data.x["a"] * 1e8 + 1e10, b=data.x["b"] * 1e-8, same=data.x["c"], constant=0.1)
    np.testing.assert_allclose(propensity_score(data.t, X=awkward), expected, rtol=1e-8)


@pytest.mark.parametrize("outlier", [1e3, 1e6])
def test_one_wild_value_leaves_the_other_scores_alone(confounded, outlier):
    data = confounded()
    expected = propensity_score(data.t[1:], X=data.x[1:])
    data.x.loc[0, "a"], data.t[0] = outlier, True
    np.testing.assert_allclose(propensity_score(data.t, X=data.x)[1:], expected, rtol=1e-5)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "model",
    [
        RandomForestClassifier(15, min_samples_leaf=30),
        MLPClassifier((4,), solver="lbfgs", alpha=5, max_iter=30),
    ],
)
def test_classifiers_recover_the_score_repeatably(confounded, model):
    data = confounded(1500)
    first, second = (propensity_score(data.t, X=data.x, score_model=model, folds=3) for _ in range(2))
    assert np.corrcoef(first, data.score)[0, 1] > 0.8
    np.testing.assert_array_equal(first, second)
    assert model.random_state is None and not hasattr(model, "classes_")


def test_no_row_is_scored_by_a_model_that_saw_it(confounded):
    data = confounded()
    memorised = propensity_score(data.t, X=data.x, score_model=KNeighborsClassifier(1))
    assert np.mean(memorised == data.t) < 0.75


def test_a_cluster_is_scored_by_a_model_that_saw_none_of_it():
    rng, site = np.random.default_rng(0), np.arange(400) % 40
    t = rng.permutation(40)[site] < 20
    model = cg.IPTW(score_model=LogisticRegression())
    score = model.fit(rng.random(400), t, X=np.eye(40)[site], clusters=site).score_
    assert np.mean((score > 0.5) == t) < 0.75


def test_known_probabilities_replace_the_fit(confounded):
    data = confounded()
    difference = data.y[data.t].mean() - data.y[~data.t].mean()
    for estimator in (cg.IPTW(), cg.Stratification(), cg.CovariateAdjustment()):
        assert estimator.fit(data.y, data.t, score=0.3).average_effect().value == pytest.approx(difference)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("model", [None, LogisticRegression()])
def test_a_covariate_that_decides_the_treatment_is_named(confounded, estimator, model):
    data = confounded()
    with pytest.raises(cg.InputError, match="'b' decides the treatment"):
        estimator(score_model=model).fit(data.y, data.x["b"] > 0.5, X=data.x)


def test_a_deciding_combination_is_named(confounded):
    data = confounded()
    with pytest.raises(cg.InputError, match=r"led by '[ac]', '[ac]', decides"):
        cg.IPTW().fit(data.y, data.x["a"] > data.x["c"], X=data.x)


def test_mahalanobis_matching_names_a_deciding_covariate(confounded):
    data = confounded()
    with pytest.warns(cg.CausalWarning, match="'ward' decides the treatment"):
        cg.match(data.t, X=data.x.assign(ward=data.t), distance="mahalanobis")


@pytest.fixture
def one_armed_site(confounded):
    data = confounded()
    data.rare = np.isin(np.arange(400), np.flatnonzero(~data.t)[:12])
    data.x["site"] = np.where(data.rare, "east", data.rng.choice(["north", "south"], 400))
    return data


@pytest.mark.parametrize("estimator", ESTIMATORS[1:])
def test_a_category_in_one_arm_has_no_ate(one_armed_site, estimator):
    with pytest.raises(cg.InputError, match=r"12 rows with 'site' = 'east' are controls.*ATE cannot"):
        estimator().fit(one_armed_site.y, one_armed_site.t, X=one_armed_site.x)


@pytest.mark.parametrize(
    "estimator", [cg.IPTW("att"), cg.IPTW("ato"), cg.IPTW(trim=1e-6), cg.AIPW("att"), cg.PropensityMatching()]
)
def test_leaving_out_a_category_in_one_arm_equals_deleting_it(one_armed_site, estimator):
    data, rest = one_armed_site, ~one_armed_site.rare
    effect = estimator.fit(data.y, data.t, X=data.x).average_effect()
    assert any("0 treated and 12 control rows" in note for note in effect.notes)
    assert not estimator.weights_[data.rare].any()
    expected = estimator.fit(data.y[rest], data.t[rest], X=data.x[rest]).average_effect()
    assert (effect.value, effect.stderr) == pytest.approx((expected.value, expected.stderr))


@pytest.mark.parametrize("estimator", [cg.IPTW(), cg.AIPW()])
def test_more_columns_than_rows_fall_back_to_ridge(estimator):
    rng = np.random.default_rng(0)
    x, t = rng.standard_normal((10, 200)), np.arange(10) % 2
    x[:, 0] = t + rng.random(10)  # As one column in 126 does by chance.
    with pytest.warns(cg.CausalWarning, match="too many"):
        effect = estimator.fit(3 * t + rng.standard_normal(10), t, X=x).average_effect()
    assert effect.interval()[0] < 3 < effect.interval()[1]


def test_trimming_is_counted(confounded):
    data = confounded()
    model = cg.IPTW(trim=0.15).fit(data.y, data.t, score=data.score)
    kept = (data.score >= 0.15) & (data.score <= 0.85)
    expected = cg.IPTW().fit(data.y[kept], data.t[kept], score=data.score[kept]).average_effect()
    effect = model.average_effect()
    assert (effect.value, effect.stderr, effect.n) == pytest.approx(
        (expected.value, expected.stderr, kept.sum())
    )
    assert f"{np.sum(~kept & data.t)} treated and {np.sum(~kept & ~data.t)} control rows" in effect.notes[0]


def test_poor_overlap_is_named_and_nothing_is_clipped(confounded):
    data = confounded()
    score = expit(4 * data.x["a"].to_numpy())
    t = data.rng.random(400) < score
    with pytest.warns(cg.CausalWarning, match="Poor overlap"):
        model = cg.IPTW().fit(data.y, t, score=score)
    np.testing.assert_allclose(model.weights_, np.where(t, 1 / score, 1 / (1 - score)))


def test_a_rare_treatment_is_not_poor_overlap(confounded):
    data = confounded(5000)
    t = data.rng.random(5000) < data.score / 30
    assert cg.IPTW().fit(data.y, t, X=data.x).notes_ == ()


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({"score_model": LinearRegression()}, {}, "predict_proba"),
        ({"score_model": LogisticRegression}, {}, "predict_proba"),
        ({"score_model": LogisticRegression()}, {"score": 0.5}, "not both"),
        ({"score_model": LogisticRegression(), "folds": 1}, {}, "folds must be"),
        ({"trim": 0.5}, {}, "trim must be"),
        ({"trim": "some"}, {}, "trim must be"),
        ({"trim": (0.98, 0.99)}, {}, "each arm needs at least 2"),
        ({}, {"score": ["high"] * 400}, "must hold numbers"),
        ({}, {"score": np.r_[np.nan, np.full(399, 0.5)]}, "score is missing in 1 "),
        ({}, {"score": np.r_[0, np.full(399, 0.5)]}, "score of 0 or 1"),
        ({}, {"score": 1e-300}, "all but no chance"),
        ({}, {"clusters": np.zeros(400)}, "at least 2 clusters"),
    ],
)
def test_bad_scores_and_options_are_named(confounded, options, arguments, message):
    data = confounded()
    with pytest.raises(cg.InputError, match=message):
        cg.IPTW(**options).fit(data.y, data.t, X=data.x, **arguments)


@pytest.fixture
def with_sites(confounded):
    data = confounded()
    data.x["site"] = data.rng.choice(["east", "north", "south"], 400)
    picked = make_column_transformer(("passthrough", ["b", "a"]), (OneHotEncoder(), ["site"]))
    data.pipeline = make_pipeline(picked, LogisticRegression(tol=1e-10))
    return data


def test_a_pipeline_picks_columns_by_name(with_sites):
    data = with_sites
    by_position = make_column_transformer(("passthrough", [0, 1, 3, 4, 5]))
    expected = propensity_score(data.t, X=data.x, score_model=make_pipeline(by_position, data.pipeline[-1]))
    np.testing.assert_allclose(
        propensity_score(data.t, X=data.x, score_model=data.pipeline), expected, rtol=1e-5
    )


def test_a_frozen_model_is_used_as_it_is(with_sites):
    data, arms = with_sites, np.where(with_sites.t, "drug", "placebo")
    frozen = FrozenEstimator(data.pipeline.fit(data.x, arms))
    score = propensity_score(arms, X=data.x[data.x.columns[::-1]], score_model=frozen, treated="drug")
    np.testing.assert_allclose(score, frozen.predict_proba(data.x)[:, 0])


def test_a_shuffling_splitter_is_seeded(confounded):
    data, model = confounded(), CalibratedClassifierCV(LogisticRegression(), cv=KFold(2, shuffle=True))
    first, second = (propensity_score(data.t, X=data.x, score_model=model, folds=2) for _ in range(2))
    assert np.array_equal(first, second) and model.cv.random_state is None


def test_a_classifier_gets_the_sampling_weights_or_is_refused(confounded):
    data = confounded()
    options = {"X": data.x, "sample_weight": np.where(data.t, 9, 1)}
    assert propensity_score(data.t, score_model=make_pipeline(LogisticRegression()), **options).mean() > 0.6
    with pytest.raises(cg.InputError, match="takes no sample_weight"):
        propensity_score(data.t, score_model=KNeighborsClassifier(), **options)


def test_a_few_gaps_that_fall_in_one_arm_by_chance_stop_nothing(confounded):
    data = confounded()
    data.x.loc[:99, ["a", "b"]] = np.nan
    data.x.loc[np.flatnonzero(data.t)[-2:], "a"] = np.nan
    data.x.loc[np.flatnonzero(~data.t)[-3:], "c"] = np.nan
    model = cg.IPTW().fit(data.y, data.t, X=data.x)
    assert model.kept_.all() and model.average_effect().value == pytest.approx(1, abs=0.4)
    data.x.loc[np.flatnonzero(~data.t)[-60:], "c"] = np.nan
    with pytest.raises(cg.InputError, match="all 60 rows with 'c' missing are controls"):
        model.fit(data.y, data.t, X=data.x)
