"""Who should get which arm: a short rule, and what it gains."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from causalgp.estimate import Estimate
from causalgp.gp import CMGP
from causalgp.inputs.labels import Label
from causalgp.report.question import Question

_DEPTH = 2
_MOST_COLUMNS = 30  # The exact search is quadratic in the columns.


@dataclass(frozen=True)
class Rule:
    leaves: pd.DataFrame  # rule, arm, rows, share
    gain: Estimate  # On held-out rows, over giving everyone `best_arm`; positive is better.
    best_arm: Label
    notes: list[str]


def learn_rule(
    model: CMGP, question: Question, drivers: Sequence[pd.DataFrame], tell: Callable[[str], str]
) -> Rule:
    """On the leading `drivers` of any comparison. The model keeps the policy, so its file recommends too."""
    leading = pd.concat(drivers)["effect_sd"].groupby(level=0).max().nlargest(_MOST_COLUMNS).index
    columns = list(question.policy) or [name for name in question.covariates if name in leading]
    policy = model.policy(columns, depth=_DEPTH, cost=question.cost, better=str(question.better))
    leaves = policy.leaves()
    return Rule(
        leaves.assign(rule=leaves["rule"].map(tell)),
        policy.gain,
        policy.best_arm,
        list(map(tell, policy.notes)),
    )


def recommended_arms(model: CMGP, covariates: pd.DataFrame, better: str | None) -> np.ndarray | None:
    """By the model's rule; or, if it has none for this direction, the arm with the best expected outcome."""
    policy = model.policy_
    if policy is not None and better in (None, policy.better):
        return policy.predict(covariates)
    if better is None:
        return None
    sign = 1 if better == "higher" else -1
    return np.array(model.arms_, dtype=object)[(sign * model.potential_outcomes(covariates)).argmax(axis=1)]
