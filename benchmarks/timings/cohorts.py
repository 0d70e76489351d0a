"""Cohorts of each kind at any size, and the two peers that most timings share."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from pages import SEED

from causalgp.datasets import Sample, draw_scenario

COLUMNS = 15
OUTCOMES = {
    "Continuous": "smooth",
    "Binary": "binary",
    "Count": "visits",
    "Non-negative": "costs_with_zeros",
    "Censored": "crossing_hazards",
    "Four arms": "doses",
}


def draw(design: str, rows: int, columns: int = COLUMNS, seed: int = SEED) -> Sample:
    """Irrelevant columns bring the scenario's own up to `columns`."""
    sample = draw_scenario(design, rows, seed)
    more = np.random.default_rng(seed).standard_normal((rows, columns - sample.x.shape[1]))
    return replace(sample, x=np.hstack([sample.x, more]))


def fit_forest(sample: Sample) -> Any:
    from econml.dml import CausalForestDML

    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        return CausalForestDML(discrete_treatment=True, random_state=0).fit(sample.y, sample.t, X=sample.x)
