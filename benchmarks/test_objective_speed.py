"""One value and gradient of the paper's two-kernel model, with 25 columns."""

import numpy as np
import pytest
from scipy.linalg import blas, lapack
from timing import THREAD_COUNTS, at_best_threads, run_gpy

import causalgp as cg

EVIDENCE = [
    (rows, method)
    for rows in (747, 1500, 3000, 5000)
    for method in ("causalgp", "potrf + potri", "n³ flops of dgemm", "GPy", "GPyTorch")
    if rows in (747, 3000) or not method.startswith("GP")
]


def problem(rows, kind):
    data = cg.datasets.simulate("smooth", rows, 25)
    objective = cg.Objective(data.y, data.t, X=data.x, kind=kind)
    return data, objective, objective.initial_theta


@pytest.mark.parametrize(("rows", "method"), EVIDENCE)
def test_evidence(benchmark, tmp_path, rows, method):
    data, objective, theta = problem(rows, "evidence")
    group = f"Evidence and its gradient, {rows:,} rows"
    point = {"curve": "Evidence and gradient", "series": method, "rows": rows}
    if method == "GPy":
        benchmark.group = group
        runs = benchmark.pedantic(
            lambda: [run_gpy("objective", tmp_path, k, x=data.x, t=data.t, y=data.y) for k in THREAD_COUNTS]
        )
        benchmark.extra_info.update(min(runs, key=lambda run: run["seconds"]), method=method, **point)
        return
    matrix = np.asfortranarray(np.eye(rows) + 0.5)
    half = np.asfortranarray(matrix[:, : rows // 2])
    calls = {
        "causalgp": lambda: objective(theta),
        # The inverse overwrites the matrix, and is as good an input for the next round.
        "potrf + potri": lambda: lapack.dpotri(lapack.dpotrf(matrix, 1, 0, 1)[0], 1, 1),
        "n³ flops of dgemm": lambda: blas.dgemm(1, half, half, 0, matrix, 0, 1, 1),
        "GPyTorch": lambda: pytest.importorskip("torch_model").evidence_by_gpytorch(
            theta, *objective._core.observations()
        ),
    }
    at_best_threads(
        benchmark, group, method, calls[method], 20 if rows < 1000 else 2 if rows > 2000 else 5, **point
    )


@pytest.mark.parametrize("method", ["causalgp", "PyTorch autograd"])
@pytest.mark.parametrize("rows", [747, 3000])
def test_risk(benchmark, rows, method):
    _, objective, theta = problem(rows, "risk")

    def call():
        if method == "causalgp":
            return objective(theta)
        return pytest.importorskip("torch_model").risk_by_autograd(theta, *objective._core.observations())

    at_best_threads(
        benchmark, f"The risk J and its gradient, {rows:,} rows", method, call, 10 if rows < 1000 else 2
    )
