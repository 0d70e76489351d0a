"""A fit to more rows than memory holds: a pilot fit to a sample, then passes whose statistics add up."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from causalgp import _core
from causalgp.errors import InputError
from causalgp.gp.settings import roles_of
from causalgp.inputs import Cohort
from causalgp.inputs.labels import MIN_ARM_ROWS, describe
from causalgp.inputs.partitioned import PartitionedCohort

SAMPLE_ROWS = _core.PILOT_ROWS


def fit_partitions(
    data: PartitionedCohort,
    options: _core.Options,
    fit: Callable[[Cohort, _core.Options], _core.Model],
    threads: int,
) -> tuple[Cohort, _core.Model, tuple[str, ...]]:
    """The rows to keep, the model of all the rows, and notes."""
    pilot, kept = _samples(data)
    options.total_rows, options.arm_rows = len(data), data.arm_sizes.tolist()
    if data.cluster_levels is not None and pilot.cluster_levels is not None:
        options.total_clusters = len(data.cluster_levels)
        codes = data.cluster_levels.get_indexer(pilot.cluster_levels)[pilot.clusters]
        pilot = replace(pilot, clusters=codes, cluster_levels=data.cluster_levels)
    model = fit(pilot, options)
    while model.needs_pass:
        model = model.updated(data.total(partial(_summarize, model, threads)), threads)
    note = (
        f"The model was fitted on all {len(data):,} rows. Averages are over a random sample of "
        f"{len(kept):,} of them; intervals for the population allow for that."
    )
    return kept, model, (note,)


def _samples(data: PartitionedCohort) -> tuple[Cohort, Cohort]:
    """The pilot's rows, of which a rare arm gets an equal part, and a sample with the arms in proportion.

    Rows are chosen by their rank in their arm, so the choice does not depend on how the data are split.
    """
    sizes = data.arm_sizes
    balanced = np.array(_core.pilot_sizes(sizes.tolist(), SAMPLE_ROWS))
    proportional = np.maximum(np.rint(sizes / len(data) * SAMPLE_ROWS).astype(int), MIN_ARM_ROWS)
    counts = zip(sizes, np.maximum(balanced, proportional), strict=True)
    ranks = [np.array(_core.draw_ranks(*pair, arm)) for arm, pair in enumerate(counts)]
    drawn = data.take(ranks)
    draw_order = np.empty(len(drawn), dtype=int)
    for arm, own in enumerate(ranks):
        draw_order[drawn.arm == arm] = np.argsort(own)
    pilot, kept = (drawn.take(draw_order < counts[drawn.arm]) for counts in (balanced, proportional))
    if np.ptp(pilot.y) == 0:
        raise InputError(
            f"{describe('outcome', pilot.outcome_name)} is {pilot.y[0]:g} in all of a random sample of "
            f"{len(pilot):,} rows; other values are too rare to model"
        )
    return pilot, kept


def _summarize(model: _core.Model, threads: int, piece: Cohort) -> np.ndarray:
    return model.summarize(piece.x, piece.arm, piece.y, roles_of(piece), threads)
