"""The base classes, on a Bayesian linear model whose effects are known in closed form."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError

from causalgp import CausalWarning, InputError
from causalgp.estimate import normal_bounds
from causalgp.estimator import IntervalEstimator
from causalgp.inputs import make_cohort

GRID = np.linspace(-1.5, 1.5, 7)[:, None]


class KnownEffect(IntervalEstimator):
    """The effect is `function(x)` plus b·x, where b ~ N(0, spread² I)."""

    def __init__(self, function, spread=0.1, treated=None):
        self.function, self.spread, self.treated = function, spread, treated

    def fit(self, X, W=None, labels=(0, 1), **roles):
        rows = np.arange(len(X if X is not None else W))
        self.cohort_ = make_cohort(rows, np.array(labels)[rows % 2], X, W, treated=self.treated, **roles)
        return self

    def _potential_outcomes(self, x):
        return np.column_stack([np.ones(len(x)), 1 + self.function(x)])

    def _effect_bounds(self, x, alpha):
        return normal_bounds(self.function(x), self.spread * np.linalg.norm(x, axis=1), alpha)

    def _average_moments(self, x, weights):
        loadings = self.spread * weights.T @ x
        return weights.T @ self.function(x), loadings @ loadings.T


def last(x):
    return x[:, -1]


@pytest.fixture
def draws():
    return np.random.default_rng(0).normal(size=(2, 2000))


def test_shapes_follow_econml():
    model = KnownEffect(last).fit(GRID)
    assert model.effect().shape == (7,) and model.potential_outcomes(GRID).shape == (7, 2)
    assert (
        model.const_marginal_effect(GRID).shape
        == model.const_marginal_effect_interval(GRID)[0].shape
        == (7, 1)
    )
    assert model.effect(GRID[:0]).shape == model.effect_interval(GRID[:0])[0].shape == (0,)
    with pytest.raises(InputError, match="at least one row"):
        model.ate(GRID[:0])
    with pytest.raises(NotFittedError):
        KnownEffect(last).effect(GRID)


def test_t0_and_t1_set_the_sign():
    model = KnownEffect(last, treated="drug").fit(GRID, labels=("placebo", "drug"))
    effect, (lower, upper) = model.effect(GRID), model.effect_interval(GRID)
    assert_array_equal(model.effect(GRID, T0=0, T1=1), effect)
    assert_array_equal(model.effect(GRID, T0="drug", T1="placebo"), -effect)
    assert_array_equal(model.effect_interval(GRID, T0=1, T1=0), (-upper, -lower))
    start = np.arange(7) % 2
    assert_array_equal(model.effect(GRID, T0=start), effect * (1 - start))
    assert model.ate(GRID[4:], T0=1, T1=0) == pytest.approx(-1)
    with pytest.raises(InputError, match="'aspirin'"):
        model.effect(GRID, T1="aspirin")
    with pytest.raises(InputError, match="one per row"):
        model.effect(GRID, T1=[0, 1])


def test_numeric_labels_mean_themselves():
    model = KnownEffect(last, treated=0).fit(GRID)
    assert_array_equal(model.effect(GRID, T0=0, T1=1), -model.effect(GRID))


def test_the_interval_of_a_mean_uses_the_covariance():
    rows = np.array([[-1.0], [3.0]])
    half = 1.959964 * 0.1  # The mean row is 1; independent errors would give √10 / 2.
    assert KnownEffect(last).fit(GRID).ate_interval(rows) == pytest.approx((1 - half, 1 + half))


@pytest.mark.parametrize(
    ("make_w", "function", "truth", "tolerance"),
    [
        (lambda x, e: x + e, last, lambda x: x, 0.25),
        (lambda x, e: e, last, lambda x: 0 * x, 0.25),
        (lambda x, e: x**2 + e / 2, last, lambda x: x**2, 0.25),
        (lambda x, e: x + e / 2, lambda z: z[:, 1] ** 2, lambda x: x**2 + 0.25, 0.35),
        (lambda x, e: x + e / 2, lambda z: z[:, 0] * z[:, 1], lambda x: x**2, 0.2),
        (lambda x, e: x + e > 0, last, lambda x: np.array([0.07, 0.16, 0.31, 0.5, 0.69, 0.84, 0.93]), 0.12),
    ],
)
def test_w_is_averaged_given_x(draws, make_w, function, truth, tolerance):
    x, noise = draws
    model = KnownEffect(function).fit(x, make_w(x, noise))
    assert_allclose(model.effect(GRID), truth(GRID[:, 0]), atol=tolerance)


def test_a_discrete_x_gives_stratum_means_and_their_errors(draws):
    x, w = draws[0] > 0, draws[1] + 2 * (draws[0] > 0)
    model = KnownEffect(last, spread=0).fit(x, w)
    assert_allclose(model.effect([False, True]), [w[~x].mean(), w[x].mean()], atol=0.02)
    lower, upper = model.effect_interval([False, True])
    assert_allclose(upper - lower, 2 * 1.96 / np.sqrt(1000), rtol=0.1)


def test_a_row_does_not_depend_on_its_company_and_w_is_used_when_given(draws):
    x, noise = draws[:, :300]
    model = KnownEffect(last).fit(x, x + noise)
    assert_allclose(model.effect(x[[7, 3, 7]]), model.effect()[[7, 3, 7]])
    assert_allclose(model.effect(x, W=x + noise), x + noise)
    assert model.ate() == pytest.approx(np.mean(x + noise))
    assert model.ate(x) == pytest.approx(model.ate(), abs=0.05)
    assert model.effect(x[:0]).shape == (0,)


def test_intervals_given_x_include_the_models_uncertainty(draws):
    x, noise = draws
    model = KnownEffect(last, spread=2).fit(x, x + noise)
    lower, upper = model.effect_interval([1.0])
    assert (upper - lower)[0] == pytest.approx(2 * 1.96 * 2 * np.sqrt(2), rel=0.1)
    rows = np.linspace(0.5, 1.5, 300)
    lower, upper = model.ate_interval(rows)
    assert (lower + upper) / 2 == pytest.approx(model.ate(rows))
    assert upper - lower == pytest.approx(2 * 1.96 * 2 * np.sqrt(2), rel=0.1)


def test_with_only_w_the_effect_is_the_average(draws):
    w = draws[0] + 3
    model = KnownEffect(last, spread=0).fit(None, w)
    assert_allclose(model.effect(), [w.mean()])
    assert_allclose(
        np.ravel(model.effect_interval()), w.mean() + np.array([-1, 1]) * 1.959964 * w.std() / np.sqrt(2000)
    )
    assert model.ate_interval() == pytest.approx(np.ravel(model.effect_interval()))
    assert_allclose(model.effect(W=w), w)


class ThreeArms(IntervalEstimator):
    """Each arm's outcome is its slope times the last column."""

    SLOPES = pd.Series({"none": 0, "high": 3, "low": 1})

    def fit(self, X):
        rows = np.arange(len(X))
        self.cohort_ = make_cohort(rows, self.SLOPES.index[rows % 3], X, control="none")
        return self

    def _potential_outcomes(self, x):
        return np.outer(last(x), self.SLOPES)

    def compare(self, a, b):
        return KnownEffect(lambda x: (self.SLOPES[a] - self.SLOPES[b]) * last(x)).fit(self.cohort_.x)


def test_t0_and_t1_give_any_pair_of_several_arms():
    model, x = ThreeArms().fit(GRID), GRID[:, 0]
    start = np.array(["none", "high", "low"])[np.arange(7) % 3]
    effect = model.effect(GRID, T0=start, T1="low")
    assert_allclose(effect, (1 - model.SLOPES[start]) * x)
    half = 1.959964 * 0.1 * np.abs(x) * (start != "low")
    assert_allclose(
        model.effect_interval(GRID, T0=start, T1="low"), (effect - half, effect + half), atol=1e-6
    )
    assert np.mean(model.ate_interval(GRID[4:], T0="high", T1="low")) == pytest.approx(-2)
    with pytest.raises(InputError, match="name the pair"):
        model.effect(GRID)
    with pytest.raises(InputError, match="one pair of arms"):
        model.ate_interval(GRID, T0=start, T1="low")


def test_marginal_effects_are_against_the_first_label_in_sorted_order():
    model, expected = ThreeArms().fit(GRID), GRID * [-2, -3]
    assert_allclose(model.const_marginal_effect(GRID), expected)
    assert_allclose(np.mean(model.const_marginal_effect_interval(GRID), axis=0), expected)
    assert_allclose(model.const_marginal_ate_inference(GRID[4:]).mean_point, [-2, -3])


def test_sampling_weights_decide_the_population(draws):
    x, w = draws
    weights = np.where(w > 0, 3, 1)
    mean = np.average(w, weights=weights)
    only_w = KnownEffect(last).fit(None, w, sample_weight=weights)
    assert [only_w.ate(), *only_w.effect(), np.mean(only_w.ate_interval())] == pytest.approx([mean] * 3)
    assert_allclose(KnownEffect(last).fit(x, w, sample_weight=weights).ate(GRID), mean, atol=0.1)


@pytest.mark.parametrize("with_w", [False, True])
def test_a_gap_is_averaged_out_given_the_other_covariates_and_widens_the_interval(draws, with_w):
    x = np.column_stack([draws[0], 0.8 * draws[0] + 0.6 * draws[1]])
    model = KnownEffect(lambda rows: rows[:, 1], spread=1e-3).fit(x, np.cos(9 * x[:, 0]) if with_w else None)
    rows = np.array([[1, np.nan], [1, 0.8], [-1, np.nan]])
    with pytest.warns(CausalWarning, match="missing: 2 in 'x1'"):
        effect, (lower, upper) = model.effect(rows), model.effect_interval(rows)
        mean_lower, mean_upper = model.ate_interval(rows)
    assert_allclose(effect, [0.8, 0.8, -0.8], atol=0.05)
    assert_allclose(upper - lower, 2 * 1.96 * np.array([0.6, 0, 0.6]), atol=0.1)
    assert mean_upper - mean_lower == pytest.approx(2 * 1.96 * 0.6 * 2**0.5 / 3, abs=0.05)
    with pytest.warns(CausalWarning):
        assert model.effect(rows[2:]) == pytest.approx(effect[2])


def test_a_missing_category_is_drawn_as_its_levels(draws):
    site = np.where(draws[0] > 0, "c", np.where(draws[1] > 0, "a", "b"))
    model = KnownEffect(lambda x: x[:, :3] ** 2 @ [1, 3, 10]).fit(
        pd.DataFrame({"site": site, "far": site == "c"})
    )
    with pytest.warns(CausalWarning):
        assert_allclose(model.effect(pd.DataFrame({"site": None, "far": [False, True]})), [2, 10], atol=0.3)
