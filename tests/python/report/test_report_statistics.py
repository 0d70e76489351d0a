import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st

from causalgp.estimate import Estimate
from causalgp.report.heterogeneity import calibration_slope, qini_area, qini_curve
from causalgp.report.rows import overlap_table
from causalgp.report.subgroups import split
from causalgp.report.units import Units, percent


def scored_rows(rng, n, slope):
    predicted = rng.standard_normal(n)
    return predicted, 2 + slope * predicted + rng.standard_normal(n) * (1 + np.abs(predicted))


def test_the_qini_curve_and_its_area_follow_their_definition():
    predicted, gamma = scored_rows(np.random.default_rng(0), 200, 1)
    ranked = gamma[np.argsort(-predicted)]
    share = np.arange(201) / 200
    gain = np.r_[0, ranked.cumsum()] / 200 - share * gamma.mean()
    curve = qini_curve(predicted, gamma, 0.05)
    np.testing.assert_allclose(curve["gain"], np.interp(curve["share"], share, gain), atol=1e-12)
    assert qini_area(predicted, gamma).value == pytest.approx(((gain[1:] + gain[:-1]) / 2).mean())


@pytest.mark.parametrize("slope", [0, 5])
def test_the_qini_error_is_its_sampling_spread(slope):
    rng = np.random.default_rng(1)
    areas = [qini_area(*scored_rows(rng, 300, slope)) for _ in range(500)]
    spread = np.std([area.value for area in areas])
    assert np.mean([area.stderr for area in areas]) == pytest.approx(spread, rel=0.1)


def test_the_calibration_slope_equals_robust_least_squares():
    predicted, gamma = scored_rows(np.random.default_rng(2), 400, 0.7)
    oracle = sm.OLS(gamma, sm.add_constant(predicted)).fit(cov_type="HC0")
    slope = calibration_slope(predicted, gamma)
    assert slope.value == pytest.approx(oracle.params[1])
    assert slope.stderr == pytest.approx(oracle.bse[1] * np.sqrt(400 / 399))


def test_equal_predictions_rank_nothing():
    gamma = np.random.default_rng(3).standard_normal(50)
    assert qini_area(np.ones(50), gamma).interval() == pytest.approx((0, 0), abs=1e-12)
    assert calibration_slope(np.ones(50), gamma) is None


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    st.lists(st.none() | st.integers(0, 12), min_size=1, max_size=40),
    st.sampled_from(["float64", "Int64", "category", "string", "datetime64[s]", "timedelta64[s]"]),
)
def test_groups_cover_each_row_once(values, dtype):
    groups = split(pd.Series(values, dtype="float64").astype(dtype), 4)
    masks = np.array([members for _, _, members in groups])
    assert (masks.sum(axis=0) == 1).all()
    assert masks.any(axis=1).all()


def test_a_heap_of_ties_stays_in_one_group():
    groups = split(pd.Series([0] * 10 + list(range(1, 11))), 4)
    assert [label for label, _, _ in groups] == ["0", "1 to 5", "6 to 10"]


def test_overlap_counts():
    t, score = np.array([1, 1, 0, 0, 0], dtype=bool), np.array([0.5, 0.9, 0.1, 0.2, 0.6])
    table = overlap_table(t, score, pd.Series(score > 0.8), {"weighted": np.array([1, 3, 2, 2, 2])})
    columns = ["beyond_other_arm", "outside_overlap", "effective_rows"]
    assert table[columns].to_numpy().tolist() == [[1, 1, 1.6], [2, 0, 3]]


@pytest.mark.parametrize(
    ("value", "stderr", "binary", "text"),
    [
        (3.4405, 0.49, False, "3.44 kg"),
        (-1794.3, 671, False, "−1,794 kg"),
        (-0.0001, 0.3, False, "0.00 kg"),
        (2.5e-9, 1e-9, False, "2.5e−09 kg"),
        (0.0312, 0.021, True, "3.1 percentage points"),
    ],
)
def test_precision_follows_the_standard_error(value, stderr, binary, text):
    assert Units.for_estimate(Estimate(value, stderr, "ate"), binary, "kg").amount(value) == text


def test_a_share_never_rounds_to_none_or_all():
    assert list(map(percent, [0, 0.001, 0.5, 0.999, 1])) == ["0%", "under 1%", "50%", "over 99%", "100%"]
