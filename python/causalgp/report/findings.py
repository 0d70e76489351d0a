"""What an analysis found. Effects are in the outcome's units: proportions, not percent, for a risk."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd

from causalgp.errors import InputError, listing
from causalgp.estimate import Estimate
from causalgp.gp import CMGP
from causalgp.inputs.labels import MAX_ARMS, Label, label_key
from causalgp.report.heterogeneity import Heterogeneity
from causalgp.report.measure import Measure
from causalgp.report.question import Question
from causalgp.report.rule import Rule
from causalgp.report.survival import Survival
from causalgp.report.units import Units


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Comparison:
    """One arm, here called treated, against the control."""

    question: Question
    measure: Measure
    treated: Label
    control: Label
    is_only: bool  # The study has no third arm.

    in_treated_arm: np.ndarray  # Of the two arms' rows, as is `score`.
    score: np.ndarray  # The chance of the treated arm, given one of the two.
    overlap: pd.DataFrame
    balance: pd.DataFrame
    weighting: str | None  # The estimand of the weights behind `smd_weighted`.
    matching: str | None

    average: Estimate  # The answer: for the estimand that was asked for, and the whole population.
    ratio: Estimate | None
    hazard_ratio: Estimate | None
    averages: pd.DataFrame

    effects: pd.DataFrame  # Of every input row, under the input's index.
    overall: Estimate  # The average over the analysed rows, which the groups divide.
    spread: pd.DataFrame
    drivers: pd.DataFrame
    profiles: pd.DataFrame
    subgroups: pd.DataFrame

    heterogeneity: Heterogeneity | None
    e_values: pd.DataFrame | None
    placebo: Estimate | None
    skipped: dict[str, str]  # The reason, for each method or check that these data do not allow.

    @property
    def fitted_effects(self) -> pd.DataFrame:
        return self.effects[self.effects["used"]]

    @property
    def units(self) -> Units:
        return Units.for_estimate(self.average, self.measure.proportion, self.measure.unit)

    @property
    def name(self) -> str:
        return f"{self.arm_name(self.treated)} against {self.control}"

    def arm_name(self, arm: Label) -> str:
        """A number alone would not be read as an arm."""
        return str(arm) if isinstance(label_key(arm), str) else f"{self.question.treatment} = {arm}"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Findings:
    """What concerns the whole study, and a `Comparison` for each arm but the control.

    `findings[arm]` is that arm's comparison. With two arms, its tables are attributes of the findings too.
    """

    question: Question
    measure: Measure
    model: CMGP  # For a censored time, its view at the horizon.

    covariates: pd.DataFrame  # Of the rows used.
    classical_covariates: list[str]  # Those of the other methods: all, unless they are very many.
    withheld: list[str]  # Covariates that no table shows, since they would single out a few rows.
    identifiers: pd.DataFrame  # Of every input row.
    counts: pd.DataFrame
    arms: pd.DataFrame
    table_one: pd.DataFrame
    table_one_weighting: str | None

    comparisons: list[Comparison]
    effects: pd.DataFrame  # The comparisons' side by side, with any recommended arm.
    survival: Survival | None
    rule: Rule | None

    skipped: dict[str, str]  # With two arms, the comparison's are included.
    notes: list[str]
    warnings: list[str]  # Those of the notes that are cautions too.

    def __getitem__(self, arm: Any) -> Comparison:
        for comparison in self.comparisons:
            if label_key(comparison.treated) == label_key(arm):
                return comparison
        raise InputError(f"{arm!r} is not among the arms compared with the control, {self._compared}")

    def __getattr__(self, name: str) -> Any:
        if name in (field.name for field in fields(Comparison)) or isinstance(
            vars(Comparison).get(name), property
        ):
            return getattr(self.comparison, name)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    @property
    def comparison(self) -> Comparison:
        if len(self.comparisons) > 1:
            raise InputError(
                f"Several arms are compared with the control; choose analysis[arm] from {self._compared}"
            )
        return self.comparisons[0]

    @property
    def title(self) -> str:
        question = self.question
        treatment = question.captions.treatment_name or question.label(question.treatment)
        return question.captions.title or f"The effect of {treatment} on {self.measure.name}"

    @property
    def _compared(self) -> str:
        return listing((comparison.treated for comparison in self.comparisons), MAX_ARMS)
