"""Matching beside MatchIt, and weighting beside causallib, on the same rows.

Peers are timed inside their own process, without start-up or loading. MatchIt needs Rscript on the PATH.
causallib needs pandas 2: set CAUSALLIB_PYTHON to an interpreter that has it.
"""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from timing import peer_output

import causalgp as cg

pytestmark = pytest.mark.filterwarnings("ignore::causalgp.CausalWarning")

MILLION = 1_000_000
INTERCEPTS = {10: -2.56, 27: -1.2}  # By the percentage treated
HERE = Path(__file__).parent


def draw(rows, columns, treated_percent=27):
    """Covariates, scores whose logit has unit variance, treatments and outcomes."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((rows, columns))
    index = x.sum(axis=1) / np.sqrt(columns)
    score = expit(index + INTERCEPTS[treated_percent])
    t = rng.random(rows) < score
    return x, score, t, index + t + rng.standard_normal(rows)


def time_ours(benchmark, function, rows, method="causalgp"):
    benchmark.extra_info.update(method=method, rows=rows)
    return benchmark.pedantic(function, rounds=3, warmup_rounds=1)


def time_peer(benchmark, method, command, table, folder):
    """Run a script that prints its seconds and one result, and return the result."""
    table.tofile(folder / "rows.bin")
    printed = benchmark.pedantic(peer_output, ([*command, folder / "rows.bin", table.shape[1]],), rounds=1)
    seconds, result = map(float, printed.split())
    benchmark.extra_info.update(method=method, rows=len(table), seconds=seconds)
    return result


def compare_matching(benchmark, method, distance, table, match, folder):
    if method == "causalgp":
        time_ours(benchmark, match, len(table))
    else:
        command = ["Rscript", HERE / "propensity_matchit.R", distance]
        assert time_peer(benchmark, method, command, table, folder) == len(match())


@pytest.mark.parametrize("treated_percent", INTERCEPTS)
@pytest.mark.parametrize("method", ["causalgp", "MatchIt"])
def test_score_matching(benchmark, method, treated_percent, tmp_path):
    """MatchIt slows sharply as controls run short, so the share treated decides the ratio."""
    benchmark.group = f"Score matching with a caliper, 1,000,000 rows, {treated_percent}% treated"
    _, score, t, _ = draw(MILLION, 1, treated_percent)
    table = np.column_stack([t, score])
    compare_matching(benchmark, method, "score", table, lambda: cg.match(t, score=score).pairs, tmp_path)


@pytest.mark.benchmark(group="Mahalanobis matching, 20,000 × 10")
@pytest.mark.parametrize("method", ["causalgp", "MatchIt"])
def test_mahalanobis_matching(benchmark, method, tmp_path):
    x, _, t, _ = draw(20_000, 10)

    def match():
        return cg.match(t, X=x, distance="mahalanobis", order="data").pairs

    compare_matching(benchmark, method, "mahalanobis", np.column_stack([t, x]), match, tmp_path)


@pytest.mark.parametrize("rows", [MILLION // 10, MILLION, 4 * MILLION])
@pytest.mark.parametrize("scores", ["distinct scores", "ten distinct scores", "no overlap"])
def test_score_matching_growth(benchmark, scores, rows):
    _, score, t, _ = draw(rows, 1)
    if scores == "ten distinct scores":
        score = (np.floor(10 * score) + 0.5) / 10
    elif scores == "no overlap":
        score = (t + score) / 2
    benchmark.group = f"Score matching without a caliper, {rows:,} rows"
    time_ours(benchmark, lambda: cg.match(t, score=score, caliper=None).pairs, rows, f"causalgp, {scores}")


@pytest.mark.benchmark(group="IPTW with a balance table, 1,000,000 × 25")
@pytest.mark.parametrize("method", ["causalgp", "causallib"])
def test_weighting(benchmark, method, tmp_path):
    """causallib gives the estimate and SMDs. causalgp adds a standard error, variance ratios and KS."""
    x, _, t, y = draw(MILLION, 25)
    frame = pd.DataFrame(x)

    def analyse():
        model = cg.IPTW().fit(y, t, X=frame)
        model.balance()
        return model.average_effect().value

    if method == "causalgp":
        time_ours(benchmark, analyse, MILLION)
    else:
        command = [os.environ.get("CAUSALLIB_PYTHON", sys.executable), HERE / "propensity_causallib.py"]
        effect = time_peer(benchmark, method, command, np.column_stack([t, y, x]), tmp_path)
        assert effect == pytest.approx(analyse(), abs=0.01)
