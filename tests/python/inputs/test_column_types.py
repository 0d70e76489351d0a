from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from causalgp.inputs import make_cohort
from causalgp.inputs.partitioned import PartitionedCohort


def encode(**columns):
    frame = pd.DataFrame(columns)
    return make_cohort(None, np.arange(len(frame)) % 2, frame)


@pytest.mark.parametrize(
    ("step", "count", "cycles"),
    [
        ("3D", 300, ("yearly", "weekly")),
        ("D", 200, ("weekly",)),
        ("7D", 200, ("yearly",)),
        ("MS", 40, ("yearly",)),
        ("QS", 40, ("yearly",)),
        ("YS", 40, ()),
        ("h", 200, ()),
    ],
)
def test_a_date_brings_the_cycles_that_it_can_show(step, count, cycles):
    cohort = encode(seen=pd.date_range("2010-01-01", periods=count, freq=step))
    assert cohort.encoding.columns[0].cycles == cycles
    assert cohort.encoding.sources == ("seen",) * (1 + 2 * len(cycles))


def test_the_cycles_follow_the_calendar():
    days = pd.date_range("1965-01-01", periods=3000, freq="5D")
    x = encode(seen=days).x
    for columns, angle in (([1, 2], days.day_of_year / 365.25), ([3, 4], days.day_of_week / 7)):
        _, residual, *_ = np.linalg.lstsq(x[:, columns], np.cos(2 * np.pi * np.asarray(angle) + 1))
        assert residual[0] / len(days) < 1e-4


@pytest.fixture
def frame():
    rows = np.arange(60)
    seen = pd.Series(pd.date_range("2019-01-01", periods=60, freq="11D").date).where(rows != 7, None)
    return pd.DataFrame(
        {
            "y": np.sin(rows),
            "t": rows % 2,
            "site": np.where(rows < 30, "001", "002"),
            "grade": pd.Categorical(rows % 3),
            "seen": seen,
            "fee": [Decimal(int(row % 25)) / 4 for row in rows],
        }
    )


@pytest.mark.parametrize("route", ["folder", "dask from pandas", "dask from folder"])
def test_a_column_has_one_type_by_every_route(frame, tmp_path, route):
    dd = pytest.importorskip("dask.dataframe")
    frame.to_parquet(tmp_path, partition_cols=["site"])
    # Left to itself, Dask reads 001 as a gap.
    text_keys = {"flavor": "hive", "schema": pa.schema([("site", pa.string())])}
    data = {
        "folder": lambda: tmp_path,
        "dask from pandas": lambda: dd.from_pandas(frame, npartitions=3),
        "dask from folder": lambda: dd.read_parquet(tmp_path, dataset={"partitioning": text_keys}),
    }[route]()
    names = ["site", "grade", "seen", "fee"]
    cohort = PartitionedCohort(data, "y", "t", names, None, None).take([np.arange(30)] * 2)
    expected = make_cohort(frame.y, frame.t, frame[names])
    assert [column.kind for column in cohort.encoding.columns] == ["category", "category", "date", "number"]
    np.testing.assert_allclose(cohort.x, expected.x, atol=1e-12)
    for rows in (frame, pd.read_parquet(tmp_path).astype({"grade": "category"})):
        np.testing.assert_allclose(cohort.encoding.transform(rows[8:]), expected.x[8:], atol=1e-12)


def test_files_may_differ_in_how_they_store_labels(frame, tmp_path):
    frame[:30].astype({"site": "category"}).to_parquet(tmp_path / "0.parquet")
    frame[30:].to_parquet(tmp_path / "1.parquet")
    cohort = PartitionedCohort(tmp_path, "y", "t", ["site"], None, None).take([np.arange(30)] * 2)
    assert cohort.encoding.columns[0].levels == ("001", "002")
