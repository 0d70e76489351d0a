"""Choose a file's reader by its extension."""

from collections.abc import Callable, Collection
from pathlib import Path

import pandas as pd

from causalgp.errors import InputError
from causalgp.files.delimited import DECOMPRESSORS, read_delimited
from causalgp.files.spreadsheets import read_spreadsheet
from causalgp.files.table import ReadOptions, Request, Table, fold
from causalgp.files.typed import STATISTICAL_FORMATS, read_parquet, read_statistical

_READERS = {
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], read_spreadsheet),
    **dict.fromkeys([".parquet", ".pq"], read_parquet),
    **dict.fromkeys(STATISTICAL_FORMATS, read_statistical),
}
_UNREAD_FORMATS = {".rds", ".rdata", ".json", ".numbers", ".feather", ".tar", ".7z"}
_SUMMARY_ROWS = {"total", "totals", "grand total", "sum", "mean"}


def read_table(
    path: str | Path,
    expected: Collection[str],
    options: ReadOptions,
    admit: Callable[[list[str]], None] = lambda names: None,
) -> Table:
    """Read the table that has the `expected` column names. A folder is read as Parquet."""
    path = Path(path)
    if not path.exists():
        raise InputError(f"There is no file {str(path)!r}.")
    compressed = path.suffix.lower() in DECOMPRESSORS
    suffix = (path.with_suffix("") if compressed else path).suffix.lower()
    if suffix in _UNREAD_FORMATS:
        raise InputError(f"{path.name} must first be saved as CSV, Excel, Parquet, Stata, SPSS or SAS.")
    if compressed and suffix in _READERS:
        raise InputError(f"{path.name} must first be unpacked. Only CSV is read compressed.")
    read = read_parquet if path.is_dir() else _READERS.get(suffix, read_delimited)
    table = read(path, Request(frozenset(map(fold, expected)), options, admit))
    if table.cells.empty:
        raise InputError(f"{path.name} has no rows of data.")
    _refuse_summary_row(table.cells.iloc[:, 0])
    return table


def _refuse_summary_row(first: pd.Series) -> None:
    last = first.iloc[-1]
    if isinstance(last, str) and fold(last).strip(" :") in _SUMMARY_ROWS and (first == last).sum() == 1:
        raise InputError(f"Row {first.index[-1]} looks like a summary ({last!r}), not data. Remove it.")
