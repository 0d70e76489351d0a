"""EconML's own tools, given our estimators as they are."""

import numpy as np
import pytest
from econml._cate_estimator import BaseCateEstimator
from econml.cate_interpreter import SingleTreeCateInterpreter, SingleTreePolicyInterpreter
from econml.score import RScorer
from econml.validate import DRTester
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression, LogisticRegression

import causalgp as cg
from causalgp.estimator import EffectEstimator


@pytest.fixture(scope="module")
def halves(confounded):
    return confounded[:150], confounded[150:]


@pytest.fixture(scope="module")
def model(halves):
    train = halves[0]
    return cg.CMGP(random_state=0).fit(train.y, train.t, X=train[["x", "w"]])


def scorer(rows, X, W=None):
    nuisances = {"model_y": LinearRegression(), "model_t": LogisticRegression()}
    return RScorer(**nuisances, discrete_treatment=True, random_state=0).fit(rows.y, rows.t, X=X, W=W)


class Truth:
    def __init__(self, slopes):
        self.slopes = slopes

    def const_marginal_effect(self, X):
        return 2 + np.asarray(X) @ self.slopes


def test_rscorer_rates_the_gp_like_the_truth_and_above_a_noisy_model(model, halves):
    train, test = halves
    X = test[["x", "w"]]
    noisy = cg.NearestNeighbors(1).fit(train.y + 3 * np.sin(1e3 * train.x), train.t, X=train[["x", "w"]])
    fitted = scorer(test, X)
    best, score = fitted.best_model([noisy, model])
    assert best is model and score == pytest.approx(fitted.score(Truth([1, 1])), abs=0.05)
    BaseCateEstimator.register(EffectEstimator)  # `ensemble` alone checks the class.
    ensemble, _ = fitted.ensemble([noisy, model])
    assert_allclose(ensemble.effect(X), model.effect(X), atol=1e-3)


@pytest.mark.parametrize(("control", "treated"), [("placebo", "drug"), ("control", "treated")])
def test_rscorer_gives_labels_the_score_of_zeros_and_ones(halves, control, treated):
    def score(labels):
        train, test = (rows.assign(t=np.array(labels)[rows.t]) for rows in halves)
        model = cg.NearestNeighbors(treated=labels[1]).fit(train.y, train.t, X=train[["x", "w"]])
        return scorer(test, test[["x", "w"]]).score(model)

    assert score([control, treated]) == pytest.approx(score([0, 1]), abs=0.05)


def test_rscorer_asks_for_effects_on_x_alone(halves):
    train, test = halves
    model = cg.CMGP(random_state=0).fit(train.y, train.t, X=train[["x"]], W=train[["w"]])
    fitted = scorer(test, test[["x"]], test[["w"]])
    assert fitted.score(model) == pytest.approx(fitted.score(Truth([1])), abs=0.1)


def test_drtester_finds_real_and_calibrated_heterogeneity(model, halves):
    train, test = ((rows[["x", "w"]].to_numpy(), rows.t.to_numpy(), rows.y.to_numpy()) for rows in halves)
    tester = DRTester(model_regression=LinearRegression(), model_propensity=LogisticRegression(), cate=model)
    results = tester.fit_nuisance(*test, *train).evaluate_all(test[0], train[0], n_bootstrap=50).summary()
    row = results.iloc[0]
    assert row.blp_est == pytest.approx(1, abs=0.15)
    assert row.qini_pval < 0.01 and row.cal_r_squared > 0.8


def test_the_tree_interpreter_shows_each_leafs_mean_and_interval(model, halves):
    X = halves[1][["x", "w"]]
    tree = SingleTreeCateInterpreter(include_model_uncertainty=True, uncertainty_level=0.1, max_depth=1)
    leaves = tree.interpret(model, X).tree_model_.apply(X)
    assert len(set(leaves)) == 2
    for leaf in set(leaves):
        node, rows = tree.node_dict_[leaf], X[leaves == leaf]
        assert_allclose(node["mean"], model.effect(rows).mean())
        assert_allclose(np.ravel(node["ci"]), model.ate_interval(rows, alpha=0.1))
    assert "CATE mean" in tree.export_graphviz(feature_names=list(X))


@pytest.mark.parametrize("risk_level", [None, 0.1])
def test_the_policy_tree_treats_those_who_gain_more_than_the_cost(model, halves, risk_level):
    test = halves[1]
    policy = SingleTreePolicyInterpreter(risk_level=risk_level, max_depth=3, random_state=0)
    treats = policy.interpret(model, test[["x", "w"]], sample_treatment_costs=2).treat(test[["x", "w"]])
    assert np.mean(treats == (test.effect > 2)) > 0.8
