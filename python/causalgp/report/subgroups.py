"""Average effects within the levels or quartiles of a covariate."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from causalgp.estimate import Estimate
from causalgp.gp import CMGP
from causalgp.report.effects import estimate_row

_SUBGROUP_RANGES = 4
_PROFILE_RANGES = 8
_MOST_LEVELS = 6
_DIFFERENCE = ["difference", "difference_lower", "difference_upper"]

Group = tuple[str, object, np.ndarray]  # The label, the median of a range (None for a level) and the mask.


class GroupEffects(NamedTuple):
    ate: Estimate
    att: Estimate
    profiles: pd.DataFrame  # By level or eighth. `centre` is a range's median.
    subgroups: pd.DataFrame  # By level or quartile. `difference` is from the covariate's first group.


def group_effects(
    model: CMGP, covariates: pd.DataFrame, profiled: Iterable[str], divided: Iterable[str], alpha: float
) -> GroupEffects:
    """Every average that the report needs, from one call on the model: many cost little more than one."""
    cohort = model.cohort_
    splits = [(name, split(covariates[name], _PROFILE_RANGES)) for name in profiled]
    n_profiled = sum(len(groups) for _, groups in splits)
    splits += [(name, split(covariates[name], _SUBGROUP_RANGES)) for name in dict.fromkeys(divided)]
    masks = [*(members for _, groups in splits for _, _, members in groups), np.ones_like(cohort.t), cohort.t]
    means, covariance = model.group_moments(np.column_stack(masks), "population")
    arms = np.arange(len(means)).reshape(2, -1).T  # Where each group's control and treated means are.

    def average(position: int, estimand: str = "ate") -> Estimate:
        own = arms[position]
        return Estimate.from_arm_means(
            means[own], covariance[np.ix_(own, own)], estimand=estimand, binary=cohort.binary, n=len(cohort)
        )

    rows: list[dict[str, Any]] = []
    for name, groups in splits:
        first = len(rows)
        for position, (label, centre, members) in enumerate(groups, first):
            gap = _contrast(means, covariance, [*arms[position], *arms[first]], alpha)
            rows.append(
                {"covariate": name, "group": label, "centre": centre}
                | {"rows": int(members.sum()), "treated": int(cohort.t[members].sum())}
                | estimate_row(average(position), alpha)
                | dict(zip(_DIFFERENCE, [np.nan] * 3 if position == first else gap, strict=True))
            )
    return GroupEffects(
        ate=average(-2),
        att=average(-1, "att"),
        profiles=pd.DataFrame(rows[:n_profiled]).drop(columns=_DIFFERENCE),
        subgroups=pd.DataFrame(rows[n_profiled:]).drop(columns="centre"),
    )


def _contrast(means: np.ndarray, covariance: np.ndarray, arms: list[int], alpha: float) -> list[float]:
    """The effect between the first two `arms`, less that between the last two, and its bounds."""
    signs = np.array([-1, 1, 1, -1])
    variance = max(signs @ covariance[np.ix_(arms, arms)] @ signs, 0)
    estimate = Estimate(signs @ means[arms], np.sqrt(variance), "contrast")
    return [estimate.value, *estimate.interval(alpha)]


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
        return f"{value:,.0f}" if abs(value) >= 2200 else f"{value:.4g}"  # Years take no comma.
    return str(value)
