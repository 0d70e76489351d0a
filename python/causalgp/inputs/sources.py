"""Tables read a partition at a time: Parquet files in this process, or a Dask frame wherever Dask runs it."""

import operator
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import batched
from pathlib import Path
from typing import Any, Protocol

import pandas as pd
import pyarrow as pa

from causalgp.errors import InputError, require
from causalgp.inputs.parquet import ParquetFiles, check_columns

_PARTITION_CELLS = 4_000_000  # Of Parquet data, read at once.
_DECIMAL = r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:E[+-][0-9]+)?"


class Source(Protocol):
    def total[Result](self, function: Callable[[pd.DataFrame, int], Result]) -> Result:
        """The sum of `function(partition, its number)`, added in the partitions' order."""


def open_source(data: Any, columns: Sequence[str]) -> Source:
    if isinstance(data, str | os.PathLike):
        return ParquetSource(Path(data), columns)
    if hasattr(data, "to_delayed") and hasattr(data, "columns"):
        return DaskSource(data, columns)
    raise InputError(
        "data must be a Dask data frame, or the path of a Parquet file or folder; "
        f"got a {type(data).__name__}. For data in memory, use fit"
    )


class DaskSource:
    """Each total is one Dask graph. It holds no scattered data, so Dask can redo a lost worker's share."""

    def __init__(self, frame: Any, columns: Sequence[str]) -> None:
        check_columns(columns, list(frame.columns), "The data")
        restored = require("dask", "dask").delayed(_with_decimals)
        self._partitions = [restored(partition) for partition in frame[list(columns)].to_delayed()]

    def total[Result](self, function: Callable[[pd.DataFrame, int], Result]) -> Result:
        delayed = require("dask", "dask").delayed
        shared = delayed(function, traverse=False)  # One node, so it travels to each worker once.
        terms = [delayed(_visit)(shared, frame, number) for number, frame in enumerate(self._partitions)]
        while len(terms) > 1:  # A tree, so that few terms are alive at once.
            terms = [reduce(operator.add, pair) for pair in batched(terms, 2, strict=False)]
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # The model is in it on purpose.
            return terms[0].compute()


class ParquetSource:
    """The files' rows in order, regrouped into bounded partitions."""

    def __init__(self, path: Path, columns: Sequence[str]) -> None:
        self._files = ParquetFiles(path, columns)
        self._rows = max(_PARTITION_CELLS // len(columns), 1)

    def total[Result](self, function: Callable[[pd.DataFrame, int], Result]) -> Result:
        frames = enumerate(map(self._files.to_pandas, self._partitions()))
        return reduce(operator.add, (_visit(function, frame, number) for number, frame in frames))

    def _partitions(self) -> Iterator[pa.Table]:
        batches: list[pa.RecordBatch] = []
        rows = 0
        for batch in self._files.batches(self._rows):
            if rows + len(batch) > self._rows:
                yield pa.Table.from_batches(batches, self._files.schema)
                batches, rows = [], 0
            batches.append(batch)
            rows += len(batch)
        yield pa.Table.from_batches(batches, self._files.schema)


def _with_decimals(frame: pd.DataFrame) -> pd.DataFrame:
    """Dask turns Decimal objects into text. Numbers with decimal points are turned back."""
    numbers = {
        name: "float64"
        for name, text in frame.select_dtypes("string").items()
        if text.iloc[:1].str.fullmatch(_DECIMAL).all()
        and text.str.fullmatch(_DECIMAL).all()
        and text.str.contains(".", regex=False).any()
    }
    return frame.astype(numbers) if numbers else frame


def _visit[Result](
    function: Callable[[pd.DataFrame, int], Result], frame: pd.DataFrame, number: int
) -> Result:
    try:
        return function(frame, number)
    except InputError as error:
        raise InputError(f"In partition {number:,}: {error}") from error
