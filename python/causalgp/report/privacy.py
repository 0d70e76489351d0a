"""The rule that keeps the outputs from exposing anybody: no group of under five rows is shown or named."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from causalgp.inputs.limits import SMALLEST_NAMED_GROUP

FEWEST_SHOWN = SMALLEST_NAMED_GROUP
_OTHER = "(other)"
_NUMBER = re.compile(r"(?:^-)?\d+(?:\.\d+)?")


def too_few(counts: Any) -> Any:
    """Zero is shown: it describes nobody."""
    return (counts > 0) & (counts < FEWEST_SHOWN)


def withhold(counts: Any, totals: Any = np.inf) -> np.ndarray:
    """The counts, with NaN wherever one, or the rest of its total, is too small to show."""
    counts = np.asarray(counts, dtype=float)
    return np.where(too_few(counts) | too_few(totals - counts), np.nan, counts)


def shown_count(count: float) -> str:
    """A count as text, with a dash for one that was withheld."""
    return "–" if np.isnan(count) else f"{count:,.0f}"


def holds_labels(values: pd.Series) -> bool:
    """As opposed to booleans, numbers, dates or durations."""
    return values.dtype.kind not in "biufMm"


def showable(covariates: pd.DataFrame) -> pd.DataFrame:
    """The covariates for tables and plots: rare levels are pooled, and the rest put in reading order.

    A column is left out if it has only a few values, or if only a few rows differ from all the others.
    """
    columns = {}
    for name, values in covariates.items():
        counts = values.value_counts()
        if counts.sum() >= FEWEST_SHOWN and not too_few(counts.sum() - counts.max()):
            columns[name] = pooled(values) if holds_labels(values) else values
    return pd.DataFrame(columns, index=covariates.index)


def pooled(values: pd.Series, most_levels: float = np.inf) -> pd.Series:
    """A category whose levels each have enough rows, and are at most `most_levels`.

    The rarest levels form one. If that is still too small it joins the next rarest, as leaving it out
    would give it away by subtraction.
    """
    labels = values.astype("category").cat.remove_unused_categories()
    labels = labels.cat.rename_categories(_distinct_text(labels.cat.categories))
    counts = labels.value_counts(sort=False).reindex(_reading_order(list(labels.cat.categories)))
    by_size = counts.sort_values(ascending=False, kind="stable")
    named = int((counts >= FEWEST_SHOWN).sum())
    if len(counts) > most_levels:
        named = min(named, int(most_levels) - 1)
    rest = _OTHER
    if named and too_few(by_size.iloc[named:].sum()):
        named -= 1
        rest = f"{by_size.index[named]} or other"
    kept = [level for level in counts.index if level in by_size.index[:named]]
    if len(kept) == len(counts):
        return labels.cat.reorder_categories(kept)
    while rest in counts.index:
        rest += "′"
    merged = labels.cat.set_categories([*kept, rest])
    return merged.mask(merged.isna() & labels.notna(), rest)


def redactor(covariates: pd.DataFrame, used: np.ndarray) -> Callable[[str], str]:
    """A function that takes the names of rare levels out of a message that was written for the analyst.

    Messages give a level in quotes, in any of its spellings, or after its column's name and an equals sign.
    """
    rows: dict[str, int] = {}  # By the pattern of a mention.
    for name, values in covariates.items():
        if holds_labels(values):
            counts = values[used].value_counts().reindex(values.dropna().unique(), fill_value=0)
            for level, count in zip(_distinct_text(counts.index), counts, strict=True):
                spelled = r"\s+".join(map(re.escape, level.split()))
                for pattern in (
                    rf"""['"]\s*{spelled}\.?\s*['"]""",
                    rf"(?<={re.escape(name)}=){spelled}(?!\w)",
                ):
                    rows[pattern] = min(count, rows.get(pattern, count))
    if min(rows.values(), default=FEWEST_SHOWN) >= FEWEST_SHOWN:
        return str
    patterns = sorted(rows, key=len, reverse=True)  # So that no level is taken for the start of a longer one.
    mention = re.compile("|".join(f"({pattern})" for pattern in patterns), re.IGNORECASE)

    def redacted(found: re.Match[str]) -> str:
        return found[0] if rows[patterns[(found.lastindex or 1) - 1]] >= FEWEST_SHOWN else "(a rare level)"

    return partial(mention.sub, redacted)


def _distinct_text(levels: pd.Index) -> list[str]:
    text = [str(int(level) if isinstance(level, float) and level.is_integer() else level) for level in levels]
    return text if len(set(text)) == len(text) else list(map(repr, levels))


def _reading_order(levels: list[str]) -> list[str]:
    """A declared order stands. A merely alphabetical one gives way to the numbers in the labels."""
    if levels not in (sorted(levels), sorted(levels, key=str.casefold)):
        return levels

    def key(level: str) -> tuple[str, list[float]]:
        words = "".join(filter(str.isalpha, _NUMBER.split(level)[0]))
        return words.casefold(), [float(number) for number in _NUMBER.findall(level)]

    return sorted(levels, key=key)
