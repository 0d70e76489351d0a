"""Which arms are compared: by `compare`, by EconML's T0 and T1, and in its marginal effects."""

from typing import Any

import numpy as np

from causalgp.errors import InputError, listing
from causalgp.inputs.containers import as_series
from causalgp.inputs.labels import MAX_ARMS, Label, label_key, read_treatment


def contrast_arms(T0: Any, T1: Any, levels: tuple[Label, ...], rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The positions in `levels` that each row moves from and to, as two arrays of one length.

    Each argument is None (the control for T0; for T1, the other of two arms), one label, or a label per row.
    Where the fitted labels are words, 0, 1, ... also stand for the arms in order, as EconML's tools assume.
    A single row takes any number of labels.
    """
    if T1 is None and len(levels) > 2:
        raise InputError(
            f"There are {len(levels)} arms ({listing(levels, MAX_ARMS)}), so name the pair: give T1, and T0 "
            "unless it is the control, or use compare(a, b)"
        )
    start = np.zeros(1, dtype=int) if T0 is None else _arms(T0, "T0", levels)
    end = np.ones(1, dtype=int) if T1 is None else _arms(T1, "T1", levels)
    if len({rows, len(start), len(end)} - {1}) > 1:
        raise InputError(
            f"T0 and T1 must each be one value or one per row, but have {len(start):,} and {len(end):,} "
            f"for {rows:,} rows"
        )
    start, end = np.broadcast_arrays(start, end)
    return start, end


def arm_pair(a: Any, b: Any, levels: tuple[Label, ...]) -> tuple[int, int]:
    """The positions of the (control, treated) sides, when the arm `a` is compared with the arm `b`."""
    keys = [label_key(level) for level in levels]
    if not (label_key(a) in keys and label_key(b) in keys and label_key(a) != label_key(b)):
        raise InputError(f"compare needs two of the arms {listing(levels, MAX_ARMS)}; got {a!r} and {b!r}")
    return keys.index(label_key(b)), keys.index(label_key(a))


def sorted_arms(levels: tuple[Label, ...]) -> list[Label]:
    """The labels as EconML orders them. The first is the baseline of its marginal effects."""
    return sorted(levels, key=lambda level: (isinstance(level, str), level))


def _arms(values: Any, role: str, levels: tuple[Label, ...]) -> np.ndarray:
    series, _ = as_series([values] if np.ndim(values) == 0 else values, role)
    words = all(isinstance(label_key(level), str) for level in levels)
    coded = words and series.dtype.kind in "biuf"
    return read_treatment(series, tuple(range(len(levels))) if coded else levels)
