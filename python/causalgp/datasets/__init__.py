"""Real studies to try the estimators on, and simulations whose true effects are known."""

from causalgp.datasets.designs import DESIGNS
from causalgp.datasets.scenarios import FAMILIES, SCENARIOS, Sample, draw_scenario, population_effect
from causalgp.datasets.simulation import Simulation, simulate, simulate_ihdp
from causalgp.datasets.studies import (
    INSURANCE_COVARIATES,
    NHEFS_COVARIATES,
    NSW_COVARIATES,
    load_ihdp_covariates,
    load_insurance,
    load_nhefs,
    load_nhefs_survival,
    load_nsw,
)

__all__ = [
    "DESIGNS",
    "FAMILIES",
    "INSURANCE_COVARIATES",
    "NHEFS_COVARIATES",
    "NSW_COVARIATES",
    "SCENARIOS",
    "Sample",
    "Simulation",
    "draw_scenario",
    "load_ihdp_covariates",
    "load_insurance",
    "load_nhefs",
    "load_nhefs_survival",
    "load_nsw",
    "population_effect",
    "simulate",
    "simulate_ihdp",
]
