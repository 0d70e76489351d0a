"""Average effects within the levels or quartiles of a covariate."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from causalgp.gp import CMGP
from causalgp.report.effects import estimate_row

_QUANTILES = 4
_MOST_LEVELS = 6
_COLUMNS = ["covariate", "group", "centre", "rows", "treated", "effect", "lower", "upper", "stderr"]


def subgroup_table(model: CMGP, covariates: pd.DataFrame, names: Sequence[str], alpha: float) -> pd.DataFrame:
    """A row per group of the fitted rows. `centre` is the median of a range, and missing for a level."""
    rows = [
        {
            "covariate": name,
            "group": label,
            "centre": centre,
            "rows": int(members.sum()),
            "treated": int(model.cohort_.t[members].sum()),
            **estimate_row(model.average_effect(subset=members), alpha),
        }
        for name in names
        for label, centre, members in split(covariates[name])
    ]
    return pd.DataFrame(rows, columns=_COLUMNS)


def split(values: pd.Series) -> list[tuple[str, object, np.ndarray]]:
    """Disjoint groups that cover every row, as (label, centre, mask)."""
    ordered = values.dtype.kind in "iufMm" and values.nunique() > _MOST_LEVELS
    groups = _ranges(values) if ordered else _levels(values)
    if values.isna().any():
        groups.append(("(missing)", None, values.isna().to_numpy()))
    return groups


def _ranges(values: pd.Series) -> list[tuple[str, object, np.ndarray]]:
    # Ties share a rank, so a heap of equal values, such as zero earnings, stays in one group.
    quantile = np.ceil(_QUANTILES * values.rank().astype(float) / values.count()).to_numpy()
    groups = []
    for number in np.unique(quantile[~np.isnan(quantile)]):
        members = values[quantile == number]
        label = " to ".join(dict.fromkeys([_label(members.min()), _label(members.max())]))
        groups.append((label, members.median(), quantile == number))
    return groups


def _levels(values: pd.Series) -> list[tuple[str, object, np.ndarray]]:
    codes, levels = pd.factorize(values.astype(str).where(values.notna()) if values.dtype == object else values, sort=True)
    counts = np.bincount(codes[codes >= 0])
    shown = np.arange(len(levels))
    if len(levels) > _MOST_LEVELS:
        shown = np.sort(np.argsort(-counts, kind="stable")[: _MOST_LEVELS - 1])
    groups: list[tuple[str, object, np.ndarray]] = [(_label(levels[i]), None, codes == i) for i in shown]
    if (others := (codes >= 0) & ~np.isin(codes, shown)).any():
        groups.append((f"({len(levels) - len(shown)} others)", None, others))
    return groups


def _label(value: object) -> str:
    if isinstance(value, pd.Timestamp):
        return value.date().isoformat()
    if isinstance(value, float | np.floating):
        return f"{value:,.0f}" if abs(value) >= 10_000 else f"{value:.4g}"
    return str(value)
