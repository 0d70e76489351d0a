"""Covariates as a tree takes them: one column each, with a category's codes, and NaN for gaps."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from causalgp.errors import InputError, listing
from causalgp.inputs import Encoding
from causalgp.inputs.containers import as_table
from causalgp.inputs.encoding import Block
from causalgp.terms import recorded_values


def reader_of(block: Block, chosen: Sequence[int]) -> Block:
    """A block that reads only these of its covariates, and leaves their gaps unfilled."""
    columns = tuple(block.columns[j] for j in chosen)
    unfilled = np.full(sum(len(column.encoded_names) for column in columns), np.nan)
    return replace(block, columns=columns, means=unfilled, missing_counts={})


def read_values(reader: Block, X: Any) -> np.ndarray:
    """As `recorded_values`, for the user's table."""
    if X is None:
        raise InputError("X is None; a rule keeps no rows, so give it the covariates")
    table = as_table(X, "X")
    if not reader.columns:
        return np.empty((table.shape[0], 0))
    return recorded_values(Encoding({"X": reader}), reader.transform(table)[0], range(len(reader.columns)))


def find_columns(encoding: Encoding, names: Any) -> list[int]:
    """The positions among the encoding's covariates of these names or positions in X; all of X's for None."""
    own = encoding.blocks["X"].columns if "X" in encoding.blocks else ()
    if names is None:
        return list(range(len(own)))
    wanted = [names] if isinstance(names, str | Integral) else list(names)
    known: dict[Any, int] = {column.position: j for j, column in enumerate(own)}
    known |= {column.name: j for j, column in enumerate(encoding.columns)}
    absent = [name for name in wanted if not isinstance(name, str | Integral) or name not in known]
    if absent:
        fitted = [column.name for column in encoding.columns]
        raise InputError(f"The model has no covariate {listing(absent)}; it has {listing(fitted, 10)}")
    return list(dict.fromkeys(known[name] for name in wanted))
