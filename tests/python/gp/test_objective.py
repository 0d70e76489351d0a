"""The objective and posterior against GPyTorch and PyTorch autograd."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from torch_model import evidence_by_gpytorch, posterior_by_gpytorch, risk_by_autograd

import causalgp as cg
from causalgp.datasets import simulate

DATA = simulate("smooth", n=60, d=4, seed=1)


def away_from_start(objective, seed=0):
    theta = objective.initial_theta
    return theta + 0.4 * np.random.default_rng(seed).standard_normal(len(theta))


@pytest.mark.parametrize(("kind", "oracle"), [("evidence", evidence_by_gpytorch), ("risk", risk_by_autograd)])
def test_value_and_gradient_equal_torch(kind, oracle):
    objective = cg.Objective(DATA.y, DATA.t, X=DATA.x, kind=kind, priors=False)
    theta = away_from_start(objective)
    value, gradient = objective(theta)
    expected_value, expected_gradient = oracle(theta, *objective._core.observations())
    assert value == pytest.approx(expected_value, rel=1e-9)
    np.testing.assert_allclose(gradient, expected_gradient, atol=1e-8)


def test_posterior_equals_gpytorch():
    objective = cg.Objective(DATA.y, DATA.t, X=DATA.x)
    theta, queries = away_from_start(objective), np.random.default_rng(2).standard_normal((7, 5))
    mean, variance = objective._core.posterior(theta, queries)
    expected_mean, expected_variance = posterior_by_gpytorch(theta, *objective._core.observations(), queries)
    np.testing.assert_allclose(mean, expected_mean, atol=1e-9)
    np.testing.assert_allclose(variance, expected_variance, atol=1e-9)


@settings(derandomize=True, max_examples=25, deadline=None)
@given(
    kernel=st.sampled_from(["lmc", "separate", "matern32+additive", "terms+effect+matern52", "index+rbf"]),
    kind=st.sampled_from(["risk", "evidence"]),
    seed=st.integers(0, 1000),
)
def test_gradient_equals_central_differences(kernel, kind, seed):
    objective = cg.Objective(DATA.y, DATA.t, X=DATA.x, kernel=kernel, kind=kind)
    theta = away_from_start(objective, seed)

    def slope(step):
        return (objective(theta + step)[0] - objective(theta - step)[0]) / (2 * step.sum())

    expected = [(4 * slope(step) - slope(2 * step)) / 3 for step in 1e-3 * np.eye(len(theta))]
    np.testing.assert_allclose(objective(theta)[1], expected, atol=1e-6, rtol=1e-6)


def test_minimize_returns_its_best_point():
    objective = cg.Objective(DATA.y, DATA.t, X=DATA.x)
    theta, values = objective.minimize(15)
    assert len(values) == 15
    assert objective(theta)[0] == values.min() < values[0]


@pytest.mark.parametrize(
    ("theta", "message"), [(np.zeros(3), "3 entries"), (np.full(16, np.nan), "missing"), (np.eye(4), "shape")]
)
def test_a_bad_theta_is_named(theta, message):
    with pytest.raises(cg.InputError, match=message):
        cg.Objective(DATA.y, DATA.t, X=DATA.x)(theta)
