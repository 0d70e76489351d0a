"""Real studies to try the estimators on, and simulations whose true effects are known."""

from causalgp.datasets.designs import DESIGNS
from causalgp.datasets.simulation import Simulation, simulate, simulate_ihdp
from causalgp.datasets.studies import (
    NHEFS_COVARIATES,
    NSW_COVARIATES,
    load_ihdp_covariates,
    load_nhefs,
    load_nsw,
)

__all__ = [
    "DESIGNS",
    "NHEFS_COVARIATES",
    "NSW_COVARIATES",
    "Simulation",
    "load_ihdp_covariates",
    "load_nhefs",
    "load_nsw",
    "simulate",
    "simulate_ihdp",
]
