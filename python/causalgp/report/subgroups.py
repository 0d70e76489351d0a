"""Average effects within the levels or quantiles of covariates."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from causalgp.estimate import Estimate
from causalgp.gp import CMGP
from causalgp.report.effects import estimate_row
from causalgp.report.groups import split
from causalgp.report.privacy import withhold

_SUBGROUP_RANGES = 4
_PROFILE_RANGES = 8
_EFFECT = ["effect", "lower", "upper", "stderr", "p_value"]
_DIFFERENCE = ["difference", "difference_lower", "difference_upper"]
_GROUP = ["covariate", "group", "rows", "treated", "outside_overlap"]


def group_effects(
    view: CMGP,
    overall: Estimate,
    treated: np.ndarray,
    flagged: np.ndarray,
    covariates: pd.DataFrame,
    profiled: Iterable[str],
    divided: Iterable[str],
    alpha: float,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The profiles and the subgroups, from one call on the model: many averages cost little more than one.

    Profiles are by level or eighth, and `centre` is a range's median. Subgroups are by level or quartile,
    and `difference` is from the covariate's first group. `outside_overlap` is the share that is `flagged`.
    `overall` gives the scale of the intervals.
    """
    splits = [(name, split(covariates[name], _PROFILE_RANGES)) for name in profiled]
    n_profiled = sum(len(groups) for _, groups in splits)
    splits += [(name, split(covariates[name], _SUBGROUP_RANGES)) for name in dict.fromkeys(divided)]
    masks = [group.members for _, groups in splits for group in groups]
    means, covariance = view.group_moments(np.column_stack(masks or [np.ones_like(treated)]))
    arms = np.arange(len(means)).reshape(2, -1).T  # Where each group's control and treated means are.
    freedom = overall.degrees_of_freedom

    def average(own: np.ndarray) -> Estimate:
        spread, bounded = covariance[np.ix_(own, own)], overall.link == "atanh"
        return Estimate.from_arm_means(
            means[own], spread, estimand="ate", binary=bounded, degrees_of_freedom=freedom
        )

    def contrast(own: np.ndarray, first: np.ndarray) -> list[float]:
        signs, both = np.array([-1, 1, 1, -1]), [*own, *first]
        stderr = np.sqrt(max(signs @ covariance[np.ix_(both, both)] @ signs, 0))
        estimate = Estimate(signs @ means[both], stderr, "contrast", degrees_of_freedom=freedom)
        return [estimate.value, *estimate.interval(alpha)]

    rows: list[dict[str, Any]] = []
    for name, groups in splits:
        first = len(rows)
        for position, (label, centre, members) in enumerate(groups, first):
            gap = [np.nan] * 3 if position == first else contrast(arms[position], arms[first])
            size = int(members.sum())
            rows.append(
                {"covariate": name, "group": label, "centre": centre, "rows": size}
                | {"treated": float(withhold(treated[members].sum(), size))}
                | {"outside_overlap": flagged[members].mean()}
                | estimate_row(average(arms[position]), alpha)
                | dict(zip(_DIFFERENCE, gap, strict=True))
            )
    return (
        pd.DataFrame(rows[:n_profiled], columns=[*_GROUP, "centre", *_EFFECT]),
        pd.DataFrame(rows[n_profiled:], columns=[*_GROUP, *_EFFECT, *_DIFFERENCE]),
    )
