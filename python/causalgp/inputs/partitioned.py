"""A cohort too large for memory: validated and encoded as a whole, and visited in pieces."""

import operator
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd

from causalgp.errors import InputError
from causalgp.inputs.cohort import Cohort, read_responses
from causalgp.inputs.containers import as_table
from causalgp.inputs.encoding import Encoding
from causalgp.inputs.labels import (
    Label,
    check_outcome_varies,
    describe,
    label_key,
    learn_arms,
    read_treatment,
)
from causalgp.inputs.leakage import refuse_outcome_copy
from causalgp.inputs.roles import ROLES, check_arms, check_roles, read_clusters, sort_clusters
from causalgp.inputs.sources import open_source
from causalgp.inputs.survey import ArmSurvey, Survey

_ENCODED_CELLS = 8_000_000  # At once, however large a partition is.
_ROW_FIELDS = ("y", "arm", "x", "event", "exposure", "clusters", "weights")


class PartitionedCohort:
    """Making one reads the data once, and checks and learns what `make_cohort` would from all the rows.

    The arguments after `data`, but for `treated` and `control`, name its columns.
    """

    def __init__(
        self,
        data: Any,
        outcome: str,
        treatment: str,
        X: Any,
        W: Any,
        treated: Any = None,
        control: Any = None,
        *,
        event: str | None = None,
        exposure: str | None = None,
        clusters: str | None = None,
        sample_weight: str | None = None,
    ) -> None:
        optional = zip(ROLES, (event, exposure, clusters, sample_weight), strict=True)
        given = {role: name for role, name in optional if name is not None}
        check_roles(list(given), has_outcome=True)
        roles = _covariate_roles(outcome, treatment, X, W, given)
        covariates = [name for names in roles.values() for name in names]
        names = {"Y": outcome, "T": treatment, **given}
        self._source = open_source(data, list(dict.fromkeys([*names.values(), *covariates])))
        survey = self._source.total(lambda frame, _: Survey.of(frame, names, covariates, control))
        if not (rows := survey.outcome.seen):
            raise InputError("The data have 0 rows")
        counts = sum(survey.treatments, Counter())
        levels = learn_arms(counts, describe("treatment", treatment), treated, control)
        if event is None and (exposure is None or survey.outcome.highest == 0):
            check_outcome_varies(survey.outcome.lowest, survey.outcome.highest, rows, outcome)
        arms = _by_arm(survey.arms, levels, ArmSurvey())
        check_arms(
            levels,
            events=None if event is None else np.array([arm.events for arm in arms]),
            weights=np.array([arm.rows for arm in arms]),
            clusters=None if clusters is None else np.array([len(arm.clusters) for arm in arms]),
        )
        starts = np.cumsum([_by_arm(counts, levels, 0) for counts in (Counter(), *survey.treatments)], axis=0)
        self.binary = survey.binary
        self.arm_sizes: np.ndarray = starts[-1]  # The control first.
        self.cluster_levels = None if clusters is None else sort_clusters(list(survey.clusters))
        encoding, mean_weight = survey.encoding(roles), survey.total_weight / rows
        self._reader = _Reader(names, levels, encoding, self.binary, self.cluster_levels, mean_weight, starts)

    def __len__(self) -> int:
        return int(self.arm_sizes.sum())

    def take(self, ranks: Sequence[np.ndarray]) -> Cohort:
        """The rows with these ranks in each arm, indexed by row number."""
        pieces = self._source.total(partial(self._reader.take, [np.sort(arm) for arm in ranks]))
        fields: dict[str, Any] = {
            name: np.concatenate([getattr(piece, name) for piece in pieces])
            for name in (*_ROW_FIELDS, "index")
            if getattr(pieces[0], name) is not None
        }
        joined = replace(pieces[0], index=pd.Index(fields.pop("index")), **fields)
        cohort = joined.take(np.arange(len(joined)))
        refuse_outcome_copy(cohort)
        return cohort

    def total[Result](self, function: Callable[[Cohort], Result]) -> Result:
        """The sum of `function(piece)` over pieces that hold each row once. A piece may be empty.

        A piece's clusters are positions among all `cluster_levels`, and weights have mean 1 over all rows.
        """
        return self._source.total(partial(self._reader.total, function))


@dataclass(frozen=True, eq=False)
class _Reader:
    """The part that travels to the workers."""

    names: dict[str, str]  # The column of each role.
    levels: tuple[Label, ...]
    encoding: Encoding
    binary: bool
    cluster_levels: pd.Index | None
    mean_weight: float
    starts: np.ndarray  # (partitions + 1, K): the rows of each arm before each partition.

    def take(self, ranks: Sequence[np.ndarray], frame: pd.DataFrame, number: int) -> list[Cohort]:
        arms, (start, stop) = self._arms(frame, number), self.starts[number : number + 2]
        chosen = [
            np.flatnonzero(arms == arm)[
                wanted[slice(*wanted.searchsorted([start[arm], stop[arm]]))] - start[arm]
            ]
            for arm, wanted in enumerate(ranks)
        ]
        rows = np.sort(np.concatenate(chosen))
        return [self._encode(frame.take(rows), arms[rows], pd.Index(start.sum() + rows))]

    def total[Result](self, function: Callable[[Cohort], Result], frame: pd.DataFrame, number: int) -> Result:
        arms, step = self._arms(frame, number), _ENCODED_CELLS // len(self.encoding.names)
        index = pd.RangeIndex(*self.starts[number : number + 2].sum(axis=1))
        spans = (slice(start, start + step) for start in range(0, max(len(frame), 1), step))
        pieces = (self._encode(frame.iloc[rows], arms[rows], index[rows]) for rows in spans)
        return reduce(operator.add, map(function, pieces))

    def _arms(self, frame: pd.DataFrame, number: int) -> np.ndarray:
        arms = read_treatment(frame[self.names["T"]], self.levels)
        expected = np.diff(self.starts[number : number + 2], axis=0).ravel()
        if not np.array_equal(np.bincount(arms, minlength=len(self.levels)), expected):
            raise _rows_changed()
        return arms

    def _encode(self, frame: pd.DataFrame, arms: np.ndarray, index: pd.Index) -> Cohort:
        x, _ = self.encoding.transform_tables({role: as_table(frame, role) for role in self.encoding.blocks})
        fields = read_responses({role: frame[name] for role, name in self.names.items()})
        if "weights" in fields:
            fields["weights"] /= self.mean_weight
        if self.cluster_levels is not None:
            codes, labels = read_clusters(frame[self.names["clusters"]])
            fields["clusters"] = self.cluster_levels.get_indexer(labels)[codes]
            if (fields["clusters"] < 0).any():
                raise _rows_changed()
        return Cohort(
            arm=arms,
            x=x,
            binary=self.binary,
            index=index,
            indexed=True,
            outcome_name=self.names["Y"],
            treatment_name=self.names["T"],
            levels=self.levels,
            encoding=self.encoding,
            cluster_levels=self.cluster_levels,
            **fields,
        )


def _rows_changed() -> InputError:
    return InputError(
        "The rows changed between two readings. Keep the files as they are during the fit, "
        "and seed or persist any random step in a Dask frame"
    )


def _by_arm(parts: Mapping[Label, Any], levels: tuple[Label, ...], zero: Any) -> list[Any]:
    """The sum, for each arm, of the parts under its spellings."""
    return [
        sum((part for label, part in parts.items() if label_key(label) == label_key(level)), zero)
        for level in levels
    ]


def _covariate_roles(
    outcome: Any, treatment: Any, X: Any, W: Any, others: Mapping[str, Any]
) -> dict[str, list[str]]:
    """The names in X and in W. A name in both counts once, in X."""
    given = {"outcome": [outcome], "treatment": [treatment], "X": _names(X), "W": _names(W)}
    given |= {role: [name] for role, name in others.items()}
    for role, names in given.items():
        if wrong := [name for name in names if not isinstance(name, str)]:
            raise InputError(
                f"{role} must name columns of the data, as text; got a {type(wrong[0]).__name__}"
            )
    x, w = dict.fromkeys(given["X"]), dict.fromkeys(given["W"])
    if not (x or w):
        raise InputError("X or W must name at least one covariate")
    if outcome == treatment or {outcome, treatment} & {*x, *w}:
        raise InputError(
            f"The outcome {outcome!r} and the treatment {treatment!r} can each have only one role"
        )
    if others.get("event") in {outcome, treatment, *x, *w}:
        raise InputError(f"The event {others['event']!r} is part of the outcome, and can have no other role")
    roles = {"X": list(x), "W": [name for name in w if name not in x]}
    return {role: names for role, names in roles.items() if names}


def _names(names: Any) -> list[Any]:
    if names is None:
        return []
    return list(names) if isinstance(names, list | tuple | pd.Index | np.ndarray) else [names]
