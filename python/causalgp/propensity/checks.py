"""Checks of options and per-row arguments that the propensity methods share."""

from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from causalgp.errors import InputError, warn
from causalgp.inputs import Cohort, row_vector
from causalgp.separation import Separation


def check_count(name: str, value: Any, minimum: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise InputError(f"{name} must be a whole number of at least {minimum}; got {value!r}.")


def check_positive(name: str, value: Any) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < np.inf:
        raise InputError(f"{name} must be a positive number; got {value!r}.")


def row_numbers(values: Any, cohort: Cohort, name: str) -> np.ndarray:
    """One finite float per row, in a new array."""
    vector = row_vector(values, cohort, name)
    if vector.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold numbers, but starts with {vector[0]!r}.")
    return vector.astype(np.float64, copy=False)


def row_labels(values: Any, cohort: Cohort, name: str) -> np.ndarray:
    """One code in 0, 1, ... per row, equal where the labels are equal."""
    return pd.factorize(row_vector(values, cohort, name))[0]


def caution(notes: list[str], message: str) -> None:
    """Warn now, and keep the message for the result so that it outlives the console."""
    warn(message)
    notes.append(message)


def note_separation(separation: Separation, notes: list[str]) -> None:
    """For when no score of 0 or 1 reveals it: a smoothed classifier's, or none at all."""
    if separation.cause:
        caution(notes, f"Some rows have no counterpart in the other arm: {separation.cause}.")
