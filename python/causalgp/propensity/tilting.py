"""The weights that make each arm resemble an estimand's population."""

import numpy as np
from scipy.special import expit

from causalgp.errors import InputError

_LARGEST_LOG_ODDS = 100  # Far past any usable weight, and short of overflow when squared.


def balancing_weights(
    logit: np.ndarray, t: np.ndarray, kept: np.ndarray, estimand: str
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's weight, zero unless kept, and the derivative of its logarithm in the row's logit.

    With score e, the (treated, control) weights are (1/e, 1/(1 − e)) for the ATE, (1, e/(1 − e)) for the
    ATT, ((1 − e)/e, 1) for the ATC and (1 − e, e) for the ATO.
    """
    sign = np.where(t, -1.0, 1.0)
    against = sign * np.where(kept, logit, 0)  # The log odds of the arm that the row is not in
    if estimand == "ato":
        weights = expit(against)
        return weights * kept, sign * (1 - weights)
    reweighted = np.ones_like(t) if estimand == "ate" else t == (estimand == "atc")
    against *= reweighted
    if extreme := np.count_nonzero(against > _LARGEST_LOG_ODDS):
        raise InputError(f"{extreme:,} rows have all but no chance of their own treatment; use trim=.")
    odds = np.exp(against)
    if estimand == "ate":
        return (1 + odds) * kept, sign * odds / (1 + odds)
    return odds * kept, sign * reweighted
