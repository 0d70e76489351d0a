"""Tables of individual and of average effects, in the columns that every output shares."""

from typing import Any

import pandas as pd

from causalgp.estimate import Estimate, check_choice
from causalgp.gp import CMGP


def effect_rows(model: CMGP, covariates: pd.DataFrame | None, alpha: float, better: str | None) -> pd.DataFrame:
    """The model's effect table, with the probability of benefit once `better` says what a benefit is."""
    check_choice("better", better, ("higher", "lower", None))
    table = model.effect_table(covariates, alpha=alpha)
    if better is not None:
        positive = table["probability_positive"]
        position = table.columns.get_loc("probability_positive") + 1
        table.insert(position, "probability_benefit", positive if better == "higher" else 1 - positive)
    return table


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
