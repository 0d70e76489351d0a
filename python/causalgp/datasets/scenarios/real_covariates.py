"""Simulated treatments and outcomes on the shipped studies' rows, which are drawn with replacement."""

from collections.abc import Callable
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit

from causalgp.datasets.designs import Array
from causalgp.datasets.scenarios.sample import Rng, Sample, Scenario, assign, with_normal_noise
from causalgp.datasets.studies import (
    NHEFS_COVARIATES,
    NSW_COVARIATES,
    load_ihdp_covariates,
    load_nhefs,
    load_nsw,
)


@cache
def _study(load: Callable[[], pd.DataFrame]) -> pd.DataFrame:
    return load()


def _resample(rng: Rng, n: int, rows: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, Array]]:
    """The drawn rows, and each column or category's indicator as an array."""
    drawn = rows.iloc[rng.integers(len(rows), size=n)].reset_index(drop=True)
    return drawn, {name: column.to_numpy(float) for name, column in pd.get_dummies(drawn).items()}


def _nhefs(rng: Rng, n: int) -> Sample:
    x, v = _resample(rng, n, _study(load_nhefs)[NHEFS_COVARIATES])
    pack_years = np.log1p(v["smokeintensity"] * v["smokeyrs"] / 20) - 3
    older, idle = (v["age"] - 44) / 12, v["exercise_little or none"]
    t = assign(rng, -0.9 + 0.7 * older - 0.6 * pack_years + 0.8 * idle * (v["wt71"] > 75))
    control = 3 - 2 * older - 0.8 * older**2 + 1.5 * pack_years - 0.08 * np.maximum(v["wt71"] - 70, 0) - idle
    effect = 2 + 1.4 * np.sqrt(v["smokeintensity"] / 20) - 1.5 * (v["age"] > 55) + 1.2 * v["sex_male"]
    return with_normal_noise(rng, x, t, control, effect, 3.0)


def _ihdp(rng: Rng, n: int) -> Sample:
    x, v = _resample(rng, n, _study(load_ihdp_covariates).drop(columns="treat"))
    size, age, early = (v["bw"] - 1800) / 450, (v["momage"] - 25) / 6, (v["preterm"] - 7) / 2.7
    hardship = v["mom.lths"] - v["b.marr"] + 0.7 * v["cig"] - 0.5 * age
    t = assign(rng, -0.3 + 0.8 * hardship - 0.7 * size * (size < 0))
    control = 2 * np.tanh(size) - hardship - 0.4 * early * v["sex"] + 0.7 * v["site3"] + 0.02 * v["nnhealth"]
    return with_normal_noise(rng, x, t, control, 0.4 + 1.5 * expit(2 * size) + 0.6 * v["mom.lths"])


def _nsw(rng: Rng, n: int) -> Sample:
    x, v = _resample(rng, n, _study(load_nsw)[NSW_COVARIATES])
    earned, jobless = np.log1p((v["re74"] + v["re75"]) / 2000), v["re75"] == 0
    t = assign(rng, 0.2 - 0.9 * earned + 0.7 * jobless - 0.05 * (v["age"] - 25))
    control = 3 + 2.5 * earned + 0.35 * (v["educ"] - 10) - jobless + 1.5 * np.log(v["age"] / 25) + v["marr"]
    return with_normal_noise(rng, x, t, control, 1.8 - 0.7 * earned + 1.2 * (v["educ"] > 11), 2.0)


SCENARIOS = {
    "nhefs_covariates": Scenario("NHEFS's covariates, with text and ordered categories", _nhefs, 1200),
    "ihdp_covariates": Scenario("IHDP's covariates, most of them 0/1", _ihdp, 700),
    "nsw_covariates": Scenario("NSW's covariates, with earnings that are mostly zero", _nsw, 450),
}
