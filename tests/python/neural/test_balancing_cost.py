"""The three terms of the cost, each against its definition."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import rbf_kernel

from causalgp.inputs import make_cohort
from causalgp.neural.cost import Batch, Cost
from causalgp.neural.imbalance import discrepancy, mmd, wasserstein
from causalgp.neural.network import Architecture, Network
from causalgp.neural.training import Batches, nearest_in_other_arm, split_arms


def arms(n0, n1, width=3, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n0, width)), rng.normal(0.7, 1.5, size=(n1, width))


def one_member(*arrays):
    return [torch.from_numpy(array)[None] for array in arrays]


def unit_spread(control, treated):
    spread = np.sqrt(np.vstack([control, treated]).var(axis=0).sum())
    return control / spread, treated / spread


def spectral_discrepancy(control, treated):
    phi, t = np.vstack([control, treated]), np.repeat([0, 1], [len(control), len(treated)])
    factual, counterfactual = np.column_stack([phi, t]), np.column_stack([phi, 1 - t])
    return np.linalg.norm((factual.T @ factual - counterfactual.T @ counterfactual) / len(t), 2)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.integers(1, 20), st.integers(1, 20), st.integers(1, 6), st.integers(0, 99))
def test_closed_form_discrepancy_is_the_spectral_norm(n0, n1, width, seed):
    control, treated = arms(n0, n1, width, seed)
    closed_form = discrepancy(*one_member(control, treated), n1 / (n0 + n1))
    assert closed_form.item() == pytest.approx(spectral_discrepancy(control, treated))


def test_mmd_matches_kernel_means():
    a, b = unit_spread(*arms(15, 9))
    within = rbf_kernel(a, gamma=0.5).mean() + rbf_kernel(b, gamma=0.5).mean()
    assert mmd(*one_member(*arms(15, 9))).item() == pytest.approx(
        within - 2 * rbf_kernel(a, b, gamma=0.5).mean()
    )


@pytest.mark.parametrize(("options", "tolerance"), [({}, 0.1), ({"blur": 0.005, "rounds": 1000}, 0.005)])
def test_wasserstein_approaches_the_optimal_assignment(options, tolerance):
    control, treated = unit_spread(*arms(12, 6))
    distances = cdist(control, np.repeat(treated, 2, axis=0))
    exact = distances[linear_sum_assignment(distances)].mean()
    assert wasserstein(*one_member(*arms(12, 6)), **options).item() == pytest.approx(exact, rel=tolerance)


@pytest.mark.parametrize("distance", [mmd, wasserstein, lambda a, b: discrepancy(a, b, 0.5)])
def test_a_collapsed_representation_has_finite_gradients(distance):
    phi = torch.zeros(1, 4, 3, requires_grad=True)
    assert torch.autograd.grad(distance(phi, phi).sum(), phi)[0].isfinite().all()


def test_cost_is_the_sum_of_the_papers_three_terms():
    rng = np.random.default_rng(0)
    x, y, neighbour_y = arms(9, 4), rng.normal(size=13), rng.normal(size=13)
    t = np.repeat([0, 1], [9, 4])
    first, first_bias, last, last_bias = parts = [rng.normal(size=size) for size in ((3, 5), 5, 6, 1)]
    phi = np.maximum(np.vstack(x) @ first + first_bias, 0)
    factual, counterfactual = (np.column_stack([phi, arm]) @ last + last_bias for arm in (t, 1 - t))
    expected = (
        np.abs(factual - y).mean()
        + 0.3 * np.abs(counterfactual - neighbour_y).mean()
        + 0.7 * spectral_discrepancy(phi[:9], phi[9:])
    )

    weights = one_member(np.concatenate([part.ravel() for part in parts]))[0]
    network = Network(Architecture(3, (5,), (), "shared", "relu"), weights)
    batches = [Batch(*one_member(x[arm], y[t == arm], neighbour_y[t == arm])) for arm in (0, 1)]
    cost = Cost("absolute", False, "discrepancy", alpha=0.7, gamma=0.3, treated_share=4 / 13)
    assert cost(network, batches, (1, 1)).item() == pytest.approx(expected)


def test_neighbours_are_the_nearest_training_rows_of_the_other_arm():
    x, t = np.vstack(arms(30, 12)), np.arange(42) >= 30
    splits = split_arms(make_cohort(None, t, None), 3, 0.25, np.random.default_rng(0))
    for arm, neighbours in enumerate(nearest_in_other_arm(x, splits)):
        for found, rows, pool in zip(neighbours, splits[arm].training, splits[1 - arm].training, strict=True):
            np.testing.assert_array_equal(found, pool[cdist(x[rows], x[pool]).argmin(1)])


def test_every_batch_has_both_arms_and_no_held_out_row():
    t, row_numbers = np.arange(200) < 5, torch.arange(200.0)
    splits = split_arms(make_cohort(None, t, None), 5, 0.2, np.random.default_rng(0))
    assert set(np.hstack([split.held_out for split in splits]).ravel()) == set(range(200))
    batches, generator = Batches(row_numbers[:, None], row_numbers, splits, None, 4), torch.Generator()
    for _ in range(20):
        for arm, batch in enumerate(batches.draw(generator)):
            rows = batch.y.long().numpy()
            assert rows.size and (t[rows] == arm).all()
            assert not (rows[:, :, None] == splits[arm].held_out[:, None]).any()
