"""Do predicted differences in effect show up in rows that the model never saw?

One half of the rows fits a model. Each row of the other half gets a doubly robust score Γ, whose mean in any
group chosen by covariates estimates that group's effect. The halves are not swapped and pooled: the two
statistics would be correlated when there is no heterogeneity, and the test would reject too often.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from causalgp.errors import InputError
from causalgp.estimate import Estimate
from causalgp.gp import CMGP
from causalgp.inputs import deal_folds
from causalgp.report.privacy import FEWEST_SHOWN
from causalgp.report.variance import Design

_FEWEST_IN_AN_ARM = 40
_GROUPS = 4
_CURVE_POINTS = 50


@dataclass(frozen=True)
class Heterogeneity:
    qini: Estimate  # The area under `curve`: zero if the ranking is no better than chance.
    slope: Estimate | None  # Of Γ on the prediction: 1 if calibrated. None if all predictions are equal.
    calibration: pd.DataFrame  # By quartile of the prediction: rows, predicted, effect, lower, upper.
    curve: pd.DataFrame  # By share treated, largest predictions first: gain, lower, upper.
    fitted_rows: int
    scored_rows: int
    trimmed_rows: int


class HeldOut:
    """The model refitted on half of the rows, or of the clusters. One refit serves every comparison."""

    def __init__(self, model: CMGP, covariates: pd.DataFrame, seed: int) -> None:
        self._cohort = cohort = model.cohort_
        if cohort.arm_sizes.min() < _FEWEST_IN_AN_ARM:
            raise InputError(f"It needs at least {_FEWEST_IN_AN_ARM} rows in each arm")
        self._fitted = deal_folds(cohort, 2, seed) == 0
        self._half = model.refit(cohort.take(self._fitted))
        # The cohort's gaps were drawn given the outcome, so predictions start from the recorded values.
        self._covariates = covariates[~self._fitted]

    def check(self, arm: int, alpha: float) -> Heterogeneity:
        """For the effect of `arm` against the control."""
        levels, others = self._cohort.levels, self._cohort.take(~self._fitted)
        view = self._half.compare(levels[arm], levels[0])
        effects = view.effect_table(self._covariates)
        # The flag depends on covariates alone, so the test stays valid while Γ stays bounded.
        scored = ~effects["outside_overlap"].to_numpy()
        if np.bincount(others.arm[scored], minlength=len(levels))[[0, arm]].min() < _FEWEST_IN_AN_ARM // 4:
            raise InputError("Too few held-out rows lie where the arms overlap")
        predicted = effects["effect"].to_numpy()[scored]
        gamma = view.robust_scores(others)[scored] @ [-1, 1]
        design = Design.of_cohort(others).take(scored)
        return Heterogeneity(
            qini=qini_area(predicted, gamma, design),
            slope=calibration_slope(predicted, gamma, design),
            calibration=_calibration_table(predicted, gamma, design, alpha),
            curve=qini_curve(predicted, gamma, design, alpha),
            fitted_rows=int(self._fitted.sum()),
            scored_rows=len(gamma),
            trimmed_rows=int((~scored).sum()),
        )


def _below(predicted: np.ndarray, masses: np.ndarray, ties: float = 0.5) -> np.ndarray:
    """For each row, the sum of `masses` over lower predictions, and this share of it over equal ones."""
    level = np.unique(predicted, return_inverse=True)[1]
    totals = np.bincount(level, masses)
    return (np.cumsum(totals) - (1 - ties) * totals)[level]


def qini_area(predicted: np.ndarray, gamma: np.ndarray, design: Design) -> Estimate:
    """cov(Γ, F(predicted)), the area under the Qini curve. The error allows for F being estimated."""
    centred = gamma - design.mean(gamma)
    terms = centred * (_below(predicted, design.shares) - 0.5)
    return design.estimate(design.mean(terms), terms - _below(predicted, design.shares * centred), "qini")


def qini_curve(predicted: np.ndarray, gamma: np.ndarray, design: Design, alpha: float) -> pd.DataFrame:
    """The gain in mean outcome from treating the top share by prediction, over a random share."""
    centred, rank = gamma - design.mean(gamma), _below(-predicted, design.shares, ties=1)
    rows = []
    for limit in np.linspace(0, 1, min(_CURVE_POINTS, len(gamma) // FEWEST_SHOWN) + 1):
        top = (rank <= limit) | np.isclose(rank, limit)
        terms = centred * (top - design.mean(top))
        gain = design.estimate(design.mean(terms), terms, "gain")
        rows.append((design.mean(top), gain.value, *gain.interval(alpha)))
    return pd.DataFrame(rows, columns=["share", "gain", "lower", "upper"], dtype=float)


def calibration_slope(predicted: np.ndarray, gamma: np.ndarray, design: Design) -> Estimate | None:
    """The least-squares slope of Γ on the prediction, with a heteroskedasticity-robust error."""
    if predicted.std() <= 1e-8 * gamma.std():
        return None
    spread, centred = predicted - design.mean(predicted), gamma - design.mean(gamma)
    variance = design.mean(spread**2)
    slope = design.mean(spread * centred) / variance
    return design.estimate(slope, spread * (centred - slope * spread) / variance, "calibration slope")


def _calibration_table(
    predicted: np.ndarray, gamma: np.ndarray, design: Design, alpha: float
) -> pd.DataFrame:
    quartiles = np.ceil(_GROUPS * _below(predicted, design.shares)).astype(int).clip(1, _GROUPS)
    rows = []
    for quartile in np.flatnonzero(np.bincount(quartiles[design.shares > 0]) >= FEWEST_SHOWN):
        members = quartiles == quartile
        group = design.take(members)
        if not group.clusters.any():  # One cluster gives no interval.
            continue
        effect = group.estimate(group.mean(gamma[members]), gamma[members], "ate")
        rows.append(
            (quartile, effect.n, group.mean(predicted[members]), effect.value, *effect.interval(alpha))
        )
    return pd.DataFrame(rows, columns=["quartile", "rows", "predicted", "effect", "lower", "upper"])
