"""The table's rows: which are analysed, which only count in the population, and what a fit takes of them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from causalgp.errors import InputError, listing
from causalgp.inputs import Cohort, make_cohort
from causalgp.inputs.columns import as_numbers
from causalgp.inputs.events import as_event
from causalgp.report.privacy import holds_labels
from causalgp.report.question import Question

_ARGUMENT_ROLES = {
    "Y": "outcome",
    "T": "treatment",
    "event": "event",
    "exposure": "exposure",
    "clusters": "clusters",
    "sample_weight": "weights",
}


@dataclass(frozen=True, eq=False)
class Sample:
    """Masks are over the input's rows. The population is the rows with a treatment that are not trimmed."""

    data: pd.DataFrame
    question: Question
    arms: dict[str, Any]  # The `treated` and `control` options.
    trimmed: np.ndarray

    @classmethod
    def of(cls, data: Any, question: Question, arms: dict[str, Any], outcome_type: str) -> Self:
        frame = data.to_pandas() if hasattr(data, "to_pandas") else data
        if not isinstance(frame, pd.DataFrame):
            raise InputError(f"data must be a pandas or Polars frame; got {type(data).__name__}")
        question.check_columns(frame)
        if question.event or (question.exposure is None and outcome_type in ("auto", "binary")):
            name = question.event or question.outcome
            frame = frame.copy(deep=False)
            frame[name] = as_event(frame[name], question.event_value)
        elif question.event_value is not None:
            raise InputError("`event_value` is for an outcome with two values, or for the column `event`")
        sample = cls(frame, question, arms, np.zeros(len(frame), dtype=bool))
        if not sample.used.any():
            needed = listing([question.treatment, *question.outcome_columns])
            raise InputError(f"None of the {len(frame):,} rows has a value in each of {needed}")
        return sample

    @cached_property
    def assigned(self) -> np.ndarray:
        return self.data[self.question.treatment].notna().to_numpy()

    @cached_property
    def population(self) -> np.ndarray:
        return self.assigned & ~self.trimmed

    @cached_property
    def used(self) -> np.ndarray:
        return self.population & self.data[self.question.outcome_columns].notna().all(axis=1).to_numpy()

    @cached_property
    def design(self) -> Cohort:
        """The population's arms, clusters and weights."""
        given = self.arguments(self.population)
        drawn = {role: given[role] for role in ("clusters", "sample_weight") if role in given}
        return make_cohort(None, given["T"], None, **self.arms, **drawn)

    @property
    def observed(self) -> np.ndarray:
        """Which rows of the population have an outcome."""
        return self.used[self.population]

    @cached_property
    def known_probability(self) -> np.ndarray | None:
        """Each input row's chance of treatment, if the design fixed it."""
        given, column = self.question.probability, self.question.probability_column
        if given is None:
            return None
        if len(self.design.levels) > 2:
            raise InputError("`probability` is the chance of being treated, so it needs two arms")
        if column is None:
            return np.full(len(self.data), given, dtype=float)
        values = as_numbers(self.data[column], f"`probability` (the column {column!r})")
        if (wrong := self.assigned & ~((values > 0) & (values < 1))).any():
            raise InputError(
                f"`probability` (the column {column!r}) must lie strictly between 0 and 1, but is "
                f"{values[wrong][0]:g} in row {listing(self.data.index[wrong][:1].tolist())}"
            )
        return values

    @cached_property
    def covariates(self) -> pd.DataFrame:
        """Of every input row. A known probability that varies is among them: it drove the treatment."""
        names, column = list(self.question.covariates), self.question.probability_column
        if column is not None and self.data[column].nunique() > 1:
            names.append(column)
        return self.data[names]

    def arguments(self, rows: np.ndarray) -> dict[str, pd.Series]:
        """What every estimator's `fit` takes of these rows, but for the covariates."""
        columns = {argument: getattr(self.question, role) for argument, role in _ARGUMENT_ROLES.items()}
        return {argument: self.data[name][rows] for argument, name in columns.items() if name is not None}

    def recognised(self, rows: np.ndarray) -> pd.DataFrame:
        """These rows' covariates, with a gap for each level that no analysed row has."""
        covariates = self.covariates[rows].copy()
        for name, values in self.covariates.items():
            if holds_labels(values):
                covariates[name] = covariates[name].where(values[rows].isin(values[self.used].unique()))
        return covariates

    def trimmed_by(self, scores: np.ndarray) -> Self:
        """Without the rows whose chance of some arm is under `trim`. `scores` is (population, arms)."""
        trim, trimmed = self.question.trim, np.zeros(len(self.data), dtype=bool)
        trimmed[self.population] = scores.min(axis=1) < trim
        left = np.bincount(
            self.design.arm[(self.used & ~trimmed)[self.population]], minlength=scores.shape[1]
        )
        if left.min() < 2:
            raise InputError(
                f"trim={trim:g} leaves {left.min()} of the rows in the arm "
                f"{self.design.levels[left.argmin()]!r}; choose a smaller value"
            )
        return replace(self, trimmed=trimmed)
