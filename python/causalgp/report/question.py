"""What an analysis is asked: each column's part in it, and the settings."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any

import pandas as pd

from causalgp.errors import InputError, listing
from causalgp.estimate import check_choice, critical_value

DIRECTIONS = ("higher", "lower", None)
ESTIMANDS = ("ate", "att", "atc")
SURVIVAL_MEASURES = ("restricted_mean", "survival", None)


@dataclass(frozen=True)
class Captions:
    """Words for the report to use in place of column names. Each is the command-line option of that name."""

    title: str | None = None
    treatment_name: str | None = None  # Such as "quitting smoking".
    outcome_name: str | None = None  # For a censored time, the event: such as "death".
    unit: str | None = None


@dataclass(frozen=True, kw_only=True)
class Question:
    """`analyze` describes the fields. Settings that could not work are refused here, before any fit."""

    treatment: str
    outcome: str
    covariates: Sequence[str]
    event: str | None = None
    exposure: str | None = None
    clusters: str | None = None
    weights: str | None = None
    probability: str | float | None = None
    identifiers: Sequence[str] = ()

    event_value: Any = None
    estimand: str = "ate"
    trim: float | None = None
    horizon: float | None = None
    measure: str | None = None
    squares: Sequence[str] = ()
    subgroups: Sequence[str] = ()
    better: str | None = None
    policy: Sequence[str] = ()
    cost: float = 0.0
    network: bool = False
    alpha: float = 0.05
    random_state: int = 0

    captions: Captions = Captions()
    labels: Mapping[str, str] = field(default_factory=dict)
    left_out: Mapping[str, str] = field(default_factory=dict)
    reword: Callable[[str], str] = str

    def __post_init__(self) -> None:
        critical_value(self.alpha)
        check_choice("`better`", self.better, DIRECTIONS)
        check_choice("`estimand`", self.estimand, ESTIMANDS)
        check_choice("`measure`", self.measure, SURVIVAL_MEASURES)
        if not isinstance(self.random_state, Integral) or not 0 <= self.random_state < 2**32:
            raise InputError(f"The seed must be a whole number from 0 to 2³² − 1; got {self.random_state!r}")
        if self.trim is not None and not _between(self.trim, 0, 0.5):
            raise InputError(f"`trim` must lie strictly between 0 and 0.5, such as 0.05; got {self.trim!r}")
        if not isinstance(self.probability, str | None) and not _between(self.probability, 0, 1):
            raise InputError(
                f"`probability` must be a column, or lie strictly between 0 and 1; got {self.probability!r}"
            )
        if self.event is None and (self.horizon is not None or self.measure is not None):
            raise InputError("`horizon` and `measure` are for a censored time, so they need `event`")
        if self.better is None and (self.policy or self.cost):
            raise InputError("`policy` and `cost` are for the treatment rule, which needs `better`")

    @property
    def outcome_columns(self) -> list[str]:
        """A row's outcome is recorded if all of these are."""
        return [name for name in (self.outcome, self.event, self.exposure) if name is not None]

    @property
    def probability_column(self) -> str | None:
        return self.probability if isinstance(self.probability, str) else None

    def label(self, column: str) -> str:
        return self.labels.get(column) or column

    def check_columns(self, data: pd.DataFrame) -> None:
        design = [name for name in (self.clusters, self.weights, self.probability_column) if name is not None]
        modelled = [self.treatment, *self.outcome_columns, *self.covariates]
        names = pd.Index([*modelled, *dict.fromkeys([*design, *self.identifiers])], dtype=object)
        if others := [name for name in names if not isinstance(name, str)]:
            raise InputError(
                f"Column names must be text, not {listing(others)}; use data.rename(columns=str)"
            )
        if absent := [name for name in names if name not in data]:
            raise InputError(f"The data have no column {listing(absent)}")
        for labels, fault in (
            (names, "is given two roles"),
            (data[names.unique()].columns, "is there twice"),
        ):
            if labels.has_duplicates:
                raise InputError(f"Column {labels[labels.duplicated()][0]!r} {fault}")
        if not len(self.covariates):
            raise InputError("Name at least one covariate to adjust for")
        for option in ("squares", "subgroups", "policy"):
            if others := [name for name in getattr(self, option) if name not in self.covariates]:
                raise InputError(f"`{option}` must name covariates, but has {listing(others)}")
        for name in self.squares:
            if data[name].dtype.kind not in "iuf":
                raise InputError(f"Column {name!r} does not hold numbers, so it has no square")


def _between(value: object, low: float, high: float) -> bool:
    return isinstance(value, Real) and low < float(value) < high
