import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from causalgp import InputError
from causalgp.inputs import make_cohort, row_mask, row_vector

T = np.array([0, 1, 1, 0, 1, 0])
Y = np.array([1.5, 2, 3, 4, 5, 6])
X = pd.DataFrame({"age": [3.0, 1, 4, 1, 5, 9], "site": list("aabbab")}, index=[10, 11, 12, 13, 14, 15])


@pytest.mark.parametrize(
    "treatment",
    [
        T.astype(bool),
        T.astype(np.float32),
        T[:, None],
        T.tolist(),
        T.astype(str),
        pd.array(T, dtype="Int8"),
        pd.array(T.astype(bool), dtype="boolean"),
        pd.Categorical(T),
        pd.DataFrame({"t": T}, index=X.index),
        pl.Series("t", T),
        pl.DataFrame({"t": T == 1}),
        ["no", "Yes", "YES ", " No", "yes", "no"],
        np.where(T, "TRUE", "false"),
        np.where(T, "Treated", "Control"),
        pl.Series(np.where(T, "y", "n")).cast(pl.Categorical),
    ],
)
def test_every_spelling_of_the_treatment(treatment):
    t = make_cohort(Y, treatment, X).t
    assert t.dtype == bool
    assert_array_equal(t, T == 1)


@pytest.mark.parametrize(("control", "treated"), [("placebo", "drug"), (2, 1), (1, 2), (-1, 1), (0.5, 2.5)])
def test_other_labels_need_the_treated_level_and_state_the_contrast(control, treated):
    arm = pd.Series(np.where(T, treated, control), index=X.index, name="arm")
    with pytest.raises(InputError, match=r"'arm' has the values.*treated"):
        make_cohort(Y, arm, X)
    cohort = make_cohort(Y, arm, X, treated=treated)
    assert_array_equal(cohort.t, T == 1)
    assert cohort.levels == (control, treated)
    assert cohort.notes == (f"The contrast is arm = {treated!r} against {control!r}.",)


def test_the_treated_level_overrides_the_evident_one():
    assert_array_equal(make_cohort(Y, T, X, treated=0).t, T == 0)
    assert_array_equal(make_cohort(Y, T, X, treated="1").t, T == 1)
    with pytest.raises(InputError, match="treated='drug'"):
        make_cohort(Y, T, X, treated="drug")


@pytest.mark.parametrize(
    ("treatment", "message"),
    [
        ([0, 1, 2, 0, 1, 0], "has 3 .*2 in 1"),
        ([0, 1, np.nan, 0, 1, 0], "missing in 1 of 6"),
        (pd.array([0, 1, None, None, 1, 0]), "missing in 2 of 6"),
        (["no", "yes", " ", "no", "yes", "no"], "missing in 1 of 6"),
        ([1] * 6, "1 in all 6 rows, so one arm has 0"),
        ([0, 0, 0, 0, 0, 1], "1 row in the treated arm"),
        (np.eye(6, 2), r"one column; got shape \(6, 2\)"),
        ([0, 1, 0, 1], "X has 6, Y has 6, T has 4"),
        ("arm", "one value per row"),
        (None, "one value per row"),
    ],
)
def test_bad_treatments(treatment, message):
    with pytest.raises(InputError, match=message):
        make_cohort(Y, treatment, X)


@pytest.mark.parametrize(
    "outcome",
    [T, T == 1, np.where(T, "Yes", "no"), pd.Categorical(np.where(T, "true", "false")), pd.array(T == 1)],
)
def test_binary_outcomes(outcome):
    cohort = make_cohort(outcome, T, X)
    assert cohort.binary and cohort.y.dtype == np.float64
    assert_array_equal(cohort.y, T)


def test_continuous_outcome_is_copied_and_named():
    outcome = pd.Series(Y.copy(), index=X.index, name="weight")
    cohort = make_cohort(outcome, T, X)
    assert (cohort.binary, cohort.outcome_name, cohort.treatment_name) == (False, "weight", "T")
    assert not np.shares_memory(cohort.y, outcome.to_numpy())
    assert not make_cohort(T + 1, T, X).binary


@pytest.mark.parametrize(
    ("outcome", "message"),
    [
        ([2] * 6, "is constant: 2 in all 6 rows"),
        ([1, 2, np.inf, 4, 5, 6], "is infinite in 1 of 6"),
        ([1, 2, None, None, 5, 6], "is missing in 2 of 6"),
        ([1, 2, "high", 4, 5, 6], "must hold numbers, but 1 of 6 rows do not: 'high'"),
        (np.where(T, "dead", "alive"), "has the labels 'alive', 'dead'"),
        (pd.date_range("2020", periods=6), "must hold numbers, but holds dates"),
    ],
)
def test_bad_outcomes(outcome, message):
    with pytest.raises(InputError, match=f"'weight' {message}"):
        make_cohort(pd.Series(outcome, index=X.index, name="weight"), T, X)


def test_no_rows():
    with pytest.raises(InputError, match="0 rows"):
        make_cohort([], [], X.iloc[:0])


def test_indexes_must_agree():
    with pytest.raises(InputError, match=r"index of Y differs from that of X in 6 of 6.*\(0 against 10\)"):
        make_cohort(pd.Series(Y), T, X)
    with pytest.raises(InputError, match="index of T differs from that of Y in 2 of 6"):
        make_cohort(pd.Series(Y), pd.Series(T, index=[0, 1, 2, 3, 5, 4]), X.to_numpy())
    assert make_cohort(pd.Series(Y, index=X.index.astype("Int64")), T, X).index.equals(X.index)


def test_outcome_and_covariates_are_optional():
    cohort = make_cohort(None, T, None)
    assert cohort.y is None and cohort.x.shape == (6, 0) and not cohort.binary
    assert cohort.take(np.array([1, 2])).index.tolist() == [1, 2]


def test_row_vectors_are_checked_against_the_rows():
    cohort = make_cohort(Y, T, X)
    assert_array_equal(row_vector(X.site, cohort, "clusters"), list("aabbab"))
    assert row_vector(X.age.convert_dtypes() > 2, cohort, "subset").dtype == bool
    assert_array_equal(row_vector(X.age, make_cohort(Y, T, X.to_numpy()), "weights"), X.age)
    for values, message in [
        (pd.Series(Y), "index of"),
        (Y[1:], "has 5"),
        (Y * np.nan, "missing"),
        (Y * np.inf, "infinite"),
    ]:
        with pytest.raises(InputError, match=message):
            row_vector(values, cohort.index, "weights")


def test_masks_are_not_positions_and_not_empty():
    assert_array_equal(row_mask(T, X.index), T == 1)
    with pytest.raises(InputError, match="True or False"):
        row_mask(np.arange(6), X.index)
    with pytest.raises(InputError, match="none of the 6"):
        row_mask(T > 1, X.index)


@pytest.mark.parametrize("convert", [np.asarray, pd.DataFrame])
def test_a_large_cohort_costs_one_copy(convert):
    rng = np.random.default_rng(0)
    x = rng.random((200_000, 25))
    table, y, t = convert(x), x[:, 0] + x[:, 2], x[:, 1] < 0.1
    tracemalloc.start()
    cohort = make_cohort(y, t, table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert cohort.x.shape == x.shape and peak < 1.2 * x.nbytes
