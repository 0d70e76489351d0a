"""Tables of individual and of average effects, in the columns that every output shares."""

from typing import Any

import numpy as np
import pandas as pd

from causalgp.estimate import Estimate, check_choice
from causalgp.gp import CMGP

DIRECTIONS = ("higher", "lower", None)
_PERCENTILES = (5, 25, 50, 75, 95)


def effect_rows(
    model: CMGP, covariates: pd.DataFrame | None, alpha: float, better: str | None
) -> pd.DataFrame:
    """The model's effect table, with the probability of benefit once `better` says what a benefit is."""
    check_choice("better", better, DIRECTIONS)
    table = model.effect_table(covariates, alpha=alpha)
    if better is not None:
        positive = table["probability_positive"]
        position = table.columns.get_loc("probability_positive") + 1
        table.insert(position, "probability_benefit", positive if better == "higher" else 1 - positive)
    return table


def effects_of_all_rows(
    model: CMGP, covariates: pd.DataFrame, used: np.ndarray, alpha: float, better: str | None
) -> pd.DataFrame:
    """Rows that were not `used` in the fit are predicted too, unless they have a level that it never saw."""
    others = ~used
    for column in model.cohort_.encoding.columns:
        if column.kind == "category" and others.any():
            values = covariates[column.name]
            others &= (values.isin(values[used].unique()) | values.isna()).to_numpy()
    parts = [effect_rows(model, None, alpha, better).set_axis(np.flatnonzero(used))]
    if others.any():
        parts.append(effect_rows(model, covariates[others], alpha, better).set_axis(np.flatnonzero(others)))
    table = pd.concat(parts).reindex(range(len(used)))
    table["outside_overlap"] = table["outside_overlap"].astype(bool)  # A gap becomes True.
    return table.assign(used=used).set_axis(covariates.index)


def spread_table(effects: pd.DataFrame) -> pd.DataFrame:
    """The rows whose effects lie at five percentiles, each with its own interval."""
    ordered = effects[["effect", "lower", "upper"]].sort_values("effect")
    positions = np.round(np.array(_PERCENTILES) / 100 * (len(ordered) - 1)).astype(int)
    return ordered.iloc[positions].set_axis(pd.Index(_PERCENTILES, name="percentile"))


def labelled(effects: pd.DataFrame, identifiers: pd.DataFrame) -> pd.DataFrame:
    """Put each row's number, from 1, and its identifiers before its effects. Rows pair by position."""
    taken = {"row", *effects.columns}
    identifiers = identifiers.rename(columns=lambda name: f"{name} (input)" if name in taken else name)
    table = pd.concat([identifiers.reset_index(drop=True), effects.reset_index(drop=True)], axis=1)
    table.insert(0, "row", table.index + 1)
    return table


def estimate_row(estimate: Estimate, alpha: float) -> dict[str, Any]:
    lower, upper = estimate.interval(alpha)
    return {"effect": estimate.value, "lower": lower, "upper": upper, "stderr": estimate.stderr}
