"""One view of the containers that users pass: arrays, lists, and pandas, Polars and Arrow objects."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_scalar

from causalgp.errors import InputError
from causalgp.inputs.limits import check_rows

NUMBER_KINDS = "biuf"


@dataclass(frozen=True)
class Table:
    """A 2-D array, a pandas frame, or a Polars or Arrow table, none of them copied yet."""

    data: Any
    role: str
    labels: Sequence[Any] | None  # None when columns are known by position alone.
    index: pd.Index | None

    @property
    def shape(self) -> tuple[int, int]:
        return self.data.shape

    def names(self) -> list[str]:
        """Column names. Positions and integer labels become x0, x1, ... (or w0, w1, ...)."""
        labels = range(self.shape[1]) if self.labels is None else self.labels
        return [_column_name(label, self.role) for label in labels]

    def select(self, positions: list[int]) -> np.ndarray | pd.DataFrame:
        """These columns alone, as an array of numbers or a pandas frame. Others are never read."""
        data, whole = self.data, positions == list(range(self.shape[1]))
        if isinstance(data, np.ndarray):
            data = data if whole else data[:, positions]
            return data if data.dtype.kind in NUMBER_KINDS else pd.DataFrame(data)
        if isinstance(data, pd.DataFrame):
            return data if whole else data.take(positions, axis=1)
        if hasattr(data, "column_names"):
            return data.select(positions).to_pandas()
        data = data if whole else data[:, positions]
        plain = all(dtype.is_float() or dtype.is_integer() for dtype in data.dtypes)
        return data.to_numpy() if plain and positions else data.to_pandas()


def as_table(values: Any, role: str) -> Table:
    """View covariates as a table. A vector is one column."""
    values = _in_memory(values, role)
    if isinstance(values, pd.Series):
        return Table(values.to_frame(), role, None if values.name is None else [values.name], values.index)
    if isinstance(values, pd.DataFrame):
        return Table(values, role, values.columns.tolist(), values.index)
    if hasattr(values, "to_pandas"):
        if hasattr(values, "columns"):
            labels = values.column_names if hasattr(values, "column_names") else values.columns
            return Table(values, role, labels, None)
        series = values.to_pandas()
        return Table(series.to_frame(), role, [series.name] if series.name else None, None)
    if _has_named_fields(values):
        if isinstance(values, dict) and all(map(is_scalar, values.values())):
            values = [values]
        try:
            frame = pd.DataFrame(values)
        except ValueError as error:
            raise InputError(f"{role} is not a table: {error}") from error
        return Table(frame, role, frame.columns.tolist(), None)
    array = _as_array(values, role)
    if array.ndim not in (1, 2):
        raise InputError(f"{role} must be a table of rows and columns; got shape {array.shape}")
    return Table(array[:, None] if array.ndim == 1 else array, role, None, None)


def as_series(values: Any, role: str) -> tuple[pd.Series, pd.Index | None]:
    """View one value per row as a Series, with the index if the input had one."""
    if values is None or np.isscalar(values):
        raise InputError(f"{role} must hold one value per row; got {values!r}")
    table = as_table(values, role)
    if table.shape[1] != 1:
        raise InputError(f"{role} must be one column; got shape {table.shape}")
    column = table.select([0])
    series = pd.Series(column[:, 0], copy=False) if isinstance(column, np.ndarray) else column.iloc[:, 0]
    series.name = role if table.labels is None or table.labels[0] == 0 else str(table.labels[0])
    return series, table.index


def _column_name(label: Any, role: str) -> str:
    if type(label) is str:
        return label
    return f"{role.lower()}{label}" if isinstance(label, Integral) else str(label)


def _in_memory(values: Any, role: str) -> Any:
    """Refuse lazy, sparse and oversized input from its type and length alone."""
    for method in ("collect", "compute", "toarray"):
        if hasattr(type(values), method):
            other = ", or use CMGP.fit_partitions" if hasattr(values, "npartitions") else ""
            raise InputError(
                f"{role} is a lazy or sparse {type(values).__name__}; pass {role}.{method}(){other}"
            )
    if isinstance(values, list | tuple | range) or len(getattr(values, "shape", ())) > 0:
        check_rows(len(values), role)
    return values


def _has_named_fields(values: Any) -> bool:
    if isinstance(values, np.ndarray):
        return values.dtype.names is not None
    return isinstance(values, dict) or (
        isinstance(values, list) and bool(values) and isinstance(values[0], dict)
    )


def _as_array(values: Any, role: str) -> np.ndarray:
    if isinstance(values, np.ma.MaskedArray):
        return np.where(values.mask, np.nan if values.dtype.kind in NUMBER_KINDS else None, values.data)  # type: ignore[arg-type]
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"The rows of {role} have different lengths") from error
    if array.dtype.kind in "US" and not isinstance(values, np.ndarray):
        return np.asarray(values, dtype=object)  # NumPy would turn the numbers beside text into text.
    return array
