import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st

from causalgp.estimate import Estimate
from causalgp.report.drawing import readable_limits
from causalgp.report.groups import split
from causalgp.report.heterogeneity import calibration_slope, qini_area, qini_curve
from causalgp.report.rows import overlap_table
from causalgp.report.units import Units, percent
from causalgp.report.variance import Design


def scored_rows(rng, n, slope):
    predicted = rng.standard_normal(n)
    return predicted, 2 + slope * predicted + rng.standard_normal(n) * (1 + np.abs(predicted))


def test_the_qini_curve_and_its_area_follow_their_definition():
    predicted, gamma = scored_rows(np.random.default_rng(0), 200, 1)
    ranked = gamma[np.argsort(-predicted)]
    share = np.arange(201) / 200
    gain = np.r_[0, ranked.cumsum()] / 200 - share * gamma.mean()
    curve = qini_curve(predicted, gamma, Design.of(200), 0.05)
    np.testing.assert_allclose(curve["gain"], np.interp(curve["share"], share, gain), atol=1e-12)
    assert qini_area(predicted, gamma, Design.of(200)).value == pytest.approx(
        ((gain[1:] + gain[:-1]) / 2).mean()
    )


@pytest.mark.parametrize("slope", [0, 5])
def test_the_qini_error_is_its_sampling_spread(slope):
    rng = np.random.default_rng(1)
    areas = [qini_area(*scored_rows(rng, 300, slope), Design.of(300)) for _ in range(500)]
    spread = np.std([area.value for area in areas])
    assert np.mean([area.stderr for area in areas]) == pytest.approx(spread, rel=0.1)


def test_the_calibration_slope_equals_robust_least_squares():
    predicted, gamma = scored_rows(np.random.default_rng(2), 400, 0.7)
    oracle = sm.OLS(gamma, sm.add_constant(predicted)).fit(cov_type="HC0")
    slope = calibration_slope(predicted, gamma, Design.of(400))
    assert slope.value == pytest.approx(oracle.params[1])
    assert slope.stderr == pytest.approx(oracle.bse[1] * np.sqrt(400 / 399))


def test_the_calibration_slope_equals_weighted_least_squares_with_clustered_errors():
    rng = np.random.default_rng(2)
    (predicted, gamma), weights, clusters = (
        scored_rows(rng, 400, 0.7),
        rng.uniform(1, 9, 400),
        rng.integers(0, 30, 400),
    )
    oracle = sm.WLS(gamma, sm.add_constant(predicted), weights).fit(
        cov_type="cluster", cov_kwds={"groups": clusters}
    )
    slope = calibration_slope(predicted, gamma, Design.of(400, weights, clusters))
    assert slope.value == pytest.approx(oracle.params[1])
    assert slope.stderr == pytest.approx(oracle.bse[1] * np.sqrt(398 / 399))


def test_whole_weights_equal_repeated_rows_in_the_qini_area():
    rng = np.random.default_rng(4)
    (predicted, gamma), weights = scored_rows(rng, 100, 1), rng.integers(1, 4, 100)
    rows = np.repeat(np.arange(100), weights)
    weighted = qini_area(predicted, gamma, Design.of(100, weights))
    repeated = qini_area(predicted[rows], gamma[rows], Design.of(len(rows), clusters=rows))
    assert weighted.interval() == pytest.approx(repeated.interval())


def test_equal_predictions_rank_nothing():
    gamma = np.random.default_rng(3).standard_normal(50)
    assert qini_area(np.ones(50), gamma, Design.of(50)).interval() == pytest.approx((0, 0), abs=1e-12)
    assert calibration_slope(np.ones(50), gamma, Design.of(50)) is None


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.none() | st.integers(0, 12), min_size=1, max_size=60),
    st.sampled_from(["float64", "Int64", "category", "string", "datetime64[D]", "timedelta64[s]"]),
)
def test_groups_are_disjoint_and_never_small(values, dtype):
    series = pd.Series(values, dtype="float64")
    series = pd.to_datetime(series, unit="D") if dtype == "datetime64[D]" else series.astype(dtype)
    groups = split(series, 4)
    assert all(group.members.sum() >= 5 for group in groups)
    assert len({group.label for group in groups}) == len(groups)
    covered = np.sum([np.zeros(len(series)), *(group.members for group in groups)], axis=0)
    expected = np.where(series.isna(), series.isna().sum() >= 5, series.count() >= 5)
    np.testing.assert_array_equal(covered, expected)


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ([0] * 20 + list(range(1, 21)), ["0", "1 to 10", "from 11"]),
        (range(2001, 2021), ["up to 2005", "2006 to 2010", "2011 to 2015", "from 2016"]),
        (np.linspace(0, 1, 40), ["up to 0.23", "over 0.23 to 0.49", "over 0.49 to 0.74", "over 0.74"]),
        (["site 10", "site 2", "site 1"] * 5, ["site 1", "site 2", "site 10"]),
        ([">50", "<=20", "20-50"] * 5, ["<=20", "20-50", ">50"]),
        (pd.Categorical(["low", "high"] * 5, ["low", "high"]), ["low", "high"]),
        (["a"] * 9 + ["b"] * 7 + ["tiny"], ["a", "b or other"]),
        (["a"] * 9 + list("bcdef"), ["a", "(other)"]),
    ],
)
def test_group_labels(values, labels):
    assert [group.label for group in split(pd.Series(values), 4)] == labels


def test_one_wild_interval_does_not_flatten_a_plot():
    effects = np.array([*np.linspace(1, 2, 11), 37])
    half = np.array([1] * 11 + [60])
    low, high = readable_limits(
        pd.DataFrame({"effect": effects, "lower": effects - half, "upper": effects + half})
    )
    assert -1 < low <= 0
    assert 3 <= high < 10


def test_overlap_counts():
    t, score = np.array([1, 1, 0, 0, 0], dtype=bool), np.array([0.5, 0.9, 0.1, 0.2, 0.6])
    table = overlap_table(t, score, score > 0.8, np.array([1, 3, 2, 2, 2]))
    columns = ["beyond_other_arm", "outside_overlap", "effective_rows"]
    assert table[columns].to_numpy().tolist() == [[1, 1, 1.6], [2, 0, 3]]


@pytest.mark.parametrize(
    ("value", "stderr", "binary", "text"),
    [
        (3.4405, 0.49, False, "3.44 kg"),
        (-1794.3, 671, False, "−1794 kg"),
        (-0.0001, 0.3, False, "0.00 kg"),
        (2.5e-9, 1e-9, False, "2.5e−09 kg"),
        (0.0312, 0.021, True, "3.1 percentage points"),
    ],
)
def test_precision_follows_the_standard_error(value, stderr, binary, text):
    assert Units.for_estimate(Estimate(value, stderr, "ate"), binary, "kg").amount(value) == text


def test_a_share_never_rounds_to_none_or_all():
    assert list(map(percent, [0, 0.001, 0.5, 0.999, 1])) == ["0%", "under 1%", "50%", "over 99%", "100%"]
