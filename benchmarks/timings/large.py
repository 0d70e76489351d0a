"""Fits of 100,000 rows and more. Each runs in a process of its own, for its peak memory."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import ours
import pandas as pd
from pages import SEED, Table

import causalgp as cg
from causalgp.metrics import coverage, root_pehe
from timings.answers import QUERIES
from timings.clock import in_own_process, seconds, timed
from timings.cohorts import OUTCOMES, draw, fit_forest

MILLION = 10**6
_WIDE = 25


def _fit_and_score(design: str, rows: int) -> dict[str, float]:
    sample, new = draw(design, rows), draw(design, QUERIES, seed=SEED + 1)
    fitting, model = timed(ours.fit, sample)
    effect, lower, upper = ours.effects(model, sample, new.x)
    return {
        "Fit (s)": fitting,
        "√PEHE": root_pehe(effect, new.effect),
        "Coverage": coverage(lower, upper, new.effect),
    }


def million(_: Path | None) -> Table:
    """A million rows with a continuous, a binary and a censored outcome"""
    names = ("Continuous", "Binary", "Censored")
    frame = pd.DataFrame([in_own_process(_fit_and_score, OUTCOMES[name], MILLION) for name in names], names)
    frame["Over the binary fit"] = frame["Fit (s)"] / frame["Fit (s)"]["Binary"]
    columns = ["Fit (s)", "Over the binary fit", "Peak GiB", "√PEHE", "Coverage"]
    return Table(frame[columns].rename_axis("Outcome").reset_index())


def _beside_forest(method: str) -> dict[str, Any]:
    sample, new = draw("thresholds", MILLION // 10), draw("thresholds", QUERIES, seed=SEED + 1)
    fitting, model = timed(ours.fit if method == "causalgp" else fit_forest, sample)
    predicting, interval = timed(model.effect_interval, new.x, most_rounds=1)
    error, covered = root_pehe(model.effect(new.x), new.effect), coverage(*interval, new.effect)
    return {"Fit (s)": fitting, "20,000 intervals (s)": predicting, "√PEHE": error, "Coverage": covered}


def large_forest(_: Path | None) -> Table:
    """100,000 rows beside EconML's forest"""
    return Table(
        pd.DataFrame(
            [{"Method": name, **in_own_process(_beside_forest, name)} for name in ("causalgp", "EconML")]
        )
    )


def _read_and_fit(source: str, folder: str, names: list[str]) -> dict[str, Any]:
    model = cg.CMGP(progress=False)

    def in_memory() -> None:
        table = pd.read_parquet(folder)
        model.fit(table.y, table.t, X=table[names])

    def from_partitions(table: Any) -> None:
        model.fit_partitions(table, "y", "t", X=names)

    if source == "Read into memory":
        return {"Read and fit (s)": seconds(in_memory)}
    if source == "Parquet files":
        return {"Read and fit (s)": seconds(from_partitions, folder)}
    import dask.dataframe as dd
    from distributed import Client

    local = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with Client(n_workers=2, threads_per_worker=1, **local) as client:
        client.run(exec, "import causalgp.gp, dask.dataframe")
        # This process's peak would leave out the workers'.
        return {"Read and fit (s)": seconds(from_partitions, dd.read_parquet(folder)), "Peak GiB": None}


def partitions(_: Path | None) -> Table:
    """A million rows from memory, from Parquet files and on a local Dask cluster"""
    with TemporaryDirectory() as folder:
        names = ours.write_partitions(draw("confounded", MILLION, _WIDE), Path(folder))
        sources = ("Read into memory", "Parquet files", "Two Dask workers")
        rows = [{"Source": each, **in_own_process(_read_and_fit, each, folder, names)} for each in sources]
    return Table(pd.DataFrame(rows)[["Source", "Read and fit (s)", "Peak GiB"]])
