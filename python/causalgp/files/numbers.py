"""Numbers written with either decimal mark. Every function maps a Series of tidy text, with no gaps."""

import pandas as pd

_GROUP_MARKS = {".": ",", ",": "."}
_UNITS = "$€£¥%"


def _pattern(decimal: str) -> str:
    point, group = f"[{decimal}]", f"[{_GROUP_MARKS[decimal]} '’]"
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+)"
    return rf"[+-]?(?:(?:{whole}(?:{point}[0-9]*)?|{point}[0-9]+)(?:[eE][+-]?[0-9]+)?|(?i:inf|infinity))"


def strip_notation(text: pd.Series) -> pd.Series:
    """Use the plain minus sign, and drop a currency or percent sign that every value carries."""
    text = text.str.replace("[−–]", "-", regex=True)
    for unit in _UNITS:
        if len(text) and unit in text.iloc[0] and text.str.contains(unit, regex=False).all():
            return text.str.replace(f" ?[{unit}] ?", "", regex=True)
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
