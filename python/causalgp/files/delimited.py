"""Delimited text, plain or compressed."""

import bz2
import csv
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from io import TextIOWrapper
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from causalgp.errors import InputError
from causalgp.files.rows import HEADER_SEARCH_ROWS, NumberedRow, find_header, table_from_rows
from causalgp.files.table import Request, Table

_DELIMITERS = ",;\t|"
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError)


def _open_zipped(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        # macOS adds a hidden file beside each one that it compresses.
        members = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX/" not in name]
        if len(members) != 1 or Path(members[0]).suffix.lower() not in {".csv", ".tsv", ".txt", ""}:
            raise InputError(f"{path.name} must hold one CSV file and nothing else. Unpack it first.")
        return archive.open(members[0])


DECOMPRESSORS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path: pa.input_stream(path, compression="zstd"),
    ".zip": _open_zipped,
}


def read_delimited(path: Path, request: Request) -> Table:
    encoding = request.options.encoding
    opened = DECOMPRESSORS.get(path.suffix.lower(), lambda path: path.open("rb"))
    try:
        with opened(path) as content, TextIOWrapper(content, encoding, newline="") as stream:
            head = list(islice(stream, HEADER_SEARCH_ROWS))
            headers = {mark: find_header(_reader(head, mark), request.expected) for mark in _DELIMITERS}
            delimiter = max(headers, key=lambda mark: headers[mark][0])
            records = _numbered_records(chain(head, stream), delimiter)
            return table_from_rows(records, headers[delimiter][1], request, delimiter)
    except UnicodeError as error:
        raise InputError(
            f"{path.name} is not {encoding.removesuffix('-sig')} text. Save it as 'CSV UTF-8', "
            "or give its encoding, such as --encoding cp1252 or --encoding utf-16."
        ) from error
    except (LookupError, csv.Error, *_DAMAGE) as error:
        raise InputError(f"{path.name} cannot be read: {error}.") from error


def _reader(lines: Iterable[str], delimiter: str) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _numbered_records(lines: Iterable[str], delimiter: str) -> Iterator[NumberedRow]:
    reader = _reader(lines, delimiter)
    number = 1
    try:
        for row in reader:
            # An unclosed quote swallows the rows after it, delimiters and all.
            if reader.line_num > number and any(
                line.count(delimiter) >= max(len(row) - 1, 1)
                for cell in row
                for line in cell.splitlines()[1:]
            ):
                raise csv.Error("a quotation mark is not closed")
            yield number, row
            number = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"Row {number} cannot be read: {error}.") from error
