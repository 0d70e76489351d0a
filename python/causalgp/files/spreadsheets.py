"""Excel and OpenDocument workbooks, read as a person sees them."""

import re
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from causalgp.errors import InputError
from causalgp.files.rows import find_header, table_from_rows
from causalgp.files.table import Request, Table

_MOST_EMPTY_CELLS = 5_000_000  # Calamine holds the whole rectangle round a sheet's cells, at 32 bytes each.
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"

type Rows = dict[int, list[str]]  # By number, from 1. Empty rows may be absent, and others end at any length.
type Merge = tuple[tuple[int, int], tuple[int, int]]  # The first and the last (row, column), from 0.


def read_spreadsheet(path: Path, request: Request) -> Table:
    try:
        sheets = _read_sheets(path, request.options.sheet, request.options.decimal)
    except (CalamineError, zipfile.BadZipFile, zlib.error, KeyError, SyntaxError) as error:  # Or bad XML.
        raise InputError(f"{path.name} cannot be read as a spreadsheet: {error}.") from error
    headers = {title: find_header(rows.values(), request.expected) for title, rows in sheets.items()}
    complete = [title for title, ((found, _), _) in headers.items() if found == len(request.expected)]
    if len(complete) > 1:
        raise InputError(f"The sheets {complete} all have these columns. Choose one with --sheet.")
    title = max(headers, key=lambda candidate: headers[candidate][0])
    rows = dict(list(sheets[title].items())[headers[title][1] :])
    return table_from_rows(iter(_without_side_notes(rows).items()), 0, request)


def _read_sheets(path: Path, chosen: str | None, decimal: str | None) -> dict[str, Rows]:
    """The chosen sheet, or else every visible one."""
    with CalamineWorkbook.from_path(path) as book:
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        shown = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        titles = shown if chosen is None else [sheet.name for sheet in sheets if sheet.name == chosen]
        if not titles:
            raise InputError(f"There is no sheet {chosen or 'to read'!r}. The sheets are {book.sheet_names}.")
        suffix, found = path.suffix.lower(), {}
        sparse = _sparse_sheets(path) if suffix in {".xlsx", ".xlsm"} else {}
        ods_merges = _ods_merges(path) if suffix == ".ods" else None
        for title in titles:
            if title in sparse:
                found[title] = _as_text(_stream(path, title), sparse[title], decimal)
            else:
                sheet = book.get_sheet_by_name(title, load_merged_cells=ods_merges is None)
                merges = sheet.merged_cell_ranges if ods_merges is None else ods_merges.get(title, [])
                found[title] = _as_text(sheet.to_python(skip_empty_area=False), merges, decimal)
        return found


def _sparse_sheets(path: Path) -> dict[str, list[Merge]]:
    """The sheets in which a far cell spans a huge empty rectangle, each with its merged ranges."""
    from openpyxl.reader.workbook import WorkbookParser
    from openpyxl.utils.cell import column_index_from_string, range_boundaries

    sparse = {}
    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():  # Another format under this extension.
            return {}
        parser = WorkbookParser(archive, "xl/workbook.xml", keep_links=False)
        parser.parse()
        for sheet, part in parser.find_sheets():
            # The size that a sheet declares is optional and often wrong, so go by its cells' addresses.
            xml = archive.read(part.target)
            letters = re.findall(rb' r="([A-Z]{1,3})[0-9]', xml)
            if not letters:
                continue
            width = max(column_index_from_string(column.decode()) for column in set(letters))
            height = max(map(int, re.findall(rb' r="([0-9]+)"', xml)), default=0)
            if width * height > len(letters) + _MOST_EMPTY_CELLS:
                ranges = (
                    range_boundaries(ref.decode()) for ref in re.findall(rb'mergeCell ref="(.+?)"', xml)
                )
                sparse[sheet.name] = [((top - 1, a - 1), (end - 1, b - 1)) for a, top, b, end in ranges]
    return sparse


def _ods_merges(path: Path) -> dict[str, list[Merge]]:
    """The cells merged downwards, by sheet. Calamine does not give them for OpenDocument."""
    with zipfile.ZipFile(path) as archive:
        xml = archive.read("content.xml")
    merges: dict[str, list[Merge]] = {}
    if not re.search(rb'rows-spanned="(?!1")', xml):
        return merges
    for sheet in ElementTree.fromstring(xml).iter(f"{_ODS}table"):
        found, top = merges.setdefault(sheet.attrib[f"{_ODS}name"], []), 0
        for row in sheet.iter(f"{_ODS}table-row"):
            column = 0
            for cell in row:
                if (height := int(cell.get(f"{_ODS}number-rows-spanned", 1))) > 1:
                    found.append(((top, column), (top + height - 1, column)))
                column += int(cell.get(f"{_ODS}number-columns-repeated", 1))
            top += int(row.get(f"{_ODS}number-rows-repeated", 1))
    return merges


def _stream(path: Path, title: str) -> Iterable[Sequence[object]]:
    """Many times slower than calamine, but in the memory that the cells need."""
    from openpyxl import load_workbook

    with closing(load_workbook(path, read_only=True, data_only=True, keep_links=False)) as book:
        book[title].reset_dimensions()
        yield from book[title].iter_rows(values_only=True)


def _as_text(cells: Iterable[Sequence[object]], merges: Iterable[Merge], decimal: str | None) -> Rows:
    """Columns mix numbers with text, so all cells become text, without loss.

    A cell merged downwards stands for each of its rows. One merged sideways is a title, and stays single.
    """
    rows = {
        number: [_cell_text(cell, decimal) for cell in row]
        for number, row in enumerate(cells, start=1)
        if any(cell not in ("", None) for cell in row)
    }
    for (top, column), (bottom, _) in merges:
        value = rows.get(top + 1, [])[column : column + 1]
        for number in range(top + 2, bottom + 2) if value else ():
            if row := rows.get(number):
                row += [""] * (column + 1 - len(row))
                row[column] = value[0]
    return rows


def _cell_text(cell: object, decimal: str | None) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal or ".")
    return "" if cell is None else str(cell)


def _without_side_notes(rows: Rows) -> Rows:
    """Rows of one length, given the header first. An empty column parts the table from notes beside it."""
    header = next(iter(rows.values()), [])

    def is_filled(column: int) -> bool:
        return any(len(row) > column and row[column] for row in rows.values())

    named = [column for column, name in enumerate(header) if name]
    width = named[-1] + 1 if named else 0
    while is_filled(width):
        width += 1
    return {number: row[:width] + [""] * (width - len(row)) for number, row in rows.items()}
