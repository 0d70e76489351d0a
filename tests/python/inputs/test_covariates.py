import datetime as dt
import warnings
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from causalgp import CausalWarning, InputError
from causalgp.inputs import MAX_COLUMNS, MAX_ROWS, make_cohort

NUMBERS = np.arange(18.0).reshape(6, 3) % 7


def fit(X, W=None):
    rows = len(X if X is not None else W)
    return make_cohort(None, np.arange(rows) % 2, X, W)


@pytest.fixture
def mixed():
    return pd.DataFrame(
        {
            "age": [30, 40, 50, 60, 70, 80],
            "site": ["north", "south", "east", "north", "south", "east"],
            "sex": pd.Categorical(list("mfmffm"), categories=["m", "f", "unused"]),
            "smoker": [True, False, True, True, False, False],
            "seen": pd.to_datetime([f"1970-01-0{day}" for day in range(1, 7)]),
        },
        index=list("uvwxyz"),
    )


def test_mixed_frame_matches_pandas_dummies(mixed):
    cohort = fit(mixed)
    names = ("age", "site=east", "site=north", "site=south", "sex=f", "smoker", "seen")
    expected = pd.get_dummies(mixed.assign(seen=range(6)), prefix_sep="=")[list(names)]
    assert cohort.encoding.names == names
    assert cohort.encoding.sources == ("age", "site", "site", "site", "sex", "smoker", "seen")
    assert_array_equal(cohort.x, expected.to_numpy(float))
    assert cohort.index.equals(mixed.index)


@pytest.mark.parametrize(
    "convert",
    [
        pl.from_pandas,
        pa.Table.from_pandas,
        pd.DataFrame.convert_dtypes,
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda frame: frame.astype(object),
        lambda frame: frame.to_dict("records"),
        lambda frame: frame.to_records(index=False),
    ],
)
def test_every_kind_of_table_encodes_alike(mixed, convert):
    frame = mixed.astype({"sex": str}).reset_index(drop=True)
    reference, cohort = fit(frame), fit(convert(frame))
    assert cohort.encoding.names == reference.encoding.names
    assert_array_equal(cohort.x, reference.x)
    assert_array_equal(reference.encoding.transform(convert(frame)), reference.x)


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    "convert",
    [
        np.copy,
        lambda x: x.astype(np.float32),
        lambda x: x.astype(np.uint8),
        lambda x: x.astype(">f8"),
        lambda x: x.astype(object),
        lambda x: np.repeat(x, 2, axis=1)[:, ::2],
        np.asfortranarray,
        read_only,
        np.ndarray.tolist,
        np.ma.array,
        pd.DataFrame,
        pl.DataFrame,
    ],
)
def test_number_layouts_give_one_private_matrix(convert):
    X = convert(NUMBERS)
    cohort = fit(X)
    for x in (cohort.x, cohort.encoding.transform(X)):
        assert x.dtype == np.float64 and x.flags.c_contiguous
        assert_array_equal(x, NUMBERS)
        x[:] = -1
        assert_array_equal(np.asarray(X, dtype=float), NUMBERS)


def test_lists_keep_numbers_beside_text():
    cohort = fit([[1.5, "a"], [2.5, "b"], [3.5, "a"], [None, "b"]])
    assert cohort.encoding.names == ("x0", "x1=b", "x0 (missing)")


def test_long_frames_cross_slab_boundaries():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.normal(size=70_001), "b": rng.integers(5, size=70_001)})
    assert_array_equal(fit(frame).x, frame.to_numpy())
    assert_array_equal(fit(frame.astype({"b": "category"})).x[:, 1:], np.eye(5)[frame.b])


def test_prediction_matches_by_name_and_ignores_unused_columns(mixed):
    cohort = fit(mixed)
    other = mixed[mixed.columns[::-1]].assign(junk=np.inf, nested=[[1]] * 6)
    assert_array_equal(cohort.encoding.transform(other), cohort.x)
    assert_array_equal(cohort.encoding.transform(pl.from_pandas(other)), cohort.x)
    assert_array_equal(cohort.encoding.transform(other.iloc[[3]]), cohort.x[[3]])
    assert_array_equal(cohort.encoding.transform(mixed.to_numpy()), cohort.x)
    assert cohort.encoding.transform(mixed.iloc[:0]).shape == (0, 7)
    with pytest.raises(InputError, match=r"lacks.*'age', 'sex'"):
        cohort.encoding.transform(mixed.drop(columns=["age", "sex"]))


def test_one_row_as_a_series_or_dict_is_matched_by_name(mixed):
    cohort = fit(mixed)
    for row in (mixed.iloc[2], mixed.iloc[2].to_dict()):
        assert_array_equal(cohort.encoding.transform(row), cohort.x[[2]])


def test_integer_labels_are_names_too():
    frame = pd.DataFrame(NUMBERS)
    assert_array_equal(fit(frame).encoding.transform(frame[[2, 0, 1]]), NUMBERS)


def test_wrong_width_is_named():
    with pytest.raises(InputError, match=r"1 columns, but had 3.*\(1, 3\)"):
        fit(NUMBERS).encoding.transform(NUMBERS[0])


def test_levels_agree_across_dtypes():
    encoding = fit(pd.DataFrame({"site": pd.Categorical([1, 2, 3, 1])})).encoding
    for values in ([2], [2.0], [" 2 "]):
        assert_array_equal(encoding.transform(pd.DataFrame({"site": values})), [[0, 1, 0]])


def test_composed_and_decomposed_accents_are_one_level():
    assert fit(["Zo\u00eb", "Zoe\u0308", "Al", "Al"]).x[:, 0].tolist() == [1, 1, 0, 0]


@pytest.mark.parametrize("respelled", ["North", "north.", "ｎｏｒｔｈ"])
def test_levels_that_look_alike_are_pointed_out(respelled):
    sites = pd.Series(["north", "south", "north", respelled], name="site")
    with pytest.warns(CausalWarning, match=f"'site' has levels that look alike.*{respelled}"):
        assert fit(sites).x.shape == (4, 3)
    with warnings.catch_warnings(action="error"):
        fit(sites.astype("category"))


def test_new_level_is_refused(mixed):
    with pytest.raises(InputError, match=r"'site'.* 6 rows: 'west'"):
        fit(mixed).encoding.transform(mixed.assign(site="west"))


def test_missing_values_have_one_policy_at_fit_and_prediction():
    frame = pd.DataFrame({"a": [1, np.nan, 3, 8], "g": ["u", "v", " ", "v"], "b": [1.0, 2, 3, 6]})
    cohort = fit(frame)
    assert cohort.encoding.names == ("a", "g=v", "b", "a (missing)", "g (missing)")
    assert cohort.encoding.missing_counts == {"a": 1, "g": 1}
    assert "1 in 'a', 1 in 'g'" in cohort.notes[0]
    assert_allclose(cohort.x[1:3], [[4, 1, 2, 1, 0], [3, 2 / 3, 3, 0, 1]])
    with pytest.warns(CausalWarning, match="1 in 'a', 1 in 'g'"):
        assert_array_equal(cohort.encoding.transform(frame), cohort.x)
    with pytest.warns(CausalWarning, match="1 in 'b'") as caught:
        assert_array_equal(cohort.encoding.transform([[1, "u", None]]), [[1, 0, 3, 0, 0]])
    assert caught[0].filename == __file__
    assert np.isnan(frame.a[1])


@pytest.mark.parametrize(
    "X",
    [
        pd.DataFrame({"x0": pd.array([1, None, 0, 1], dtype=dtype)})
        for dtype in ("Int64", "Float32", "boolean", "int64[pyarrow]", object)
    ]
    + [
        pl.DataFrame({"x0": [1, None, 0, 1]}),
        pl.DataFrame({"x0": [True, None, False, True]}),
        [Decimal(1), None, Decimal(0), Decimal(1)],
        [1, pd.NA, 0, 1],
        np.ma.array([1, 99, 0, 1], mask=[0, 1, 0, 0]),
    ],
)
def test_every_spelling_of_a_gap(X):
    assert_allclose(fit(X).x, [[1, 0], [2 / 3, 1], [0, 0], [1, 0]])


def test_filling_keeps_a_constant_column_constant():
    assert np.ptp(fit([0.1, 0.1, 0.1, np.nan]).x[:, 0]) == 0


@pytest.mark.parametrize(
    "values",
    [
        [dt.date(1970, 1, day) for day in (2, 3, 4, 5)],
        pd.date_range("1970-01-02", periods=4, unit="s"),
        pd.date_range("1970-01-02", periods=4, unit="ns", tz="UTC").tz_convert("Asia/Tokyo"),
        pd.period_range("1970-01-02", periods=4, freq="D"),
        pd.to_timedelta([24, 48, 72, 96], unit="h"),
        pd.array([dt.date(1970, 1, day) for day in (2, 3, 4, 5)], dtype="date32[pyarrow]"),
    ],
)
def test_dates_and_durations_count_days(values):
    frame = pd.DataFrame({"when": values})
    assert_array_equal(fit(frame).x[:, 0], [1, 2, 3, 4])
    assert_array_equal(fit(frame.reindex(range(5))).x[4], [2.5, 1])


def test_a_column_may_not_change_kind(mixed):
    encoding = fit(mixed).encoding
    with pytest.raises(InputError, match="'seen' held dates"):
        encoding.transform(mixed.assign(seen=3))
    with pytest.raises(InputError, match="'age' must hold numbers, but holds dates"):
        encoding.transform(mixed.assign(age=mixed.seen))
    with pytest.raises(InputError, match=r"'age' must hold numbers.*'old'"):
        encoding.transform(mixed.assign(age="old"))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([1, np.inf, -np.inf, np.nan], "'c' is infinite in 2 of 4"),
        ([1, 1e200, 3, 4], "'c' is beyond .* in 1 of 4"),
        ([1.5, 2, "unknown", 4], r"'c' holds numbers, but 1 rows are text: 'unknown'"),
        ([str(i / 7) for i in range(30)], "'c' holds 30 distinct numbers stored as text"),
        ([f"patient {i}" for i in range(30)], "'c' has 30 distinct values.*identifier"),
        ([None] * 4, "'c' is missing in all 4 rows"),
        ([""] * 4, "'c' is missing in all 4 rows"),
        ([1j, 2, 3, 4], "'c' holds complex"),
        ([[1], [2], [3], [4]], "'c' holds lists"),
    ],
)
def test_unusable_columns_are_named(values, message):
    with pytest.raises(InputError, match=message):
        fit(pd.DataFrame({"c": values}))


def test_a_categorical_dtype_settles_ambiguous_text():
    assert fit(pd.DataFrame({"stage": pd.Categorical(["1", "2", "3", "4a"])})).x.shape == (4, 4)


def test_constant_repeated_and_numerous_columns_work():
    frame = pd.DataFrame({"a": NUMBERS[:, 0], "copy": NUMBERS[:, 0], "one": 1, "word": "w"})
    repeated = pd.concat([frame, frame[["a"]]], axis=1)
    cohort = fit(repeated)
    assert cohort.encoding.names == ("a", "copy", "one", "word=w")
    for X in (frame, repeated, repeated.to_numpy()):
        assert_array_equal(cohort.encoding.transform(X), cohort.x)
    assert fit(np.eye(6, 50)).x.shape == (6, 50)
    with pytest.raises(InputError, match="both named 'a'"):
        fit(pd.DataFrame(NUMBERS, columns=["a", "b", "a"]))


def test_w_follows_x_and_a_column_in_both_counts_once(mixed):
    X, W = mixed[["site"]], mixed[["age", "site"]]
    cohort = fit(X, W)
    assert (cohort.encoding.n_x, cohort.encoding.names[3:]) == (3, ("age",))
    assert_array_equal(cohort.encoding.transform(X, W), cohort.x)
    assert_array_equal(cohort.encoding.transform_x(X), cohort.x[:, :3])
    with pytest.raises(InputError, match="fitted with W"):
        cohort.encoding.transform(X)
    with pytest.raises(InputError, match="fitted without W"):
        fit(X).encoding.transform(X, W)
    with pytest.raises(InputError, match="index of W"):
        cohort.encoding.transform(X, W[::-1])


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.zeros((4, 2, 2)), "shape"),
        ("age", "shape"),
        ([[1, 2], [3], [4], [5]], "different lengths"),
        (sparse.eye_array(4), "toarray"),
        (pl.LazyFrame({"a": [1, 2, 3, 4]}), "collect"),
    ],
)
def test_other_containers_are_refused(X, message):
    with pytest.raises(InputError, match=message):
        make_cohort(None, [0, 1, 0, 1], X)


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ((MAX_ROWS + 1, 1000), "20,000,001 rows"),
        ((1000, MAX_COLUMNS + 1), "2,001 encoded columns"),
        ((1_000_000, 2000), "cells"),
    ],
)
def test_limits_are_checked_before_copying(shape, message):
    with pytest.raises(InputError, match=message):
        make_cohort(None, np.arange(shape[0]) % 2 == 0, np.broadcast_to(0.0, shape))


def test_too_many_levels_names_the_column():
    with pytest.raises(InputError, match="'town' has 2,500 levels"):
        fit(pd.DataFrame({"town": pd.Categorical(np.arange(5000) // 2)}))


@settings(derandomize=True, max_examples=30, deadline=None)
@given(
    st.lists(
        st.tuples(st.none() | st.floats(-1e6, 1e6), st.sampled_from([None, "a", "b", "c"])),
        min_size=3,
        max_size=9,
    )
)
def test_each_row_encodes_alone_as_it_did_at_fit(rows):
    frame = pd.DataFrame([(0.0, "a"), *rows], columns=["number", "level"])
    cohort = fit(frame)
    assert np.isfinite(cohort.x).all()
    with warnings.catch_warnings(action="ignore", category=CausalWarning):
        for row in range(len(frame)):
            assert_array_equal(cohort.encoding.transform([frame.iloc[row].to_dict()]), cohort.x[[row]])
