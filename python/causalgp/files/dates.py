"""Dates in the usual notations, read only where the column itself settles what they mean."""

import re

import pandas as pd

from causalgp.errors import InputError
from causalgp.inputs.columns import ISO_DATE

_TIME = r"(?:,?[ T:][0-9]{1,2}:[0-9]{2}.*)?"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]*\.?"
_YEAR_FIRST = r"[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}"
_YEAR_LAST = r"([0-9]{1,2})[-/.]([0-9]{1,2})[-/.]([0-9]{4}|[0-9]{2})"
_NAMED_MONTH = rf"(?:[0-9]{{1,2}}[- ]?{_MONTH}[- ]?|{_MONTH} [0-9]{{1,2}},? )(?:[0-9]{{4}}|[0-9]{{2}})"
_YEAR = "(?:19|20)[0-9]{2}"

# Other notations, each with one that is read. A month or a quarter stands for its first day.
_RESPELLINGS = {
    rf"^([0-9]{{1,2}}{_MONTH}[0-9]{{2,4}}):": r"\1 ",  # SAS's 01APR2018:00:58:35.
    rf"^({_YEAR})[-/mM]([0-9]{{1,2}})$": r"\1-\2-01",
    rf"^([0-9]{{1,2}})[-/]({_YEAR})$": r"\2-\1-01",
    rf"^({_MONTH})[- ]?({_YEAR})$": r"1 \1 \2",
    rf"^({_MONTH})-([0-9]{{2}})$": r"1 \1 \2",
    **{rf"^({_YEAR})[- ]?[qQ]{quarter}$": rf"\1-{3 * quarter - 2}-01" for quarter in (1, 2, 3, 4)},
}


def looks_like_date(text: pd.Series) -> pd.Series:
    dates = f"(?:{_YEAR_FIRST}|{_YEAR_LAST}|{_NAMED_MONTH}){_TIME}"
    return text.str.fullmatch("|".join([dates, *_RESPELLINGS]).join(["(?:", ")"])).astype(bool)


def to_dates(text: pd.Series, layout: str) -> pd.Series:
    """Times with an offset become UTC. What does not fit the layout becomes NaT."""
    try:
        return pd.to_datetime(text, format=layout, errors="coerce", utc=True).dt.tz_localize(None)
    except (ValueError, re.error) as error:
        raise InputError(f"The date format {layout!r} cannot be used: {error}.") from error


def stated_dates(text: pd.Series, layout: str) -> pd.Series:
    """Dates in the user's layout. A spreadsheet's real dates, which arrive as ISO text, may be among them."""
    dates = to_dates(text, layout)
    iso = dates.isna() & text.str.fullmatch(ISO_DATE).astype(bool)
    return (
        pd.concat([dates[~iso], to_dates(text[iso], "ISO8601")]).reindex(text.index) if iso.any() else dates
    )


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
        for notation, readable in _RESPELLINGS.items():
            text = text.str.replace(notation, readable, regex=True)
        for layout in ("ISO8601", "%d%b%Y %H:%M:%S", "%d%b%Y"):  # Far faster than "mixed".
            if (dates := to_dates(text, layout)).notna().all():
                return dates
        return to_dates(text, "mixed")
    day_first, month_first = (
        to_dates(text.str.replace(f"^{_YEAR_LAST}", order, regex=True), "ISO8601")
        for order in (r"\3-\2-\1", r"\3-\1-\2")
    )
    if day_first.notna().all() and month_first.notna().all() and (day_first != month_first).any():
        raise refuse(day_first != month_first, "could be day or month first", "%d/%m/%Y")
    return max(day_first, month_first, key=pd.Series.count)
