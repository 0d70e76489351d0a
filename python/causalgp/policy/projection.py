"""The best linear summary of an effect."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtr

from causalgp.errors import InputError, listing
from causalgp.estimate import critical_value
from causalgp.inputs import Cohort, Encoding
from causalgp.inputs.encoding import covariate_tables, extents, learn_encoding
from causalgp.inputs.vectors import shared_index
from causalgp.policy.covariates import find_columns
from causalgp.policy.model import ScoredModel
from causalgp.policy.regression import regress

_LEAST_NOVELTY = 1e-11  # The share of a term's length below which the terms before it already hold it.


def linear_projection(model: ScoredModel, covariates: Any = None, *, alpha: float = 0.05) -> pd.DataFrame:
    """The least-squares line of the effect on `covariates`, whether or not the effect is linear.

    `covariates` is a table of the fitted rows, or names of the model's columns; by default, all of X. The
    result has a row for each term, with its estimate, stderr, lower, upper and p_value. A category's terms
    are against its first level. With several arms, the index also names the arm that is compared with the
    control.
    """
    critical_value(alpha)
    cohort = model.cohort_
    names, design = _design(cohort, covariates)
    scores = model.robust_scores()
    estimate, stderr, freedom = regress(design, scores[:, 1:] - scores[:, :1], cohort)
    half = np.array([[critical_value(alpha, each)] for each in freedom]) * stderr
    with np.errstate(divide="ignore", invalid="ignore"):
        p_value = 2 * stdtr(freedom[:, None], -np.abs(estimate) / stderr)
    columns = {
        "estimate": estimate,
        "stderr": stderr,
        "lower": estimate - half,
        "upper": estimate + half,
        "p_value": p_value,
    }
    index = pd.MultiIndex.from_product([list(model.arms_)[1:], names], names=["arm", "term"])
    table = pd.DataFrame({name: values.T.ravel() for name, values in columns.items()}, index)
    return table if scores.shape[1] > 2 else table.droplevel("arm")


def _design(cohort: Cohort, covariates: Any) -> tuple[list[str], np.ndarray]:
    if covariates is None or _are_names(covariates, len(cohort)):
        encoding, x, chosen = cohort.encoding, cohort.x, find_columns(cohort.encoding, covariates)
    else:
        tables = covariate_tables(covariates, None)
        own = (len(cohort), cohort.index if cohort.indexed else None)
        shared_index({"the fitted data": own, "covariates": extents(tables)["X"]})
        encoding, x = learn_encoding(tables, len(cohort))
        chosen = find_columns(encoding, None)
    terms = _terms(encoding, chosen)
    names = ["intercept", *(encoding.names[j] for j in terms)]
    design = np.column_stack([np.ones(len(x)), x[:, terms]])
    _check_rank(design if cohort.weights is None else design[cohort.weights > 0], names)
    return names, design


def _are_names(covariates: Any, rows: int) -> bool:
    if isinstance(covariates, list | tuple):
        return len(covariates) != rows and all(map(np.isscalar, covariates))
    return isinstance(covariates, pd.Index) or np.isscalar(covariates)


def _terms(encoding: Encoding, chosen: Sequence[int]) -> list[int]:
    """These covariates' encoded columns and markers of gaps, but for each category's first level."""
    terms = []
    for column in (encoding.columns[j] for j in chosen):
        own = [j for j, source in enumerate(encoding.sources) if source == column.name]
        terms += own[1:] if column.levels and column.coded_levels == column.levels else own
    return terms


def _check_rank(design: np.ndarray, names: list[str]) -> None:
    if len(design) <= len(names):
        raise InputError(
            f"A line with {len(names):,} terms needs more than {len(design):,} rows; choose fewer"
        )
    novelty = np.abs(np.diag(np.linalg.qr(design, mode="r")))
    repeated = np.flatnonzero(novelty <= _LEAST_NOVELTY * np.linalg.norm(design, axis=0))
    if len(repeated):
        raise InputError(
            "These terms are constant or follow from those before them, so they have no slope of their own: "
            f"{listing(names[j] for j in repeated)}. Leave their covariates out"
        )
