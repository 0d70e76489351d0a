"""From the rows of a text file or a sheet to a table: find the header, and skip what is not data."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import pandas as pd
import pyarrow as pa

from causalgp.errors import InputError, warn
from causalgp.files.missing import DASH, GAPS
from causalgp.files.table import Request, Table, column_names, fold, tidy
from causalgp.inputs.limits import MAX_ROWS

HEADER_SEARCH_ROWS = 100
_BATCH_CELLS = 1_000_000
_MOST_FURTHER_HEADERS = 3
_NUMBER = re.compile(r"\W*[0-9][0-9\W]*")

type NumberedRow = tuple[int, list[str]]


def find_header(rows: Iterable[list[str]], names: frozenset[str]) -> tuple[tuple[int, int], int]:
    """The best header's score and position; the first wins a tie.

    Expected names decide. Words break ties, so that a mistyped name still gets a useful message.
    """
    scores = []
    for row in islice(rows, HEADER_SEARCH_ROWS):
        scores.append(
            (len(names & set(map(fold, set(row)))), sum(cell.strip()[:1].isalpha() for cell in row))
        )
    return max(scores, default=(0, 0)), scores.index(max(scores)) if scores else 0


def table_from_rows(
    rows: Iterator[NumberedRow], header_position: int, request: Request, delimiter: str | None = None
) -> Table:
    _, header = next(islice(rows, header_position, None), (0, []))
    request.admit([tidy(name) for name in header if tidy(name)])
    names, data = column_names(header), _data_rows(header, rows)
    head = list(islice(data, HEADER_SEARCH_ROWS))
    further = head[: _count_further_headers([row for _, row in head])]
    for number, _ in further:
        warn(f"Row {number} was read as a further header row, and not as data.")
    data = chain(head[len(further) :], data)
    batches, count = [], 0
    while batch := dict(islice(data, _BATCH_CELLS // max(len(header), 1))):
        batches.append(_as_frame(batch))
        if (count := count + len(batch)) > MAX_ROWS:
            raise InputError(f"The file has more than the limit of {MAX_ROWS:,} rows.")
    if not batches:
        return Table(pd.DataFrame())
    frame = pd.concat(batches)
    kept = [i for i, name in enumerate(header) if tidy(name) or (frame[i].str.strip() != "").any()]
    frame.columns = names
    return Table(frame.iloc[:, kept], delimiter)


def _as_frame(rows: dict[int, list[str]]) -> pd.DataFrame:
    columns = (pa.array(column, pa.large_string()) for column in zip(*rows.values(), strict=True))
    return pd.DataFrame(dict(enumerate(map(pd.arrays.ArrowStringArray, columns))), list(rows), copy=False)


def _data_rows(header: list[str], rows: Iterator[NumberedRow]) -> Iterator[NumberedRow]:
    width = len(header)
    for number, row in rows:
        if row == header or not any(map(str.strip, row)):
            continue
        if len(row) != width and any(map(str.strip, header[len(row) :] + row[width:])):
            raise InputError(
                f"Row {number} has {len(row)} cells, but the header has {width}. Quote any value that holds "
                "the delimiter, and remove notes under the table."
            )
        yield number, row if len(row) == width else (row + [""] * width)[:width]


def _count_further_headers(rows: list[list[str]]) -> int:
    """Survey tools put questions under the names, and others units: rows with no number, with words above
    numbers, and with no cell that recurs below. A row of dashes is one too.
    """
    for count, row in enumerate(rows[:_MOST_FURTHER_HEADERS]):
        if any(map(_NUMBER.fullmatch, row)):
            return count
        below = zip(*rows[_MOST_FURTHER_HEADERS:], strict=True)
        pairs = [
            (cell, column)
            for cell, column in zip(row, below, strict=False)
            if fold(cell).strip("-–—") not in GAPS
        ]
        above_numbers = {
            cell for cell, column in pairs if 2 * sum(map(bool, map(_NUMBER.fullmatch, column))) > len(column)
        }
        is_rule = all(re.fullmatch(DASH, cell) for cell in row if cell)
        if not is_rule and (len(above_numbers) < 2 or any(cell in column for cell, column in pairs)):
            return count
    return min(len(rows), _MOST_FURTHER_HEADERS)
