"""The paper's two-kernel model, beside other Gaussian process libraries."""

import json
import os
import runpy
import sys
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import ours
import pandas as pd
import published
from pages import ROOT, Table
from peers import as_numbers
from scipy.linalg import lapack

import causalgp as cg
from causalgp.datasets import Sample
from causalgp.metrics import root_pehe
from timings.clock import THREAD_COUNTS, at_best_threads, output_of, timed
from timings.cohorts import draw

_COLUMNS = 25


def _in_gpy(task: str, sample: Sample) -> dict[str, Any]:
    """At the faster of one thread and all."""
    with TemporaryDirectory() as folder:
        np.savez(path := Path(folder) / "rows.npz", x=as_numbers(sample.x), t=sample.t, y=sample.y)
        command = [
            os.environ.get("GPY_PYTHON", sys.executable),
            ROOT / "benchmarks/peers/gpy_script.py",
            task,
            path,
        ]
        outputs = [output_of(command, OPENBLAS_NUM_THREADS=str(threads)) for threads in THREAD_COUNTS]
    return min((json.loads(output.splitlines()[-1]) for output in outputs), key=itemgetter("seconds"))


def _objective(sample: Sample, kind: str) -> cg.Objective:
    return cg.Objective(sample.y, sample.t, X=sample.x, kernel="lmc", kind=kind)


def _factor_and_invert(matrix: np.ndarray) -> None:
    """The inverse overwrites the matrix, and is as good an input for the next round."""
    lapack.dpotri(lapack.dpotrf(matrix, 1, 0, 1)[0], 1, 1)


def _row(task: str, rows: int, peer: str, own: float, theirs: float) -> dict[str, Any]:
    return {
        "With its gradient": task,
        "Rows": rows,
        "Peer": peer,
        "causalgp (ms)": 1000 * own,
        "Peer (ms)": 1000 * theirs,
        "Times faster": theirs / own,
    }


def gradients(_: Path | None) -> Table:
    """J and the evidence with their gradients, beside PyTorch and LAPACK"""
    oracle, rows = runpy.run_path(str(ROOT / "tests/python/gp/torch_model.py")), []
    for n in (747, 2000):
        sample = draw("smooth", n, _COLUMNS)
        risk, evidence = _objective(sample, "risk"), _objective(sample, "evidence")
        theta, observations = risk.initial_theta, risk._core.observations()
        own_risk, own_evidence = at_best_threads(risk, theta), at_best_threads(evidence, theta)
        factoring = at_best_threads(_factor_and_invert, np.asfortranarray(np.eye(n) + 0.5))
        rows += [
            _row(
                "J",
                n,
                "PyTorch autograd",
                own_risk,
                at_best_threads(oracle["risk_by_autograd"], theta, *observations),
            ),
            _row(
                "Evidence",
                n,
                "GPyTorch",
                own_evidence,
                at_best_threads(oracle["evidence_by_gpytorch"], theta, *observations),
            ),
            _row("Evidence", n, "LAPACK's `potrf` and `potri` alone", own_evidence, factoring),
        ]
    return Table(pd.DataFrame(rows))


def gpy(_: Path | None) -> Table:
    """The evidence and its gradient beside GPy"""
    rows = []
    for n in (747, 2000):
        sample = draw("smooth", n, _COLUMNS)
        evidence = _objective(sample, "evidence")
        theirs = _in_gpy("objective", sample)["seconds"]
        rows.append(_row("Evidence", n, "GPy", at_best_threads(evidence, evidence.initial_theta), theirs))
    return Table(pd.DataFrame(rows))


def authors_package(data: Path | None) -> Table:
    """A whole fit beside the paper's authors' `cmgp`"""
    sample = published.ihdp(data, 0)[0] if data else draw("smooth", 672, _COLUMNS)
    theirs = _in_gpy("fit", sample)
    fits = {"`cmgp`, 100 iterations": (theirs["seconds"], theirs["effect"])}
    for objective in ("evidence", "risk"):
        spent, model = timed(lambda objective=objective: ours.fit(sample, kernel="lmc", objective=objective))
        fits[f"causalgp, on the {objective}"] = spent, model.effect(sample.x)
    rows = [
        {
            "Method": name,
            "Seconds": spent,
            "Times faster": theirs["seconds"] / spent,
            "√PEHE": root_pehe(effect, sample.effect),
        }
        for name, (spent, effect) in fits.items()
    ]
    return Table(
        pd.DataFrame(rows), "On the first replication of IHDP-100." if data else "On `smooth`, with 672 rows."
    )
