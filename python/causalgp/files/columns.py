"""Give a column its type. Where the cells allow two readings, stop and name the option that settles it."""

from collections.abc import Collection
from functools import cached_property

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_bool_dtype, is_float_dtype, is_numeric_dtype, is_string_dtype

from causalgp.errors import InputError, warn
from causalgp.files import codes, dates, numbers
from causalgp.files.missing import DASH, MissingValues
from causalgp.files.table import TEXT, ReadOptions, Table, option, tidy
from causalgp.inputs.columns import declared_levels, loose_spelling, without_rounding_noise
from causalgp.inputs.labels import label_order
from causalgp.inputs.limits import SMALLEST_NAMED_GROUP

_YES_NO = {"yes": "yes", "y": "yes", "true": "yes", "no": "no", "n": "no", "false": "no"}
_MEASUREMENT = r"[<>≤≥~(]? ?[$€£¥]? ?[+-]?[0-9][0-9.,: ]*(?:[%)*]|[A-Za-zµ°][A-Za-z/²]{0,7})?"
_MOST_NUMBERED_LABELS = 12
_ROWS_FOR_DECIMAL_MARK = 2_000


class ColumnParser:
    """Types the columns of one table on request, so that unused columns are never checked."""

    def __init__(self, table: Table, options: ReadOptions, kept: Collection[str] = ()) -> None:
        """`kept` names the columns whose labelled codes the user vouches for as numbers."""
        self._table, self._options, self._kept = table, options, kept
        self._missing = MissingValues(table, options)
        self._zero = {table.find(name) for name in options.zero}

    def parse(self, name: str) -> pd.Series:
        """The column as numbers, dates or labels, with its gaps as missing values."""
        cells = self._table.cells[name]
        if isinstance(cells.dtype, pd.CategoricalDtype):
            return self.labels(name)
        if (words := self.value_labels(name)) and self._text(name).isin(list(words)).all():
            return self.labels(name)
        return self.amounts(name)

    def amounts(self, name: str) -> pd.Series:
        """As `parse`, but codes stay numbers even if each has a label."""
        values = self._values(name)
        if is_float_dtype(values) and name not in self._kept and (words := self.value_labels(name)):
            codes.check_amounts(values, words)
        return values

    def parse_as(self, name: str, kind: str) -> pd.Series:
        """The column as the "number" or "date" that a fitted model expects, however few its rows."""
        values = self._values(name)
        if not is_string_dtype(values):
            return values
        # A model fitted from Python holds a boolean column as a number.
        answers = values.map(spelling_key, na_action="ignore").map({"no": 0.0, "yes": 1.0}).astype("float64")
        _require(values.isna() | (answers.notna() & (kind == "number")), values, f"a {kind}")
        return answers

    def labels(self, name: str) -> pd.Series:
        """The column as text, spelled as it is in the file. A code gives way to its label."""
        text = _without_dashes(self._text(name))
        if words := self.value_labels(name):
            text = text.map({code: words.get(code, code) for code in text.unique()}).astype(TEXT)
        return text.reindex(self._table.cells.index)

    def category(self, labels: pd.Series) -> pd.Series:
        """Labels as a categorical column: in the file's order of levels if it has one, or else sorted."""
        name = str(labels.name)
        declared = [*self.value_labels(name).values(), *declared_levels(self._table.cells[name])]
        found = sorted(labels.dropna().unique(), key=lambda label: (label_order(label), label))
        levels = pd.Index([*declared, *found], dtype=object).unique()
        return labels.astype(pd.CategoricalDtype(levels[levels.isin(found)].tolist()))

    def value_labels(self, name: str) -> dict[str, str]:
        return codes.label_texts(self._table.value_labels.get(name, {}))

    def _values(self, name: str) -> pd.Series:
        cells = self._table.cells[name]
        if cells.dtype.kind in "Mm":
            values = cells
        elif is_numeric_dtype(cells) and not is_bool_dtype(cells):
            values = cells.astype("float64")
        elif cells.dtype == TEXT and (plain := self._plain_numbers(cells)) is not None:
            values = pd.Series(plain, cells.index, name=name)
        else:
            values = self._parse_text(self._text(name)).reindex(cells.index).rename(name)
        if values.dtype == np.float64:
            values = pd.Series(without_rounding_noise(values.to_numpy()), values.index, name=name)
        return self._missing.blank(values)

    def _plain_numbers(self, cells: pd.Series) -> np.ndarray | None:
        options = self._options
        if options.date_format:  # Such as %Y%m%d.
            return None
        points = options.decimal == "." or (not options.decimal and self._table.delimiter in (",", None))
        return numbers.plain_numbers(cells, points)

    def _text(self, name: str) -> pd.Series:
        """The cells that hold a value or a dash, as tidy text."""
        cells = self._table.cells[self._table.find(name)]
        if cells.dtype.kind in "fM":
            cells = self._values(name) if cells.dtype == np.float64 else self._missing.blank(cells)
        cells = cells.dropna()
        if cells.dtype == object and infer_dtype(cells) in ("bytes", "mixed"):
            raise InputError(
                f"Column {name!r} holds bytes or nested values. Give {option('--exclude', name)}."
            )
        text = cells.astype(TEXT)
        if is_float_dtype(cells):
            text = text.str.removesuffix(".0")
        if (untidy := text.str.contains("[^!-~]")).any():
            places, spellings = pd.factorize(text[untidy])
            text[untidy] = pd.array(list(map(tidy, spellings)), dtype=TEXT)[places]
        return self._missing.drop(text)

    def _parse_text(self, cells: pd.Series) -> pd.Series:
        name, text = str(cells.name), _without_dashes(cells)
        if text.empty and name not in self._zero:
            return pd.Series(dtype="float64")
        if self._options.date_format and not text.empty:
            stated = dates.stated_dates(text, self._options.date_format)
            if stated.notna().mean() >= 0.5:
                _require(stated.notna(), text, f"a date like {self._options.date_format}")
                return stated

        bare = numbers.strip_notation(text)
        readable = numbers.readable(bare)
        is_number = readable["."] | readable[","]
        if is_number.all() or _mostly(is_number, text):
            _require(is_number, text, "a number")
            values = numbers.to_numbers(bare, self._decimal_mark(bare, readable))
            return values if len(text) == len(cells) else self._with_zeros(values, cells)
        if _mostly(is_date := dates.looks_like_date(text), text):
            _require(is_date, text, "a date")
            values = dates.infer_dates(text, name)
            _require(values.notna(), text, "a date")
            return values
        if text.nunique() > _MOST_NUMBERED_LABELS and _mostly(text.str.fullmatch(_MEASUREMENT), text):
            _require(is_number, text, "a plain number")
        return _merge_spellings(text, name)

    def _with_zeros(self, values: pd.Series, cells: pd.Series) -> pd.Series:
        """Spreadsheets show 0 as a dash in their accounting formats, and people type one for a gap."""
        name, dashes = str(cells.name), cells.drop(values.index)
        if name not in self._zero:
            raise InputError(
                f"Column {name!r}, row {dashes.index[0]}: {dashes.iloc[0]!r} could be a zero or a gap "
                f"({len(dashes):,} of {len(cells):,} values). "
                f"Give {option('--zero', name)} or {option('--missing', f'{name}=-')}."
            )
        return values.reindex(cells.index, fill_value=0.0)

    def _decimal_mark(self, text: pd.Series, readable: dict[str, pd.Series]) -> str:
        """A comma can also group thousands or list choices, so the rest of the file must bear it out."""
        stated, delimiter = self._options.decimal, self._table.delimiter
        best = stated or max(readable, key=lambda mark: readable[mark].sum())
        _require(readable[best], text, f"a number with the decimal mark {best!r}")
        if stated or not (readable[","].all() and (marked := text.str.contains("[.,]")).any()):
            return best
        has_comma = text.str.contains(",").any()
        if not has_comma and delimiter in (",", None):
            return "."
        others = {mark for name, mark in self._decimal_marks.items() if name != text.name}
        if best == ",":
            if others == {","} or (not others and delimiter not in (",", None)):
                return ","
            doubt = "decimals or a list of choices"
        elif len(others) == 1:
            return others.pop()
        elif not has_comma and delimiter != ";" and not others:
            return "."
        else:
            doubt = "decimals or thousands"
        labels = f" or {option('--categorical', str(text.name))}" if best == "," else " or --decimal ."
        raise InputError(
            f"Column {text.name!r}, row {marked.idxmax()}: the mark in {text[marked].iloc[0]!r} could "
            f"separate {doubt}. Give --decimal ,{labels}"
        )

    @cached_property
    def _decimal_marks(self) -> dict[str, str]:
        """The mark of each column that shows one in the first rows."""
        head = self._table.cells.head(_ROWS_FOR_DECIMAL_MARK).select_dtypes("string")
        parser = ColumnParser(Table(head.loc[:, ~head.columns.duplicated(keep=False)]), ReadOptions())
        texts = {name: _without_dashes(parser._text(name)) for name in parser._table.cells}
        marks = {name: numbers.evident_decimal(numbers.strip_notation(text)) for name, text in texts.items()}
        return {name: mark for name, mark in marks.items() if mark}


def _without_dashes(text: pd.Series) -> pd.Series:
    """Among labels, "-" may be the opposite of "+"."""
    dashes = text.str.fullmatch(DASH).astype(bool)
    return text[~dashes] if dashes.any() and not (text == "+").any() else text


def _require(fits: pd.Series, text: pd.Series, kind: str) -> None:
    if not fits.all():
        row = fits.idxmin()
        raise InputError(
            f"Column {text.name!r}, row {row}: {text[row][:60]!r} is not {kind} ({(~fits).sum():,} of "
            f"{len(fits):,} values). Correct it, or give it to --missing. Labels need --categorical."
        )


def _mostly(fits: pd.Series, text: pd.Series) -> bool:
    """Whether half of the cells fit, or half of the distinct values: one word may fill most rows."""
    return bool(fits.mean() >= 0.5 or 2 * text[fits].nunique() >= text.nunique())


def spelling_key(label: str) -> str:
    """What two spellings of one label share."""
    return _YES_NO.get(loose_spelling(label), loose_spelling(label))


def _merge_spellings(text: pd.Series, name: str) -> pd.Series:
    """Labels that differ only in case or a final full stop take the commonest spelling."""
    counts = text.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    folded = set(map(loose_spelling, counts.index))
    if folded <= _YES_NO.keys():
        lower = text.str.lower().str.removesuffix(".")
        return lower if folded in ({"y", "n"}, {"true", "false"}) else lower.map(_YES_NO).astype(TEXT)
    commonest: dict[str, str] = {}
    spelling = {label: commonest.setdefault(loose_spelling(label), label) for label in counts.index}
    if merged := {label: kept for label, kept in spelling.items() if label != kept}:
        named = [f"{a!r} as {b!r}" for a, b in merged.items() if counts[b] >= SMALLEST_NAMED_GROUP]
        examples = ", ".join(named[:5]) or "rare labels that are spelled alike as one"
        warn(f"Column {name!r}: read {examples}. Name it in --categorical if they differ.")
    return text.map(spelling).astype(TEXT)
