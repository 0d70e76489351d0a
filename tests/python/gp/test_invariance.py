"""What must not change the answers: order, units, labels, threads and the scale of the weights."""

from dataclasses import replace

import numpy as np
import pytest
from each_outcome import OUTCOMES, study
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import causalgp as cg
from causalgp import _core

pytestmark = pytest.mark.filterwarnings("ignore::causalgp.CausalWarning")

DATA = study("continuous", 120)


def bounds(data, **options):
    return np.array(data.fit(**options).effect_interval())


def assert_same(actual, expected):
    assert_allclose(actual, expected, rtol=0, atol=1e-4 * np.ptp(expected, axis=0).mean())


def with_equal_arms(data):
    """The arms alternate."""
    arms = [np.flatnonzero(data.t == arm) for arm in (0, 1)]
    return data.take(np.column_stack([rows[: min(map(len, arms))] for rows in arms]).ravel())


@pytest.mark.parametrize("equal", [False, True], ids=["unequal", "equal"])
@pytest.mark.parametrize("outcome", OUTCOMES)
def test_a_shuffle_changes_nothing(outcome, equal):
    data = with_equal_arms(study(outcome, 200)) if equal else study(outcome, 200)
    order = np.random.default_rng(0).permutation(len(data.y))
    assert_same(bounds(data.take(order)), bounds(data)[:, order])


@pytest.mark.parametrize("options", [{}, {"kernel": "matern32+additive"}], ids=["default", "exact"])
def test_a_shuffle_changes_nothing_among_ties(options):
    data = study("binary", 200)
    data = replace(data, x=np.sign(data.x), roles={"sample_weight": 1 + np.arange(200) % 3})
    order = np.random.default_rng(0).permutation(200)
    assert_same(bounds(data.take(order), **options), bounds(data, **options)[:, order])


def test_a_periodic_file_is_fitted_as_a_shuffled_one_and_overlaps():
    rng = np.random.default_rng(0)
    x, t = rng.normal(size=(24_000, 2)), np.arange(24_000) % 2
    y, order = x[:, 0] + t + rng.normal(size=24_000), rng.permutation(24_000)
    periodic, shuffled = (cg.CMGP().fit(y[rows], t[rows], X=x[rows]) for rows in (slice(None), order))
    assert not periodic.effect_table(x[:500]).outside_overlap.any()
    assert_same(shuffled.effect_interval(x[:500]), periodic.effect_interval(x[:500]))


@settings(derandomize=True, max_examples=8, deadline=None)
@given(
    options=st.sampled_from([{}, {"kernel": "lmc", "objective": "risk"}, {"inference": "exact"}]),
    powers=st.lists(st.floats(-9, 9), min_size=4, max_size=4),
    shift=st.floats(-1000, 1000),
)
def test_units_do_not_matter(options, powers, shift):
    scales = 10 ** np.array(powers)
    changed = replace(DATA, y=(DATA.y + shift) * scales[0], x=(DATA.x + shift) * scales[1:])
    assert_same(bounds(changed, **options) / scales[0], bounds(DATA, **options))


@pytest.mark.parametrize("outcome", ["nonnegative", "survival"])
def test_the_unit_of_an_amount_or_a_time_does_not_matter(outcome):
    data = study(outcome, 200)
    assert_same(bounds(replace(data, y=data.y * 365.25)) / 365.25, bounds(data))


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_negated_and_reordered_columns_change_nothing(outcome):
    data = study(outcome, 200)
    assert_same(bounds(replace(data, x=data.x[:, [2, 0, 1]] * [1, -1, -1])), bounds(data))


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_scaling_the_weights_changes_nothing(outcome):
    data, weights = study(outcome, 200), np.random.default_rng(0).lognormal(size=200)
    small, large = (replace(data, roles=data.roles | {"sample_weight": weights * by}) for by in (1e-3, 7e4))
    assert_same(bounds(small), bounds(large))


def test_equal_weights_are_no_weights():
    assert_same(bounds(replace(DATA, roles={"sample_weight": np.full(120, 3.0)})), bounds(DATA))


@pytest.mark.parametrize("equal", [False, True], ids=["unequal", "equal"])
@pytest.mark.parametrize("outcome", ["continuous", "binary"])
def test_swapping_the_arms_changes_only_the_sign(outcome, equal):
    data = with_equal_arms(study(outcome, 120)) if equal else study(outcome, 120)
    assert_same(-bounds(replace(data, t=1 - data.t))[::-1], bounds(data))


@pytest.mark.parametrize("outcome", ["continuous", "binary", "survival"])
def test_another_seed_moves_effects_by_a_fraction_of_their_error(outcome):
    data = study(outcome, 400)
    first, second = (data.fit(random_state=seed).effect_table() for seed in (1, 2))
    assert 0 < np.mean(abs(first.effect - second.effect) / (first.upper - first.lower) * 3.92) < 0.2


@pytest.mark.parametrize("inference", ["exact", "approximate"])
def test_threads_do_not_change_a_bit(inference):
    data = study("continuous", 400)
    assert_array_equal(*(bounds(data, inference=inference, n_jobs=jobs) for jobs in (1, 3)))


@pytest.mark.parametrize("outcome", ["continuous", "count"])
def test_the_default_is_its_spelled_out_kernel(outcome):
    data = study(outcome, 120)
    assert_array_equal(bounds(data, kernel=_core.DEFAULT_KERNEL), bounds(data))
