"""A fit to more rows than memory holds: a pilot fit to a sample, then passes whose statistics add up."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from causalgp import _core
from causalgp.errors import InputError
from causalgp.gaps import Completer, Draws
from causalgp.gp.settings import roles_of
from causalgp.gp.whole_table import WholeTable
from causalgp.inputs import Cohort
from causalgp.inputs.labels import MIN_ARM_ROWS, describe
from causalgp.inputs.partitioned import PartitionedCohort

SAMPLE_ROWS = _core.PILOT_ROWS


def fit(
    data: PartitionedCohort,
    options: _core.Options,
    fit_pilot: Callable[[Cohort, _core.Options], _core.Model],
    threads: int,
) -> tuple[Cohort, _core.Model, Draws, tuple[str, ...], WholeTable | None]:
    """The rows to keep, the model of all the rows, the kept rows' gaps, notes, and the table's means."""
    pilot, kept = _samples(data)
    complete = Completer(pilot, options.seed)
    options.total_rows, options.arm_rows = len(data), data.arm_sizes.tolist()
    if data.cluster_levels is not None and pilot.cluster_levels is not None:
        options.total_clusters = len(data.cluster_levels)
        codes = data.cluster_levels.get_indexer(pilot.cluster_levels)[pilot.clusters]
        pilot = replace(pilot, clusters=codes, cluster_levels=data.cluster_levels)
    draws = Draws.of(kept, complete(kept))
    # As in memory, the first completion chooses the prior, on which the others are then conditioned.
    (model,) = _converge(data, complete, {0: fit_pilot(next(complete(pilot)), options)}, threads)
    if others := _converge(data, complete, dict.fromkeys(range(1, len(draws.values)), model), threads):
        model = _core.Model.pooled([model, *others])
    # With clusters, the error comes mostly from those, of which the sample has as many as it can.
    whole = WholeTable.read(data, complete, model, kept, threads) if data.cluster_levels is None else None
    note = (
        f"The model was fitted on all {len(data):,} rows. Averages of up to {len(kept):,} rows are over a "
        "random sample; intervals for the population allow for that."
    )
    return kept, model, draws, (note,), whole


def _converge(
    data: PartitionedCohort, complete: Completer, models: dict[int, _core.Model], threads: int
) -> list[_core.Model]:
    """Each model, conditioned on the completion of its number. One reading serves all that need a pass."""
    running = models
    while running:
        totals = data.total(partial(_summarize, complete, running, threads))
        pairs = zip(running.items(), totals, strict=True)
        models = models | {number: model.updated(total, threads) for (number, model), total in pairs}
        running = {number: model for number, model in models.items() if model.needs_pass}
    return list(models.values())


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


def _summarize(
    complete: Completer, models: dict[int, _core.Model], threads: int, piece: Cohort
) -> np.ndarray:
    """A vector of statistics for each model, as objects, which add one by one."""
    wanted = enumerate(islice(complete(piece), max(models) + 1))
    statistics = (
        models[number].summarize(rows.x, rows.arm, rows.y, roles_of(rows), threads)
        for number, rows in wanted
        if number in models
    )
    return np.fromiter(statistics, dtype=object)
