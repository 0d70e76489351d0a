"""BalancingNet against CATENets' TARNet, both at their defaults, on draws of the IHDP surface.

CATENETS_PYTHON names an interpreter that has catenets and JAX, if this one does not. A time is the median
over the draws of one fit and its predictions; an error is the mean √PEHE on 75 held-out rows.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import causalgp as cg
from causalgp.datasets import simulate_ihdp
from causalgp.metrics import root_pehe

pytestmark = pytest.mark.benchmark(group="Neural network fit, IHDP, 672 rows")
DRAWS, HELD_OUT = 3, 75


@pytest.fixture(scope="module")
def problems():
    parts = []
    for seed in range(DRAWS):
        draw = simulate_ihdp(seed)
        out, rows = np.split(np.random.default_rng(seed).permutation(len(draw.y)), [HELD_OUT])
        parts.append((draw.y[rows], draw.t[rows], draw.x[rows], draw.x[out], draw.effect[out]))
    return dict(zip(("y", "t", "x", "query", "truth"), map(np.stack, zip(*parts, strict=True)), strict=True))


def record(benchmark, method, problems, effects, seconds):
    error = np.mean([root_pehe(*pair) for pair in zip(effects, problems["truth"], strict=True)])
    benchmark.extra_info.update(
        method=method, rows=problems["y"].shape[1], error=float(error), seconds=float(np.median(seconds))
    )


def test_balancing_net(benchmark, problems):
    pytest.importorskip("torch")
    effects, seconds = [], []

    def fit_all():
        for y, t, x, query, _ in zip(*problems.values(), strict=True):
            start = time.perf_counter()
            effects.append(cg.BalancingNet().fit(y, t, X=x).effect(query))
            seconds.append(time.perf_counter() - start)

    benchmark.pedantic(fit_all)
    record(benchmark, "causalgp", problems, effects, seconds)


def test_catenets_tarnet(benchmark, problems, tmp_path):
    python = os.environ.get("CATENETS_PYTHON", sys.executable)
    if subprocess.run([python, "-c", "import catenets, jax"], capture_output=True).returncode:
        pytest.skip("catenets is not installed; set CATENETS_PYTHON")
    given, returned = tmp_path / "problems.npz", tmp_path / "results.npz"
    np.savez(given, **problems)
    command = [python, Path(__file__).with_name("neural_tarnet.py"), given, returned]
    benchmark.pedantic(subprocess.run, args=(command,), kwargs={"check": True})
    with np.load(returned) as results:
        record(benchmark, "CATENets TARNet", problems, results["effects"], results["seconds"])
