"""Covariate balance between the arms, before and after weighting or matching."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from causalgp import _matching
from causalgp.averaging.checks import arm_name, row_numbers, sampling_weights
from causalgp.errors import InputError
from causalgp.estimate import check_choice
from causalgp.gaps.layout import covariates
from causalgp.inputs import Cohort, make_cohort
from causalgp.propensity.regression import blocks, rough_centre

_COLUMNS_PER_PASS = 8  # One cache line of each row


class ArmStatistics(NamedTuple):
    """Of each encoded column's recorded values. The axes are before and after, then the two arms."""

    binary: np.ndarray  # (d,)
    means: np.ndarray  # (2, 2, d)
    variances: np.ndarray
    missing: np.ndarray  # The share of the arm's weight with no recorded value.
    ks: np.ndarray  # (2, d); NaN unless it was asked for.

    def smd(self, denominator: str = "pooled") -> np.ndarray:
        """Before and after, (2, d). A column constant in each arm gives 0 if they agree, else ±inf."""
        pooled = self.variances[0].mean(axis=0)
        variance = pooled if denominator == "pooled" else self.variances[0, int(denominator == "treated")]
        difference = self.means[:, 1] - self.means[:, 0]
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(
                difference == 0, 0, difference / np.sqrt(np.where(variance > 0, variance, pooled))
            )


def balance(
    T: Any,
    *,
    X: Any,
    W: Any = None,
    weights: Any = None,
    denominator: str = "pooled",
    treated: Any = None,
    control: Any = None,
    sample_weight: Any = None,
) -> pd.DataFrame:
    """A row for each covariate, and for each level of a category, from the values that were recorded.

    `mean_treated`, `mean_control`, `smd`, `variance_ratio` (treated over control), `ks` and the shares
    `missing_treated` and `missing_control` are under `weights`, which are final, as an estimator's `weights_`
    are. The same names ending in `_before` are under `sample_weight` alone. `covariate` is the original
    column and `binary` marks 0/1 rows, whose variance is p(1 − p). With more than two arms, each is set
    against the `control` in turn, and named in the column `arm`.

    Both SMDs divide by the same spread, from before: √((treated variance + control variance) / 2) if
    `denominator` is "pooled", or the standard deviation of the "treated" or "control" arm.
    """
    cohort = make_cohort(None, T, X, W, treated=treated, control=control, sample_weight=sample_weight)
    return cohort_balance(cohort, read_weights(weights, cohort), denominator)


def read_weights(weights: Any, cohort: Cohort) -> np.ndarray:
    """The weights after adjustment; for None, those before."""
    if weights is None:
        return sampling_weights(cohort)
    weights = row_numbers(weights, cohort, "weights")
    if negative := np.count_nonzero(weights < 0):
        raise InputError(f"weights are negative in {negative:,} rows.")
    for arm in np.flatnonzero(np.bincount(cohort.arm, weights) == 0).tolist():
        raise InputError(f"weights are zero in all {cohort.arm_sizes[arm]:,} {arm_name(cohort, arm)} rows.")
    return weights


def cohort_balance(
    cohort: Cohort,
    weights: np.ndarray,
    denominator: str,
    pair: tuple[int, int] | None = None,
    *,
    filled: bool = False,
    ks: bool = True,
) -> pd.DataFrame:
    """For the (control, treated) `pair`, or else for every arm. `filled` counts filled values as recorded.

    Without `ks`, which takes most of the time, its columns are NaN but for 0/1 rows.
    """
    check_choice("denominator", denominator, ("pooled", "treated", "control"))
    if pair is None and len(cohort.levels) > 2:
        arms = list(enumerate(cohort.levels))[1:]
        return pd.concat(
            cohort_balance(cohort, weights, denominator, (0, k), ks=ks).assign(arm=label) for k, label in arms
        )
    found = arm_statistics(cohort, weights, pair or (0, 1), ks=ks, filled=filled)
    control, treated = found.variances.swapaxes(0, 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = np.where(treated == control, 1, treated / control)
    values = {
        "mean_treated": found.means[:, 1],
        "mean_control": found.means[:, 0],
        "smd": found.smd(denominator),
        "variance_ratio": ratios,
        "ks": found.ks,
        "missing_treated": found.missing[:, 1],
        "missing_control": found.missing[:, 0],
    }
    columns = {"covariate": cohort.encoding.sources, "binary": found.binary}
    for stage, suffix in enumerate(("_before", "")):
        columns |= {name + suffix: value[stage] for name, value in values.items()}
    return _with_first_levels(
        pd.DataFrame(columns, index=pd.Index(cohort.encoding.names, name="term")), cohort
    )


def largest_smd(cohort: Cohort, weights: np.ndarray) -> tuple[str, float]:
    """The worst balanced column's name, and its |SMD| under the weights."""
    sizes = np.nan_to_num(np.abs(arm_statistics(cohort, weights, (0, 1)).smd()[1]), posinf=np.inf)
    return cohort.encoding.names[sizes.argmax()], float(sizes.max())


def arm_statistics(
    cohort: Cohort, weights: np.ndarray, pair: tuple[int, int], *, ks: bool = False, filled: bool = False
) -> ArmStatistics:
    """A covariate that one arm never has recorded gives NaN."""
    if cohort.x.shape[1] == 0:
        raise InputError("Balance needs covariates X.")
    sides = [cohort.arm == arm for arm in pair]
    shares = np.array([stage * side for stage in (sampling_weights(cohort), weights) for side in sides])
    shares /= shares.sum(axis=1, keepdims=True)
    found = _statistics(cohort.x, shares, ks)
    for covariate in covariates(cohort.encoding):
        if covariate.marker is None or filled:
            continue
        recorded, columns = cohort.x[:, covariate.marker] == 0, covariate.columns
        own = shares.compress(recorded, axis=1)
        totals = own.sum(axis=1)
        own /= np.where(totals > 0, totals, 1)[:, None]
        for whole, part in zip(found, _statistics(cohort.x[recorded, columns], own, ks), strict=True):
            whole[..., columns] = part
        absent = (totals == 0).reshape(2, 2)
        found.means[absent, columns] = found.variances[absent, columns] = np.nan
        found.ks[absent.any(axis=1), columns] = np.nan
        found.missing[..., columns] = (shares @ ~recorded).reshape(2, 2, 1)
    return found


def _statistics(x: np.ndarray, shares: np.ndarray, with_ks: bool) -> ArmStatistics:
    """`shares` (4, n) is each row's share of the control and treated arms before weighting, then after."""
    binary, means, variances = _arm_moments(x, shares)
    ks = np.where(binary, np.abs(means[:, 1] - means[:, 0]), np.nan)
    if with_ks:
        ks[:, ~binary] = _ks_distances(x, np.flatnonzero(~binary), shares)
    return ArmStatistics(binary, means, variances, np.zeros_like(means), ks)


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
