"""The balance table against its formulas, written out column by column."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import causalgp as cg

SHAPES = {
    "normal": lambda rng, n: rng.standard_normal(n),
    "tied": lambda rng, n: rng.integers(-3, 4, n) * 1.0,
    "heavy tails": lambda rng, n: rng.standard_cauchy(n) ** 3,
    "mostly zero": lambda rng, n: rng.standard_normal(n) * (np.arange(n) % 701 == 1),
}


def largest_gap(values, t):
    treated, control = (np.searchsorted(np.sort(values[arm]), values, "right") / arm.sum() for arm in (t, ~t))
    return np.abs(treated - control).max()


@settings(derandomize=True, deadline=None, max_examples=80, database=None)
@given(st.sampled_from(list(SHAPES)), st.sampled_from([4, 30, 700, 5000]), st.integers(0, 10_000))
def test_ks_is_the_largest_gap_between_distribution_functions(shape, n, seed):
    rng = np.random.default_rng(seed)
    x, t = np.column_stack([SHAPES[shape](rng, n) for _ in range(10)]), np.arange(n) % 3 == 0
    repeats = np.r_[1, 1, rng.integers(4, size=n - 2)]
    table = cg.balance(t, X=x, weights=repeats / 7)
    for column, rows in (("ks_before", np.arange(n)), ("ks", np.repeat(np.arange(n), repeats))):
        expected = [largest_gap(values[rows], t[rows]) for values in x.T]
        np.testing.assert_allclose(table[column], expected, atol=1e-10)


@pytest.mark.parametrize("denominator", ["pooled", "treated", "control"])
def test_means_smd_and_variance_ratio(confounded, denominator):
    data = confounded(5000)
    values, weights, arms = data.x["a"].to_numpy(), data.rng.random(5000), (data.t, ~data.t)
    row = cg.balance(data.t, X=values + 1e6, weights=weights, denominator=denominator).iloc[0]
    means = [np.average(values[arm], weights=weights[arm]) for arm in arms]
    before = [values[arm].var(ddof=1) for arm in arms]
    after = [np.cov(values[arm], aweights=weights[arm]) for arm in arms]
    variance = {"pooled": np.mean(before), "treated": before[0], "control": before[1]}[denominator]
    assert [row["mean_treated"] - 1e6, row["mean_control"] - 1e6] == pytest.approx(means)
    assert row["smd"] == pytest.approx((means[0] - means[1]) / np.sqrt(variance))
    assert row["variance_ratio_before"] == pytest.approx(before[0] / before[1])
    assert row["variance_ratio"] == pytest.approx(after[0] / after[1])


def test_every_level_has_a_row_with_the_binary_formula(confounded):
    data = confounded()
    x = pd.DataFrame({"sex": np.where(data.x["a"] > 0, "f", "m"), "site": data.rng.choice(list("xyz"), 400)})
    table, dummies = cg.balance(data.t, X=x), pd.get_dummies(x, prefix_sep="=")
    treated, control = dummies[data.t].mean(), dummies[~data.t].mean()
    expected = (treated - control) / np.sqrt((treated * (1 - treated) + control * (1 - control)) / 2)
    assert table["smd"].to_dict() == pytest.approx(expected.to_dict())
    assert table["ks"].to_dict() == pytest.approx((treated - control).abs().to_dict())
    assert table["covariate"].tolist() == ["sex"] * 2 + ["site"] * 3
    assert table["binary"].all()


def test_columns_without_spread_give_no_nan(confounded):
    t = confounded().t
    table = cg.balance(t, X=pd.DataFrame({"constant": 0.1, "arm": t * 0.3}))
    assert table["smd"].tolist() == [0, np.inf]
    assert not table.isna().any(axis=None)


def test_overlap_weights_balance_every_mean_exactly(confounded):
    data = confounded()
    table = cg.IPTW("ato").fit(data.y, data.t, X=data.x).balance()
    assert table["smd"].abs().max() < 1e-9 < 0.3 < table["smd_before"].abs().max()


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, 1, 1, -1], "negative in 1"),
        ([1, 1, 0, 0], "zero in all 2 treated"),
        ([1, 1, 1, np.inf], "weights"),
    ],
)
def test_bad_weights_are_named(weights, message):
    with pytest.raises(cg.InputError, match=message):
        cg.balance([0, 0, 1, 1], X=[1.0, 2, 3, 4], weights=weights)
