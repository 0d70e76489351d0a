"""What marks a gap: the usual words, and whatever --missing adds for one column or for all."""

import re

import numpy as np
import pandas as pd

from causalgp.errors import warn
from causalgp.files import dates
from causalgp.files.codes import code_text, label_texts
from causalgp.files.table import TEXT, ReadOptions, Table, fold, tidy

DASH = r"[$€£¥]? ?[-–—−]{1,2} ?[$€£¥]?"

# "None" and "unknown" are absent on purpose: each is as often an answer as a gap.
_WORDS = {"", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "nat", "null", "missing", "\\n"}
_MARKS = {".", "..", "?"}
_SPREADSHEET_ERRORS = {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
GAPS = _WORDS | _MARKS | _SPREADSHEET_ERRORS


class MissingValues:
    """A value may be given as the file spells it, as any spelling of its number or date, or by its label."""

    def __init__(self, table: Table, options: ReadOptions) -> None:
        self._table, self._date_format = table, options.date_format
        self._everywhere: list[str] = []
        self._by_column: dict[str, list[str]] = {}
        for entry in options.missing:
            column, equals, value = entry.rpartition("=")
            if equals and re.search(r"\w", column):
                self._by_column.setdefault(table.find(column), []).append(tidy(value))
            else:
                self._everywhere.append(tidy(entry))

    def drop(self, text: pd.Series) -> pd.Series:
        """Tidy text without its gaps."""
        given = self._given(str(text.name))
        gaps = text.str.lower().isin(GAPS | {value.lower() for value in given})
        if any(re.fullmatch(DASH, value) for value in given):
            gaps |= text.str.fullmatch(DASH).astype(bool)
        self._note_real_values(text, gaps)
        return text[~gaps]

    def blank(self, values: pd.Series) -> pd.Series:
        """Numbers or dates, with NaN or NaT for their gaps."""
        if not (spellings := self._given(str(values.name))) or values.dtype.kind not in "fM":
            return values
        given = pd.Series(spellings, dtype=TEXT)
        if values.dtype.kind == "M":
            days = dates.stated_dates(given, self._date_format or "%Y-%m-%d").dropna()
            return values.mask(values.dt.tz_localize(None).dt.normalize().isin(days.dt.normalize()))
        codes = _numbers(given).dropna().to_numpy()
        with np.errstate(over="ignore"):  # Stata stores 99.9 in single precision, as 99.900002.
            gaps = values.isin([*codes, *codes.astype(np.float32).tolist()])
        self._note_real_values(values, gaps)
        return values.mask(gaps)

    def _given(self, name: str) -> list[str]:
        """The user's values for this column, and the codes whose labels are gaps."""
        given = [*self._everywhere, *self._by_column.get(name, ())]
        words, labels = GAPS | set(map(fold, given)), self._table.value_labels.get(name, {})
        pairs = [*label_texts(labels).items(), *((code_text(code), label) for code, label in labels.items())]
        return given + [code for code, label in pairs if fold(label) in words]

    def _note_real_values(self, cells: pd.Series, gaps: pd.Series) -> None:
        """A number that is given for every column, and lies among this one's values, may be one of them."""
        if not (self._everywhere and gaps.any()):
            return
        shared = _numbers(pd.Series(self._everywhere, dtype=TEXT)).dropna()
        blanked = _numbers(cells[gaps])
        for code in shared[shared.isin(blanked)]:
            rest = _numbers(cells[~gaps].drop_duplicates())
            if rest.min() < code < rest.max():
                warn(
                    f"Column {cells.name!r}: {code_text(code)} was read as a gap in "
                    f"{(blanked == code).sum():,} of the rows, though it lies among the other values. To "
                    f"blank it in one column alone, give --missing COLUMN={code_text(code)}."
                )


def _numbers(values: pd.Series) -> pd.Series:
    return pd.to_numeric(values, errors="coerce").astype("float64")
