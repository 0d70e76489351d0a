"""A fit to more rows than memory holds: a pilot fit to a sample, then a pass whose statistics add up."""

from collections.abc import Callable
from functools import partial

import numpy as np

from causalgp import _core
from causalgp.errors import InputError
from causalgp.inputs import Cohort
from causalgp.inputs.labels import MIN_ARM_ROWS, describe
from causalgp.inputs.partitioned import PartitionedCohort

SAMPLE_ROWS = _core.PILOT_ROWS


def fit_partitions(
    data: PartitionedCohort, fit: Callable[[Cohort, int], _core.Model], seed: int, threads: int
) -> tuple[Cohort, _core.Model, tuple[str, ...]]:
    """The rows to keep, the model of all the rows, and notes. `fit` takes a cohort and the rows to follow."""
    if len(data) <= SAMPLE_ROWS:
        whole = data.take([np.arange(size) for size in data.arm_sizes])
        return whole, fit(whole, 0), ()
    pilot, kept = _samples(data, np.random.default_rng(seed))
    model = fit(pilot, len(data))
    model = model.updated(data.total(partial(_summarize, model, threads)), threads)
    note = (
        f"The model was fitted on all {len(data):,} rows. Averages are over a random sample of "
        f"{len(kept):,} of them; intervals for the population allow for that."
    )
    return kept, model, (note,)


def _samples(data: PartitionedCohort, rng: np.random.Generator) -> tuple[Cohort, Cohort]:
    """The pilot's rows, of which a rare arm gets up to half, and a sample with the arms in proportion.

    Rows are chosen by their rank in their arm, so the choice does not depend on how the data are split.
    """
    sizes = data.arm_sizes
    balanced = np.minimum(sizes, np.maximum(SAMPLE_ROWS // 2, SAMPLE_ROWS - sizes[::-1]))
    proportional = np.maximum(np.rint(sizes / len(data) * SAMPLE_ROWS).astype(int), MIN_ARM_ROWS)
    ranks = [
        rng.choice(*pair, replace=False)
        for pair in zip(sizes, np.maximum(balanced, proportional), strict=True)
    ]
    drawn = data.take(ranks)
    draw_order = np.empty(len(drawn), dtype=int)
    for arm in (0, 1):
        draw_order[drawn.t == arm] = np.argsort(ranks[arm])
    pilot, kept = (
        drawn.take(draw_order < counts[drawn.t.astype(int)]) for counts in (balanced, proportional)
    )
    if np.ptp(pilot.y) == 0:
        raise InputError(
            f"{describe('outcome', pilot.outcome_name)} is {pilot.y[0]:g} in all of a random sample of "
            f"{len(pilot):,} rows; other values are too rare to model"
        )
    return pilot, kept


def _summarize(model: _core.Model, threads: int, piece: Cohort) -> np.ndarray:
    return model.summarize(piece.x, piece.t, piece.y, threads)
