"""The IHDP comparison of the causal multi-task GP paper's Table 1."""

import hashlib
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from zipfile import is_zipfile

import numpy as np
import pandas as pd

from causalgp.datasets import simulate_ihdp
from causalgp.errors import InputError
from causalgp.experiments.methods import Method
from causalgp.experiments.runner import Job, Replication, run_jobs

PAPER_ROOT_PEHE = {
    "cmgp-paper": 0.43,
    "random-forests": 1.6,
    "bart": 1.7,
    "bnn-2-2": 1.9,
    "causal-forest": 2.3,
    "knn": 2.9,
}
PUBLISHED_FILE = "ihdp100.npz"
# Scored replications count up from 0, so they never reach these.
TUNING_SEEDS = range(100_000, 100_010)


def simulated(seed: int) -> Replication:
    draw = simulate_ihdp(seed)
    return Replication(draw.y, draw.t, draw.x, draw.effect)


def published(folder: Path, replication: int) -> Replication:
    """One of the replications and splits of Shalit, Johansson and Sontag (2017)."""
    with np.load(folder / PUBLISHED_FILE) as data:
        y, mu0, mu1, held_out = (data[name][:, replication] for name in ("yf", "mu0", "mu1", "test_idx"))
        return Replication(y, data["t"], data["x"], mu1 - mu0, held_out)


def run_ihdp(
    methods: Sequence[Method],
    replications: int,
    folder: Path,
    *,
    slow_replications: int = 100,
    data: Path | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Choose each method's settings on ten other replications, then score it. `options` go to `run_jobs`."""
    if min(replications, slow_replications) < 1:
        raise InputError("The number of replications must be at least 1.")
    dataset, load, available = _source(data)
    if replications > available:
        raise InputError(f"There are {available} replications to score, not {replications}.")
    jobs = []
    for method in methods:
        settings = _choose_settings(method, folder, options)
        count = min(replications, slow_replications) if method.slow else replications
        jobs += [Job(dataset, load, number, method, settings) for number in range(count)]
    return run_jobs(jobs, folder, **options)


def _source(data: Path | None) -> tuple[str, Callable[[int], Replication], int]:
    if data is None:
        return "ihdp", simulated, TUNING_SEEDS.start
    path = data / PUBLISHED_FILE
    if not path.is_file():
        raise InputError(f"{data} has no {PUBLISHED_FILE}.")
    if not is_zipfile(path):
        raise InputError(f"{path} is not a NumPy .npz archive.")
    with np.load(path) as arrays:
        if absent := {"x", "t", "yf", "mu0", "mu1", "test_idx"} - set(arrays):
            raise InputError(f"{path} lacks the arrays {', '.join(sorted(absent))}.")
        available = arrays["yf"].shape[1]
    # Stored rows are found by the data set's name, so another file must get another name.
    digest = hashlib.sha256(path.read_bytes()).hexdigest()[:8]
    return f"ihdp100-{digest}", partial(published, data), available


def _choose_settings(method: Method, folder: Path, options: dict[str, Any]) -> dict[str, Any]:
    if not method.candidates:
        return {}
    jobs = [Job("ihdp", simulated, seed, method, each) for each in method.candidates for seed in TUNING_SEEDS]
    errors = run_jobs(jobs, folder, **options).groupby("settings", sort=False)["root_pehe"].mean()
    return dict(method.candidates[int(errors.argmin())])
