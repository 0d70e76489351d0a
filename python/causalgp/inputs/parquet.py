"""A Parquet file or folder as one table, with the column types that pandas and Dask give it."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from causalgp.errors import InputError, listing

_BATCH_ROWS = 1_000_000


class ParquetFiles:
    """Files in order of name. Folders like `site=001` are columns of labels, spelled as the folders are."""

    def __init__(self, path: Path, columns: Sequence[str] | None = None) -> None:
        """Opens these columns, or all but the row numbers that pandas stores for an index with no name."""
        from pyarrow import dataset  # Slow to import, and few fits need it.

        path.stat()  # Raises FileNotFoundError.
        try:
            found = dataset.dataset(path, format="parquet", partitioning="hive")
            if not found.files:
                raise InputError(f"{str(path)!r} holds no Parquet files")
            stored = set(next(found.get_fragments()).physical_schema.names)
            keys = pa.schema([(name, pa.string()) for name in found.schema.names if name not in stored])
            if keys:
                hive = dataset.partitioning(keys, flavor="hive")
                found = dataset.dataset(path, format="parquet", partitioning=hive)
            self._files = sorted(found.get_fragments(), key=lambda file: _natural_order(file.path))
            if columns is None:
                columns = [
                    name for name in found.schema.names if not re.fullmatch(r"__.*_(\d+|index)__", name)
                ]
            check_columns(columns, found.schema.names, repr(str(path)))
            folders = [dataset.get_partition_keys(file.partition_expression) for file in self._files]
            for file, folder in zip(self._files, folders, strict=True):
                own = file.physical_schema.names
                check_columns(columns, [*own, *(key for key in folder if key not in own)], repr(file.path))
            schemas = [found.schema, *(file.physical_schema for file in self._files)]
            self.schema = _common_schema(schemas, columns)
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{str(path)!r} cannot be read as one Parquet table: {error}") from error
        self._categories: dict[str, Any] = dict.fromkeys(_categorical_names(schemas), "category")
        for key in keys.names:
            levels = {folder.get(key) for folder in folders} - {None}
            self._categories[key] = pd.CategoricalDtype(sorted(levels, key=_natural_order))

    def count_rows(self) -> int:
        return sum(file.metadata.num_rows for file in self._files)

    def batches(self, rows: int = _BATCH_ROWS) -> Iterator[pa.RecordBatch]:
        for file in self._files:
            try:
                for group in file.split_by_row_group():  # A scan of a whole file reads far ahead.
                    yield from group.to_batches(self.schema, batch_size=rows, batch_readahead=1)
            except (pa.ArrowException, OSError) as error:
                raise InputError(f"{file.path!r} cannot be read: {error}") from error

    def to_pandas(self, table: pa.Table, types_mapper: Callable[[Any], Any] | None = None) -> pd.DataFrame:
        frame = table.to_pandas(types_mapper=types_mapper)
        return frame.astype({name: kind for name, kind in self._categories.items() if name in frame})


def check_columns(wanted: Sequence[str], present: list[str], subject: str) -> None:
    names = pd.Index(present, dtype=object)
    if absent := [name for name in wanted if name not in names]:
        raise InputError(f"{subject} has no column {listing(absent)}; its columns are {listing(present, 10)}")
    if repeated := [name for name in names[names.duplicated()].unique() if name in wanted]:
        raise InputError(f"{subject} has several columns named {listing(repeated)}; rename them")


def _natural_order(text: str) -> list[str | int]:
    """Sorts part.9 before part.10, as Dask does."""
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"([0-9]+)", text))]


def _common_schema(schemas: Sequence[pa.Schema], columns: Sequence[str]) -> pa.Schema:
    """The wanted columns, in types that hold every file's values: floats if only some files have integers,
    and text if only some have a dictionary.
    """
    wanted = set(columns)
    fields = [[field for field in schema if field.name in wanted] for schema in schemas]
    plain = {field.name for part in fields for field in part if not pa.types.is_dictionary(field.type)}

    def common(field: pa.Field) -> pa.Field:
        mixed = field.name in plain and pa.types.is_dictionary(field.type)
        return field.with_type(field.type.value_type) if mixed else field

    return pa.unify_schemas([pa.schema(map(common, part)) for part in fields], promote_options="permissive")


def _categorical_names(schemas: Sequence[pa.Schema]) -> set[str]:
    """Parquet stores categories of numbers as plain numbers, and pandas notes their type beside them."""
    notes = (column for schema in schemas for column in (schema.pandas_metadata or {}).get("columns", ()))
    return {column["field_name"] for column in notes if column["pandas_type"] == "categorical"}
