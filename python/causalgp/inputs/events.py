"""A column with two values, such as 1 for yes and 2 for no, as 1 for the event and 0 for its absence."""

from typing import Any

import pandas as pd

from causalgp.errors import InputError, listing
from causalgp.inputs.labels import MAX_SPELLINGS, YES_NO_VALUES, label_key, label_order


def as_event(series: pd.Series, value: Any = None, flag: str = "event_value=") -> pd.Series:
    """1 where the column has `value`, 0 where it has its other value, and NaN for gaps.

    Without `value`, a column that is 0/1, yes/no or not two-valued comes back as it is. `flag` names the
    option in messages.
    """
    found = series.dropna().unique()
    if value is None and len(found) > MAX_SPELLINGS:
        return series
    keys = {label: label_key(label) for label in found.tolist()}
    shown = listing(sorted({str(label).removesuffix(".0") for label in keys}, key=label_order))
    if value is None:
        if len(set(keys.values())) != 2 or set(keys.values()) <= YES_NO_VALUES.keys():
            return series
        raise InputError(f"Column {series.name!r} has the values {shown}. Say which is the event with {flag}")
    if len(set(keys.values())) > 2 or label_key(value) not in keys.values():
        raise InputError(
            f"Column {series.name!r} has the values {shown}, but {flag} needs two, with {value!r} among them"
        )
    events = {label: float(key == label_key(value)) for label, key in keys.items()}
    return series.map(events).astype("float64")
