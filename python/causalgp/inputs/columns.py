"""What one covariate is (a number, a date, a duration or a category) and how it becomes numbers."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, Self
from unicodedata import normalize

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from causalgp.errors import InputError, listing, warn
from causalgp.inputs.containers import NUMBER_KINDS
from causalgp.inputs.cycles import cycle_names, cycle_values, cycles_shown, day_counts
from causalgp.inputs.limits import MAX_COLUMNS, MAX_MAGNITUDE
from causalgp.schema import saved

# Text with at most this many distinct values is never taken for an identifier or a measurement.
FEW_LEVELS = 20
ISO_DATE = r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[ T][0-9]{2}:[0-9]{2}[0-9:.+Z-]*)?"
_ROUNDING_NOISE = 1e-12

_KIND_OF_CONTENT = {
    **dict.fromkeys(("floating", "integer", "mixed-integer-float", "integer-na", "decimal"), "number"),
    **dict.fromkeys(("boolean", "empty"), "number"),
    **dict.fromkeys(("datetime64", "datetime", "date", "period"), "date"),
    **dict.fromkeys(("timedelta64", "timedelta"), "duration"),
    **dict.fromkeys(("string", "mixed", "mixed-integer", "interval"), "category"),
}


@saved("Cohort.Column")
@dataclass(frozen=True)
class Column:
    """A covariate as seen at fit. `position` finds it in later input that has no names."""

    name: str
    position: int
    kind: str = "number"
    levels: tuple[str, ...] = ()
    cycles: tuple[str, ...] = ()  # Of a date: each adds two encoded columns after its days.
    withheld: tuple[int, ...] = ()  # Positions of the levels whose names a shared model leaves out.

    @property
    def coded_levels(self) -> tuple[str, ...]:
        """The levels with a 0/1 column of their own: all of them, but one is enough for two."""
        return self.levels[1:] if len(self.levels) == 2 else self.levels

    @property
    def encoded_names(self) -> tuple[str, ...]:
        levels = tuple(f"{self.name}={level}" for level in self.coded_levels)
        return levels or (self.name, *cycle_names(self.name, self.cycles))

    def withholding(self, codes: tuple[int, ...]) -> Self:
        """The column with numbers for the names of the levels at these positions."""
        names = {code: f"(rare level {number})" for number, code in enumerate(codes, 1)}
        levels = tuple(names.get(code, level) for code, level in enumerate(self.levels))
        return replace(self, levels=levels, withheld=codes)

    def read(self, series: pd.Series) -> np.ndarray:
        """Numbers, or positions in `levels`, with NaN for gaps. The first withheld level stands for all."""
        subject = f"Column {self.name!r}"
        if self.kind == "number":
            return as_numbers(series, subject)
        if self.kind != "category":
            return _as_days(series, self.kind, subject)
        codes, labels = _factorize(series, subject)
        known = {level: float(position) for position, level in enumerate(self.levels)}
        if not known.keys() >= set(labels):
            labels = _with_zeros_of(self.levels, labels)
        unseen = [code for code, label in enumerate(labels) if label and label not in known]
        if unseen:
            found = f"in {np.isin(codes, unseen).sum():,} rows: {listing(labels[code] for code in unseen)}"
            if not self.withheld:
                raise InputError(
                    f"{subject} has levels not seen at fit, {found}. "
                    f"Use {listing(self.levels)}, or mark them missing"
                )
            warn(
                f"{subject} has levels that this model does not name, {found}. They are answered as its rare "
                "levels are, whose names it was saved without; correct any that are misspelled."
            )
            known |= {labels[code]: float(self.withheld[0]) for code in unseen}
        return np.array([*(known.get(label, np.nan) for label in labels), np.nan])[codes]

    def write(self, values: np.ndarray, out: np.ndarray) -> None:
        """Expand what `read` gave into `out`, of shape (rows, len(encoded_names)), with NaN across gaps."""
        if self.kind != "category":
            out[:, 0] = values
            if self.cycles:
                out[:, 1:] = cycle_values(values, self.cycles)
            return
        out[:] = values[:, None] == np.arange(len(self.levels) - out.shape[1], len(self.levels))
        out[np.isnan(values)] = np.nan


def learn_column(series: pd.Series, name: str, position: int) -> Column:
    subject = f"Column {name!r}"
    kind = kind_of(series, subject)
    if kind == "date":
        return Column(name, position, kind, cycles=cycles_shown(day_counts(_as_days(series, kind, subject))))
    if kind != "category":
        return Column(name, position, kind)
    levels = learn_levels(count_levels(series, subject), declared_levels(series), name, len(series))
    return Column(name, position, kind, levels)


def declared_levels(series: pd.Series) -> tuple[str, ...]:
    """The levels of a categorical dtype, in its order; none for plain text."""
    return tuple(map(_label, series.dtype.categories.tolist())) if series.dtype == "category" else ()


def count_levels(series: pd.Series, subject: str) -> Counter[str]:
    """The rows at each level that occurs."""
    counts = tally(*_factorize(series, subject))
    del counts[""]
    return counts


def learn_levels(counts: Counter[str], declared: tuple[str, ...], name: str, rows: int) -> tuple[str, ...]:
    """A category's levels. Unless a categorical dtype `declared` them, they are checked and sorted."""
    if not counts:
        raise no_values(name, rows)
    if counts.keys() <= set(declared):
        return tuple(level for level in dict.fromkeys(declared) if level in counts)
    _check_text_is_category(counts, f"Column {name!r}")
    _warn_of_respellings(sorted(counts), f"Column {name!r}")
    return tuple(sorted(counts))


def tally(codes: np.ndarray, labels: list[Any]) -> Counter[Any]:
    """The rows with each label. Several codes may share a label, and the code −1 is not counted."""
    counts: Counter[Any] = Counter()
    for label, count in zip(
        labels, np.bincount(codes + 1, minlength=len(labels) + 1)[1:].tolist(), strict=True
    ):
        counts[label] += count
    return counts


def no_values(name: str, rows: int) -> InputError:
    return InputError(f"Column {name!r} is missing in all {rows:,} rows; leave it out")


def kind_of(series: pd.Series, subject: str) -> str:
    if series.dtype.kind in NUMBER_KINDS:
        return "number"
    if isinstance(series.dtype, pd.CategoricalDtype):
        return "category"
    content = infer_dtype(series.dropna() if series.dtype == object else series)
    if content not in _KIND_OF_CONTENT:
        raise InputError(
            f"{subject} holds {content} values; use numbers, booleans, text, categories or dates"
        )
    return "date" if content == "string" and _holds_iso_dates(series) else _KIND_OF_CONTENT[content]


def _holds_iso_dates(series: pd.Series) -> bool:
    """Such text is a date wherever it comes from. Dask, for one, turns date objects into it."""
    if series.iloc[:1].dropna().str.fullmatch(ISO_DATE).all() and len(text := series.dropna()):
        return bool(text.str.fullmatch(ISO_DATE).all() and _moments(text, "coerce").notna().all())
    return False


def _moments(series: pd.Series, errors: str = "raise") -> pd.Series:
    return pd.to_datetime(series, format="ISO8601", errors=errors, utc=True, cache=False).dt.tz_localize(None)


def as_numbers(series: pd.Series, subject: str) -> np.ndarray:
    """float64 values with NaN for gaps. May share memory with `series`."""
    if series.dtype.kind not in NUMBER_KINDS:
        series = series.astype(object)
        if (kind := kind_of(series, subject)) not in ("number", "category"):
            raise InputError(f"{subject} must hold numbers, but holds {kind}s")
        numbers = pd.to_numeric(series, errors="coerce")
        if (stray := numbers.isna() & series.notna()).any():
            raise InputError(
                f"{subject} must hold numbers, but {stray.sum():,} of {len(series):,} rows do not: "
                f"{listing(series[stray].astype(str).unique())}"
            )
        series = numbers
    if isinstance(series.dtype, np.dtype):
        return series.to_numpy(dtype=np.float64)
    return series.to_numpy(dtype=np.float64, na_value=np.nan)


def without_rounding_noise(values: np.ndarray) -> np.ndarray:
    """A fresh array in which values within rounding of a whole number are whole, as 5.4e-79 for SAS's 0."""
    whole, unit = values.round(), min(1.0, np.fmax.reduce(np.abs(values), initial=0.0))
    with np.errstate(invalid="ignore"):
        return np.where(np.abs(values - whole) < _ROUNDING_NOISE * unit, whole, values)


def check_magnitude(values: np.ndarray, subject: str) -> None:
    """Refuse infinities, and numbers whose squares would overflow. NaN passes."""
    if count := np.count_nonzero(np.abs(values) > MAX_MAGNITUDE):
        fault = "infinite" if np.isinf(values).any() else f"beyond ±{MAX_MAGNITUDE:g}"
        raise InputError(f"{subject} is {fault} in {count:,} of {len(values):,} rows")


def _as_days(series: pd.Series, kind: str, subject: str) -> np.ndarray:
    """A duration in days, or a date as days since 1970-01-01 UTC."""
    if series.isna().all():
        return np.full(len(series), np.nan)
    if kind_of(series, subject) != kind:
        convert = "pandas.to_datetime" if kind == "date" else "pandas.to_timedelta"
        raise InputError(f"{subject} held {kind}s at fit but now has dtype {series.dtype}; use {convert}")
    if isinstance(series.dtype, pd.PeriodDtype):
        series = series.dt.start_time
    if kind == "date":
        spans = np.asarray(_moments(series), dtype="datetime64[us]") - np.datetime64(0, "us")
    else:
        spans = np.asarray(pd.to_timedelta(series), dtype="timedelta64[us]")
    return spans / np.timedelta64(1, "D")


def _label(value: Any) -> str:
    """A level as text, so that 1, 1.0 and "1" agree. Blank text is a gap."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return normalize("NFC", str(value).strip())


def _with_zeros_of(levels: tuple[str, ...], labels: list[str]) -> list[str]:
    """Spell 1 as 001, or the reverse, where one level fits: pandas drops the zeros of a folder's key."""
    numbers = Counter(level.lstrip("0") for level in levels if level.isdigit())
    spelling = {
        level.lstrip("0"): level for level in levels if numbers[level.lstrip("0")] == 1 and level.isdigit()
    }
    return [spelling.get(label.lstrip("0"), label) if label.isdigit() else label for label in labels]


def loose_spelling(text: str) -> str:
    """Equal for texts that differ only in case, letter width, outer spaces or a final period."""
    return normalize("NFKC", text).casefold().strip().removesuffix(".")


def _warn_of_respellings(levels: list[str], subject: str) -> None:
    """They are not merged, since case can matter, as in the genotypes AA and Aa."""
    spellings = Counter(map(loose_spelling, levels))
    if alike := [level for level in levels if spellings[loose_spelling(level)] > 1]:
        warn(
            f"{subject} has levels that look alike but are kept apart: {listing(alike)}. "
            "Respell them, or use astype('category') if they do differ"
        )


def _factorize(series: pd.Series, subject: str) -> tuple[np.ndarray, list[str]]:
    """Each row's code (−1 for a gap) and each code's label."""
    try:
        codes, uniques = pd.factorize(series)
    except TypeError as error:
        raise InputError(f"{subject} holds lists or other nested values; give one value per cell") from error
    check_level_count(subject, len(uniques), len(series))
    return codes, [_label(value) for value in uniques.tolist()]


def check_level_count(subject: str, levels: int, rows: int) -> None:
    if levels > 10 * MAX_COLUMNS:  # Too many to be spellings of an acceptable set of levels.
        raise _too_many_levels(subject, levels, rows)


def _too_many_levels(subject: str, levels: int, rows: int) -> InputError:
    return InputError(
        f"{subject} has {levels:,} distinct values in {rows:,} rows, like an identifier or free text. "
        "Leave it out, or convert it to numbers, dates or a few categories"
    )


def _check_text_is_category(levels: Counter[str], subject: str) -> None:
    """Refuse text that is really a measurement, or an identifier."""
    text, counts = np.array(list(levels), dtype=object), np.array(list(levels.values()))
    numeric = pd.notna(pd.to_numeric(text, errors="coerce"))
    many_numbers = numeric.sum() > FEW_LEVELS
    advice = "Convert it to numbers, or use astype('category') if the values are labels"
    if not numeric.all() and (many_numbers or counts[numeric].sum() >= counts.sum() / 2):
        raise InputError(
            f"{subject} holds numbers, but {counts[~numeric].sum():,} rows are text: "
            f"{listing(text[~numeric])}. {advice}"
        )
    if many_numbers:
        raise InputError(f"{subject} holds {len(text):,} distinct numbers stored as text. {advice}")
    if len(text) > max(FEW_LEVELS, counts.sum() / 2):
        raise _too_many_levels(subject, len(text), counts.sum())
