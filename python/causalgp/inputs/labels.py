"""Treatments and outcomes, as numbers or as labels."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from causalgp.errors import InputError, listing
from causalgp.inputs.columns import as_numbers, check_magnitude, tally
from causalgp.inputs.vectors import check_complete

Label = bool | int | float | str

MIN_ARM_ROWS = 2
MAX_SPELLINGS = 1000  # More values than this are not spellings of two.

# (no, yes) pairs, as `label_key` gives them. True, False, "0" and "1" all have the keys 0 and 1.
_YES_NO: tuple[tuple[Any, Any], ...] = ((0, 1), ("no", "yes"), ("n", "y"))
_EVIDENT_ARMS = (
    *_YES_NO,
    ("control", "treated"),
    ("control", "treatment"),
    ("untreated", "treated"),
    ("unexposed", "exposed"),
)


def label_key(label: Any) -> float | str:
    """What makes two labels the same: neither case, outer spaces nor the type of a number counts."""
    text = str(label).strip().casefold()
    try:
        number = float({"true": "1", "false": "0"}.get(text, text))
    except ValueError:
        return text
    return number if np.isfinite(number) else text


def describe(role: str, name: str) -> str:
    """The subject of a message: "The outcome 'weight'", or "The outcome Y" if it has no name."""
    return f"The {role} {name}" if name in ("Y", "T") else f"The {role} {name!r}"


def learn_treatment(series: pd.Series, treated: Any) -> tuple[np.ndarray, tuple[Label, Label]]:
    """Whether each row was treated, and the (control, treated) labels."""
    subject = describe("treatment", str(series.name))
    codes, labels = _factorize(series, subject)
    levels = learn_arms(tally(codes, labels), subject, treated)
    return _arms_of(labels, levels, subject)[codes], levels


def count_treatments(series: pd.Series) -> Counter[Label]:
    return tally(*_factorize(series, describe("treatment", str(series.name))))


def learn_arms(counts: Counter[Label], subject: str, treated: Any) -> tuple[Label, Label]:
    """The (control, treated) labels, given the number of rows with each spelling."""
    spelling: dict[Any, Label] = {}
    sizes: Counter[Any] = Counter()
    for label, count in counts.items():
        key = label_key(label) if len(counts) <= MAX_SPELLINGS else label
        spelling.setdefault(key, label)
        sizes[key] += count
    if len(sizes) == 1:
        raise InputError(
            f"{subject} is {next(iter(counts))!r} in all {sizes.total():,} rows, so one arm has 0 rows"
        )
    if len(sizes) > 2:
        common = ", ".join(f"{spelling[key]!r} in {count:,}" for key, count in sizes.most_common(5))
        raise InputError(f"{subject} must have two values, but has {len(sizes):,} (rows: {common})")
    if treated is None:
        chosen = next((yes for no, yes in _EVIDENT_ARMS if spelling.keys() == {no, yes}), None)
        if chosen is None:
            raise InputError(
                f"{subject} has the values {listing(sorted(spelling.values(), key=str))}; "
                "say which one is treated with the option `treated`"
            )
    elif (chosen := label_key(treated)) not in spelling:
        raise InputError(f"{subject} has the values {listing(spelling.values())}, but treated={treated!r}")
    (other,) = spelling.keys() - {chosen}
    for arm, key in (("control", other), ("treated", chosen)):
        if sizes[key] < MIN_ARM_ROWS:
            raise InputError(
                f"{subject} has {sizes[key]} row in the {arm} arm ({spelling[key]!r}); "
                f"each arm needs at least {MIN_ARM_ROWS}"
            )
    return spelling[other], spelling[chosen]


def read_treatment(series: pd.Series, levels: tuple[Label, Label]) -> np.ndarray:
    """Whether each row was treated, given the (control, treated) labels. One arm may be absent."""
    subject = describe("treatment", str(series.name))
    codes, labels = _factorize(series, subject)
    return _arms_of(labels, levels, subject)[codes]


def _arms_of(labels: list[Label], levels: tuple[Label, Label], subject: str) -> np.ndarray:
    arms = {label_key(level): bool(arm) for arm, level in enumerate(levels)}
    if others := [label for label in labels if label_key(label) not in arms]:
        raise InputError(f"{subject} must be {levels[0]!r} or {levels[1]!r}, but has {listing(others)}")
    return np.array([arms[label_key(label)] for label in labels], dtype=bool)


def read_outcome(series: pd.Series) -> np.ndarray:
    """A fresh float64 outcome. Yes and true count as 1, no and false as 0."""
    subject = describe("outcome", str(series.name))
    check_complete(series, subject)
    if series.dtype.kind in "OU":
        codes, labels = _factorize(series, subject)
        answers = {key: float(value) for pair in _YES_NO for value, key in enumerate(pair)}
        if all(label_key(label) in answers for label in labels):
            return np.array([answers[label_key(label)] for label in labels])[codes]
        if len(labels) == 2 and all(isinstance(label_key(label), str) for label in labels):
            raise InputError(
                f"{subject} has the labels {listing(labels)}; code the event as 1, true or yes, "
                "and its absence as 0, false or no"
            )
    values = as_numbers(series, subject).copy()
    check_magnitude(values, subject)
    return values


def check_outcome_varies(lowest: float, highest: float, rows: int, name: str) -> None:
    if lowest == highest:
        raise InputError(f"{describe('outcome', name)} is constant: {lowest:g} in all {rows:,} rows")


def is_binary(y: np.ndarray) -> bool:
    return bool(((y == 0) | (y == 1)).all())


def _factorize(series: pd.Series, subject: str) -> tuple[np.ndarray, list[Any]]:
    """Each row's code, and each code's label as a plain Python value. Gaps and blank text are refused."""
    check_complete(series, subject)
    try:
        codes, uniques = pd.factorize(series)
    except TypeError as error:
        raise InputError(f"{subject} holds lists or other nested values; give one value per row") from error
    labels = [_plain(value) for value in uniques.tolist()]
    if "" in labels:
        check_complete(series.mask(np.array([label == "" for label in labels])[codes]), subject)
    return codes, labels


def _plain(value: Any) -> Label:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float):
        return int(value) if value.is_integer() else value
    return value if isinstance(value, int) else str(value).strip()
