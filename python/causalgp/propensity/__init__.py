"""Propensity scores, matching, strata, weights and covariate balance."""

from causalgp.propensity.adjustment import CovariateAdjustment
from causalgp.propensity.aipw import AIPW
from causalgp.propensity.balance_table import balance
from causalgp.propensity.first_table import table_one
from causalgp.propensity.matches import Matches
from causalgp.propensity.matching import match
from causalgp.propensity.matching_estimator import PropensityMatching
from causalgp.propensity.neighbors import NearestNeighbors
from causalgp.propensity.scores import propensity_score
from causalgp.propensity.stratification import Stratification
from causalgp.propensity.weighting import IPTW

__all__ = [
    "AIPW",
    "IPTW",
    "CovariateAdjustment",
    "Matches",
    "NearestNeighbors",
    "PropensityMatching",
    "Stratification",
    "balance",
    "match",
    "propensity_score",
    "table_one",
]
