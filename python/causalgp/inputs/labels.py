"""Treatments and outcomes, as numbers or as labels."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from causalgp.errors import InputError, listing
from causalgp.inputs.columns import as_numbers, check_magnitude, tally, without_rounding_noise
from causalgp.inputs.vectors import check_complete

type Label = bool | int | float | str

MIN_ARM_ROWS = 2
MAX_ARMS = 10
MAX_SPELLINGS = 1000  # More values than this are not spellings of a few arms.

# (no, yes) pairs, as `label_key` gives them. True, False, "0" and "1" all have the keys 0 and 1.
_YES_NO: tuple[tuple[Any, Any], ...] = ((0, 1), ("no", "yes"), ("n", "y"))
YES_NO_VALUES = {key: float(value) for pair in _YES_NO for value, key in enumerate(pair)}
EVIDENT_ARMS = (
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


def learn_treatment(
    series: pd.Series, treated: Any, control: Any = None
) -> tuple[np.ndarray, tuple[Label, ...]]:
    """Each row's arm, and the arms' labels with the control first."""
    subject = describe("treatment", str(series.name))
    codes, labels = factorize(series, subject)
    levels = learn_arms(tally(codes, labels), subject, treated, control)
    return _arms_of(labels, levels, subject)[codes], levels


def learn_arms(counts: Counter[Label], subject: str, treated: Any, control: Any = None) -> tuple[Label, ...]:
    """The arms' labels, given the number of rows with each spelling: the control, then the rest in order."""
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
        _check_several_arms(sizes, spelling, subject, treated, control)
    first = _control_key(spelling, subject, treated, control)
    keys = [first, *sorted(spelling.keys() - {first}, key=label_order)]
    for key in keys:
        if sizes[key] < MIN_ARM_ROWS:
            raise InputError(
                f"{subject} has {sizes[key]} row in the {'control' if key == first else 'treated'} arm "
                f"({spelling[key]!r}); each arm needs at least {MIN_ARM_ROWS}"
            )
    return tuple(spelling[key] for key in keys)


def label_order(label: Any) -> tuple[bool, Any]:
    """A sort key that puts numbers first, by value, and then words."""
    key = label_key(label)
    return isinstance(key, str), key


def _check_several_arms(
    sizes: Counter[Any], spelling: dict[Any, Label], subject: str, treated: Any, control: Any
) -> None:
    common = ", ".join(f"{spelling[key]!r} in {count:,}" for key, count in sizes.most_common(5))
    found = f"{len(sizes):,} (rows: {common})"
    if len(sizes) > MAX_ARMS:
        dose = not any(isinstance(label_key(key), str) for key, _ in sizes.most_common(MAX_ARMS))
        advice = "A continuous dose is not modelled; group it into levels" if dose else "Merge some of them"
        allowed = "two values" if control is None else f"at most {MAX_ARMS} values"
        raise InputError(f"{subject} must have {allowed}, but has {found}. {advice}")
    if control is None:
        raise InputError(
            f"{subject} must have two values, but has {found}. If each is an arm, name the one to compare "
            "with in the option `control`"
        )
    if treated is not None:
        raise InputError(f"{subject} has {len(sizes)} arms, so give `control` without `treated`")


def _control_key(spelling: dict[Any, Label], subject: str, treated: Any, control: Any) -> Any:
    values = listing(sorted(spelling.values(), key=label_order), MAX_ARMS)
    for option, label in (("treated", treated), ("control", control)):
        if label is not None and label_key(label) not in spelling:
            raise InputError(f"{subject} has the values {values}, but {option}={label!r}")
    if control is not None:
        if treated is not None and label_key(treated) == label_key(control):
            raise InputError(f"`treated` and `control` are both {control!r}; {subject} has {values}")
        return label_key(control)
    if treated is not None:
        return next(key for key in spelling if key != label_key(treated))
    for no, yes in EVIDENT_ARMS:
        if spelling.keys() == {no, yes}:
            return no
    raise InputError(f"{subject} has the values {values}; say which one is treated with the option `treated`")


def read_treatment(series: pd.Series, levels: tuple[Label, ...]) -> np.ndarray:
    """Each row's arm, as a position in `levels`. Arms may be absent."""
    subject = describe("treatment", str(series.name))
    codes, labels = factorize(series, subject)
    return _arms_of(labels, levels, subject)[codes]


def _arms_of(labels: list[Label], levels: tuple[Label, ...], subject: str) -> np.ndarray:
    arms = {label_key(level): arm for arm, level in enumerate(levels)}
    if others := [label for label in labels if label_key(label) not in arms]:
        raise InputError(f"{subject} must be {' or '.join(map(repr, levels))}, but has {listing(others)}")
    return np.array([arms[label_key(label)] for label in labels], dtype=np.int64)


def read_outcome(series: pd.Series) -> np.ndarray:
    """A fresh float64 outcome. Yes and true count as 1, no and false as 0."""
    subject = describe("outcome", str(series.name))
    check_complete(series, subject)
    if series.dtype.kind in "OU":
        codes, labels = factorize(series, subject)
        if (answers := yes_no(labels)) is not None:
            return answers[codes]
        if len(labels) == 2 and all(isinstance(label_key(label), str) for label in labels):
            raise InputError(
                f"{subject} has the labels {listing(labels)}; code the event as 1, true or yes, "
                "and its absence as 0, false or no"
            )
    values = without_rounding_noise(as_numbers(series, subject))
    check_magnitude(values, subject)
    return values


def yes_no(labels: list[Label]) -> np.ndarray | None:
    """1.0 or 0.0 for each label, or None unless all are spellings of yes and no."""
    answers = [YES_NO_VALUES.get(label_key(label)) for label in labels]
    return None if None in answers else np.array(answers, dtype=float)


def check_outcome_varies(lowest: float, highest: float, rows: int, name: str) -> None:
    if lowest == highest:
        raise InputError(f"{describe('outcome', name)} is constant: {lowest:g} in all {rows:,} rows")


def is_binary(y: np.ndarray) -> bool:
    return bool(((y == 0) | (y == 1)).all())


def factorize(series: pd.Series, subject: str) -> tuple[np.ndarray, list[Any]]:
    """Each row's code, and each code's label as a plain Python value. Gaps and blank text are refused."""
    check_complete(series, subject)
    try:
        noisy = series.dtype == np.float64
        codes, uniques = pd.factorize(without_rounding_noise(series.to_numpy()) if noisy else series)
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
