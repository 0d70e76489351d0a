"""Events, exposures, clusters, weights and several arms, and the horizons and folds that follow from them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from causalgp import InputError
from causalgp.inputs import check_horizon, deal_folds, default_horizon, follow_up, make_cohort

ROWS = np.arange(12)
Y, T, X = ROWS + 1.0, ROWS % 2, np.cos(ROWS)


def changed(values, row, value):
    return pd.Series(values).astype(object).mask(row == ROWS, value).infer_objects()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"Y": changed(Y, 3, -1), "event": ROWS > 1}, r"time Y is negative in 1 of 12 rows, first in row 3"),
        ({"event": ROWS % 3}, "Competing risks are not modelled"),
        ({"event": 1 + ROWS // 6}, r"1 in 6, 2 in 6\); recode it"),
        ({"event": T}, "arm 0 has no event"),
        ({"event": changed(ROWS > 1, 0, None)}, "`event` is missing in 1 of 12"),
        ({"event": ROWS > 1, "exposure": Y}, "not both"),
        ({"Y": None, "event": ROWS > 1}, "Y is None"),
        ({"exposure": ROWS}, "`exposure` is 0 in 1 of 12"),
        ({"Y": Y - 2, "exposure": Y}, "Y is negative.*for counts"),
        ({"sample_weight": changed(Y, 5, -2).rename("w")}, r"\(the column 'w'\) is negative.*row 5"),
        ({"sample_weight": changed(Y, 5, np.nan)}, "`sample_weight` is missing in 1 of 12"),
        ({"sample_weight": changed(Y, 5, np.inf)}, "infinite"),
        ({"sample_weight": T}, "positive in 0 of the rows of the arm 0"),
        ({"sample_weight": Y[1:]}, "sample_weight has 11"),
        ({"clusters": changed(ROWS % 3, 2, None)}, "`clusters` is missing in 1 of 12"),
        ({"clusters": changed(ROWS.astype(str), 2, " ")}, "`clusters` is missing in 1 of 12"),
        ({"clusters": ROWS * T}, "arm 0 lies in one cluster"),
        ({"T": ROWS % 3}, "has 3 .*the option `control`"),
        ({"T": ROWS / 7, "control": 0}, "continuous dose"),
        ({"T": ROWS % 3, "control": "none"}, "values 0, 1, 2, but control='none'"),
        ({"T": ROWS % 3, "control": 0, "treated": 1}, "without `treated`"),
        ({"control": 1, "treated": 1}, "are both 1"),
        ({"T": changed(T, 4, 9), "control": 0}, r"1 row in the treated arm \(9\)"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        make_cohort(**{"Y": Y, "T": T, "X": X} | arguments)


def test_arms_follow_the_control_in_order_and_are_never_pooled():
    cohort = make_cohort(Y, np.array([10, 5, 0, 2])[ROWS % 4], X, control=5)
    assert cohort.levels == (5, 0, 2, 10) and cohort.arm[:4].tolist() == [3, 0, 1, 2]
    assert "unordered levels" in cohort.notes[0]
    with pytest.raises(InputError, match="needs two arms"):
        _ = cohort.t
    assert make_cohort(Y, np.array(["b", "a"])[T], X, control="b").t.tolist() == T.astype(bool).tolist()


def test_times_may_be_durations_or_zero_and_events_words():
    cohort = make_cohort(pd.to_timedelta(ROWS * 12, unit="h"), T, X, event=np.where(ROWS > 1, "Yes", "no"))
    assert_array_equal(cohort.y, ROWS / 2)
    assert_array_equal(cohort.event, ROWS > 1)
    assert not make_cohort(ROWS % 3 > 0, T, X, exposure=Y).binary


def test_part_of_a_cohort_is_the_cohort_of_those_rows():
    columns = {
        "event": ROWS > 1,
        "clusters": np.array([10, "b", 9, "a"], object)[ROWS // 3],
        "sample_weight": Y,
    }
    whole = make_cohort(Y, T, X, **columns)
    assert whole.cluster_levels.tolist() == [9, 10, "a", "b"]
    part, direct = (
        whole.take(ROWS > 5),
        make_cohort(Y[6:], T[6:], X[6:], **{k: v[6:] for k, v in columns.items()}),
    )
    assert part.cluster_levels.tolist() == [9, "a"]
    for name in ("y", "arm", "x", "event", "clusters", "weights"):
        assert_allclose(getattr(part, name), getattr(direct, name))


def test_a_horizon_stays_within_every_arms_follow_up():
    cohort = make_cohort(Y, T, X, event=ROWS != 11)
    assert follow_up(cohort).tolist() == [11, 12] and check_horizon(cohort, 11) == 11
    assert check_horizon(cohort, None) == default_horizon(cohort) == 9
    with pytest.raises(InputError, match="beyond the follow-up of the arm 0, which ends at 11"):
        check_horizon(cohort, 11.5)
    for horizon in (0, -1, np.nan, "5", True):
        with pytest.raises(InputError, match="positive number"):
            check_horizon(cohort, horizon)


def test_an_arm_that_has_died_out_does_not_limit_the_horizon():
    time, arm = np.r_[1:51, 1:101], np.r_[[0] * 50, [1] * 100]
    assert follow_up(make_cohort(time, arm, None, event=time < 100)).tolist() == [100, 100]


@settings(max_examples=30, deadline=None, derandomize=True)
@given(seed=st.integers(0, 2**32), levels=st.sampled_from([2, 3, 1000]), clustered=st.booleans())
def test_folds_are_even_within_arms_and_ignore_the_order_of_rows(seed, levels, clustered):
    rng = np.random.default_rng(seed)
    sites = np.arange(90) // (3 if clustered else 1)
    data = pd.DataFrame(rng.integers(levels, size=(90, 3))).assign(
        y=rng.normal(size=90), t=sites % 3, site=sites
    )

    def folds(rows):
        clusters = rows.site if clustered else None
        cohort = make_cohort(rows.y, rows.t, rows[[0, 1, 2]], control=0, clusters=clusters)
        return pd.Series(deal_folds(cohort, 5, seed), rows.index).sort_index()

    dealt = folds(data)
    assert_array_equal(dealt, folds(data.sample(frac=1, random_state=1)))
    assert (pd.crosstab(dealt, data.t) == 6).all(axis=None) and (dealt.groupby(sites).nunique() == 1).all()
