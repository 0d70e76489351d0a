"""Rare levels in a model to share: their names are left out, and a label that it lacks may be any of them."""

import numpy as np

from causalgp.gaps.layout import covariates
from causalgp.gaps.rows import DRAWS, Rows
from causalgp.inputs import Cohort, Encoding
from causalgp.inputs.columns import Column
from causalgp.terms import rare_codes, recorded_values


def withhold_rare_levels(cohort: Cohort) -> dict[Column, Column]:
    """A stand-in for each category. A cohort without rows has had its rare levels withheld already."""
    encoding = cohort.encoding
    return {
        column: column.withholding(rare_codes(column, recorded_values(encoding, cohort.x, [j])))
        for j, column in enumerate(encoding.columns)
        if column.levels and len(cohort)
    }


def draw_withheld(rows: Rows, encoding: Encoding) -> Rows:
    """A row read as a category's first withheld level takes each of them in turn, as its draws."""
    choices = [
        covariate.columns.start + np.array(column.withheld)
        for column, covariate in zip(encoding.columns, covariates(encoding), strict=True)
        if len(column.withheld) > 1 and len(column.coded_levels) > 1
    ]
    if not choices:
        return rows
    unnamed = rows.x[:, [own[0] for own in choices]] == 1
    incomplete = np.flatnonzero(unnamed.any(axis=1) | ~rows.whole)
    draws = np.repeat(rows.x[incomplete, None], DRAWS, axis=1)
    draws[incomplete.searchsorted(rows.incomplete)] = rows.draws
    for own, asked in zip(choices, unnamed[incomplete].T, strict=True):
        turns = own[np.arange(DRAWS) * len(own) // DRAWS]
        draws[np.ix_(asked, np.arange(DRAWS), own)] = turns[:, None] == own
    return Rows(rows.x, incomplete, draws)
