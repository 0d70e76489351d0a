"""Give a column its type. Where the cells allow two readings, stop and name the option that settles it."""

from functools import cached_property

import numpy as np
import pandas as pd

from causalgp.errors import InputError, warn
from causalgp.files import dates, numbers
from causalgp.files.table import TEXT, Table, tidy
from causalgp.inputs.columns import loose_spelling

# "None" and "unknown" are absent on purpose: each is as often an answer as a gap.
_MISSING = {"", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "nat", "null", "missing", "\\n"}
_SPREADSHEET_ERRORS = {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
_MISSING_IN_NUMBERS = {".", "..", "-", "--", "–", "—", "?"}  # Among labels, "-" may be the opposite of "+".
_YES_NO = {"yes": "yes", "y": "yes", "true": "yes", "no": "no", "n": "no", "false": "no"}
_MISSING_CODES = (-9999, -999, -99, 999, 9999, 99999)
_MEASUREMENT = r"[<>≤≥~(]? ?[$€£¥]? ?[+-]?[0-9][0-9.,: ]*(?:[%)*]|[A-Za-zµ°][A-Za-z/²]{0,7})?"
_MOST_NUMBERED_LABELS = 12


class ColumnParser:
    """Types the columns of one table on request, so that unused columns are never checked."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._options = table.options

    def parse(self, name: str) -> pd.Series:
        """The column as numbers, dates or labels, with its gaps as missing values."""
        cells = self._table.cells[name]
        if isinstance(cells.dtype, pd.CategoricalDtype):
            return self.labels(name)
        if cells.dtype.kind in "Mm":
            return cells
        if pd.api.types.is_numeric_dtype(cells) and not pd.api.types.is_bool_dtype(cells):
            values = cells.astype("float64")
        else:
            values = self._parse_text(self._text(name), name).reindex(cells.index)
        return self._without_missing_codes(values, name) if values.dtype == np.float64 else values

    def parse_as(self, name: str, kind: str) -> pd.Series:
        """The column as the "number" or "date" that a fitted model expects, however few its rows."""
        values = self.parse(name)
        if not pd.api.types.is_string_dtype(values):
            return values
        # A model fitted from Python holds a boolean column as a number.
        answers = values.map(spelling_key, na_action="ignore").map({"no": 0.0, "yes": 1.0}).astype("float64")
        self._require(values.isna() | (answers.notna() & (kind == "number")), values, name, f"a {kind}")
        return answers

    def labels(self, name: str) -> pd.Series:
        """The column as text, spelled as it is in the file."""
        return self._text(name).reindex(self._table.cells.index)

    def _text(self, name: str) -> pd.Series:
        """The cells that hold a value, as tidy text."""
        cells = self._table.cells[self._table.find(name)].dropna()
        text = cells.astype(TEXT)
        if pd.api.types.is_float_dtype(cells):
            text = text.str.removesuffix(".0")
        if (untidy := text.str.contains("[^!-~]")).any():
            codes, spellings = pd.factorize(text[untidy])
            text[untidy] = pd.array(list(map(tidy, spellings)), dtype=TEXT)[codes]
        gaps = _MISSING | _SPREADSHEET_ERRORS | {word.strip().lower() for word in self._options.missing}
        if not (text == "+").any():
            gaps |= _MISSING_IN_NUMBERS
        return text[~text.str.lower().isin(gaps)]

    def _parse_text(self, text: pd.Series, name: str) -> pd.Series:
        if text.empty:
            return pd.Series(dtype="float64")
        if self._options.date_format:
            stated = dates.to_dates(text, self._options.date_format)
            if stated.notna().mean() >= 0.5:
                self._require(stated.notna(), text, name, f"a date like {self._options.date_format}")
                return stated

        bare = numbers.strip_notation(text)
        readable = numbers.readable(bare)
        is_number = readable["."] | readable[","]
        if is_number.all() or _mostly(is_number, text):
            marks = [self._options.decimal] if self._options.decimal else list(readable)
            best = max(marks, key=lambda mark: readable[mark].sum())
            self._require(is_number, text, name, "a number")
            self._require(readable[best], text, name, f"a number with the decimal mark {best!r}")
            if len(marks) > 1 and readable["."].all() and readable[","].all():
                best = self._settle_decimal(bare, name)
            return numbers.to_numbers(bare, best)

        if _mostly(is_date := dates.looks_like_date(text), text):
            self._require(is_date, text, name, "a date")
            values = dates.infer_dates(text, name)
            self._require(values.notna(), text, name, "a date")
            return values
        if text.nunique() > _MOST_NUMBERED_LABELS and _mostly(text.str.fullmatch(_MEASUREMENT), text):
            self._require(is_number, text, name, "a plain number")
        return _merge_spellings(text, name)

    @staticmethod
    def _require(fits: pd.Series, text: pd.Series, name: str, kind: str) -> None:
        if not fits.all():
            row = fits.idxmin()
            raise InputError(
                f"Column {name!r}, row {row}: {text[row][:60]!r} is not {kind} ({(~fits).sum():,} of "
                f"{len(fits):,} values). Correct it, or give it to --missing. Labels need --categorical."
            )

    @cached_property
    def _decimals_in_file(self) -> set[str | None]:
        columns = self._table.cells.select_dtypes("string").columns.drop_duplicates(keep=False)
        return {numbers.evident_decimal(numbers.strip_notation(self._text(name))) for name in columns} - {
            None
        }

    def _settle_decimal(self, text: pd.Series, name: str) -> str:
        """Choose for a column like 1.234 or 1,234, which reads both ways."""
        marked = text[text.str.contains("[.,]")]
        has_comma = marked.str.contains(",").any()
        if marked.empty or (not has_comma and self._table.delimiter in (",", None)):
            return "."
        if len(self._decimals_in_file) == 1:
            return str(next(iter(self._decimals_in_file)))
        if not has_comma and self._table.delimiter != ";" and not self._decimals_in_file:
            return "."
        raise InputError(
            f"Column {name!r}, row {marked.index[0]}: the mark in {marked.iloc[0]!r} could separate decimals "
            "or thousands. Give --decimal . or --decimal ,"
        )

    def _without_missing_codes(self, values: pd.Series, name: str) -> pd.Series:
        values = values.mask(values.isin(pd.to_numeric(pd.Series(self._options.missing), errors="coerce")))
        coded = values.isin(_MISSING_CODES)
        low, high = values[~coded].min(), values[~coded].max()
        for code in values[coded].unique():
            if not low - (high - low) <= code <= high + (high - low):
                warn(
                    f"Column {name!r} holds {code:g}, far from its other values, and was read as a number. "
                    f"If it marks a gap, give --missing={code:g}."
                )
        return values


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
    if merged := [f"{label!r} as {kept!r}" for label, kept in spelling.items() if label != kept]:
        warn(f"Column {name!r}: read {', '.join(merged[:5])}. Name it in --categorical if they differ.")
    return text.map(spelling).astype(TEXT)
