"""What `make_cohort` learns from a whole table, as counts and sums that add across its partitions."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from causalgp.errors import InputError
from causalgp.inputs.columns import (
    Column,
    check_level_count,
    check_magnitude,
    count_levels,
    declared_levels,
    kind_of,
    learn_levels,
    no_values,
)
from causalgp.inputs.cycles import cycle_means, cycles_shown, day_counts
from causalgp.inputs.encoding import Block, Encoding, check_size
from causalgp.inputs.labels import (
    MAX_SPELLINGS,
    Label,
    count_treatments,
    describe,
    is_binary,
    learn_arms,
    read_outcome,
)
from causalgp.inputs.limits import check_encoded_shape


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
    def of_numbers(cls, name: str, values: np.ndarray, kind: str = "number") -> "ColumnSurvey":
        if np.isnan(values.sum()):
            values = values[~np.isnan(values)]
        return cls(
            name, kind, len(values), values.sum(), values.min(initial=np.inf), values.max(initial=-np.inf)
        )

    @classmethod
    def of(cls, name: str, series: pd.Series) -> "ColumnSurvey":
        subject = f"Column {name!r}"
        kind = kind_of(series, subject)
        if kind == "category":
            levels, declared = count_levels(series, subject), declared_levels(series)
            return cls(name, kind, levels.total(), levels=levels, declared=declared)
        values = Column(name, 0, kind).read(series)
        check_magnitude(values, subject)
        survey = cls.of_numbers(name, values, kind)
        return replace(survey, days=day_counts(values)) if kind == "date" else survey

    def __add__(self, other: "ColumnSurvey") -> "ColumnSurvey":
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
class Survey:
    treatment_name: str
    treatments: tuple[Counter[Label], ...]  # Per partition.
    outcome: ColumnSurvey
    binary: bool
    covariates: dict[str, ColumnSurvey]

    @classmethod
    def of(cls, frame: pd.DataFrame, outcome: str, treatment: str, covariates: Sequence[str]) -> "Survey":
        counts = count_treatments(frame[treatment])
        if len(counts) > MAX_SPELLINGS:
            learn_arms(counts, describe("treatment", treatment), None)  # Refuses, before the counts pile up.
        y = read_outcome(frame[outcome])
        columns = {name: ColumnSurvey.of(name, frame[name]) for name in covariates}
        return cls(treatment, (counts,), ColumnSurvey.of_numbers(outcome, y), is_binary(y), columns)

    def __add__(self, other: "Survey") -> "Survey":
        return Survey(
            self.treatment_name,
            self.treatments + other.treatments,
            self.outcome + other.outcome,
            self.binary and other.binary,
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
