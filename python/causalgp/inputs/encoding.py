"""The stored map from users' covariates to a float64 matrix.

Missing values have one policy, at fit and at prediction: a gap takes the fitted mean of its encoded
columns, and a covariate that had gaps at fit gains a 0/1 column that marks them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd

from causalgp.errors import InputError, listing, warn
from causalgp.inputs.columns import Column, check_magnitude, learn_column, no_values
from causalgp.inputs.containers import NUMBER_KINDS, Table, as_table
from causalgp.inputs.limits import MAX_MAGNITUDE, check_encoded_shape
from causalgp.inputs.vectors import shared_index
from causalgp.schema import saved

_CACHED_CELLS = 65_536  # Columns are transposed into rows in slabs of this size, which stay in cache.


@saved("Cohort.Block")
@dataclass(frozen=True, eq=False)
class Block:
    """The encoding of X or of W: each covariate's columns in order, then the markers of gaps."""

    role: str
    columns: tuple[Column, ...]
    width: int  # Of the input at fit, repeated columns included.
    named: bool
    means: np.ndarray  # What a gap takes, per encoded column before the markers.
    missing_counts: dict[str, int]

    @cached_property
    def names(self) -> tuple[str, ...]:
        values = (name for column in self.columns for name in column.encoded_names)
        return (*values, *(f"{name} (missing)" for name in self.missing_counts))

    @cached_property
    def sources(self) -> tuple[str, ...]:
        return (*(column.name for column in self.columns for _ in column.encoded_names), *self.missing_counts)

    def transform(self, table: Table) -> tuple[np.ndarray, dict[str, int]]:
        """The encoded rows, and the count of gaps in each covariate that has any."""
        positions = self._locate(table)
        check_encoded_shape(table.shape[0], len(self.names))
        values = _read(self.columns, table.select(positions), len(self.means))
        gaps = _find_gaps(self.columns, values)
        return self.complete(values, gaps), _count(gaps)

    def complete(self, values: np.ndarray, gaps: Mapping[str, np.ndarray]) -> np.ndarray:
        """Fill the gaps in `values` in place, and append the markers."""
        if gaps:
            np.copyto(values, self.means, where=np.isnan(values))
        if not self.missing_counts:
            return values
        none = np.zeros(len(values), dtype=bool)
        markers = np.column_stack([gaps.get(name, none) for name in self.missing_counts])
        return np.concatenate([values, markers], axis=1)

    def _locate(self, table: Table) -> list[int]:
        """Where each covariate is: by name if both this input and the fitted one have names."""
        if self.named and table.labels is not None:
            wanted = [column.name for column in self.columns]
            found = _first_positions(table, set(wanted))
            if absent := [name for name in wanted if name not in found]:
                raise InputError(f"{self.role} lacks columns that were used at fit: {listing(absent, 10)}")
            return [found[name] for name in wanted]
        if table.shape[1] != self.width:
            hint = (
                f"; give a single row the shape (1, {self.width})" if table.shape == (self.width, 1) else ""
            )
            raise InputError(
                f"{self.role} has {table.shape[1]:,} columns, but had {self.width:,} at fit{hint}"
            )
        return [column.position for column in self.columns]


@saved("Cohort.Encoding")
@dataclass(frozen=True, eq=False)
class Encoding:
    """Encodes new rows as the fitted ones were: X's columns, then W's. Nothing is scaled."""

    blocks: dict[str, Block]  # By role, "X" before "W". A role that gave no columns is absent.

    @cached_property
    def names(self) -> tuple[str, ...]:
        """A name per encoded column, such as `age`, `site=north` or `age (missing)`."""
        return tuple(name for block in self.blocks.values() for name in block.names)

    @cached_property
    def sources(self) -> tuple[str, ...]:
        """The user's column behind each encoded column."""
        return tuple(name for block in self.blocks.values() for name in block.sources)

    @property
    def columns(self) -> tuple[Column, ...]:
        """The user's columns, each with its `name`, `kind` and `levels`."""
        return tuple(column for block in self.blocks.values() for column in block.columns)

    @property
    def n_x(self) -> int:
        """How many encoded columns come from X."""
        return len(self.blocks["X"].names) if "X" in self.blocks else 0

    @property
    def missing_counts(self) -> dict[str, int]:
        """Gaps at fit, for each covariate that had any."""
        return {name: count for block in self.blocks.values() for name, count in block.missing_counts.items()}

    def transform(self, X: Any, W: Any = None) -> np.ndarray:
        """A fresh C-ordered (m, d) matrix. Gaps are filled, and counted in a CausalWarning."""
        x, gaps = self.transform_tables(covariate_tables(self._as_row(X, "X"), self._as_row(W, "W")))
        if gaps:
            warn(describe_gaps(gaps))
        return x

    def transform_x(self, X: Any) -> np.ndarray:
        """The first `n_x` columns of `transform`, for which W is not needed."""
        only_x = Encoding({role: block for role, block in self.blocks.items() if role == "X"})
        return only_x.transform(X)

    def _as_row(self, values: Any, role: str) -> Any:
        """A Series labelled by the fitted names, such as `frame.iloc[0]`, is one row and not a column."""
        if isinstance(values, pd.Series) and role in self.blocks:
            names = {column.name for column in self.blocks[role].columns}
            if values.name not in names and not names.isdisjoint(values.index):
                return values.to_frame().T
        return values

    def transform_tables(self, tables: Mapping[str, Table]) -> tuple[np.ndarray, dict[str, int]]:
        """The encoded rows, and the count of gaps in each covariate that has any."""
        for role in self.blocks.keys() - tables.keys():
            raise InputError(f"The model was fitted with {role}, so {role} is needed here too")
        for role in tables.keys() - self.blocks.keys():
            if tables[role].shape[1]:
                raise InputError(f"{role} was given, but the model was fitted without {role}")
        if len(tables) > 1:
            shared_index(extents(tables))
        parts = [block.transform(tables[role]) for role, block in self.blocks.items()]
        counts = {name: count for _, gaps in parts for name, count in gaps.items()}
        rows = next((table.shape[0] for table in tables.values()), 0)
        return _side_by_side([values for values, _ in parts], rows), counts


def covariate_tables(X: Any, W: Any) -> dict[str, Table]:
    return {role: as_table(values, role) for role, values in (("X", X), ("W", W)) if values is not None}


def extents(tables: Mapping[str, Table]) -> dict[str, tuple[int, pd.Index | None]]:
    return {role: (table.shape[0], table.index) for role, table in tables.items()}


def describe_gaps(counts: Mapping[str, int]) -> str:
    shown = ", ".join(f"{count:,} in {name!r}" for name, count in list(counts.items())[:10])
    more = f" and more in {len(counts) - 10:,} other columns" if len(counts) > 10 else ""
    return f"Covariate values are missing: {shown}{more}."


def learn_encoding(tables: Mapping[str, Table], rows: int) -> tuple[Encoding, np.ndarray]:
    """The encoding of these covariates, and their encoded rows."""
    check_encoded_shape(rows, sum(table.shape[1] for table in tables.values()))
    positions = {role: _first_positions(table, set(table.names())) for role, table in tables.items()}
    if len(tables) == 2:
        for name in positions["X"].keys() & positions["W"].keys():
            _check_same(name, (tables["X"], positions["X"][name]), (tables["W"], positions["W"].pop(name)))
    data = {role: tables[role].select(list(found.values())) for role, found in positions.items() if found}
    columns = {role: _learn_columns(data[role], positions[role]) for role in data}
    check_size([column for group in columns.values() for column in group], rows)
    learned = {role: _learn_block(tables[role], columns[role], data[role]) for role in data}
    encoding = Encoding({role: block for role, (block, _) in learned.items()})
    check_encoded_shape(rows, len(encoding.names), ", counting the markers of missing values")
    return encoding, _side_by_side([values for _, values in learned.values()], rows)


def _learn_columns(data: np.ndarray | pd.DataFrame, positions: Mapping[str, int]) -> tuple[Column, ...]:
    if isinstance(data, np.ndarray):
        return tuple(Column(name, position) for name, position in positions.items())
    pairs = zip(data.items(), positions.items(), strict=True)
    return tuple(learn_column(series, name, position) for (_, series), (name, position) in pairs)


def check_size(columns: Sequence[Column], rows: int) -> None:
    widest = max(columns, key=lambda column: len(column.levels), default=None)
    cause = f". Column {widest.name!r} has {len(widest.levels):,} levels" if widest and widest.levels else ""
    check_encoded_shape(rows, _offsets(columns)[-1], cause)


def _learn_block(
    table: Table, columns: tuple[Column, ...], data: np.ndarray | pd.DataFrame
) -> tuple[Block, np.ndarray]:
    offsets = _offsets(columns)
    values = _read(columns, data, offsets[-1])
    gaps = _find_gaps(columns, values)
    means = np.einsum("ij->j", values) / len(values)
    for column, start, stop in zip(columns, offsets, offsets[1:], strict=False):
        if column.name in gaps:
            seen = values[~gaps[column.name], start:stop]
            if not len(seen):
                raise no_values(column.name, len(values))
            # Rounding must not make a constant column vary.
            means[start:stop] = seen.mean(axis=0).clip(seen.min(axis=0), seen.max(axis=0))
    block = Block(table.role, columns, table.shape[1], table.labels is not None, means, _count(gaps))
    return block, block.complete(values, gaps)


def _first_positions(table: Table, wanted: set[str]) -> dict[str, int]:
    """The position of each wanted name. A name may repeat only with the same values."""
    found: dict[str, int] = {}
    for position, name in enumerate(table.names()):
        if name in wanted and found.setdefault(name, position) != position:
            _check_same(name, (table, found[name]), (table, position))
    return found


def _check_same(name: str, *places: tuple[Table, int]) -> None:
    first, second = (pd.Series(np.asarray(table.select([position]))[:, 0]) for table, position in places)
    if not first.equals(second):
        raise InputError(f"Two different columns are both named {name!r}; rename one")


def _offsets(columns: Sequence[Column]) -> list[int]:
    return [0, *accumulate(len(column.encoded_names) for column in columns)]


def _read(columns: Sequence[Column], data: np.ndarray | pd.DataFrame, width: int) -> np.ndarray:
    """A fresh C-ordered (rows, width) matrix, with NaN for gaps."""
    out = np.empty((len(data), width))
    step = max(_CACHED_CELLS // width, 1024)
    slabs = [slice(start, start + step) for start in range(0, len(data), step)]
    if all(column.kind == "number" for column in columns):
        # Splitting a short frame into columns costs more than converting it whole.
        array = data if isinstance(data, np.ndarray) or len(slabs) > 1 else data.to_numpy()
        if isinstance(array, np.ndarray) and array.dtype.kind in NUMBER_KINDS:
            for slab in slabs:
                out[slab] = array[slab]
            return out
    frame = pd.DataFrame(data, copy=False) if isinstance(data, np.ndarray) else data
    read = [column.read(series) for column, (_, series) in zip(columns, frame.items(), strict=True)]
    offsets = _offsets(columns)
    for slab in slabs:
        for column, values, start, stop in zip(columns, read, offsets, offsets[1:], strict=False):
            column.write(values[slab], out[slab, start:stop])
    return out


def _find_gaps(columns: Sequence[Column], values: np.ndarray) -> dict[str, np.ndarray]:
    """The mask of missing rows for each covariate that has any. Refuses infinities."""
    squares = np.einsum("ij,ij->j", values, values)  # One pass finds the columns with NaN or huge values.
    clean = squares <= MAX_MAGNITUDE**2
    if clean.all():
        return {}
    gaps = {}
    for column, start in zip(columns, _offsets(columns), strict=False):
        if not clean[start]:
            suspect = values[:, start].copy()
            check_magnitude(suspect, f"Column {column.name!r}")
            if (missing := np.isnan(suspect)).any():
                gaps[column.name] = missing
    return gaps


def _count(gaps: Mapping[str, np.ndarray]) -> dict[str, int]:
    return {name: int(np.count_nonzero(missing)) for name, missing in gaps.items()}


def _side_by_side(parts: Sequence[np.ndarray], rows: int) -> np.ndarray:
    return parts[0] if len(parts) == 1 else np.concatenate([np.empty((rows, 0)), *parts], axis=1)
