"""What `make_cohort` learns from a whole table, as counts and sums that add across its partitions."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from causalgp.errors import InputError
from causalgp.inputs.cohort import read_responses
from causalgp.inputs.columns import (
    Column,
    check_level_count,
    check_magnitude,
    count_levels,
    declared_levels,
    kind_of,
    learn_levels,
    no_values,
    tally,
)
from causalgp.inputs.cycles import cycle_means, cycles_shown, day_counts
from causalgp.inputs.encoding import Block, Encoding, check_size
from causalgp.inputs.labels import MAX_SPELLINGS, Label, describe, factorize, is_binary, learn_arms
from causalgp.inputs.limits import check_encoded_shape
from causalgp.inputs.roles import read_clusters


@dataclass(frozen=True)
class ColumnSurvey:
    """The values seen in a column, gaps aside: their `levels` for a category, or else their sum and range."""

    name: str
    kind: str = "number"
    seen: int = 0
    total: float = 0.0
    lowest: float = np.inf
    highest: float = -np.inf
    levels: Counter[str] = field(default_factory=Counter)
    declared: tuple[str, ...] = ()
    days: Counter[int] = field(default_factory=Counter)  # Of a date, for its cycles.

    @classmethod
    def of_numbers(cls, name: str, values: np.ndarray, kind: str = "number") -> Self:
        if np.isnan(values.sum()):
            values = values[~np.isnan(values)]
        return cls(
            name, kind, len(values), values.sum(), values.min(initial=np.inf), values.max(initial=-np.inf)
        )

    @classmethod
    def of(cls, name: str, series: pd.Series) -> Self:
        subject = f"Column {name!r}"
        kind = kind_of(series, subject)
        if kind == "category":
            levels, declared = count_levels(series, subject), declared_levels(series)
            return cls(name, kind, levels.total(), levels=levels, declared=declared)
        values = Column(name, 0, kind).read(series)
        check_magnitude(values, subject)
        survey = cls.of_numbers(name, values, kind)
        return replace(survey, days=day_counts(values)) if kind == "date" else survey

    def __add__(self, other: ColumnSurvey) -> ColumnSurvey:
        if not (self.seen and other.seen):  # A partition of gaps says nothing of the column's kind.
            return self if self.seen else other
        if self.kind != other.kind:
            raise InputError(
                f"Column {self.name!r} is a {self.kind} in some partitions and a {other.kind} in others"
            )
        seen, levels = self.seen + other.seen, self.levels + other.levels
        check_level_count(f"Column {self.name!r}", len(levels), seen)
        return ColumnSurvey(
            self.name,
            self.kind,
            seen,
            self.total + other.total,
            min(self.lowest, other.lowest),
            max(self.highest, other.highest),
            levels,
            tuple(dict.fromkeys(self.declared + other.declared)),
            self.days + other.days,
        )

    def column(self, position: int, rows: int) -> Column:
        if not self.seen:
            raise no_values(self.name, rows)
        levels = learn_levels(self.levels, self.declared, self.name, rows) if self.levels else ()
        return Column(self.name, position, self.kind, levels, cycles_shown(self.days))

    def means(self, column: Column) -> list[float]:
        shares = [self.levels[level] / self.seen for level in column.coded_levels]
        mean = min(max(self.total / self.seen, self.lowest), self.highest)
        return shares or [mean, *cycle_means(self.days, column.cycles)]


@dataclass(frozen=True)
class ArmSurvey:
    """The rows with one spelling of a treatment. Those of weight zero are not counted."""

    rows: int = 0
    events: int = 0
    clusters: frozenset[Label] = frozenset()  # Two at most, which is all that an arm must have.

    def __add__(self, other: ArmSurvey) -> ArmSurvey:
        clusters = frozenset(list(self.clusters | other.clusters)[:2])
        return ArmSurvey(self.rows + other.rows, self.events + other.events, clusters)


@dataclass(frozen=True)
class Survey:
    treatments: tuple[Counter[Label], ...]  # Per partition.
    arms: dict[Label, ArmSurvey]
    outcome: ColumnSurvey
    binary: bool
    total_weight: float
    clusters: frozenset[Label]
    covariates: dict[str, ColumnSurvey]

    @classmethod
    def of(
        cls, frame: pd.DataFrame, names: Mapping[str, str], covariates: Sequence[str], control: Any
    ) -> Self:
        """`names` has the column of each role: "Y", "T" and the optional ones."""
        subject = describe("treatment", names["T"])
        codes, labels = factorize(frame[names["T"]], subject)
        counts = tally(codes, labels)
        if len(counts) > MAX_SPELLINGS:
            learn_arms(counts, subject, None, control)  # Refuses, before the counts pile up.
        fields = read_responses({role: frame[name] for role, name in names.items()})
        weights = fields.get("weights", np.ones(len(frame)))
        events = fields.get("event", np.zeros(len(frame), dtype=bool))
        clusters, cluster_levels = (
            read_clusters(frame[names["clusters"]]) if "clusters" in names else (None, pd.Index([]))
        )
        arms = dict.fromkeys(labels, ArmSurvey())
        for code, label in enumerate(labels):
            rows = (codes == code) & (weights > 0)
            some = [] if clusters is None else cluster_levels[pd.unique(clusters[rows])[:2]].tolist()
            arms[label] += ArmSurvey(int(rows.sum()), int(events[rows].sum()), frozenset(some))
        return cls(
            (counts,),
            arms,
            ColumnSurvey.of_numbers(names["Y"], fields["y"]),
            is_binary(fields["y"]) and not {"event", "exposure"} & names.keys(),
            weights.sum(),
            frozenset(cluster_levels.tolist()),
            {name: ColumnSurvey.of(name, frame[name]) for name in covariates},
        )

    def __add__(self, other: Survey) -> Survey:
        return Survey(
            self.treatments + other.treatments,
            self.arms | {label: self.arms.get(label, ArmSurvey()) + arm for label, arm in other.arms.items()},
            self.outcome + other.outcome,
            self.binary and other.binary,
            self.total_weight + other.total_weight,
            self.clusters | other.clusters,
            {name: column + other.covariates[name] for name, column in self.covariates.items()},
        )

    def encoding(self, roles: Mapping[str, Sequence[str]]) -> Encoding:
        """The encoding of the covariates, given the names in X and in W."""
        rows, blocks = self.outcome.seen, {}
        for role, names in roles.items():
            surveys = [self.covariates[name] for name in names]
            columns = tuple(survey.column(position, rows) for position, survey in enumerate(surveys))
            check_size(columns, 1)
            means = np.concatenate([self.covariates[column.name].means(column) for column in columns])
            gaps = {survey.name: rows - survey.seen for survey in surveys if survey.seen < rows}
            blocks[role] = Block(role, columns, len(columns), True, means, gaps)
        encoding = Encoding(blocks)
        check_encoded_shape(1, len(encoding.names))
        return encoding
