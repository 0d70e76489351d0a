"""The draws, judged by least squares on the completed rows."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import expit

import causalgp as cg
from causalgp.gaps import Completer, completions, pool
from causalgp.inputs import make_cohort


def study(rows, seed, kind="number", acts=("t", "y")):
    """The effect is 1. `v` is missing in a third of the rows, and where hidden it drives only `acts`."""
    rng = np.random.default_rng(seed)
    z, noise = rng.normal(size=(2, rows))
    v = 0.5 * z + noise
    level = np.digitize(v, [-0.7, 0, 0.7])
    column, signal = {
        "number": (v, v),
        "skewed": (np.exp(v / 2), 1.5 * np.exp(v / 2) - 1.8),
        "yes_no": (1.0 * (v > 0), np.sign(v)),
        "category": (np.array(list("abcd"))[level], np.array([1, -1.3, 1, -0.7])[level]),
    }[kind]
    gap = rng.random(rows) < expit(0.5 * z - 0.7)
    seen = {name: signal if name in acts else signal * ~gap + gap for name in ("t", "y")}
    t = rng.random(rows) < expit(seen["t"])
    y = 2 * seen["y"] + z + t + rng.normal(size=rows)
    return pd.DataFrame({"v": pd.Series(column).mask(gap), "z": z, "t": t, "y": y})


def cohort_of(data, **options):
    return make_cohort(data.y, data.t, data[["v", "z"]], **options)


def least_squares(cohort):
    design = np.column_stack(
        [cohort.arm[:, None] == np.arange(1, len(cohort.levels)), np.ones(len(cohort)), cohort.x]
    )
    inverse, arms = np.linalg.pinv(design.T @ design), slice(len(cohort.levels) - 1)
    slopes = inverse @ design.T @ cohort.y
    return slopes[arms], inverse[arms, arms] * np.var(cohort.y - design @ slopes)


def pooled(cohort, seed=0):
    return pool(*zip(*map(least_squares, completions(cohort, seed)), strict=True))


@pytest.mark.parametrize("kind", ["number", "skewed", "yes_no", "category"])
def test_draws_remove_the_confounding_that_the_mean_leaves(kind):
    cohort = cohort_of(study(6000, 0, kind))
    assert least_squares(cohort)[0] > 1.3
    assert pooled(cohort).mean == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("acts", [("y",), ("t",), ()])
def test_a_value_that_did_not_confound_while_hidden_is_not_drawn(acts):
    cohort = cohort_of(study(6000, 0, acts=acts))
    assert list(completions(cohort)) == [cohort]
    assert pooled(cohort).mean == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("acts", [("t", "y"), ()])
def test_intervals_cover_and_are_no_wider_than_they_must_be(acts):
    fits = [pooled(cohort_of(study(400, seed, acts=acts)), seed) for seed in range(100)]
    errors = np.array([fit.mean[0] - 1 for fit in fits])
    halves = np.array(
        [stats.t.ppf(0.975, fit.degrees_of_freedom([1], 400)) * fit.covariance[0, 0] ** 0.5 for fit in fits]
    )
    assert np.mean(np.abs(errors) < halves) >= 0.9 and np.median(halves) < 2.4 * errors.std()


def test_each_of_several_arms_and_of_several_incomplete_columns_comes_out_right():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(6000, 3))
    arm = (x[:, :2] @ [[0, 1, -1], [0, -1, 0]] + rng.gumbel(size=(6000, 3))).argmax(axis=1)
    y = 2 * x[:, 0] - x[:, 1] + arm + rng.normal(size=6000)
    cohort = make_cohort(y, arm, np.where(rng.random(x.shape) < 0.25, np.nan, x), control=0)
    assert np.abs(least_squares(cohort)[0] - [1, 2]).min() > 0.3
    assert_allclose(pooled(cohort).mean, [1, 2], atol=0.13)


@pytest.mark.parametrize("outcome", ["binary", "count", "survival"])
def test_every_kind_of_outcome_informs_the_draws(outcome):
    rng = np.random.default_rng(0)
    v, (follow_up, life) = rng.normal(size=8000), rng.exponential(size=(2, 8000))
    t, rate = rng.random(8000) < expit(1.5 * v), np.exp(0.8 * v)
    y, options = {
        "binary": (life < rate, {}),
        "count": (rng.poisson(rate * (1 + follow_up)), {"exposure": 1 + follow_up}),
        "survival": (np.minimum(life / rate, follow_up), {"event": life / rate < follow_up}),
    }[outcome]
    complete, drawn = (
        cg.IPTW().fit(y, t, X=x, **options).average_effect()
        for x in (v, np.where(np.arange(8000) % 2, v, np.nan))
    )
    naive = cg.IPTW().fit(y, t, score=0.5, **options).average_effect()
    assert abs(drawn.value - complete.value) < 0.15 * abs(naive.value - complete.value)


@pytest.mark.parametrize("kind", ["number", "category"])
def test_only_gaps_change_and_neither_order_nor_units_matter(kind):
    data = study(300, 1, kind)
    cohort, shuffled = cohort_of(data), data.sample(frac=1, random_state=0)
    others = completions(cohort_of(shuffled.assign(z=1000 * shuffled.z + 5)))
    columns = [name.startswith("v") for name in cohort.encoding.names]
    for full, other in zip(completions(cohort), others, strict=True):
        assert_array_equal(full.x[data.v.notna()], cohort.x[data.v.notna()])
        assert_array_equal(full.x[:, -2:], cohort.x[:, -2:])
        assert_allclose(other.x[:, columns], full.x[shuffled.index][:, columns], atol=1e-8)
        assert kind == "number" or (np.sort(full.x[:, :4]) == [0, 0, 0, 1]).all()
    assert not np.allclose(next(completions(cohort, 1)).x, next(completions(cohort)).x)


def test_a_sample_completes_the_pieces_of_a_table_however_it_is_split():
    data = study(9000, 0, "category").sort_values("y", ignore_index=True)
    cohort = cohort_of(data.assign(z=data.z.mask(data.index % 50 == 0)))
    complete = Completer(cohort.take(np.arange(0, 9000, 3)))
    pieces = [complete(cohort.take(rows)) for rows in np.split(np.arange(9000), [0, 10, 4000])]
    whole = list(complete(cohort))
    for full, *parts in zip(whole, *pieces, strict=True):
        assert_allclose(np.vstack([part.x for part in parts]), full.x)
    assert np.mean([least_squares(full)[0] for full in whole]) == pytest.approx(1, abs=0.12)


def test_complete_data_and_matching_are_left_as_they_are():
    data = study(50, 0)
    for cohort in (cohort_of(data.dropna()), make_cohort(None, data.t, data[["v"]])):
        assert list(completions(cohort)) == [cohort]


@pytest.mark.parametrize(
    ("rows", "columns", "share"), [(6, 1, 0.5), (30, 80, 0.3), (200, 3, 0.98), (200, 3, 0.01)]
)
@pytest.mark.parametrize("values", [1, 2, 10**6])
def test_tiny_wide_constant_and_nearly_empty_columns_give_draws_in_range(rows, columns, share, values):
    rng = np.random.default_rng(0)
    x = rng.integers(values, size=(rows, columns)).astype(float)
    x[1:][rng.random((rows - 1, columns)) < share] = np.nan
    for full in completions(make_cohort(rng.normal(size=rows), np.arange(rows) % 2, x)):
        assert (
            (full.x[:, :columns] >= np.nanmin(x, axis=0)) & (full.x[:, :columns] <= np.nanmax(x, axis=0))
        ).all()


def test_pooling_follows_rubins_rules():
    result = pool([[1.0], [2.0], [6.0]], [[[1.0]], [[2.0]], [[3.0]]])
    between = 7 * (1 + 1 / 3)
    assert (result.mean[0], result.covariance[0, 0]) == pytest.approx((3, 2 + between))
    assert result.degrees_of_freedom([1]) == pytest.approx(2 * (1 + 2 / between) ** 2)
    alone = pool([[1.0]], [[[2.0]]])
    assert (alone.covariance[0, 0], alone.degrees_of_freedom([1], 9)) == (2, 9)
