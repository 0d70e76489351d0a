"""Stop on faults of a file that would pass as data and change the answer, and say how to mend them."""

import numpy as np
import pandas as pd

from causalgp.errors import InputError, warn
from causalgp.files.table import option
from causalgp.inputs.columns import Column
from causalgp.inputs.repeats import find_repeats
from causalgp.inputs.strays import find_strays

_DECISIVE_REPEATS = 0.1  # Under this share, a 95% interval still covers in 92%.


def describe_strays(column: pd.Series) -> str | None:
    """The values that lie apart from the rest of a column of numbers or dates, with a row and a remedy."""
    if column.dtype.kind not in "fM":
        return None
    name, is_date = str(column.name), column.dtype.kind == "M"
    values = Column(name, 0, "date" if is_date else "number").read(column)
    strays = find_strays(values)
    if not len(strays):
        return None

    def show(value: float) -> str:
        return str(np.datetime64(int(np.floor(value)), "D")) if is_date else _shortest(value)

    apart = np.isin(values, strays)
    rest, shown = values[~apart], list(dict.fromkeys(map(show, strays)))
    return (
        f"Column {name!r}, row {column.index[apart.argmax()]}: {', '.join(shown)} "
        f"{'lies' if len(shown) == 1 else 'lie'} apart from the other values ({show(np.nanmin(rest))} to "
        f"{show(np.nanmax(rest))}) in {apart.sum():,} of {len(column):,} rows, and could decide the answer. "
        f"Correct a slip, or give {option('--missing', *(f'{name}={value}' for value in shown))} for a gap."
    )


def refuse_strays(column: pd.Series) -> None:
    if fault := describe_strays(column):
        raise InputError(f"{fault} Real values need {option('--keep', str(column.name))}.")


def check_repeats(frame: pd.DataFrame) -> None:
    repeats = find_repeats(frame)
    if repeats.empty:
        return
    fault = (
        f"{len(repeats):,} of {len(frame):,} rows repeat another in every column used, more than chance "
        "explains. They make the intervals too narrow: remove them, or name the column that identifies "
        "people in --clusters."
    )
    if len(repeats) >= _DECISIVE_REPEATS * len(frame):
        raise InputError(f"Row {repeats.index[0]} repeats row {repeats.iloc[0]}. In all, {fault}")
    warn(fault)


def _shortest(value: float) -> str:
    """As it was typed, even if it was stored in single precision."""
    with np.errstate(over="ignore"):
        single = np.float32(value)
    exact = float(single) == value and not value.is_integer()
    return str(single if exact else float(value)).removesuffix(".0")
