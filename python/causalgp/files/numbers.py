"""Numbers written with either decimal mark. `text` is a Series of tidy text, with no gaps."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_GROUP_MARKS = {".": ",", ",": "."}
_UNITS = "$€£¥%"
_ACCOUNTING_NEGATIVE = (
    r"^(?:\(([0-9.,' ]+)\)|([0-9.,' ]+)-)$"  # (12.5) and 12.5-, where no value has a minus.
)


def _pattern(decimal: str) -> str:
    point, group = f"[{decimal}]", f"[{_GROUP_MARKS[decimal]} '’]"
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+)"
    return rf"[+-]?(?:(?:{whole}(?:{point}[0-9]*)?|{point}[0-9]+)(?:[eE][+-]?[0-9]+)?|(?i:inf|infinity))"


def plain_numbers(cells: pd.Series, points: bool) -> np.ndarray | None:
    """The quick way, for raw cells that are all empty or digits, with decimal `points` if those are sure."""
    text = pa.array(cells)
    pattern = r"^(?:-?[0-9]+(?:\.[0-9]+(?:[eE][+-]?[0-9]+)?)?|NA)?$" if points else "^(?:-?[0-9]+|NA)?$"
    if not pc.all(pc.match_substring_regex(text, pattern)).as_py():
        return None
    gaps = pc.is_in(text, pa.array(["", "NA"], text.type))
    return np.asarray(pc.if_else(gaps, None, text).cast(pa.float64()))


def strip_notation(text: pd.Series) -> pd.Series:
    """Use the plain minus sign, and drop a currency or percent sign that every value carries."""
    text = text.str.replace("[−–]", "-", regex=True)
    for unit in _UNITS:
        if len(text) and unit in text.iloc[0] and text.str.contains(unit, regex=False).all():
            text = text.str.replace(f" ?[{unit}] ?", "", regex=True)
    negative = text.str.match(_ACCOUNTING_NEGATIVE)
    if negative.any() and not negative.all() and not text.str.startswith("-").any():
        return text.str.replace(_ACCOUNTING_NEGATIVE, r"-\1\2", regex=True)
    return text


def readable(text: pd.Series) -> dict[str, pd.Series]:
    """For each decimal mark, which values are numbers."""
    return {decimal: text.str.fullmatch(_pattern(decimal)).astype(bool) for decimal in _GROUP_MARKS}


def evident_decimal(text: pd.Series) -> str | None:
    """The decimal mark, if just one makes numbers of all the numbers, and they are most of the values."""
    fits = readable(text)
    either = fits["."] | fits[","]
    marks = [decimal for decimal in fits if 2 * either.sum() > len(text) and fits[decimal].equals(either)]
    return marks[0] if len(marks) == 1 else None


def to_numbers(text: pd.Series, decimal: str) -> pd.Series:
    plain = text.str.replace(f"[{_GROUP_MARKS[decimal]} '’]", "", regex=True)
    return plain.str.replace(decimal, ".", regex=False).astype("float64[pyarrow]").astype("float64")
