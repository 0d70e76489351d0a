"""Gaps in the rows that a fitted model is asked about, drawn given their other covariates alone."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import ndtri

from causalgp.gaps.evidence import chances_of
from causalgp.gaps.layout import covariates, marked_gaps, marker_columns
from causalgp.gaps.rows import DRAWS, Rows
from causalgp.gaps.working import WorkingData
from causalgp.inputs import Cohort, Encoding
from causalgp.inputs.limits import SMALLEST_NAMED_GROUP
from causalgp.schema import saved

_LEAST_EIGENVALUE = 0.01  # Of the correlations, which pairs of recorded values need not make consistent.

_LEAVING_GAPS: WeakKeyDictionary[Encoding, Encoding] = WeakKeyDictionary()


@saved("Cohort.GapModel")
@dataclass(frozen=True, eq=False)
class GapModel:
    """A joint normal model of the encoded covariates. It holds moments, and none of a few rows alone."""

    encoding: Encoding
    mean: np.ndarray  # (d,)
    scale: np.ndarray  # (d,)
    precision: np.ndarray  # (d, d), of the standardised columns.
    limits: np.ndarray  # (2, d): the range of the draws.
    two_valued: np.ndarray  # bool (d,): the column takes only its limits.
    shares: np.ndarray  # (d,): the share of draws in which a gap is drawn, and not left at the mean.

    @classmethod
    def learn(cls, cohort: Cohort) -> Self:
        x, width = cohort.x, cohort.x.shape[1]
        seen = ~marked_gaps(cohort.encoding, x)
        mean = np.einsum("ij,ij->j", x, seen) / seen.sum(axis=0).clip(1)
        centred, counted = (x - mean) * seen, seen.astype(np.float32)
        covariance = centred.T @ centred / (counted.T @ counted).clip(1)
        scale = np.sqrt(np.diag(covariance))

        limits, two_valued, usable = np.tile(mean, (2, 1)), np.zeros(width, dtype=bool), scale > 0
        for column in np.flatnonzero(usable):
            values = np.sort(x[seen[:, column], column])
            group = min(SMALLEST_NAMED_GROUP, len(values))
            limits[:, column] = values[:group].mean(), values[-group:].mean()
            two_valued[column] = ((values == values[0]) | (values == values[-1])).all()
            usable[column] = np.count_nonzero(values != values[len(values) // 2]) >= SMALLEST_NAMED_GROUP
        markers = marker_columns(cohort.encoding)
        usable[markers] = False
        inverse = np.divide(1, scale, out=np.zeros(width), where=usable)
        correlation = (covariance * np.outer(inverse, inverse)).clip(-1, 1)
        # Correlations that chance could give would overfit wide data, and with few rows would retrace them.
        correlation[correlation**2 * len(x) < 2 * np.log(width + 1)] = 0
        np.fill_diagonal(correlation, 1)
        variances, directions = np.linalg.eigh(correlation)
        precision = directions / variances.clip(_LEAST_EIGENVALUE) @ directions.T

        shares = np.ones(width)
        if len(markers) and (data := WorkingData(cohort, np.random.default_rng(0))).gaps:
            for gap, chance in zip(data.gaps, chances_of(data).acting, strict=True):
                shares[gap.covariate.columns] = chance
        return cls(cohort.encoding, mean, np.where(usable, scale, 0), precision, limits, two_valued, shares)

    def complete(self, x: np.ndarray, gaps: np.ndarray) -> Rows:
        """Draw the cells of x under the mask `gaps`. No row's draws depend on the other rows.

        If x lacks the last columns, they are unknown too.
        """
        width = x.shape[1]
        incomplete = np.flatnonzero((gaps & (self.shares[:width] > 1 / DRAWS)).any(axis=1))
        padding = ((0, 0), (0, len(self.mean) - width))
        known, gaps = np.pad(x[incomplete], padding), np.pad(gaps[incomplete], padding, constant_values=True)
        draws = np.repeat(known[:, None], DRAWS, axis=1)
        packed = np.packbits(gaps, axis=1)
        patterns = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_inverse=True)[1]
        order = np.argsort(patterns, kind="stable")
        for alike in np.split(order, np.flatnonzero(np.diff(patterns[order])) + 1) if len(order) else ():
            hidden = np.flatnonzero(gaps[alike[0]])
            draws[np.ix_(alike, np.arange(DRAWS), hidden)] = self._draw(known[alike], hidden)
        return Rows(x, incomplete, draws[:, :, :width])

    def _draw(self, x: np.ndarray, hidden: np.ndarray) -> np.ndarray:
        """(rows, DRAWS, hidden) values for rows that lack the same columns."""
        z = np.divide(x - self.mean, self.scale, out=np.zeros_like(x), where=self.scale > 0)
        z[:, hidden] = 0
        covariance = np.linalg.inv(self.precision[np.ix_(hidden, hidden)])
        expected = self.mean[hidden] - z @ self.precision[:, hidden] @ covariance * self.scale[hidden]
        uniform, turns = (grid[:, hidden] for grid in self._grids)
        normal = ndtri(uniform) / ndtri(uniform[:, 0]).std()
        low, high = self.limits[:, hidden]
        values = expected[:, None] + normal @ np.linalg.cholesky(covariance).T * self.scale[hidden]
        either = np.where(low + uniform * (high - low) < expected[:, None], high, low)
        values = np.where(self.two_valued[hidden], either, values.clip(low, high))
        for part in self._categories:
            if len(own := np.flatnonzero((hidden >= part.start) & (hidden < part.stop))):
                chances = expected[:, own].clip(np.finfo(float).eps).cumsum(axis=1)
                level = (chances[:, None] / chances[:, None, -1:] < uniform[:, own[:1]]).sum(axis=2)
                values[:, :, own] = level[:, :, None] == np.arange(len(own))
        return np.where(turns < self.shares[hidden], values, x[:, None, hidden])

    @cached_property
    def _categories(self) -> list[slice]:
        """The columns of each category that has more than one."""
        spans = (part.columns for part in covariates(self.encoding) if part.category)
        return [span for span in spans if span.stop - span.start > 1]

    @cached_property
    def _grids(self) -> tuple[np.ndarray, np.ndarray]:
        """Two (DRAWS, d) arrays of even quantiles: for the values, and for which draws are made.

        The second half of the draws mirrors the first, so that any share of them is centred.
        """
        half, width = DRAWS // 2, len(self.mean)
        rng = np.random.default_rng(0)
        lower = rng.permuted(np.tile((np.arange(half)[:, None] + 0.5) / DRAWS, width), axis=0)
        first = np.where(rng.random((half, width)) < 0.5, lower, 1 - lower)
        return np.vstack([first, 1 - first]), np.tile((np.arange(half)[:, None] + 0.5) / half, (2, width))


def fitted_rows(cohort: Cohort, model: Callable[[], GapModel], width: int | None = None) -> Rows:
    """The cohort's own rows, or their first `width` columns. `model` is called only if there are gaps."""
    if not cohort.encoding.missing_counts:
        return Rows.complete(cohort.x[:, :width])
    return _drawn(cohort, model, cohort.x[:, :width], marked_gaps(cohort.encoding, cohort.x)[:, :width])


def new_rows(cohort: Cohort, model: Callable[[], GapModel], X: Any, W: Any) -> Rows:
    """A user's rows, encoded as the cohort's were."""
    return _filled(cohort, model, _leaving_gaps(cohort.encoding).transform(X, W))


def new_x(cohort: Cohort, model: Callable[[], GapModel], X: Any) -> Rows:
    """The columns of X alone, whose gaps are drawn without knowing W."""
    return _filled(cohort, model, _leaving_gaps(cohort.encoding).transform_x(X))


def _leaving_gaps(encoding: Encoding) -> Encoding:
    if encoding not in _LEAVING_GAPS:
        blocks = {role: replace(block, means=block.means * np.nan) for role, block in encoding.blocks.items()}
        _LEAVING_GAPS[encoding] = replace(encoding, blocks=blocks)
    return _LEAVING_GAPS[encoding]


def _filled(cohort: Cohort, model: Callable[[], GapModel], x: np.ndarray) -> Rows:
    if not np.isnan(x.sum()):
        return Rows.complete(x)
    gaps, blocks = np.isnan(x), cohort.encoding.blocks.values()
    means = np.concatenate([np.r_[block.means, np.zeros(len(block.missing_counts))] for block in blocks])
    return _drawn(cohort, model, np.where(gaps, means[: x.shape[1]], x), gaps)


def _drawn(cohort: Cohort, model: Callable[[], GapModel], x: np.ndarray, gaps: np.ndarray) -> Rows:
    return model().complete(x, gaps) if cohort.draws_gaps and gaps.any() else Rows.complete(x)
