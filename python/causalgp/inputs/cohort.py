"""The validated, encoded data that every estimator is fitted on."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from causalgp.errors import InputError, listing
from causalgp.inputs import roles
from causalgp.inputs.containers import Table, as_series
from causalgp.inputs.encoding import Encoding, covariate_tables, describe_gaps, extents, learn_encoding
from causalgp.inputs.labels import (
    MAX_ARMS,
    Label,
    check_outcome_varies,
    describe,
    is_binary,
    label_key,
    learn_treatment,
    read_outcome,
)
from causalgp.inputs.leakage import refuse_outcome_copy
from causalgp.inputs.vectors import shared_index
from causalgp.schema import saved


@saved("Cohort")
@dataclass(frozen=True, eq=False, repr=False)
class Cohort:
    """Rows ready for an estimator. The arrays are the cohort's own, never views of the user's."""

    y: np.ndarray  # float64 (n,); the time if there is an `event`; None with no outcome, as in matching.
    arm: np.ndarray  # int64 (n,): positions in `levels`.
    x: np.ndarray  # float64 (n, d), C-ordered and unscaled: X's encoded columns, then W's.
    binary: bool  # The outcome is 0 or 1, and is neither a time nor a count with an exposure.
    index: pd.Index
    indexed: bool  # The index is the user's, not a count of the rows.
    outcome_name: str
    treatment_name: str
    levels: tuple[Label, ...]  # The arms' labels, the control first.
    encoding: Encoding
    event: np.ndarray | None = None  # bool (n,): False where the time is censored.
    exposure: np.ndarray | None = None  # float64 (n,), positive.
    clusters: np.ndarray | None = None  # int64 (n,): positions in `cluster_levels`, each of which occurs.
    cluster_levels: pd.Index | None = None  # Sorted.
    weights: np.ndarray | None = None  # float64 (n,): sampling weights with mean 1. Some may be 0.
    draws_gaps: bool = True  # False in a fit that knew gaps only as means, and must be asked likewise.
    longest_times: np.ndarray | None = None  # (K,): each arm's follow-up, once the rows are gone.

    def __len__(self) -> int:
        return len(self.arm)

    def __repr__(self) -> str:
        arms = f"{self.t.sum():,} treated" if len(self.levels) == 2 else f"{len(self.levels)} arms"
        return f"Cohort({len(self):,} rows, {arms}, {self.x.shape[1]:,} encoded columns)"

    @cached_property
    def t(self) -> np.ndarray:
        """Whether each row was treated. With more than two arms it raises, so that none are pooled."""
        if len(self.levels) > 2:
            raise InputError(
                f"This needs two arms, but {self.treatment_name} has {listing(self.levels, MAX_ARMS)}. "
                "Name the pair with compare(a, b) where the estimator has it, or keep one pair's rows"
            )
        return self.arm > 0

    @property
    def arm_sizes(self) -> np.ndarray:
        return np.bincount(self.arm, minlength=len(self.levels))

    @property
    def notes(self) -> tuple[str, ...]:
        """What every result from these rows should say: the contrast, unless it is 1 against 0, and gaps."""
        keys = tuple(map(label_key, self.levels))
        notes = []
        if len(keys) == 2 and keys != (0, 1):
            notes.append(
                f"The contrast is {self.treatment_name} = {self.levels[1]!r} against {self.levels[0]!r}."
            )
        if len(keys) > 2 and not any(isinstance(key, str) for key in keys):
            notes.append(
                f"{describe('treatment', self.treatment_name)} holds numbers, which are taken as unordered "
                "levels and not as a dose."
            )
        if counts := self.encoding.missing_counts:
            handling = (
                "left at their means"
                if self.y is None or not self.draws_gaps
                else "drawn given the other data"
            )
            notes.append(f"{describe_gaps(counts)} They are marked, and {handling}.")
        return tuple(notes)

    def take(self, rows: np.ndarray) -> Self:
        """The rows at these positions, or under this mask, with the same encoding and arms.

        Clusters are numbered afresh and weights scaled to mean 1 again. Arms are not checked.
        """
        columns = ("y", "arm", "x", "index", "event", "exposure", "clusters", "weights")
        parts = {name: values[rows] for name in columns if (values := getattr(self, name)) is not None}
        if self.cluster_levels is not None:
            present, parts["clusters"] = np.unique(parts["clusters"], return_inverse=True)
            parts["cluster_levels"] = self.cluster_levels[present]
        if self.weights is not None:
            parts["weights"] = unit_mean(parts["weights"])
        return replace(self, **parts)


def make_cohort(
    Y: Any,
    T: Any,
    X: Any,
    W: Any = None,
    *,
    treated: Any = None,
    control: Any = None,
    event: Any = None,
    exposure: Any = None,
    clusters: Any = None,
    sample_weight: Any = None,
) -> Cohort:
    """Validate and encode a data set. Y, X and W may each be None. No row is ever dropped.

    Naming the `control` allows more than two arms. With an `event`, Y is the time to it or to censoring.
    """
    tables = covariate_tables(X, W)
    optional = {"Y": Y, **dict(zip(roles.ROLES, (event, exposure, clusters, sample_weight), strict=True))}
    given = {role: values for role, values in optional.items() if values is not None}
    columns, index = _gather(tables, {**given, "T": T})
    rows = len(columns["T"])
    if rows == 0:
        raise InputError("The data have 0 rows")
    roles.check_roles(list(given), Y is not None)
    arm, levels = learn_treatment(columns["T"], treated, control)
    fields = read_responses(columns)
    y, outcome_name = fields["y"], "Y" if Y is None else str(columns["Y"].name)
    if y is not None and event is None and (exposure is None or not y.any()):
        check_outcome_varies(y.min(), y.max(), rows, outcome_name)
    if sample_weight is not None:
        fields["weights"] = unit_mean(fields["weights"])
    if clusters is not None:
        fields["clusters"], fields["cluster_levels"] = roles.read_clusters(columns["clusters"])
    _check_arms(arm, levels, fields.get("event"), fields.get("weights"), fields.get("clusters"))
    encoding, x = learn_encoding(tables, rows)
    cohort = Cohort(
        arm=arm,
        x=x,
        binary=y is not None and event is None and exposure is None and is_binary(y),
        index=pd.RangeIndex(rows) if index is None else index.copy(deep=True),
        indexed=index is not None,
        outcome_name=outcome_name,
        treatment_name=str(columns["T"].name),
        levels=levels,
        encoding=encoding,
        **fields,
    )
    refuse_outcome_copy(cohort)
    return cohort


def read_responses(columns: dict[str, pd.Series]) -> dict[str, Any]:
    """A cohort's `y`, and its `event`, `exposure` and unscaled `weights` if given, from columns by role."""
    fields: dict[str, Any] = {"y": None}
    if "event" in columns:
        fields.update(y=roles.read_time(columns["Y"]), event=roles.read_event(columns["event"]))
    elif "Y" in columns:
        fields["y"] = read_outcome(columns["Y"])
    if "exposure" in columns:
        roles.check_counts(fields["y"], columns["Y"])
        fields["exposure"] = roles.read_exposure(columns["exposure"])
    if "sample_weight" in columns:
        fields["weights"] = roles.read_weights(columns["sample_weight"])
    return fields


def unit_mean(weights: np.ndarray) -> np.ndarray:
    return weights / weights.mean() if weights.any() else weights


def _check_arms(
    arm: np.ndarray,
    levels: tuple[Label, ...],
    event: np.ndarray | None,
    weights: np.ndarray | None,
    clusters: np.ndarray | None,
) -> None:
    count = len(levels)
    used = slice(None) if weights is None else weights > 0
    pairs = None if clusters is None else pd.unique(clusters[used] * count + arm[used])
    roles.check_arms(
        levels,
        events=None if event is None else np.bincount(arm[used], event[used], count),
        weights=None if weights is None else np.bincount(arm[used], minlength=count),
        clusters=None if pairs is None else np.bincount(pairs % count, minlength=count),
    )


def _gather(tables: dict[str, Table], given: dict[str, Any]) -> tuple[dict[str, pd.Series], pd.Index | None]:
    """Each role's column, and the index that they share with the covariates."""
    sizes, columns = extents(tables), {}
    for role, values in given.items():
        columns[role], index = as_series(values, role)
        sizes[role] = (len(columns[role]), index)
    return columns, shared_index(sizes)
