"""How far the answer can be trusted: the E-value and a placebo treatment."""

from dataclasses import replace

import numpy as np
import pandas as pd

from causalgp.errors import InputError
from causalgp.estimate import Estimate
from causalgp.gp import CMGP
from causalgp.inputs import Cohort, canonical_order

_FEWEST_IN_AN_ARM = 10
_PLACEBO_ROWS = (300, 5000)  # A third of the rows, within these limits, keeps the refit cheap.


def e_value_table(effect: Estimate, y: np.ndarray, alpha: float) -> pd.DataFrame:
    """For the "estimate", and for the end of its "interval" that is nearest to no effect."""
    spread = float(y.std(ddof=1))
    values = {"estimate": effect.e_value(spread), "interval": effect.e_value(spread, alpha=alpha)}
    return pd.DataFrame({"e_value": values}).rename_axis("bound")


def placebo_effect(model: CMGP, arm: int, score: np.ndarray, seed: int) -> Estimate:
    """The model's average effect of a made-up treatment whose true effect is zero.

    Rows of the larger of `arm` and the control get the placebo with their `score`, so it is confounded by
    the measured covariates as the real treatment is. A shuffled one would have no confounding to remove.
    The refit starts from the covariates that the model uses, which were chosen before the placebo was drawn.
    """
    cohort, rng = model.cohort_, np.random.default_rng([seed, arm])
    order = canonical_order(cohort)
    larger = max((0, arm), key=cohort.arm_sizes.__getitem__)
    rows = rng.permutation(order[cohort.arm[order] == larger])[: np.clip(len(cohort) // 3, *_PLACEBO_ROWS)]
    units = _assigned_units(cohort, rows)
    chance = np.bincount(units, score[rows]) / np.bincount(units)
    placebo = (rng.random(len(chance)) < chance)[units]
    if min(placebo.sum(), (~placebo).sum()) < _FEWEST_IN_AN_ARM:
        raise InputError(f"One placebo arm would have fewer than {_FEWEST_IN_AN_ARM} rows")
    sources, levels = pd.Index(cohort.encoding.sources), (cohort.levels[0], cohort.levels[arm])
    x = np.where(sources.isin(sources[model._columns_in_use()]), cohort.x[rows], 0)
    made_up = replace(cohort.take(rows), x=x, arm=placebo.astype(np.int64), levels=levels)
    return model.refit(made_up).average_effect()


def _assigned_units(cohort: Cohort, rows: np.ndarray) -> np.ndarray:
    """Codes for these rows: their clusters if each cluster had one treatment, or else one a row."""
    if cohort.clusters is None or pd.Series(cohort.arm).groupby(cohort.clusters).nunique().max() > 1:
        return np.arange(len(rows))
    return np.unique(cohort.clusters[rows], return_inverse=True)[1]
