"""Which covariates the effect varies with."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from causalgp.inputs import Cohort

_ROWS = 400
_BINARY_ROWS = 128  # A risk needs its row's variance, which costs twenty times its mean.


def driver_table(cohort: Cohort, effect: Callable[[np.ndarray], np.ndarray]) -> pd.DataFrame:
    """Jansen's estimate of each covariate's total effect: the change when rows swap its values."""
    rng = np.random.default_rng(0)
    rows = min(len(cohort), _BINARY_ROWS if cohort.binary else _ROWS)
    x = cohort.x[rng.choice(len(cohort), rows, replace=False)]
    donors, sources = np.roll(x, 1, axis=0), np.array(cohort.encoding.sources, dtype=object)
    names, original = list(dict.fromkeys(sources)), effect(x)
    variance = np.array(
        [np.mean((effect(np.where(sources == name, donors, x)) - original) ** 2) / 2 for name in names]
    )
    table = pd.DataFrame(
        {"share": variance / (variance.sum() or 1), "effect_sd": np.sqrt(variance)},
        index=pd.Index(names, name="covariate"),
    )
    return table.sort_values("share", ascending=False, kind="stable")
