"""The whole `causalgp analyze` command on NHEFS, beside what it cannot avoid: start-up and one fit."""

import subprocess
import sys

import pytest

from causalgp.datasets import NHEFS_COVARIATES, load_nhefs

START_UP = "import causalgp as cg; cg.CMGP"
ONE_FIT = """
import causalgp as cg
data = cg.datasets.load_nhefs()
cg.CMGP(random_state=0).fit(data.wt82_71, data.qsmk, X=data[cg.datasets.NHEFS_COVARIATES])
"""
ANALYZE = [
    *("-m", "causalgp", "analyze", "nhefs.csv", "--treatment", "qsmk", "--outcome", "wt82_71"),
    *("--covariates", *NHEFS_COVARIATES),
    *("--squares", "age", "smokeintensity", "smokeyrs", "wt71"),
]
COMMANDS = {
    "causalgp": ANALYZE,
    "start-up and one CMGP fit": ["-c", ONE_FIT],
    "start-up alone": ["-c", START_UP],
    "causalgp --help": ["-m", "causalgp", "--help"],
}


@pytest.mark.benchmark(group="The analyze command in a new process, NHEFS, 1,566 rows")
@pytest.mark.parametrize("method", COMMANDS)
def test_analyze_command(benchmark, tmp_path, method):
    load_nhefs().to_csv(tmp_path / "nhefs.csv")
    benchmark.extra_info.update(method=method)
    benchmark.pedantic(
        subprocess.run,
        args=([sys.executable, *COMMANDS[method]],),
        kwargs={"cwd": tmp_path, "check": True, "capture_output": True},
        rounds=3,
    )
