"""Per-row values, and the check that all inputs describe the same rows."""

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np
import pandas as pd

from causalgp.errors import InputError
from causalgp.inputs.columns import as_numbers, check_magnitude
from causalgp.inputs.containers import as_series


class Rows(Protocol):
    """Rows with labels. `indexed` says whether the labels came from the user."""

    @property
    def index(self) -> pd.Index: ...
    @property
    def indexed(self) -> bool: ...


def shared_index(inputs: Mapping[str, tuple[int, pd.Index | None]]) -> pd.Index | None:
    """The index common to inputs given as role -> (length, index or None). Raises on any mismatch."""
    if len({length for length, _ in inputs.values()}) > 1:
        lengths = ", ".join(f"{role} has {length:,}" for role, (length, _) in inputs.items())
        raise InputError(f"The inputs have different numbers of rows: {lengths}")
    indexes = [(role, index) for role, (_, index) in inputs.items() if index is not None]
    if not indexes:
        return None
    first_role, first = indexes[0]
    for role, index in indexes[1:]:
        if index.equals(first):
            continue
        # Label by label, since `equals` also tells apart equal labels held in different dtypes.
        pairs = list(zip(index.tolist(), first.tolist(), strict=True))
        differing = [row for row, (ours, theirs) in enumerate(pairs) if (ours == theirs) is not True]
        if differing:
            ours, theirs = pairs[differing[0]]
            raise InputError(
                f"The index of {role} differs from that of {first_role} in {len(differing):,} of "
                f"{len(first):,} rows, first at position {differing[0]:,} ({ours!r} against {theirs!r}). "
                "Align them, or pass arrays to pair rows by position"
            )
    return first


def check_complete(series: pd.Series, subject: str) -> None:
    if gaps := int(series.isna().sum()):
        raise InputError(f"{subject} is missing in {gaps:,} of {len(series):,} rows; fill or drop them first")


def row_vector(values: Any, rows: Rows | pd.Index, name: str) -> np.ndarray:
    """A fresh (n,) array of per-row extras such as scores, weights or clusters, for a cohort or an index.

    Booleans and numbers keep their kind and anything else becomes objects. Gaps and infinities are refused.
    """
    series, index = as_series(values, name)
    labels, indexed = (rows, True) if isinstance(rows, pd.Index) else (rows.index, rows.indexed)
    shared_index({"the data": (len(labels), labels if indexed else None), name: (len(series), index)})
    check_complete(series, name)
    array = np.array(pd.Series(series.to_numpy(), copy=False).infer_objects())
    if array.dtype.kind == "f":
        array = as_numbers(series, name).copy()
        check_magnitude(array, name)
    return array


def row_mask(values: Any, rows: Rows | pd.Index, name: str = "subset") -> np.ndarray:
    """A boolean (n,) mask that selects at least one row."""
    mask = row_vector(values, rows, name)
    if mask.dtype.kind not in "biuf" or not ((mask == 0) | (mask == 1)).all():
        raise InputError(f"{name} must hold True or False for each row")
    if not mask.any():
        raise InputError(f"{name} selects none of the {len(mask):,} rows")
    return mask.astype(bool)
