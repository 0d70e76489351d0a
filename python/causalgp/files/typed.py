"""Files that store their columns' types: Parquet, Stata, SPSS and SAS."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pyarrow as pa

from causalgp.errors import InputError
from causalgp.files.table import Request, Table, column_names, tidy
from causalgp.inputs.limits import check_rows
from causalgp.inputs.parquet import ParquetFiles

# By extension: the program, and pyreadstat's reader.
STATISTICAL_FORMATS = {
    ".dta": ("Stata", "read_dta"),
    ".sav": ("SPSS", "read_sav"),
    ".zsav": ("SPSS", "read_sav"),
    ".por": ("SPSS", "read_por"),
    ".sas7bdat": ("SAS", "read_sas7bdat"),
    ".xpt": ("SAS", "read_xport"),
}
_TRANSPORT_RECORD = 80  # Bytes.
_WHOLE_NUMBERS = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}  # Floats would round them.


def read_parquet(path: Path, request: Request) -> Table:
    files = ParquetFiles(path)
    request.admit(column_names(files.schema.names))
    check_rows(files.count_rows(), path.name)
    table = pa.Table.from_batches(files.batches(), files.schema)
    return Table(_numbered(files.to_pandas(table, _WHOLE_NUMBERS.get)))


def read_statistical(path: Path, request: Request) -> Table:
    """The codes as stored, with their labels beside them. Values that the file declares missing are gaps."""
    import pyreadstat

    program, reader = STATISTICAL_FORMATS[path.suffix.lower()]
    read, encoding = getattr(pyreadstat, reader), request.options.encoding
    stated = {} if encoding == "utf-8-sig" or reader == "read_por" else {"encoding": encoding}
    if reader == "read_xport" and path.stat().st_size % _TRANSPORT_RECORD:  # It does not count its rows.
        raise InputError(f"{path.name} cannot be read as SAS: it is cut short.")
    with _decoding(path, program):
        _, about = read(path, metadataonly=True, **stated)
    request.admit(column_names(about.column_names))
    check_rows(about.number_rows or 0, path.name)
    with _decoding(path, program):
        if program == "Stata":  # Only pandas reads its weeks, months and quarters as dates.
            frame = pd.read_stata(path, convert_categoricals=False)
        else:
            frame, about = read(path, dates_as_pandas_datetime=True, **stated)
    return Table(
        _numbered(frame),
        variable_labels={name: tidy(label) for name, label in about.column_names_to_labels.items() if label},
        value_labels=about.variable_value_labels,
    )


@contextmanager
def _decoding(path: Path, program: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # A damaged file raises whatever its decoder trips over.
        raise InputError(f"{path.name} cannot be read as {program}: {error}") from error


def _numbered(frame: pd.DataFrame) -> pd.DataFrame:
    frame.columns = column_names(frame.columns)
    frame.index = pd.RangeIndex(1, len(frame) + 1)
    return frame
