"""A table read in partitions, against the same table read whole by `make_cohort`."""

from functools import partial

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from causalgp import InputError
from causalgp.inputs import make_cohort, partitioned, sources
from causalgp.inputs.partitioned import PartitionedCohort

ROWS = 120
X, W = ["age", "site", "seen"], ["grade", "smoker", "visits"]


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(sources, "_PARTITION_CELLS", 8 * 25)
    monkeypatch.setattr(partitioned, "_ENCODED_CELLS", 200)
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture
def table():
    """Sorted by arm, with a level and gaps that only the last rows have, and a column that starts empty."""
    rng, row = np.random.default_rng(0), np.arange(ROWS)
    return pd.DataFrame(
        {
            "y": np.where(row < 60, row % 2, rng.normal(size=ROWS)),
            "t": np.where(row < 70, "no", np.where(row % 2, "Yes", "yes ")),
            "age": np.where(row < 40, np.nan, rng.normal(50, 9, ROWS)),
            "site": [*rng.choice(["north", "south"], ROWS - 2), "east", None],
            "seen": pd.to_datetime(rng.integers(9000, size=ROWS), unit="D"),
            "grade": pd.Categorical(np.where(row % 2, "low", "high"), ["low", "high"]),
            "smoker": row % 3 == 0,
            "visits": np.where(row == ROWS - 1, np.nan, row % 7),
            "unused": np.inf,
        }
    )


def as_folder(table, folder):
    """Three files of several row groups. Each has the narrowest types that hold its own values."""
    for number, start in enumerate(range(0, ROWS, 40)):
        part = table[start : start + 40]
        part = part.astype({"visits": int}) if part.visits.notna().all() else part
        part = part.assign(age=None) if part.age.isna().all() else part
        part.to_parquet(folder / f"part.{number + 9}.parquet", row_group_size=15)
    (folder / "_SUCCESS").touch()
    return folder


def as_file(table, folder):
    table.to_parquet(folder / "table.parquet")
    return str(folder / "table.parquet")


def as_dask(table, _):
    parts = [table[:0], table[:1], table[1:40], table[:0], table[40:]]
    return dd.from_map(lambda part: part, parts, meta=table[:0])


def read(data, outcome="y", treatment="t", X=X, W=W):
    return PartitionedCohort(data, outcome, treatment, X, W, None)


@pytest.mark.parametrize("store", [as_folder, as_file, as_dask])
def test_partitions_give_the_cohort_of_the_whole_table(table, tmp_path, store):
    whole, parts = make_cohort(table.y, table.t, table[X], table[W]), read(store(table, tmp_path))
    assert (len(parts), parts.binary, parts.arm_sizes.tolist()) == (ROWS, False, [70, 50])
    pieces = parts.total(lambda piece: [(piece.y, piece.t, piece.x)])
    assert max(x.size for _, _, x in pieces) <= 200
    for read_back, expected in zip(zip(*pieces, strict=True), (whole.y, whole.t, whole.x), strict=True):
        assert_allclose(np.concatenate(read_back), expected, rtol=1e-13)

    sample, rows = parts.take([np.array([69, 0, 41]), np.array([49, 3])]), [0, 41, 69, 73, 119]
    assert_array_equal(sample.index, rows)
    assert_allclose(sample.x, whole.x[rows], rtol=1e-13)
    assert_array_equal([sample.y, sample.t], [whole.y[rows], whole.t[rows]])
    assert (sample.encoding.columns, sample.notes) == (whole.encoding.columns, whole.notes)


@pytest.fixture
def study(table):
    rows = np.arange(ROWS)
    return table.assign(
        y=table.y.abs(),
        t=np.array(["low", "none", "high"])[rows // 40],
        died=rows % 3 > 0,
        size=1 + rows % 7,
        village=[f"v{row % 11}" for row in rows],
        weight=10.0 * (rows % 5),
    )


@pytest.mark.parametrize("store", [as_file, as_dask])
@pytest.mark.parametrize("outcome", [{"event": "died"}, {"exposure": "size"}])
def test_every_role_and_several_arms_are_read_as_in_memory(study, tmp_path, store, outcome):
    names = {**outcome, "clusters": "village", "sample_weight": "weight"}
    whole = make_cohort(study.y, study.t, study[X], control="none", **{k: study[v] for k, v in names.items()})
    parts = PartitionedCohort(store(study, tmp_path), "y", "t", X, None, control="none", **names)
    pieces, taken = parts.total(lambda piece: [piece]), parts.take([np.arange(40)] * 3)
    assert taken.levels == whole.levels and taken.cluster_levels.equals(whole.cluster_levels)
    for name in ("y", "arm", *outcome, "clusters", "weights"):
        assert_allclose(np.concatenate([getattr(piece, name) for piece in pieces]), getattr(whole, name))
        assert_allclose(getattr(taken, name), getattr(whole, name))


@pytest.mark.parametrize(
    ("role", "column", "message"),
    [
        ("event", lambda rows: rows.t != "high", "'high' has no event"),
        ("clusters", lambda rows: rows.village.mask(rows.t == "low", "v0"), "'low' lies in one cluster"),
        (
            "sample_weight",
            lambda rows: 1.0 * (rows.t != "none"),
            "positive in 0 of the rows of the arm 'none'",
        ),
    ],
)
def test_an_arm_is_judged_over_all_partitions(study, tmp_path, role, column, message):
    with pytest.raises(InputError, match=message):
        PartitionedCohort(
            as_file(study.assign(z=column), tmp_path), "y", "t", X, None, control="none", **{role: "z"}
        )


def test_folder_names_are_columns(table, tmp_path):
    table.assign(t=table.index >= 70, y=table.y > 0.5).to_parquet(tmp_path, partition_cols=["grade"])
    parts = read(tmp_path, X="grade", W=None)
    assert parts.binary and parts.total(lambda piece: np.array([len(piece), piece.x.sum()])).tolist() == [
        120,
        60,
    ]


@pytest.mark.parametrize("store", [as_file, as_dask])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": [*range(119), np.nan]}, r"In partition 4: The outcome 'y' is missing in 1 of"),
        ({"y": 1.5}, "'y' is constant: 1.5 in all 120 rows"),
        (
            {"t": np.arange(ROWS) // 50},
            r"'t' must have two values, but has 3 \(rows: 0 in 50, 1 in 50, 2 in 20",
        ),
        ({"t": np.arange(ROWS) == 0}, "1 row in the treated arm"),
        ({"age": [*range(119), np.inf]}, "In partition 4: Column 'age' is infinite"),
        ({"age": np.nan}, "'age' is missing in all 120 rows"),
        ({"site": [f"p{row}" for row in range(ROWS)]}, "'site' has 120 distinct values in 120 rows"),
    ],
)
def test_faults_in_any_partition_are_named(table, tmp_path, store, change, message):
    with pytest.raises(InputError, match=message):
        read(store(table.assign(**change), tmp_path))


def test_bad_names_and_sources(table, tmp_path):
    frame = as_dask(table, None)
    for call, message in [
        (partial(read, frame, X=["agee"]), "no column 'agee'; its columns are 'y', 't', 'age'"),
        (partial(read, frame, X=["age", "y"]), "only one role"),
        (partial(read, frame, X=None, W=None), "at least one covariate"),
        (partial(read, frame, frame.y), "outcome must name columns"),
        (partial(read, frame, X=frame[X]), "X must name columns"),
        (partial(read, frame[frame.y > 99]), "0 rows"),
        (partial(read, table), "in memory, use fit"),
        (partial(read, tmp_path), "holds no Parquet files"),
        (partial(make_cohort, frame.y, frame.t, frame[X]), "fit_partitions"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
    with pytest.raises(FileNotFoundError):
        read(tmp_path / "absent")


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda table, path: path.write_text("notes"), "z.parquet"),
        (lambda table, path: table.drop(columns="age").to_parquet(path), "z.parquet' has no column 'age'"),
        (lambda table, path: table.assign(age="old").to_parquet(path), "one Parquet table.*age"),
    ],
)
def test_a_file_that_does_not_belong_is_refused(table, tmp_path, write, message):
    write(table, as_folder(table, tmp_path) / "z.parquet")
    with pytest.raises(InputError, match=message):
        read(tmp_path)


def test_a_column_may_not_change_kind_between_partitions(table):
    parts = [table[:60], table[60:].assign(age="old")]
    with pytest.raises(InputError, match="'age' is a number in some partitions and a category in others"):
        read(dd.from_map(lambda part: part, parts, meta=table[:0], enforce_metadata=False))


def test_rows_that_change_between_readings_are_refused(table):
    lengths = iter([ROWS, ROWS - 1])
    parts = read(dd.from_map(lambda _: table[: next(lengths)], [0], meta=table[:0]))
    with pytest.raises(InputError, match="changed between two readings"):
        parts.total(len)
