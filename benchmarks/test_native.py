"""The same fit from Python, and from C++ on the system's LAPACK."""

import subprocess
import sysconfig
from pathlib import Path

import numpy as np
import pytest
from timing import run_peer

import causalgp as cg

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def program():
    build, packages = ROOT / "build/benchmark", sysconfig.get_path("purelib")
    options = ["-DCAUSALGP_BENCHMARK=ON", f"-DCMAKE_PREFIX_PATH={packages}", "-DCMAKE_UNITY_BUILD=ON"]
    subprocess.run(["cmake", "-S", ROOT, "-B", build, "-G", "Ninja", *options], check=True)
    subprocess.run(["cmake", "--build", build], check=True)
    return build / "causalgp_benchmark"


@pytest.mark.parametrize("language", ["Python", "C++"])
@pytest.mark.parametrize("rows", [900, 10_000])
def test_fit_and_effects(benchmark, measure, program, tmp_path, rows, language):
    data = cg.datasets.simulate("interactions", rows, 20, seed=3)
    group = f"Default fit with all its intervals, by language, {rows:,} × 20"
    if language == "Python":
        measure(group, language, lambda: cg.CMGP().fit(data.y, data.t, X=data.x).effect_interval())
        return
    np.vstack([data.y, data.t, data.x.T]).tofile(tmp_path / "rows.bin")
    result = measure(group, language, lambda: run_peer([program, tmp_path / "rows.bin", rows, 22]), 1)
    benchmark.extra_info["seconds"] = result["seconds"]
    assert result["ate"] == pytest.approx(data.effect.mean(), abs=0.3)
