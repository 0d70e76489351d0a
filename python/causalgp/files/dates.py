"""Dates in the usual notations, read only where the column itself settles what they mean."""

import re

import pandas as pd

from causalgp.errors import InputError

_TIME = r"(?:,?[ T][0-9]{1,2}:[0-9]{2}.*)?"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]*\.?"
_YEAR_FIRST = r"[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}"
_YEAR_LAST = r"([0-9]{1,2})[-/.]([0-9]{1,2})[-/.]([0-9]{4}|[0-9]{2})"
_NAMED_MONTH = rf"(?:[0-9]{{1,2}}[- ]?{_MONTH}[- ]?|{_MONTH} [0-9]{{1,2}},? )(?:[0-9]{{4}}|[0-9]{{2}})"


def looks_like_date(text: pd.Series) -> pd.Series:
    return text.str.fullmatch(f"(?:{_YEAR_FIRST}|{_YEAR_LAST}|{_NAMED_MONTH}){_TIME}").astype(bool)


def to_dates(text: pd.Series, layout: str) -> pd.Series:
    """Times with an offset become UTC. What does not fit the layout becomes NaT."""
    try:
        return pd.to_datetime(text, format=layout, errors="coerce", utc=True).dt.tz_localize(None)
    except (ValueError, re.error) as error:
        raise InputError(f"The date format {layout!r} cannot be used: {error}.") from error


def infer_dates(text: pd.Series, name: str) -> pd.Series:
    """Read values that all look like dates. An impossible date becomes NaT."""

    def refuse(rows: pd.Series, problem: str, example: str) -> InputError:
        return InputError(
            f"Column {name!r}, row {rows.idxmax()}: {text[rows].iloc[0]!r} {problem}. "
            f"Give the layout, such as --date-format {example}."
        )

    if (short_year := ~text.str.contains("[0-9]{4}")).any():
        raise refuse(short_year, "has a two-digit year", "%d/%m/%y")
    if not text.str.match(_YEAR_LAST).any():
        dates = to_dates(text, "ISO8601")
        return to_dates(text, "mixed") if dates.isna().any() else dates
    day_first, month_first = (
        to_dates(text.str.replace(f"^{_YEAR_LAST}", order, regex=True), "ISO8601")
        for order in (r"\3-\2-\1", r"\3-\1-\2")
    )
    if day_first.notna().all() and month_first.notna().all() and (day_first != month_first).any():
        raise refuse(day_first != month_first, "could be day or month first", "%d/%m/%Y")
    return max(day_first, month_first, key=pd.Series.count)
