"""Tables of individual and of average effects, in the columns that every output shares."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from causalgp.estimate import Estimate
from causalgp.gp import CMGP
from causalgp.inputs.labels import Label
from causalgp.report.privacy import FEWEST_SHOWN
from causalgp.report.sample import Sample

_PERCENTILES = (5, 25, 50, 75, 95)
_SHARED_BY_ARMS = ("outcome_control", "used")


def effect_rows(
    view: CMGP, covariates: pd.DataFrame | None, alpha: float, better: str | None
) -> pd.DataFrame:
    """Two arms' effect table, with the probability of benefit once `better` says what a benefit is."""
    table = view.effect_table(covariates, alpha=alpha)
    if better is not None:
        positive = table["probability_positive"]
        position = table.columns.get_loc("probability_positive") + 1
        table.insert(position, "probability_benefit", positive if better == "higher" else 1 - positive)
    return table


def effects_of_all_rows(view: CMGP, sample: Sample) -> pd.DataFrame:
    """Rows that were not used in the fit are predicted too, unless they have a level that it never saw."""
    question, used, others = sample.question, sample.used, ~sample.used
    parts = [effect_rows(view, None, question.alpha, question.better).set_axis(np.flatnonzero(used))]
    if others.any():
        others[others] = (sample.recognised(others).isna() == sample.covariates[others].isna()).all(axis=1)
    if others.any():
        predicted = effect_rows(view, sample.covariates[others], question.alpha, question.better)
        parts.append(predicted.set_axis(np.flatnonzero(others)))
    table = pd.concat(parts).reindex(range(len(used)))
    table["outside_overlap"] = table["outside_overlap"].astype(bool) | sample.trimmed  # A gap becomes True.
    return table.assign(used=used).set_axis(sample.data.index)


def side_by_side(tables: Mapping[Label, pd.DataFrame]) -> pd.DataFrame:
    """One table from those of each arm against the control. Several arms' columns are named effect[arm]."""
    first, *others = tables.values()
    if not others:
        return first.copy()
    columns = {
        f"{name}[{arm}]": values.array
        for arm, table in tables.items()
        for name, values in table.items()
        if name not in _SHARED_BY_ARMS
    }
    shared = {name: first[name].array for name in _SHARED_BY_ARMS if name in first}
    return pd.DataFrame(columns | shared, index=first.index)


def ranked_effects(effects: pd.DataFrame, most_groups: int) -> pd.DataFrame:
    """The mean effect, bounds and flag in equal groups of rows, from the lowest effects to the highest."""
    ordered = effects[["effect", "lower", "upper", "outside_overlap"]].astype(float).sort_values("effect")
    groups = max(min(most_groups, len(ordered) // FEWEST_SHOWN), 1)
    means = ordered.groupby(np.arange(len(ordered)) * groups // len(ordered)).mean()
    return means.set_axis(pd.Index((np.arange(groups) + 0.5) / groups, name="rank"))


def spread_table(effects: pd.DataFrame) -> pd.DataFrame:
    """The effect and its interval at five percentiles, each averaged over the few rows around it."""
    ordered = effects[["effect", "lower", "upper"]].sort_values("effect").to_numpy()
    middles = np.round(np.array(_PERCENTILES) / 100 * (len(ordered) - 1)).astype(int)
    starts = (middles - FEWEST_SHOWN // 2).clip(0, max(len(ordered) - FEWEST_SHOWN, 0))
    means = [ordered[start : start + FEWEST_SHOWN].mean(axis=0) for start in starts]
    return pd.DataFrame(means, pd.Index(_PERCENTILES, name="percentile"), ["effect", "lower", "upper"])


def labelled(effects: pd.DataFrame, identifiers: pd.DataFrame) -> pd.DataFrame:
    """Put each row's number, from 1, and its identifiers before its effects. Rows pair by position."""
    taken = {"row", *effects.columns}
    identifiers = identifiers.rename(columns=lambda name: f"{name} (input)" if name in taken else name)
    table = pd.concat([identifiers.reset_index(drop=True), effects.reset_index(drop=True)], axis=1)
    table.insert(0, "row", table.index + 1)
    return table


def estimate_row(estimate: Estimate, alpha: float) -> dict[str, Any]:
    lower, upper = estimate.interval(alpha)
    return {
        "effect": estimate.value,
        "lower": lower,
        "upper": upper,
        "stderr": estimate.stderr,
        "p_value": estimate.p_value,
    }
