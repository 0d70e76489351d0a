"""How alike the arms are, before and after adjustment: the balance table and a paper's first table."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from causalgp import propensity
from causalgp.inputs import Cohort, make_cohort
from causalgp.propensity.balance_table import cohort_balance, read_weights
from causalgp.report.privacy import FEWEST_SHOWN, too_few

BALANCED_SMD = 0.1
_ARMS = ("treated", "control")


def balance_table(
    cohort: Cohort, arm: int, shown: pd.DataFrame, stages: Mapping[str, np.ndarray]
) -> pd.DataFrame:
    """Each term's recorded means and shares missing, and its SMD before and under the weights of each stage.

    A category with two levels has one row, and a date none for its cycles.
    A mean that would describe only a few rows is NaN.
    """
    columns = ["covariate", "binary", *(f"{kind}_{side}" for kind in ("mean", "missing") for side in _ARMS)]
    if shown.columns.empty:
        return pd.DataFrame(columns=[*columns, "smd_before"]).rename_axis("term")
    pair = np.isin(cohort.arm, (0, arm))
    t, covariates = cohort.arm[pair] > 0, shown[pair].dropna(axis=1, how="all")
    sampling = None if cohort.weights is None else cohort.weights[pair]
    encoded = make_cohort(None, t, covariates, sample_weight=sampling)

    def under(weights: np.ndarray | None, rows: Cohort = encoded) -> pd.DataFrame:
        return cohort_balance(rows, read_weights(weights, rows), "pooled", ks=False)

    tables = {name: under(weights[pair]) for name, weights in stages.items()}
    first = next(iter(tables.values())) if tables else under(None)
    table = first[columns[:2]].assign(**{name: first[f"{name}_before"] for name in [*columns[2:], "smd"]})
    table = table.rename(columns={"smd": "smd_before"})
    for name, after in tables.items():
        table[f"smd_{name}"] = after["smd"].to_numpy()

    plain = first if sampling is None else under(None, replace(encoded, weights=None))
    for side, size in zip(_ARMS, (t.sum(), (~t).sum()), strict=True):
        recorded = (size * (1 - plain[f"missing_{side}_before"])).round().to_numpy()
        ones = (recorded * plain[f"mean_{side}_before"]).round().to_numpy()
        rare = table["binary"].to_numpy() & (too_few(ones) | too_few(recorded - ones))
        table[f"mean_{side}"] = table[f"mean_{side}"].mask(rare | too_few(recorded))
    source = table["covariate"]
    two_levels = [
        name for name, values in covariates.select_dtypes("category").items() if values.nunique() == 2
    ]
    dates = [name for name, values in covariates.items() if values.dtype.kind == "M"]
    mirrored = source.isin(two_levels) & source.duplicated(keep="last")
    return table[~(mirrored | (source.isin(dates) & source.duplicated() & ~table["binary"]))]


def first_table(
    cohort: Cohort, shown: pd.DataFrame, weights: np.ndarray | None, labels: Mapping[str, str]
) -> pd.DataFrame:
    """`causalgp.table_one` of the analysed rows."""
    if shown.columns.empty:
        return pd.DataFrame()
    arms = pd.Series(
        np.array(cohort.levels, dtype=object)[cohort.arm], shown.index, name=cohort.treatment_name
    )
    return propensity.table_one(
        arms,
        X=shown,
        weights=weights,
        sample_weight=cohort.weights,
        control=cohort.levels[0],
        labels={name: label for name, label in labels.items() if name in shown},
        min_rows=FEWEST_SHOWN,
    )
