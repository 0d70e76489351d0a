"""Covariates that hold the outcome. Adjusting for one hides the effect, behind a narrow interval."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import gammaln

from causalgp.errors import InputError, listing

if TYPE_CHECKING:
    from causalgp.inputs.cohort import Cohort

_SAMPLED_ROWS = 400  # Columns are screened on these and on the extremes, so the cost barely grows with rows.
_EXTREME_ROWS = 100
_SURE = 4.0  # Standard errors.
_FEWEST_ORDERINGS = 1e15  # With fewer ways to order the outcomes, a strong predictor may hit the true one.
_COPY_SHARE = 0.98  # Of the outcome's variance. The rest allows for a rounded copy.
_IMPLAUSIBLE = 0.97  # The rank correlation, over the highest that the two columns' ties allow.
_LEAST_CORRELATION = 0.15  # Under this, a column settles the outcome of too few rows to matter.
_ROUNDING = 0.03  # The residual SD over the outcome's spread, up to which a linear fit is a formula.


def refuse_outcome_copy(cohort: Cohort) -> None:
    """Raise if a covariate is the outcome again: in any units, transformed, rounded, or before a cut-off."""
    for subject, y in _responses(cohort):
        for column, rows in _suspects(cohort, y, closeness=1 - 1e-9):
            if _is_copy(cohort.x[rows, column], y[rows], cohort.arm[rows]):
                row = np.arange(len(y))[rows][0]
                raise InputError(
                    f"The covariate {cohort.encoding.names[column]!r} is {subject} again: it gives its "
                    f"value in all {len(y[rows]):,} rows ({cohort.x[row, column]:g} for {y[row]:g} in "
                    f"row {listing(cohort.index[[row]].tolist())}), so adjusting for it would hide any "
                    f"effect. Leave {cohort.encoding.sources[column]!r} out of the covariates"
                )


def check_predictors(cohort: Cohort) -> list[str]:
    """A caution for each covariate that predicts the outcome implausibly well.

    Raises if several add up to the outcome, as a value before and a value after do to their difference.
    """
    _refuse_formula(cohort)
    cautions = {}
    for subject, y in _responses(cohort):
        for column, rows in _suspects(cohort, y, closeness=_IMPLAUSIBLE**4):  # A loose screen.
            (correlation,), (closeness,) = _closeness(
                _ranks(cohort.x[rows, column])[:, None], _ranks(y[rows])
            )
            if closeness >= _IMPLAUSIBLE and correlation >= _LEAST_CORRELATION:
                name = cohort.encoding.sources[column]
                cautions[name] = (
                    f"The covariate {name!r} predicts {subject} implausibly well. If it was made from the "
                    "outcome or measured after the treatment, leave it out: it hides part of the effect."
                )
    return list(cautions.values())


def _responses(cohort: Cohort) -> Iterator[tuple[str, np.ndarray]]:
    if cohort.y is not None and cohort.x.shape[1]:
        yield (
            "the outcome" if cohort.outcome_name == "Y" else f"the outcome {cohort.outcome_name!r}",
            cohort.y,
        )
        if cohort.event is not None:
            yield "the event", cohort.event.astype(float)


def _sample(rows: int, size: int) -> np.ndarray:
    return np.arange(rows) if rows <= size else np.random.default_rng(0).choice(rows, size, replace=False)


def _suspects(cohort: Cohort, y: np.ndarray, closeness: float) -> Iterator[tuple[int, np.ndarray | slice]]:
    """The encoded columns that follow y this closely in a sample, each with the rows that record it."""
    sample = _sample(len(y), _SAMPLED_ROWS)
    if len(y) > _SAMPLED_ROWS:  # The extremes hold the events of a rare outcome.
        order = np.argpartition(y, [_EXTREME_ROWS, len(y) - _EXTREME_ROWS])
        sample = np.unique(np.concatenate([sample, order[:_EXTREME_ROWS], order[-_EXTREME_ROWS:]]))
    x, ranks, encoding = cohort.x[sample], _ranks(y[sample]), cohort.encoding
    markers = {name: encoding.names.index(f"{name} (missing)") for name in encoding.missing_counts}
    groups: dict[int | None, list[int]] = {}
    for column, source in enumerate(encoding.sources):
        marker = markers.get(source)
        groups.setdefault(None if marker == column else marker, []).append(column)
    for marker, columns in groups.items():
        recorded = slice(None) if marker is None else x[:, marker] == 0
        if (rows := len(ranks[recorded])) > _SURE**2:
            correlation, close = _closeness(x[recorded][:, columns], ranks[recorded])
            for place in np.flatnonzero((close >= closeness) & (correlation * np.sqrt(rows) >= _SURE)):
                yield columns[place], slice(None) if marker is None else cohort.x[:, marker] == 0


def _ranks(values: np.ndarray) -> np.ndarray:
    """Tied values share their mean rank."""
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - counts / 2)[codes]


def _closeness(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's absolute correlation with y, and that over the highest that any order of rows gives."""
    x, y = x - x.mean(axis=0), y - y.mean()
    products, ordered, rising = y @ x, np.sort(x, axis=0), np.sort(y)
    highest = np.where(products > 0, rising @ ordered, rising[::-1] @ ordered)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.abs(products) / np.sqrt(np.einsum("ij,ij->j", x, x) * (y @ y)), products / highest


def _is_copy(x: np.ndarray, y: np.ndarray, arm: np.ndarray) -> bool:
    """Whether x settles the order of y beyond chance, and leaves the arms nothing to explain."""
    ranks, ties = _ranks(y), np.unique(y, return_counts=True)[1]
    if gammaln(len(y) + 1) - gammaln(ties + 1).sum() < np.log(_FEWEST_ORDERINGS):
        return False
    _, codes, counts = np.unique(x, return_inverse=True, return_counts=True)
    for values in (y, ranks):
        if (np.bincount(codes, values) / counts)[codes].var() < _COPY_SHARE * values.var():
            return False
    if all((np.diff(y[np.lexsort((y, direction))]) < 0).any() for direction in (x, -x)):
        return False
    neighbours = np.lexsort((np.random.default_rng(0).random(len(x)), x))
    (correlation,), _ = _closeness(np.diff(arm[neighbours])[:, None], _ranks(np.diff(y[neighbours])))
    return not correlation * np.sqrt(len(y)) > _SURE


def _refuse_formula(cohort: Cohort) -> None:
    sample = _sample(len(cohort), max(_SAMPLED_ROWS, 3 * cohort.x.shape[1]))
    x, y, arm = cohort.x[sample], cohort.y[sample], cohort.arm[sample]
    measured = np.flatnonzero(((x != x.min(axis=0)) & (x != x.max(axis=0))).any(axis=0))
    design = np.column_stack([x[:, measured], arm[:, None] == np.unique(arm)[1:]])
    spare = len(y) - design.shape[1] - 1
    if len(measured) < 2 or spare < _SURE**2:
        return
    design, y = (design - design.mean(axis=0)) / design.std(axis=0), y - y.mean()
    inverse = np.linalg.inv(design.T @ design + 1e-9 * len(y) * np.eye(design.shape[1]))
    weights = inverse @ (y @ design)
    noise = np.linalg.norm(y - design @ weights) / np.sqrt(spare)
    if not noise < _ROUNDING * np.subtract(*np.percentile(y, [69, 31])):  # One SD apart, if y is normal.
        return
    needed = np.flatnonzero(np.abs(weights) > _SURE * noise * np.sqrt(np.diag(inverse)))
    # One dominant column may be an honest earlier value of the outcome. It gets a caution.
    dominant = np.abs(y @ design).max() > 0.99 * np.sqrt(len(y) * (y @ y))
    if len(needed) > 1 and needed.max() < len(measured) and not dominant:
        names = dict.fromkeys(cohort.encoding.sources[column] for column in measured[needed])
        raise InputError(
            f"The covariates {listing(names)} add up to the outcome {cohort.outcome_name!r}, so adjusting "
            "for them would hide any effect. Leave out those measured after the treatment"
        )
