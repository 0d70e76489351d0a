"""Fits of ten thousand to a million rows of 25 columns, beside the causal forests."""

import json
import resource
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from timing import run_peer

import causalgp as cg
from causalgp.metrics import coverage, root_pehe

DESIGNS = ("confounded", "thresholds", "smooth", "unrelated_arms")
QUERIES = 20_000


def draw(design, rows):
    return cg.datasets.simulate(design, rows, 25, seed=rows + 9000), cg.datasets.simulate(
        design, QUERIES, 25, seed=9000
    )


def fit_and_score(method, design, rows):
    """Runs in a process of its own, for its peak memory."""
    data, new = draw(design, int(rows))
    if method == "causalgp":
        model = cg.CMGP()
    else:
        from econml.dml import CausalForestDML

        model = CausalForestDML(discrete_treatment=True, random_state=0)
    start = time.perf_counter()
    model.fit(data.y, data.t, X=data.x)
    fitted = time.perf_counter()
    interval = model.effect_interval(new.x)
    return {
        "seconds": fitted - start,
        "predicting": time.perf_counter() - fitted,
        "error": root_pehe(model.effect(new.x), new.effect),
        "coverage": coverage(*interval, new.effect),
        "peak_gib": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        / 2 ** (30 if sys.platform == "darwin" else 20),
    }


def fit_grf(design, rows, folder):
    data, new = draw(design, rows)
    np.vstack([np.column_stack([part.y, part.t, part.x]) for part in (data, new)]).tofile(folder / "rows.bin")
    result = run_peer(["Rscript", Path(__file__).with_name("peer_grf.R"), folder / "rows.bin", 27, QUERIES])
    effect, half = np.array(result.pop("effect")), 1.96 * np.sqrt(result.pop("variance"))
    return result | {
        "error": root_pehe(effect, new.effect),
        "coverage": coverage(effect - half, effect + half, new.effect),
    }


@pytest.mark.parametrize(
    ("method", "rows"),
    [("causalgp", 10**5), ("causalgp", 10**4), ("causalgp", 10**6), ("EconML", 10**5), ("grf", 10**5)],
)
@pytest.mark.parametrize("design", DESIGNS)
def test_fit(benchmark, measure, tmp_path, design, method, rows):
    def run():
        if method == "grf":
            return fit_grf(design, rows, tmp_path)
        return run_peer([sys.executable, __file__, method, design, rows])

    if method == "EconML":
        pytest.importorskip("econml")
    name = {"EconML": "EconML causal forest", "grf": "grf, 200 trees (a tenth of its default)"}.get(
        method, method
    )
    point = {
        "curve": "Default fit",
        "series": f"{method}, {design}" if method == "causalgp" else method,
        "rows": rows,
    }
    benchmark.extra_info.update(measure(f"Large fits, `{design}`", f"{name}, {rows:,} rows", run, 1, **point))


if __name__ == "__main__":
    print(json.dumps(fit_and_score(*sys.argv[1:])))
