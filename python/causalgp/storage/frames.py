"""pandas objects as plain containers of NumPy arrays, and back."""

from datetime import date
from typing import Any

import numpy as np
import pandas as pd

# Extension types whose values survive as plain labels. Any other is kept as objects.
_NULLABLE = {f"{kind}{bits}" for kind in ("Int", "UInt") for bits in (8, 16, 32, 64)} | {"Float32", "Float64"}
_NAMED_DTYPES = _NULLABLE | {"boolean", "str", "string", "object"}


def flatten(value: pd.Index | pd.Series | pd.DataFrame) -> dict[str, Any]:
    if isinstance(value, pd.DataFrame):
        columns = [_flatten_values(column) for _, column in value.items()]
        return {"type": "frame", "index": value.index, "labels": value.columns, "columns": columns}
    if isinstance(value, pd.MultiIndex):
        return {"type": "levels", "levels": [value.get_level_values(level) for level in range(value.nlevels)]}
    name = _label(value.name)
    if isinstance(value, pd.Series):
        return {"type": "series", "name": name, "index": value.index, "values": _flatten_values(value)}
    if isinstance(value, pd.RangeIndex):
        return {"type": "range", "name": name, "range": (value.start, value.stop, value.step)}
    return {"type": "index", "name": name, "values": _flatten_values(value)}


def rebuild(parts: dict[str, Any]) -> pd.Index | pd.Series | pd.DataFrame:
    match parts["type"]:
        case "frame":
            columns = dict(enumerate(map(_rebuild_values, parts["columns"])))
            frame = pd.DataFrame(columns, index=pd.RangeIndex(len(parts["index"])))
            return frame.set_axis(parts["index"], axis=0).set_axis(parts["labels"], axis=1)
        case "levels":
            return pd.MultiIndex.from_arrays(parts["levels"])
        case "series":
            return _rebuild_values(parts["values"]).set_axis(parts["index"]).rename(parts["name"])
        case "range":
            return pd.RangeIndex(*parts["range"], name=parts["name"])
        case "index":
            values = _rebuild_values(parts["values"])
            return pd.Index(values, dtype=values.dtype, tupleize_cols=False).rename(parts["name"])
    raise ValueError(f"unknown pandas object {parts['type']!r}")


def _flatten_values(values: pd.Index | pd.Series) -> tuple[Any, ...]:
    dtype, array = values.dtype, values.array
    if isinstance(dtype, pd.CategoricalDtype):
        return "category", array.codes, dtype.categories, bool(dtype.ordered)
    if isinstance(dtype, pd.DatetimeTZDtype):
        zone = getattr(dtype.tz, "key", None) or getattr(dtype.tz, "zone", None) or "UTC"
        return "zoned", array.tz_convert(None).to_numpy(), zone
    if isinstance(dtype, pd.PeriodDtype):
        return "period", array.asi8, array.freqstr
    if isinstance(dtype, pd.IntervalDtype):
        return "interval", array.left, array.right, array.closed
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return "array", values.to_numpy()
    labels = [_label(label) for label in values.tolist()]
    return "labels", labels, str(dtype) if str(dtype) in _NAMED_DTYPES else "object"


def _rebuild_values(parts: tuple[Any, ...]) -> pd.Series:
    match parts:
        case "category", codes, categories, ordered:
            return pd.Series(pd.Categorical.from_codes(codes, categories, ordered))
        case "zoned", moments, zone if not zone.startswith("dateutil/"):  # That would name a file to read.
            return pd.Series(moments).dt.tz_localize("UTC").dt.tz_convert(zone)
        case "period", ordinals, frequency:
            return pd.Series(pd.PeriodIndex.from_ordinals(ordinals, freq=frequency))
        case "interval", left, right, closed:
            return pd.Series(pd.IntervalIndex.from_arrays(left, right, closed))
        case "array", array:
            return pd.Series(array)
        case "labels", labels, dtype if dtype in _NAMED_DTYPES:
            return pd.Series(labels, dtype=dtype)
    raise ValueError("unknown kind of pandas values")


def _label(value: Any) -> Any:
    """A label that can be stored. One of an unusual type, such as a UUID, becomes its text."""
    if value is None or isinstance(value, str | int | float | np.number | np.bool_) or type(value) is date:
        return value
    if isinstance(value, tuple):
        return tuple(map(_label, value))
    return None if value is pd.NA or value is pd.NaT else str(value)
