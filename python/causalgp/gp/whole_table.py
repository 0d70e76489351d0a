"""The doubly robust means of a whole partitioned table, of which the model keeps only a sample."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from causalgp import _core
from causalgp.gaps import Completer, Pooled, pool
from causalgp.gp.settings import NO_VALUES, roles_of
from causalgp.inputs import Cohort, default_horizon
from causalgp.inputs.partitioned import PartitionedCohort
from causalgp.schema import saved


@saved("CMGP.WholeTable")
@dataclass(frozen=True, eq=False)
class WholeTable:
    """Every arm's mean over all the rows; for a censored outcome, the restricted mean at `horizon`."""

    rows: int
    horizon: float | None
    means: dict[str, Pooled]  # By target.

    @classmethod
    def read(
        cls, data: PartitionedCohort, complete: Completer, model: _core.Model, kept: Cohort, threads: int
    ) -> Self:
        """One more reading. The rows must be independent."""
        horizon, arms = None if kept.event is None else default_horizon(kept), len(kept.levels)
        shares = (np.ones(len(kept)) if kept.weights is None else kept.weights)[:, None] / len(kept)
        core = _asked(model, horizon)
        doubt = core.outcome_sums(kept.x, shares, threads)
        totals = data.total(partial(_sums, complete, model, horizon, doubt.mean, threads)) / len(data)
        shifts, covariances = totals[:, 0, 1:].reshape(-1, 2, arms), []
        for shift, products in zip(shifts, totals[:, 1:] / len(data), strict=True):
            centring = np.vstack([-shift.ravel(), np.eye(2 * arms)])
            spread = centring.T @ products @ centring
            # Where an arm is absent no residual shows the error, and the model's own doubt is the greater.
            variances, directions = np.linalg.eigh(spread[arms:, arms:] - doubt.covariance)
            own = doubt.covariance + directions * variances.clip(0) @ directions.T
            covariances.append((own + spread[:arms, :arms], own))
        means = doubt.mean + shifts.sum(axis=1)
        population, sample = (pool(means, each) for each in zip(*covariances, strict=True))
        return cls(len(data), horizon, {"population": population, "sample": sample})


def _asked(model: _core.Model, horizon: float | None) -> _core.Model:
    return model if horizon is None else model.at(horizon, _core.Measure.__members__["restricted_mean"])


def _sums(
    complete: Completer,
    model: _core.Model,
    horizon: float | None,
    centre: np.ndarray,
    threads: int,
    piece: Cohort,
) -> np.ndarray:
    """For each completion: the weighted sum of the rows' (1, outcomes, corrections), over their products."""
    core, totals = _asked(model, horizon), []
    for rows in complete(piece):
        terms = np.ones((len(rows), 1 + 2 * len(centre)))
        if len(rows):
            outcomes = core.potential_outcomes(rows.x, NO_VALUES, threads)
            scores = core.robust_scores(
                rows.x, rows.arm, rows.y, roles_of(replace(rows, weights=None)), threads
            )
            terms[:, 1:] = np.hstack([outcomes - centre, scores - outcomes])
        if rows.weights is not None:
            terms *= rows.weights[:, None]
        totals.append(np.vstack([terms.sum(axis=0), terms.T @ terms]))
    return np.array(totals)
