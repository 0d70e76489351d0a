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
NAMES = {
    "causalgp": "causalgp",
    "EconML": "EconML causal forest",
    "grf": "grf, 200 trees (a tenth of its default)",
}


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


@pytest.mark.parametrize("rows", [10**4, 10**5, 10**6])
@pytest.mark.parametrize("design", DESIGNS)
def test_growth(benchmark, measure, design, rows):
    command = [sys.executable, __file__, "causalgp", design, rows]
    point = {"curve": "Default fit", "series": design, "rows": rows}
    group = f"Default fit as rows grow, `{design}`"
    benchmark.extra_info.update(measure(group, f"{rows:,} rows", lambda: run_peer(command), 1, **point))


@pytest.mark.parametrize("method", NAMES)
@pytest.mark.parametrize("design", DESIGNS)
def test_beside_forests(benchmark, measure, tmp_path, design, method):
    def run():
        if method == "grf":
            return fit_grf(design, 10**5, tmp_path)
        return run_peer([sys.executable, __file__, method, design, 10**5])

    if method == "EconML":
        pytest.importorskip("econml")
    benchmark.extra_info.update(measure(f"Default fit, `{design}`, 100,000 × 25", NAMES[method], run, 1))


if __name__ == "__main__":
    print(json.dumps(fit_and_score(*sys.argv[1:])))
