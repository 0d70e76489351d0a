"""How far answers move under changes that should not matter."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import ours
import pandas as pd
from pages import Table
from peers.answer import Answer

from causalgp.datasets import Sample, draw_scenario
from causalgp.estimate import critical_value
from tables.run import Run, kept

_DESIGNS = (
    *("confounded", "thresholds", "smooth", "binary", "targeted", "wealth", "costs"),
    *("crossing_hazards", "within_clusters", "random_gaps", "doses"),
)
_OUTCOME_UNIT = 37.0


def _with_numbers(sample: Sample, change: Callable[[pd.DataFrame], pd.DataFrame]) -> Sample:
    table = pd.DataFrame(sample.x).rename(columns=str)
    return replace(sample, x=table.assign(**change(table.select_dtypes("number"))))


def _in_other_units(sample: Sample, rng: np.random.Generator, **options: Any) -> Answer:
    """Whole outcomes are counts or events, which have no unit."""
    unit = 1.0 if (sample.y % 1 == 0).all() else _OUTCOME_UNIT
    other = _with_numbers(sample, lambda x: (x + 3) * 10 ** rng.uniform(-3, 3, x.shape[1]))
    found = ours.answer(
        replace(other, y=unit * other.y, horizon=other.horizon and unit * other.horizon), **options
    )
    return Answer(found.effects / unit, found.average / unit)


def _shuffled(sample: Sample, rng: np.random.Generator, **options: Any) -> Answer:
    order = rng.permutation(len(sample.y))
    found = ours.answer(sample.take(order), **options)
    return Answer(found.effects[:, np.argsort(order)], found.average)


def _moved(before: np.ndarray, after: np.ndarray) -> float:
    return float(np.mean(np.abs(after[0] - before[0]) / (before[2] - before[1])) * 2 * critical_value(0.05))


@kept
def _moves(sample: Sample, options: Mapping[str, Any]) -> dict[str, float]:
    rng, table = np.random.default_rng(0), pd.DataFrame(sample.x).rename(columns=str)
    before = ours.answer(sample, **options)
    changed = {
        "Shuffled rows": _shuffled(sample, rng, **options),
        "Another seed": ours.answer(sample, **{**options, "random_state": 1}),
        "Other units": _in_other_units(sample, rng, **options),
        "Negated columns": ours.answer(_with_numbers(sample, lambda x: -x), **options),
        "Reordered columns": ours.answer(
            replace(sample, x=table.sample(frac=1, axis=1, random_state=rng)), **options
        ),
    }
    moves = {name: _moved(before.effects, after.effects) for name, after in changed.items()}
    return moves | {
        "The ATE, at most": max(_moved(before.average, after.average) for after in changed.values())
    }


def invariance(run: Run) -> Table:
    """How far a shuffle, a seed, units, signs and column order move the effects"""

    def moves(design: str, seed: int) -> dict[str, float]:
        return _moves(draw_scenario(design, run.size(design), seed), run.options)

    results = run.grid(moves, design=run.chosen(*_DESIGNS), seed=run.seeds(1))
    means = (
        results.drop(columns=["seed", "refused"]).groupby("design", sort=False).mean().rename("`{}`".format)
    )
    means.loc["Mean"] = means.mean()
    return Table(
        means.round(3).rename_axis("Design").reset_index(),
        f"Cohorts of each design: {results.seed.nunique()}.",
    )
