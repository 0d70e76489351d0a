"""Do predicted differences in effect show up in rows that the model never saw?

One half of the rows fits a model. Each row of the other half gets a doubly robust score Γ, whose mean in any
group chosen by covariates estimates that group's effect. The halves are not swapped and pooled: the two
statistics would be correlated when there is no heterogeneity, and the test would reject too often.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.base import clone

from causalgp.errors import InputError
from causalgp.estimate import Estimate, normal_bounds
from causalgp.gp import CMGP

_FEWEST_IN_AN_ARM = 40
_GROUPS = 4
_CURVE_POINTS = 50
_EXTREME_SCORE = 0.02


@dataclass(frozen=True)
class Heterogeneity:
    qini: Estimate  # The area under `curve`: zero if the ranking is no better than chance.
    slope: Estimate | None  # Of Γ on the prediction: 1 if calibrated. None if all predictions are equal.
    calibration: pd.DataFrame  # By quartile of the prediction: rows, predicted, effect, lower, upper.
    curve: pd.DataFrame  # By share treated, largest predictions first: gain, lower, upper.
    fitted_rows: int
    scored_rows: int
    trimmed_rows: int


def check_heterogeneity(
    model: CMGP, score: np.ndarray, alpha: float, rng: np.random.Generator
) -> Heterogeneity:
    cohort = model.cohort_
    arms = [np.flatnonzero(cohort.t == arm) for arm in (False, True)]
    if min(map(len, arms)) < _FEWEST_IN_AN_ARM:
        raise InputError(f"It needs at least {_FEWEST_IN_AN_ARM} rows in each arm")
    fitted = np.zeros(len(cohort), dtype=bool)
    for arm in arms:
        fitted[rng.permutation(arm)[: len(arm) // 2]] = True
    # Trimming on the score selects on covariates alone, so the test stays valid while Γ stays bounded.
    low, high = (min(_EXTREME_SCORE, len(arm) / len(cohort) / 10) for arm in reversed(arms))
    scored = ~fitted & (score > low) & (score < 1 - high)
    if min(scored[arm].sum() for arm in arms) < _FEWEST_IN_AN_ARM // 4:
        raise InputError("Too few held-out rows lie where the arms overlap")

    half = clone(model).set_params(treated=None).fit(cohort.y[fitted], cohort.t[fitted], X=cohort.x[fitted])
    held_out = cohort.take(scored)
    control, treated = half.potential_outcomes(held_out.x).T
    correction = np.where(
        held_out.t, (held_out.y - treated) / score[scored], (control - held_out.y) / (1 - score[scored])
    )
    predicted = treated - control
    gamma = predicted + correction
    return Heterogeneity(
        qini=qini_area(predicted, gamma),
        slope=calibration_slope(predicted, gamma),
        calibration=_calibration_table(predicted, gamma, alpha),
        curve=qini_curve(predicted, gamma, alpha),
        fitted_rows=int(fitted.sum()),
        scored_rows=len(gamma),
        trimmed_rows=int((~fitted & ~scored).sum()),
    )


def _standard_error(influence: np.ndarray) -> float:
    return float(influence.std(ddof=1) / np.sqrt(len(influence)))


def qini_area(predicted: np.ndarray, gamma: np.ndarray) -> Estimate:
    """cov(Γ, F(predicted)), the area under the Qini curve. The error allows for F being estimated."""
    n, centred = len(gamma), gamma - gamma.mean()
    terms = centred * ((rankdata(predicted) - 0.5) / n - 0.5)
    level = np.unique(predicted, return_inverse=True)[1]
    totals = np.bincount(level, weights=centred)
    above = (totals / 2 - np.cumsum(totals))[level] / n  # Γ summed over higher ranks; all of it sums to 0.
    return Estimate(terms.mean(), _standard_error(terms + above), "qini", n=n)


def qini_curve(predicted: np.ndarray, gamma: np.ndarray, alpha: float) -> pd.DataFrame:
    """The gain in mean outcome from treating the top share by prediction, over a random share."""
    centred = gamma - gamma.mean()
    rank = rankdata(-predicted, method="max") / len(gamma)
    rows = []
    for limit in np.linspace(0, 1, _CURVE_POINTS + 1):
        top = rank <= limit
        terms = centred * (top - top.mean())
        rows.append((top.mean(), terms.mean(), *normal_bounds(terms.mean(), _standard_error(terms), alpha)))
    return pd.DataFrame(rows, columns=["share", "gain", "lower", "upper"], dtype=float)


def calibration_slope(predicted: np.ndarray, gamma: np.ndarray) -> Estimate | None:
    """The least-squares slope of Γ on the prediction, with a heteroskedasticity-robust error."""
    if predicted.std() <= 1e-8 * gamma.std():
        return None
    spread, centred = predicted - predicted.mean(), gamma - gamma.mean()
    slope = spread @ centred / (spread @ spread)
    influence = spread * (centred - slope * spread) / spread.var()
    return Estimate(slope, _standard_error(influence), "calibration slope", n=len(gamma))


def _calibration_table(predicted: np.ndarray, gamma: np.ndarray, alpha: float) -> pd.DataFrame:
    quartile = np.ceil(_GROUPS * rankdata(predicted) / len(gamma)).astype(int)
    table = (
        pd.DataFrame({"quartile": quartile, "predicted": predicted, "gamma": gamma})
        .groupby("quartile", as_index=False)
        .agg(
            rows=("gamma", "size"),
            predicted=("predicted", "mean"),
            effect=("gamma", "mean"),
            stderr=("gamma", "sem"),
        )
    )
    table["lower"], table["upper"] = normal_bounds(table["effect"], table.pop("stderr"), alpha)
    return table
