"""The validated, encoded data that every estimator is fitted on."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from causalgp.errors import InputError
from causalgp.inputs.containers import Table, as_series
from causalgp.inputs.encoding import Encoding, covariate_tables, describe_gaps, extents, learn_encoding
from causalgp.inputs.labels import (
    Label,
    check_outcome_varies,
    is_binary,
    label_key,
    learn_treatment,
    read_outcome,
)
from causalgp.inputs.vectors import shared_index


@dataclass(frozen=True, eq=False, repr=False)
class Cohort:
    """Rows ready for an estimator. The arrays are the cohort's own, never views of the user's."""

    y: np.ndarray  # float64 (n,); None if there is no outcome, as in matching.
    t: np.ndarray  # bool (n,)
    x: np.ndarray  # float64 (n, d), C-ordered and unscaled: X's encoded columns, then W's.
    binary: bool  # The outcome is 0 or 1.
    index: pd.Index
    indexed: bool  # The index is the user's, not a count of the rows.
    outcome_name: str
    treatment_name: str
    levels: tuple[Label, Label]  # (control, treated)
    encoding: Encoding

    def __len__(self) -> int:
        return len(self.t)

    def __repr__(self) -> str:
        return f"Cohort({len(self):,} rows, {self.t.sum():,} treated, {self.x.shape[1]:,} encoded columns)"

    @property
    def notes(self) -> tuple[str, ...]:
        """What every result from these rows should say: the contrast, unless it is 1 against 0, and gaps."""
        control, treated = self.levels
        notes = []
        if (label_key(control), label_key(treated)) != (0, 1):
            notes.append(f"The contrast is {self.treatment_name} = {treated!r} against {control!r}.")
        if counts := self.encoding.missing_counts:
            notes.append(describe_gaps(counts))
        return tuple(notes)

    def take(self, rows: np.ndarray) -> "Cohort":
        """The rows at these positions, or under this mask, with the same encoding. Arms are not checked."""
        y = self.y if self.y is None else self.y[rows]
        return replace(self, y=y, t=self.t[rows], x=self.x[rows], index=self.index[rows])


def make_cohort(Y: Any, T: Any, X: Any, W: Any = None, *, treated: Any = None) -> Cohort:
    """Validate and encode a data set. Y, X and W may each be None. No row is ever dropped."""
    outcome, treatment, tables, index = _gather(Y, T, X, W)
    rows = len(treatment)
    if rows == 0:
        raise InputError("The data have 0 rows")
    t, levels = learn_treatment(treatment, treated)
    y: Any = None
    if outcome is not None:
        y = read_outcome(outcome)
        check_outcome_varies(y.min(), y.max(), rows, str(outcome.name))
    encoding, x = learn_encoding(tables, rows)
    return Cohort(
        y=y,
        t=t,
        x=x,
        binary=y is not None and is_binary(y),
        index=pd.RangeIndex(rows) if index is None else index.copy(deep=True),
        indexed=index is not None,
        outcome_name="Y" if outcome is None else str(outcome.name),
        treatment_name=str(treatment.name),
        levels=levels,
        encoding=encoding,
    )


def _gather(
    Y: Any, T: Any, X: Any, W: Any
) -> tuple[pd.Series | None, pd.Series, dict[str, Table], pd.Index | None]:
    """The outcome, the treatment, the covariate tables and their common index."""
    tables = covariate_tables(X, W)
    sizes = extents(tables)
    outcome = None
    if Y is not None:
        outcome, index = as_series(Y, "Y")
        sizes["Y"] = (len(outcome), index)
    treatment, index = as_series(T, "T")
    sizes["T"] = (len(treatment), index)
    return outcome, treatment, tables, shared_index(sizes)
