"""What every scenario draws, and the steps that they share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit

from causalgp.datasets.designs import Array

type Rng = np.random.Generator


@dataclass(frozen=True)
class Sample:
    """One cohort and its truth: `CMGP(**options).fit(y, t, X=x, **keywords)` should recover `effect`.

    `t` holds 0 for the control, then 1 to K − 1. `effect` is (n,), or (n, K − 1) with more than two arms. It
    is per unit of exposure for a count, in the mean restricted to `horizon` for a time to an event, and for a
    new cluster. `effect_in_cluster` adds what the row's own cluster does to it.
    """

    y: Array
    t: NDArray[np.int64]
    x: Array | pd.DataFrame
    effect: Array
    keywords: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    horizon: float | None = None
    effect_in_cluster: Array | None = None

    @property
    def options(self) -> dict[str, Any]:
        return {"control": 0} if self.effect.ndim == 2 else {}

    def take(self, rows: slice | NDArray[Any]) -> Sample:
        """The rows at these positions, or under this mask."""
        return Sample(
            self.y[rows],
            self.t[rows],
            self.x.iloc[rows].reset_index(drop=True) if isinstance(self.x, pd.DataFrame) else self.x[rows],
            self.effect[rows],
            {name: values[rows] for name, values in self.keywords.items()},
            self.horizon,
            None if self.effect_in_cluster is None else self.effect_in_cluster[rows],
        )


@dataclass(frozen=True)
class Scenario:
    """`draw(rng, n)` gives a cohort of n rows; `rows` is the usual n."""

    description: str
    draw: Callable[[Rng, int], Sample]
    rows: int = 1000


def assign(rng: Rng, log_odds: Array) -> NDArray[np.int64]:
    return (rng.random(len(log_odds)) < expit(log_odds)).astype(np.int64)


def with_normal_noise(
    rng: Rng, x: Array | pd.DataFrame, t: NDArray[np.int64], control: Array, effect: Array, sd: float = 1.0
) -> Sample:
    return Sample(control + t * effect + sd * rng.standard_normal(len(t)), t, x, effect)
