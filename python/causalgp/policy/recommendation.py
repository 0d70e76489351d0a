"""A rule for assigning treatments, with what it gains."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from causalgp.estimate import Estimate
from causalgp.policy.drawing import Axes
from causalgp.policy.tree import PolicyTree
from causalgp.schema import saved


@saved("Policy")
@dataclass(frozen=True, eq=False, repr=False)
class Policy:
    """A tree whose actions are a model's arms. It holds no row.

    A gain is the mean benefit a person, net of cost, over giving everyone `best_arm`, on held-out rows.
    """

    tree: PolicyTree
    depth: int  # 0 when everyone is best treated alike.
    best_arm: Any
    gains: tuple[Estimate, ...]  # Of the best tree of each depth that was tried, from 0.
    better: str  # "higher" or "lower"
    treatment_name: str
    notes: tuple[str, ...]

    @property
    def gain(self) -> Estimate:
        """Of this rule."""
        return self.gains[self.depth]

    def predict(self, X: Any) -> np.ndarray:
        """Each row's recommended arm, by its label. `tree.predict` gives positions."""
        return pd.Index(self.tree.actions_).to_numpy()[self.tree.predict(X)]

    def leaves(self) -> pd.DataFrame:
        """Each leaf's rule and arm, and the count and share of the fitted rows in it."""
        return self.tree.leaves().rename(columns={"action": "arm"})

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the tree."""
        return self.tree.plot(ax, self.treatment_name)

    def summary(self) -> str:
        lines = [self.tree.rules(self.treatment_name)]
        if self.depth:
            lines.append(
                f"Gain over {self.treatment_name} = {self.best_arm} for everyone: {_in_words(self.gain)}."
            )
        elif len(self.gains) > 1:
            lines.append(
                "No tree did clearly better than treating everyone alike. The gain of one of depth "
                f"{len(self.gains) - 1} was {_in_words(self.gains[-1])}."
            )
        return "\n".join([*lines, *self.notes])

    __repr__ = summary


def _in_words(gain: Estimate) -> str:
    lower, upper = gain.interval()
    return f"{gain.value:.3g} a person on held-out rows (95% interval {lower:.3g} to {upper:.3g})"
