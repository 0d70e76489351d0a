"""The results of `analyze`."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from causalgp.estimate import Estimate
from causalgp.gp import CMGP
from causalgp.report.heterogeneity import Heterogeneity
from causalgp.report.units import Units


@dataclass(frozen=True)
class Captions:
    """Words for the report to use in place of column names. Each is the command-line option of that name."""

    title: str | None = None
    treatment_name: str | None = None  # Such as "quitting smoking".
    outcome_name: str | None = None
    unit: str | None = None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Analysis:
    """Every table of the report. Effects are in the outcome's units: risks, not percent, if it is binary."""

    model: CMGP
    captions: Captions
    alpha: float
    better: str | None
    random_state: int

    covariates: pd.DataFrame  # Of the rows used.
    identifiers: pd.DataFrame  # Of every input row.
    squares: list[str]
    left_out: dict[str, str]
    counts: pd.DataFrame

    score: np.ndarray  # The propensity score of each row used.
    overlap: pd.DataFrame
    balance: pd.DataFrame

    average: Estimate
    risk_ratio: Estimate | None
    averages: pd.DataFrame

    effects: pd.DataFrame  # Of every input row, under the input's index.
    spread: pd.DataFrame
    drivers: pd.DataFrame
    profiles: pd.DataFrame
    subgroups: pd.DataFrame

    heterogeneity: Heterogeneity | None
    e_values: pd.DataFrame | None
    placebo: Estimate | None

    skipped: dict[str, str]  # The reason, for each method or check that these data do not allow.
    notes: list[str]

    @property
    def fitted_effects(self) -> pd.DataFrame:
        return self.effects[self.effects["used"]]

    @property
    def units(self) -> Units:
        return Units.for_estimate(self.average, self.model.cohort_.binary, self.captions.unit)

    @property
    def outcome_name(self) -> str:
        cohort = self.model.cohort_
        name = self.captions.outcome_name or cohort.outcome_name
        return f"the probability of {name}" if cohort.binary else name

    @property
    def title(self) -> str:
        cohort, captions = self.model.cohort_, self.captions
        return captions.title or (
            f"The effect of {captions.treatment_name or cohort.treatment_name} "
            f"on {captions.outcome_name or cohort.outcome_name}"
        )

    def write(self, folder: str | PathLike[str]) -> None:
        """Write report.html, effects.csv, summary.json and model.cgp. A failure replaces none of them."""
        from causalgp.report.outputs import write_outputs  # It loads matplotlib.

        write_outputs(self, Path(folder))
