"""Find the header and the rows in a file. Giving the cells a type is the job of `columns`."""

import csv
import difflib
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import pandas as pd
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from causalgp.errors import InputError

TEXT = "string[pyarrow]"
_DELIMITERS = ",;\t|"
_SPREADSHEETS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_SUMMARY_ROWS = {"total", "totals", "grand total", "sum", "mean"}
_HEADER_SEARCH_ROWS = 100
_BATCH_ROWS = 50_000
_UNREAD_FORMATS = {
    ".gz",
    ".zip",
    ".sav",
    ".sas7bdat",
    ".xpt",
    ".rds",
    ".rdata",
    ".json",
    ".numbers",
    ".feather",
}

# NFKC would do this too, but would also turn 10² into 102.
_PLAIN_CHARACTERS: dict[int, int | None] = {
    **dict.fromkeys([*range(0x20), 0x7F], ord(" ")),  # Control characters.
    **dict.fromkeys([0x200B, 0xFEFF]),  # Zero-width spaces.
    **{wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)},  # Full-width ASCII.
}

NumberedRow = tuple[int, list[str]]


@dataclass(frozen=True)
class ReadOptions:
    """What a file cannot say about itself. Each is the command-line option of the same name."""

    sheet: str | None = None
    encoding: str = "utf-8-sig"
    decimal: str | None = None
    date_format: str | None = None
    missing: Sequence[str] = ()


@dataclass(frozen=True)
class Table:
    """`cells` is indexed by the row's place in the file. Text files and spreadsheets give text alone."""

    cells: pd.DataFrame
    options: ReadOptions
    delimiter: str | None = None

    def find(self, name: str) -> str:
        return find_column(name, list(self.cells.columns))


def find_column(name: str, columns: Sequence[str], kind: str = "column") -> str:
    """The column that `name` means, ignoring case and spacing where no column has that exact name."""
    matches = [column for column in columns if column == name] or [
        column for column in columns if fold(column) == fold(name)
    ]
    if len(matches) == 1:
        return str(matches[0])
    if matches:
        raise InputError(f"{len(matches)} columns are named {name!r}. Rename all but one.")
    close = difflib.get_close_matches(name, columns, n=1)
    shown = ", ".join(map(repr, columns[:15])) + (", ..." if len(columns) > 15 else "")
    hint = f"Did you mean {close[0]!r}?" if close else f"The {kind}s are {shown}."
    raise InputError(f"There is no {kind} {name!r}. {hint}")


def tidy(text: str) -> str:
    """Remove the differences that mean nothing: spacing, unseen marks, width and Unicode composition."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_PLAIN_CHARACTERS).split())


def fold(text: str) -> str:
    return tidy(text).casefold()


def read_table(path: str | Path, expected: Collection[str], options: ReadOptions | None = None) -> Table:
    """Read the table that has the `expected` column names: they identify its delimiter, sheet and header."""
    path, options = Path(path), options or ReadOptions()
    if not path.is_file():
        raise InputError(f"There is no file {str(path)!r}.")
    names = {fold(name) for name in expected}
    suffix = path.suffix.lower()
    if suffix in _UNREAD_FORMATS:
        raise InputError(f"{path.name} must first be saved as CSV, TSV, Excel, Parquet or Stata.")
    if suffix in {".parquet", ".pq", ".dta"}:
        table = Table(_read_typed(path), options)
    elif suffix in _SPREADSHEETS:
        table = Table(_read_spreadsheet(path, names, options), options)
    else:
        table = _read_delimited(path, names, options)
    if table.cells.empty:
        raise InputError(f"{path.name} has no rows of data.")
    first = table.cells.iloc[:, 0].astype(TEXT).str.strip(" :").str.lower()
    if (last := str(first.iloc[-1])) in _SUMMARY_ROWS and (first == last).sum() == 1:
        raise InputError(f"Row {first.index[-1]} looks like a summary ({last!r}), not data. Remove it.")
    return table


def _header_score(row: list[str], names: set[str]) -> tuple[int, int]:
    """Expected names decide. Words break ties, so that a mistyped name still gets a useful message."""
    return len(names & set(map(fold, row))), sum(cell.strip()[:1].isalpha() for cell in row)


def _find_header(rows: Iterable[list[str]], names: set[str]) -> tuple[tuple[int, int], int]:
    """The best header's score and position; the first wins a tie."""
    scores = [_header_score(row, names) for row in islice(rows, _HEADER_SEARCH_ROWS)] or [(0, 0)]
    return max(scores), scores.index(max(scores))


def _column_names(header: Iterable[object]) -> list[str]:
    return [tidy(str(name)) or f"Unnamed: {position}" for position, name in enumerate(header)]


def _data_rows(header: list[str], rows: Iterator[NumberedRow]) -> Iterator[NumberedRow]:
    width = len(header)
    for number, row in rows:
        if row == header or not any(map(str.strip, row)):
            continue
        if any(map(str.strip, header[len(row) :] + row[width:])):
            raise InputError(
                f"Row {number} has {len(row)} cells, but the header has {width}. Quote any value that holds "
                "the delimiter, and remove notes under the table."
            )
        yield number, row if len(row) == width else (row + [""] * width)[:width]


def _frame_from_rows(rows: Iterator[NumberedRow], header_position: int) -> pd.DataFrame:
    _, header = next(islice(rows, header_position, None), (0, []))
    data = _data_rows(header, rows)
    batches = []
    while batch := dict(islice(data, _BATCH_ROWS)):
        batches.append(pd.DataFrame(list(batch.values()), index=list(batch), dtype=TEXT))
    if not batches:
        return pd.DataFrame()
    frame = pd.concat(batches)
    margins = [i for i, name in enumerate(header) if not tidy(name) and (frame[i].str.strip() == "").all()]
    frame.columns = _column_names(header)
    return frame.iloc[:, [i for i in range(len(header)) if i not in margins]]


def _numbered_records(lines: Iterable[str], delimiter: str) -> Iterator[NumberedRow]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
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


def _read_delimited(path: Path, names: set[str], options: ReadOptions) -> Table:
    try:
        with path.open(encoding=options.encoding, newline="") as stream:
            head = list(islice(stream, _HEADER_SEARCH_ROWS))
            headers = {
                delimiter: _find_header(csv.reader(head, delimiter=delimiter, skipinitialspace=True), names)
                for delimiter in _DELIMITERS
            }
            delimiter = max(headers, key=lambda candidate: headers[candidate][0])
            stream.seek(0)
            cells = _frame_from_rows(_numbered_records(stream, delimiter), headers[delimiter][1])
    except UnicodeError as error:
        raise InputError(
            f"{path.name} is not {options.encoding.removesuffix('-sig')} text. Save it as 'CSV UTF-8', "
            "or give its encoding, such as --encoding cp1252 or --encoding utf-16."
        ) from error
    except (LookupError, csv.Error) as error:
        raise InputError(f"{path.name} cannot be read: {error}.") from error
    return Table(cells, options, delimiter)


def _cell_text(cell: object, decimal: str | None) -> str:
    """Spreadsheet columns mix numbers with text, so all cells become text, without loss."""
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal or ".")
    return str(cell)


def _sheet_text(sheet: CalamineSheet, decimal: str | None) -> list[list[str]]:
    return [[_cell_text(cell, decimal) for cell in row] for row in sheet.to_python(skip_empty_area=False)]


def _read_spreadsheet(path: Path, names: set[str], options: ReadOptions) -> pd.DataFrame:
    try:
        with CalamineWorkbook.from_path(path) as book:
            if options.sheet is not None and options.sheet not in book.sheet_names:
                raise InputError(f"There is no sheet {options.sheet!r}. The sheets are {book.sheet_names}.")
            sheets = {
                title: _sheet_text(book.get_sheet_by_name(title, load_merged_cells=False), options.decimal)
                for title in book.sheet_names
                if options.sheet in (None, title)
            }
    except CalamineError as error:
        raise InputError(f"{path.name} cannot be read as a spreadsheet: {error}.") from error
    headers = {title: _find_header(rows, names) for title, rows in sheets.items()}
    complete = [title for title, ((found, _), _) in headers.items() if found == len(names)]
    if len(complete) > 1:
        raise InputError(f"The sheets {complete} all have these columns. Choose one with --sheet.")
    title = max(headers, key=lambda candidate: headers[candidate][0])
    return _frame_from_rows(enumerate(sheets[title], start=1), headers[title][1])


def _read_typed(path: Path) -> pd.DataFrame:
    stata = path.suffix.lower() == ".dta"
    try:
        frame = pd.read_stata(path) if stata else pd.read_parquet(path)
    except Exception as error:  # A damaged file raises whatever its decoder trips over.
        raise InputError(
            f"{path.name} cannot be read as {'Stata' if stata else 'Parquet'}: {error}"
        ) from error
    if stata:
        # Stata may label only some values, as in 99 = "refused": read as text, that mixture is caught.
        for name in frame.select_dtypes("category"):
            frame[name] = (
                frame[name].map(lambda cell: _cell_text(cell, None), na_action="ignore").astype(TEXT)
            )
    elif any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    frame.columns = _column_names(frame.columns)
    frame.index = pd.RangeIndex(1, len(frame) + 1)
    return frame
