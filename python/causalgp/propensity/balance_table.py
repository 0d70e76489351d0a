"""Covariate balance between the arms, before and after weighting or matching."""

from typing import Any

import numpy as np
import pandas as pd

from causalgp import _matching
from causalgp.errors import InputError
from causalgp.estimate import check_choice
from causalgp.inputs import Cohort, make_cohort
from causalgp.propensity.checks import row_numbers
from causalgp.propensity.regression import blocks, rough_centre

_STATISTICS = ("mean_treated", "mean_control", "smd", "variance_ratio", "ks")
_COLUMNS_PER_PASS = 8  # One cache line of each row


def balance(
    T: Any,
    *,
    X: Any,
    W: Any = None,
    weights: Any = None,
    denominator: str = "pooled",
    treated: Any = None,
) -> pd.DataFrame:
    """A row for each covariate, and for each level of a category.

    `mean_treated`, `mean_control`, `smd`, `variance_ratio` (treated over control) and `ks` are under
    `weights`; the same names ending in `_before` are without them. `covariate` is the original column and
    `binary` marks 0/1 rows, whose variance is p(1 − p).

    Both SMDs divide by the same unweighted spread: √((treated variance + control variance) / 2) if
    `denominator` is "pooled", or the standard deviation of the "treated" or "control" arm.
    """
    cohort = make_cohort(None, T, X, W, treated=treated)
    if weights is None:
        return cohort_balance(cohort, np.ones(len(cohort)), denominator)
    weights = row_numbers(weights, cohort, "weights")
    if negative := np.count_nonzero(weights < 0):
        raise InputError(f"weights are negative in {negative:,} rows.")
    for name, arm in (("treated", cohort.t), ("control", ~cohort.t)):
        if not weights[arm].any():
            raise InputError(f"weights are zero in all {arm.sum():,} {name} rows.")
    return cohort_balance(cohort, weights, denominator)


def cohort_balance(cohort: Cohort, weights: np.ndarray, denominator: str) -> pd.DataFrame:
    check_choice("denominator", denominator, ("pooled", "treated", "control"))
    if cohort.x.shape[1] == 0:
        raise InputError("Balance needs covariates X.")
    shares = _shares(cohort.t, weights)
    binary, means, variances = _arm_moments(cohort.x, shares)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = np.where(variances[:, 1] == variances[:, 0], 1, variances[:, 1] / variances[:, 0])
    ks = np.abs(means[:, 1] - means[:, 0])
    ks[:, ~binary] = _ks_distances(cohort.x, np.flatnonzero(~binary), shares)
    values = (means[:, 1], means[:, 0], _smd(means, variances, denominator), ratios, ks)
    columns = {"covariate": cohort.encoding.sources, "binary": binary}
    for stage, suffix in enumerate(("_before", "")):
        columns |= {name + suffix: value[stage] for name, value in zip(_STATISTICS, values, strict=True)}
    return _with_first_levels(
        pd.DataFrame(columns, index=pd.Index(cohort.encoding.names, name="term")), cohort
    )


def largest_smd(
    x: np.ndarray, names: tuple[str, ...], t: np.ndarray, weights: np.ndarray
) -> tuple[str, float]:
    """The worst balanced column's name, and its |SMD| under the weights."""
    sizes = np.abs(_smd(*_arm_moments(x, _shares(t, weights))[1:], "pooled")[1])
    return names[sizes.argmax()], float(sizes.max())


def _shares(t: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each row's share (4, n) of the control and treated arms before weighting, then of each after."""
    shares = np.array([~t, t, weights * ~t, weights * t])
    shares /= shares.sum(axis=1, keepdims=True)
    return shares


def _ks_distances(x: np.ndarray, columns: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The largest gap between the arms' distribution functions, (before/after, columns)."""
    masses = np.column_stack([shares[1] - shares[0], shares[3] - shares[2]])
    transposed, distances = np.empty((min(_COLUMNS_PER_PASS, len(columns)), len(x))), []
    for start in range(0, len(columns), _COLUMNS_PER_PASS):
        chosen = columns[start : start + _COLUMNS_PER_PASS]
        for block in blocks(len(x)):
            transposed[: len(chosen), block] = x[block, chosen].T
        distances += [_matching.ks_distances(values, masses) for values in transposed[: len(chosen)]]
    return np.reshape(distances, (-1, 2)).T


def _arm_moments(x: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mask of 0/1 columns; then means and variances, each (before/after, control/treated, d)."""
    centre, d = rough_centre(x), x.shape[1]
    binary = np.arange(d)
    first, second = np.zeros((2, 4, d))
    for block in blocks(len(x)):
        undecided = x[block, binary]
        binary = binary[((undecided == 0) | (undecided == 1)).all(axis=0)]
        shifted = x[block] - centre
        first += shares[:, block] @ shifted
        second += shares[:, block] @ np.square(shifted, out=shifted)
    is_binary = np.isin(np.arange(d), binary)
    spread = second - first**2
    spread[spread < 1e-12 * second] = 0  # What is left of a constant arm is rounding.
    # With equal weights this is the usual n − 1 divisor. A 0/1 column's p(1 − p) takes none.
    freedom = 1 - np.einsum("ij,ij->i", shares, shares)[:, None]
    variances = np.divide(spread, freedom, out=spread, where=~is_binary & (freedom > 0))
    return is_binary, (first + centre).reshape(2, 2, d), variances.reshape(2, 2, d)


def _smd(means: np.ndarray, variances: np.ndarray, denominator: str) -> np.ndarray:
    """Before and after, (2, d). A column that is constant in each arm gives 0 if they agree, else ±inf."""
    pooled = variances[0].mean(axis=0)
    variance = pooled if denominator == "pooled" else variances[0, int(denominator == "treated")]
    difference = means[:, 1] - means[:, 0]
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(difference == 0, 0, difference / np.sqrt(np.where(variance > 0, variance, pooled)))


def _with_first_levels(table: pd.DataFrame, cohort: Cohort) -> pd.DataFrame:
    """Add the level that a two-level category's encoding leaves out, as the mirror image of the other."""
    left_out = {
        (column.name, column.encoded_names[0]): f"{column.name}={column.levels[0]}"
        for column in cohort.encoding.columns
        if len(column.levels) == 2
    }
    keys = list(zip(table["covariate"], table.index, strict=True))
    rows = [row for row, key in enumerate(keys) if key in left_out]
    mirror = table.iloc[rows].set_axis(pd.Index([left_out[keys[row]] for row in rows], name="term"))
    for suffix in ("_before", ""):
        means = [f"mean_treated{suffix}", f"mean_control{suffix}"]
        mirror[means] = 1 - mirror[means]
        mirror[f"smd{suffix}"] *= -1
    order = np.argsort(np.r_[rows, np.arange(len(table))], kind="stable")
    return pd.concat([mirror, table]).iloc[order] if rows else table
