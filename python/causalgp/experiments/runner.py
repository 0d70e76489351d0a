"""Fit methods to replications in parallel, keeping each finished row so that a run can resume."""

import json
import sqlite3
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from causalgp.errors import CausalWarning, InputError
from causalgp.experiments.methods import Method
from causalgp.metrics import coverage, root_pehe

STORE = "rows.sqlite"


class Replication(NamedTuple):
    """Methods see `y`, `t` and `x` without the `held_out` row numbers, and never see `effect`."""

    y: NDArray[np.float64]
    t: NDArray[Any]
    x: NDArray[np.float64]
    effect: NDArray[np.float64]
    held_out: NDArray[np.int64] | None = None


@dataclass(frozen=True)
class Job:
    """One fit, of `method` to `load(replication)`. The replication's number is also the method's seed."""

    dataset: str
    load: Callable[[int], Replication]
    replication: int
    method: Method
    settings: Mapping[str, Any] = field(default_factory=dict)

    @property
    def identity(self) -> dict[str, Any]:
        return {
            "dataset": self.dataset,
            "replication": self.replication,
            "method": self.method.name,
            "settings": json.dumps(dict(self.settings), sort_keys=True),
        }

    @property
    def key(self) -> str:
        return json.dumps(self.identity)


def run_jobs(
    jobs: Iterable[Job], folder: str | Path, *, n_jobs: int = -1, refit: bool = False, progress: bool = False
) -> pd.DataFrame:
    """Return a row for each job, running only those not yet stored in `folder` (all of them if `refit`).

    Columns: the job's identity; `root_pehe` and, for a method with intervals, `coverage` and `width` (95%) on
    the fitted rows; the same ending in `_out` on held-out rows; `effect_sd`, the true effects' spread; and
    `seconds`, the processor time to fit and predict on one thread.
    """
    by_key = {job.key: job for job in jobs}
    Path(folder).mkdir(parents=True, exist_ok=True)
    with _open_store(Path(folder) / STORE) as store:
        if refit:
            with store:
                store.executemany("DELETE FROM scores WHERE job = ?", [(key,) for key in by_key])
        done = dict(store.execute("SELECT job, scores FROM scores"))
        pending = [job for key, job in by_key.items() if key not in done]
        for method in {job.method.name: job.method for job in pending}.values():
            method.import_requirements()
        finished = Parallel(n_jobs, return_as="generator_unordered")(delayed(_score)(job) for job in pending)
        for key, scores in tqdm(finished, total=len(pending), unit="fit", disable=not (progress and pending)):
            done[key] = json.dumps(scores)
            with store:
                store.execute("INSERT OR REPLACE INTO scores VALUES (?, ?)", (key, done[key]))
    return pd.DataFrame([job.identity | json.loads(done[key]) for key, job in by_key.items()])


@contextmanager
def _open_store(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path)) as store:
            store.execute("CREATE TABLE IF NOT EXISTS scores (job TEXT PRIMARY KEY, scores TEXT)")
            yield store
    except sqlite3.DatabaseError as error:
        raise InputError(f"Results cannot be kept in {path}: {error}. Choose another folder.") from error


def _score(job: Job) -> tuple[str, dict[str, float]]:
    data = job.load(job.replication)
    fitted = np.ones(len(data.y), dtype=bool)
    if data.held_out is not None:
        fitted[data.held_out] = False
    job.method.import_requirements()  # Before the clock starts, and so that their thread pools are limited.
    with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=CausalWarning):
        warnings.simplefilter("ignore", FutureWarning)  # Peers repeat their own at every fit.
        start = time.process_time()
        effect, interval = job.method.predict(
            data.y[fitted], data.t[fitted], data.x[fitted], data.x, job.replication, **job.settings
        )
        scores = {"seconds": time.process_time() - start, "effect_sd": float(data.effect.std())}
    for suffix, rows in (("", fitted), ("_out", ~fitted)):
        if not rows.any():
            continue
        scores[f"root_pehe{suffix}"] = root_pehe(effect[rows], data.effect[rows])
        if interval is not None:
            lower, upper = (end[rows] for end in interval)
            scores[f"coverage{suffix}"] = coverage(lower, upper, data.effect[rows])
            scores[f"width{suffix}"] = float(np.mean(upper - lower))
    return job.key, scores
