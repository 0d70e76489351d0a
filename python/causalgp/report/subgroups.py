"""Average effects within the levels or quartiles of a covariate."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from causalgp.gp import CMGP
from causalgp.report.effects import estimate_row

_SUBGROUP_RANGES = 4
_PROFILE_RANGES = 8
_MOST_LEVELS = 6

Group = tuple[str, object, np.ndarray]  # The label, the median of a range (None for a level) and the mask.


def profile_table(model: CMGP, covariates: pd.DataFrame, names: Iterable[str], alpha: float) -> pd.DataFrame:
    """The average effect in each level or eighth of a covariate. `centre` is the median of a range."""
    return pd.DataFrame(
        _group_row(model, name, label, members, alpha) | {"centre": centre}
        for name in names
        for label, centre, members in split(covariates[name], _PROFILE_RANGES)
    )


def subgroup_table(model: CMGP, covariates: pd.DataFrame, names: Iterable[str], alpha: float) -> pd.DataFrame:
    """The average effect in each level or quartile, and its `difference` from the covariate's first group."""
    rows = []
    for name in dict.fromkeys(names):
        groups = split(covariates[name], _SUBGROUP_RANGES)
        first = groups[0][2]
        for label, _, members in groups:
            difference = [np.nan] * 3
            if members is not first:
                contrast = model.contrast(members, first)
                difference = [contrast.value, *contrast.interval(alpha)]
            columns = zip(("difference", "difference_lower", "difference_upper"), difference, strict=True)
            rows.append(_group_row(model, name, label, members, alpha) | dict(columns))
    return pd.DataFrame(rows)


def _group_row(model: CMGP, name: str, label: str, members: np.ndarray, alpha: float) -> dict[str, Any]:
    return {
        "covariate": name,
        "group": label,
        "rows": int(members.sum()),
        "treated": int(model.cohort_.t[members].sum()),
        **estimate_row(model.average_effect(subset=members), alpha),
    }


def split(values: pd.Series, ranges: int) -> list[Group]:
    """Disjoint groups that cover every row: at most `ranges` ranges of many ordered values, or levels."""
    ordered = values.dtype.kind in "iufMm" and values.nunique() > _MOST_LEVELS
    groups = _ranges(values, ranges) if ordered else _levels(values)
    if values.isna().any():
        groups.append(("(missing)", None, values.isna().to_numpy()))
    return groups


def _ranges(values: pd.Series, ranges: int) -> list[Group]:
    # Ties share a rank, so a heap of equal values, such as zero earnings, stays in one group.
    rank = values.rank().astype(float).where(values.notna())
    quantile = np.ceil(ranges * rank / values.count()).to_numpy()
    groups: list[Group] = []
    for number in np.unique(quantile[~np.isnan(quantile)]):
        members = values[quantile == number]
        label = " to ".join(dict.fromkeys([_label(members.min()), _label(members.max())]))
        groups.append((label, members.median(), quantile == number))
    return groups


def _levels(values: pd.Series) -> list[Group]:
    sortable = values.astype(str).where(values.notna()) if values.dtype == object else values
    codes, levels = pd.factorize(sortable, sort=True)
    counts = np.bincount(codes[codes >= 0])
    shown = np.arange(len(levels))
    if len(levels) > _MOST_LEVELS:
        shown = np.sort(np.argsort(-counts, kind="stable")[: _MOST_LEVELS - 1])
    groups: list[Group] = [(_label(levels[i]), None, codes == i) for i in shown]
    if (others := (codes >= 0) & ~np.isin(codes, shown)).any():
        groups.append((f"({len(levels) - len(shown)} others)", None, others))
    return groups


def _label(value: object) -> str:
    if isinstance(value, pd.Timestamp):
        return value.date().isoformat()
    if isinstance(value, float | np.floating):
        value = float(value)
        return f"{value:,.0f}" if abs(value) >= 10_000 else f"{value:.4g}"
    return str(value)
