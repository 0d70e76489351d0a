"""causalgp's answers for a `Sample`, in the form of the peers'."""

import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from peers.answer import Answer

import causalgp as cg
from causalgp.datasets import Sample

Rows = np.ndarray | pd.DataFrame

_PARTITION_ROWS = 100_000

# The designs have gaps and poor overlap on purpose.
warnings.simplefilter("ignore", cg.CausalWarning)


def fit(sample: Sample, **options: Any) -> cg.CMGP:
    model = cg.CMGP(progress=False, **sample.options, **options)
    return model.fit(sample.y, sample.t, X=sample.x, **sample.keywords)


def _views(model: cg.CMGP, sample: Sample) -> list[Any]:
    """One two-arm view for each true effect that the sample holds."""
    pairs = [model.compare(arm, 0) for arm in model.arms_[1:]] if sample.effect.ndim == 2 else [model]
    return pairs if sample.horizon is None else [pair.at(sample.horizon) for pair in pairs]


def _by_arm(parts: list[np.ndarray]) -> np.ndarray:
    return np.stack(parts, axis=-1) if len(parts) > 1 else parts[0]


def effects(model: cg.CMGP, sample: Sample, x: Rows) -> np.ndarray:
    return _by_arm([np.array([view.effect(x), *view.effect_interval(x)]) for view in _views(model, sample)])


def intervals(model: cg.CMGP, sample: Sample, x: Rows) -> list[tuple[np.ndarray, np.ndarray]]:
    return [view.effect_interval(x) for view in _views(model, sample)]


def with_interval(estimate: cg.Estimate) -> np.ndarray:
    return np.array([estimate.value, *estimate.interval()])


def answer(sample: Sample, rows: slice = slice(None), **options: Any) -> Answer:
    """On one thread, with individual effects for `rows` alone."""
    query, start = sample.take(rows), time.process_time()
    model = fit(sample, n_jobs=1, **options)
    individual, seconds = effects(model, sample, query.x), time.process_time() - start
    average = _by_arm([with_interval(view.average_effect()) for view in _views(model, sample)])
    clusters = query.keywords.get("clusters")
    return Answer(
        individual, average, None if clusters is None else model.effect(query.x, clusters=clusters), seconds
    )


def as_table(sample: Sample) -> tuple[pd.DataFrame, list[str]]:
    """The columns y, t, one for each of `fit`'s keywords, and the covariates, whose names come second."""
    x = pd.DataFrame(sample.x).add_prefix("x")
    return x.assign(y=sample.y, t=sample.t, **sample.keywords), list(x)


def write_partitions(sample: Sample, folder: Path) -> list[str]:
    """`as_table` in Parquet files. Returns the covariates' names."""
    table, names = as_table(sample)
    for start in range(0, len(table), _PARTITION_ROWS):
        table[start : start + _PARTITION_ROWS].to_parquet(folder / f"{start:010}.parquet", index=False)
    return names
