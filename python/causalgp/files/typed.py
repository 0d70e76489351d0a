"""Files that store their columns' types: Parquet, Stata, SPSS and SAS."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np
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

# A SAS date is a number that only its display format marks. By the seconds in its unit: those formats' names.
_SAS_DATE_FORMATS = {
    86_400: r"(NL)?DATE|NLDATE[A-Z]+|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|MONYY|YYMON|YEAR|JULIAN"
    r"|(WORD|WEEK)DAT[EX]|(B|E|IS)8601DA|EURDF(DD|DE|MY|WDX|WKX)",
    1: r"DATETIME|(DATE|MDY)AMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|NLDATM[A-Z]*|(B|E|IS)8601D[NTXZ]|EURDFDT",
}
_SAS_EPOCH = np.datetime64("1960-01-01", "ms")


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
        elif (
            program == "SAS"
        ):  # pyreadstat misses some formats of dates, and takes DTDATE's seconds for days.
            frame, about = read(path, disable_datetime_conversion=True, **stated)
            frame = _with_sas_dates(frame, about.original_variable_types)
        else:
            frame, about = read(path, dates_as_pandas_datetime=True, **stated)
    return Table(
        _numbered(frame),
        variable_labels={name: tidy(label) for name, label in about.column_names_to_labels.items() if label},
        value_labels=about.variable_value_labels,
    )


def _with_sas_dates(frame: pd.DataFrame, formats: Mapping[str, str | None]) -> pd.DataFrame:
    for name, shown in formats.items():
        for seconds, names in _SAS_DATE_FORMATS.items():
            if shown and re.fullmatch(rf"(?:{names})[0-9.]*", shown.upper()):
                elapsed = np.round(frame[name].to_numpy(float) * seconds * 1000)
                frame[name] = _SAS_EPOCH + elapsed.astype("timedelta64[ms]")
    return frame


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
