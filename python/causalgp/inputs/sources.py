"""Tables read a partition at a time: Parquet files in this process, or a Dask frame wherever Dask runs it."""

import operator
import os
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from pathlib import Path
from typing import Any, Protocol, TypeVar

import pandas as pd
import pyarrow as pa

from causalgp.errors import InputError, listing, require

Result = TypeVar("Result")

_PARTITION_CELLS = 4_000_000  # Of Parquet data, read at once.


class Source(Protocol):
    def total(self, function: Callable[[pd.DataFrame, int], Result]) -> Result:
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
        _check_columns(columns, list(frame.columns), "The data")
        self._partitions = frame[list(columns)].to_delayed()

    def total(self, function: Callable[[pd.DataFrame, int], Result]) -> Result:
        delayed = require("dask", "dask").delayed
        shared = delayed(function, traverse=False)  # One node, so it travels to each worker once.
        terms = [delayed(_visit)(shared, frame, number) for number, frame in enumerate(self._partitions)]
        while len(terms) > 1:  # A tree, so that few terms are alive at once.
            terms = [reduce(operator.add, terms[start : start + 2]) for start in range(0, len(terms), 2)]
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # The model is in it on purpose.
            return terms[0].compute()


class ParquetSource:
    """Files in order of name, regrouped into bounded partitions. Folders like `site=a` are columns."""

    def __init__(self, path: Path, columns: Sequence[str]) -> None:
        from pyarrow import dataset  # Slow to import, and few fits need it.

        path.stat()  # Raises FileNotFoundError.
        try:
            found = dataset.dataset(path, format="parquet", partitioning="hive")
            self._files = sorted(found.get_fragments(), key=lambda file: _natural_order(file.path))
            if not self._files:
                raise InputError(f"{str(path)!r} holds no Parquet files")
            _check_columns(columns, found.schema.names, repr(str(path)))
            for file in self._files:
                names = [*file.physical_schema.names, *dataset.get_partition_keys(file.partition_expression)]
                _check_columns(columns, list(dict.fromkeys(names)), repr(file.path))
            self._schema = _common_schema(found.schema, self._files, columns)
        except pa.ArrowException as error:
            raise InputError(f"{str(path)!r} cannot be read as one Parquet table: {error}") from error
        self._rows = max(_PARTITION_CELLS // len(columns), 1)

    def total(self, function: Callable[[pd.DataFrame, int], Result]) -> Result:
        tables = enumerate(self._partitions())
        return reduce(operator.add, (_visit(function, table.to_pandas(), number) for number, table in tables))

    def _partitions(self) -> Iterator[pa.Table]:
        batches: list[pa.RecordBatch] = []
        rows = 0
        for batch in self._batches():
            if rows + len(batch) > self._rows:
                yield pa.Table.from_batches(batches, self._schema)
                batches, rows = [], 0
            batches.append(batch)
            rows += len(batch)
        yield pa.Table.from_batches(batches, self._schema)

    def _batches(self) -> Iterator[pa.RecordBatch]:
        for file in self._files:
            try:
                for group in file.split_by_row_group():  # A scan of a whole file reads far ahead.
                    yield from group.to_batches(self._schema, batch_size=self._rows, batch_readahead=1)
            except (pa.ArrowException, OSError) as error:
                raise InputError(f"{file.path!r} cannot be read: {error}") from error


def _natural_order(path: str) -> list[str | int]:
    """Sorts part.9 before part.10, as Dask does."""
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"([0-9]+)", path))]


def _common_schema(first: pa.Schema, files: Sequence[Any], columns: Sequence[str]) -> pa.Schema:
    """The wanted columns, in types that hold every file's values: floats if only some files have integers."""
    schemas = [first, *(file.physical_schema for file in files)]
    wanted = [pa.schema([field for field in schema if field.name in columns]) for schema in schemas]
    return pa.unify_schemas(wanted, promote_options="permissive")


def _check_columns(wanted: Sequence[str], present: list[str], subject: str) -> None:
    if absent := [name for name in wanted if name not in present]:
        raise InputError(f"{subject} has no column {listing(absent)}; its columns are {listing(present, 10)}")
    if repeated := [name for name in wanted if present.count(name) > 1]:
        raise InputError(f"{subject} has several columns named {listing(repeated)}; rename them")


def _visit(function: Callable[[pd.DataFrame, int], Result], frame: pd.DataFrame, number: int) -> Result:
    try:
        return function(frame, number)
    except InputError as error:
        raise InputError(f"In partition {number:,}: {error}") from error
