"""EconML's T0 and T1 arguments."""

from typing import Any

import numpy as np

from causalgp.errors import InputError
from causalgp.inputs.containers import as_series
from causalgp.inputs.labels import Label, label_key, read_treatment


def contrast_sign(T0: Any, T1: Any, levels: tuple[Label, Label], rows: int) -> np.ndarray | float:
    """+1 where T0 → T1 goes from control to treated, −1 for the reverse and 0 for no change.

    Each is None (control for T0, treated for T1), one label, or a label per row. Where the fitted labels are
    words, 0 and 1 also stand for control and treated, as EconML's tools assume.
    A single row takes any number of labels.
    """
    if T0 is None and T1 is None:
        return 1.0
    start = np.zeros(1) if T0 is None else _arms(T0, "T0", levels)
    end = np.ones(1) if T1 is None else _arms(T1, "T1", levels)
    if len({rows, len(start), len(end)} - {1}) > 1:
        raise InputError(
            f"T0 and T1 must each be one value or one per row, but have {len(start):,} and {len(end):,} "
            f"for {rows:,} rows"
        )
    return end - start


def _arms(values: Any, role: str, levels: tuple[Label, Label]) -> np.ndarray:
    series, _ = as_series([values] if np.ndim(values) == 0 else values, role)
    words = all(isinstance(label_key(level), str) for level in levels)
    coded = words and series.dtype.kind in "biuf"
    return read_treatment(series, (0, 1) if coded else levels).astype(float)
