"""More than two arms."""

import numpy as np
import pytest
from each_outcome import OUTCOMES, fitted, root_mean_square, standard_errors_off, study
from numpy.testing import assert_allclose, assert_array_equal

import causalgp as cg


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_every_pair_is_learned(outcome):
    model, data = fitted(outcome, 3)
    assert (model.arms_, model.outcome_) == ((0, 1, 2), outcome)
    for a, b in [(1, 0), (2, 0), (1, 2)]:
        pair, truth = model.compare(a, b), data.outcomes[:, a] - data.outcomes[:, b]
        lower, upper = pair.effect_interval()
        assert root_mean_square(pair.effect() - truth) < 0.5 * data.effect.std()
        assert np.mean((lower <= truth) & (truth <= upper)) > 0.85
        assert standard_errors_off(pair.average_effect(), truth.mean()) < 3


@pytest.mark.parametrize("outcome", ["continuous", "survival"])
def test_pairs_agree_with_each_other_and_with_the_whole(outcome):
    model, data = fitted(outcome, 3)
    x, pair, mirror = data.x[:50], model.compare(1, 2), model.compare(2, 1)
    assert_array_equal(pair.potential_outcomes(x), model.potential_outcomes(x)[:, [2, 1]])
    assert_allclose(pair.effect(x), model.effect(x, T0=2, T1=1))
    assert_allclose(pair.effect_interval(x), model.effect_interval(x, T0=2, T1=1))
    assert_allclose(pair.effect_interval(x), -np.array(mirror.effect_interval(x))[::-1])
    assert_allclose(pair.robust_scores(), model.robust_scores()[:, [2, 1]])
    assert pair.average_effect("att").value == pytest.approx(-mirror.average_effect("atc").value)


@pytest.mark.parametrize("outcome", ["continuous", "binary"])
def test_the_best_arms_probability_comes_from_the_joint_posterior(outcome):
    model, data = fitted(outcome, 3)
    x, outcomes = data.x[:300], data.outcomes[:300]
    highest, lowest = model.probability_best(x), model.probability_best(x, better="lower")
    assert_allclose(highest.sum(axis=1), 1)
    assert np.mean(highest.argmax(axis=1) == outcomes.argmax(axis=1)) > 0.85
    assert np.mean(lowest.argmax(axis=1) == outcomes.argmin(axis=1)) > 0.85
    beats = np.array([model.compare(1, other).effect_table(x).probability_positive for other in (0, 2)])
    assert (highest[:, 1] <= beats.min(axis=0) + 0.03).all()
    assert (highest[:, 1] >= beats.sum(axis=0) - 1 - 0.03).all()


def test_ten_labelled_arms_keep_their_labels():
    rng = np.random.default_rng(0)
    x, arm = rng.normal(size=(600, 2)), rng.choice(10, 600, p=np.arange(3, 13) / 75)
    labels = np.array(list("jbhdfegcia"))
    model = cg.CMGP(control="e").fit(x[:, 0] + arm + 0.3 * rng.normal(size=600), labels[arm], X=x)
    assert model.arms_[0] == "e"
    levels = [list(labels).index(label) for label in model.arms_]
    assert_allclose(model.potential_outcomes([[0, 0]])[0], levels, atol=0.25)
    assert_allclose(model.propensity().mean(axis=0), np.bincount(arm)[levels] / 600, atol=0.01)


def test_overlap_is_judged_for_each_pair():
    rng = np.random.default_rng(0)
    x, t = rng.normal(size=(1200, 2)), rng.integers(0, 3, 1200)
    old = x[:, 0] > 0.5
    t[old] = rng.integers(0, 2, old.sum())
    with pytest.warns(cg.CausalWarning):
        model = cg.CMGP(control=0).fit(x[:, 1] + t + rng.normal(size=1200), t, X=x)
    assert model.compare(2, 0).effect_table().outside_overlap[old].mean() > 0.8
    assert model.compare(1, 0).effect_table().outside_overlap.mean() < 0.05


def test_a_question_about_two_arms_names_the_pair():
    model, _ = fitted("continuous", 3)
    for call in (model.average_effect, model.effect_table, model.effect_draws, model.drivers):
        with pytest.raises(cg.InputError, match="compare"):
            call()
    data = study("continuous", 60, arms=3)
    with pytest.raises(cg.InputError, match="control"):
        cg.CMGP().fit(data.y, data.t, X=data.x)
    with pytest.raises(cg.InputError, match="two arms"):
        data.fit(inference="exact")
