"""Rare yes/no outcomes, by risk and rows."""

from collections.abc import Mapping
from functools import cache, partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import ours
import pandas as pd
from pages import Table
from scipy.optimize import brentq
from scipy.special import expit

import causalgp as cg
from causalgp.datasets import Sample
from causalgp.datasets.scenarios import Scenario, pooled_effect
from causalgp.datasets.scenarios.sample import assign
from causalgp.datasets.simulation import draw_covariates
from tables.run import Run, covers, kept, refusals

IN_MEMORY = ((0.03, 500), (0.005, 2000), (0.03, 20_000), (0.0005, 20_000), (0.003, 200_000), (0.0005, 10**6))
FROM_PARTITIONS = (
    (0.003, 200_000),
    (0.0005, 10**6),
)  # A table that fits in the pilot is fitted as in memory.
_COLUMNS = 8


def _log_odds(x: np.ndarray) -> np.ndarray:
    """Under each arm, without the intercept."""
    return 0.8 * x[0] + 0.6 * x[3] + 0.4 * np.abs(x[1]) + np.array([[0], [1]]) * (0.3 * x[6] - 0.5)


@cache
def _intercept(risk: float) -> float:
    log_odds = _log_odds(draw_covariates(np.random.default_rng(0), 100_000, _COLUMNS).T)
    return brentq(lambda intercept: expit(intercept + log_odds).mean() - risk, -20, 5)


def _draw(risk: float, rng: np.random.Generator, n: int) -> Sample:
    x = draw_covariates(rng, n, _COLUMNS).T
    t, log_odds = assign(rng, 0.7 * x[0] - 0.4 * x[2] - 0.2), _intercept(risk) + _log_odds(x)
    return Sample(assign(rng, log_odds[t, np.arange(n)]), t, x.T, np.diff(expit(log_odds), axis=0)[0])


@kept
def _scores(
    risk: float, rows: int, seed: int, partitions: bool, options: Mapping[str, Any]
) -> dict[str, Any]:
    sample = _draw(risk, np.random.default_rng([seed, rows]), rows)
    if partitions:
        with TemporaryDirectory() as folder:
            names = ours.write_partitions(sample, Path(folder))
            model = cg.CMGP(n_jobs=1, progress=False, **options).fit_partitions(folder, "y", "t", X=names)
        risks = model.potential_outcomes(pd.DataFrame(sample.x, columns=names))
    else:
        model = ours.fit(sample, n_jobs=1, **options)
        risks = model.potential_outcomes(sample.x)
    fitted, observed = (np.bincount(sample.t, each) for each in (risks[np.arange(rows), sample.t], sample.y))
    return {
        "average": ours.with_interval(model.average_effect()),
        "observed": observed.sum(),
        "fitted": fitted.sum(),
        "gap": np.max(np.abs(fitted - observed) / np.sqrt(np.maximum(observed, 1))),
        "converged": float(model.converged_),
    }


def _table(run: Run, usual: tuple[tuple[float, int], ...], partitions: bool) -> Table:
    cells = [(risk, rows) for risk, rows in usual if rows in (run.rows or [rows])]
    if run.risks:
        cells = list(product(run.risks, run.rows or sorted({rows for _, rows in usual})))
    truths = {risk: pooled_effect(Scenario("", partial(_draw, risk)), 40_000) for risk, _ in cells}

    def scores(risk: float, rows: int, seed: int) -> dict[str, Any]:
        found = _scores(risk, rows, seed, partitions, run.options)
        return found | {"covers": covers(found["average"], truths[risk])}

    results = run.each(
        scores, [{"risk": r, "rows": n, "seed": s} for r, n in cells for s in run.seeds(100, n)]
    )
    columns = {
        "Cohorts": ("covers", "count"),
        "Events": ("observed", "mean"),
        "Fitted events": ("fitted", "mean"),
        "Largest gap": ("gap", "max"),
        "ATE's coverage": ("covers", "mean"),
        "Converged": ("converged", "mean"),
    }
    keys = [results.risk.map("{:.2%}".format).rename("Risk"), results.rows.rename("Rows")]
    frame = results.groupby(keys, sort=False).agg(**columns).reset_index()
    return Table(
        frame, f"Over all these cohorts, coverage is {results.covers.mean():.3f}.{refusals(results)}"
    )


def rare(run: Run) -> Table:
    """Rare outcomes in memory. --rows picks among the usual cases, or is crossed with --risks"""
    return _table(run, IN_MEMORY, False)


def rare_partitions(run: Run) -> Table:
    """The same from Parquet files"""
    return _table(run, FROM_PARTITIONS, True)
