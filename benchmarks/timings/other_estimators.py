"""Matching, weighting and the neural network. Peers are timed in their own process, without its start-up."""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from pages import ROOT, Table
from peers.r_session import RSCRIPT
from scipy.special import expit

import causalgp as cg
from causalgp.datasets import simulate_ihdp
from causalgp.metrics import root_pehe
from timings.clock import output_of, seconds, timed
from timings.large import MILLION

_SCRIPTS = ROOT / "benchmarks/peers"
_INTERCEPTS = {10: -2.56, 27: -1.2}  # By the percentage treated
_NETWORK_DRAWS, _HELD_OUT = 3, 75


def _draw(rows: int, columns: int, treated_percent: int = 27) -> tuple[np.ndarray, ...]:
    """Covariates, scores whose logit has unit variance, treatments and outcomes."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((rows, columns))
    index = x.sum(axis=1) / np.sqrt(columns)
    score = expit(index + _INTERCEPTS[treated_percent])
    t = rng.random(rows) < score
    return x, score, t, index + t + rng.standard_normal(rows)


def _in_peer(command: list[Any], *columns: np.ndarray) -> tuple[float, ...]:
    """The seconds and the one result that a peer's script prints."""
    table = np.column_stack(columns)
    with TemporaryDirectory() as folder:
        table.tofile(path := Path(folder) / "rows.bin")
        return tuple(map(float, output_of([*command, path, table.shape[1]]).split()))


def _beside_matchit(
    task: str, kind: str, t: np.ndarray, values: np.ndarray, **options: Any
) -> dict[str, Any]:
    own, pairs = timed(lambda: cg.match(t, **options).pairs)
    theirs, count = _in_peer([RSCRIPT, _SCRIPTS / "propensity_matchit.R", kind], t, values)
    assert count == len(pairs), "The two did different work."
    return {"Matching": task, "causalgp (s)": own, "MatchIt (s)": theirs, "Times faster": theirs / own}


def matching(_: Path | None) -> Table:
    """Matching beside MatchIt"""
    rows = []
    for percent in _INTERCEPTS:
        _, score, t, _ = _draw(MILLION, 1, percent)
        rows.append(
            _beside_matchit(
                f"On the score, with a caliper: 1,000,000 rows, {percent}% treated",
                "score",
                t,
                score,
                score=score,
            )
        )
    x, _, t, _ = _draw(20_000, 10)
    rows.append(
        _beside_matchit(
            "Mahalanobis: 20,000 rows of 10 columns",
            "mahalanobis",
            t,
            x,
            X=x,
            distance="mahalanobis",
            order="data",
        )
    )
    return Table(pd.DataFrame(rows))


def matching_growth(_: Path | None) -> Table:
    """Seconds to match without a caliper, as the rows grow"""
    rows = []
    for n in (MILLION // 10, MILLION, 4 * MILLION):
        _, score, t, _ = _draw(n, 1)
        kinds = {
            "Distinct scores": score,
            "Ten scores": (np.floor(10 * score) + 0.5) / 10,
            "No overlap": (t + score) / 2,
        }
        rows.append(
            {"Rows": n}
            | {
                name: seconds(lambda t, s: cg.match(t, score=s, caliper=None), t, s)
                for name, s in kinds.items()
            }
        )
    return Table(pd.DataFrame(rows))


def weighting(_: Path | None) -> Table:
    """IPTW with a balance table on a million rows, beside causallib"""
    x, _, t, y = _draw(MILLION, 25)

    def analyse(frame: pd.DataFrame) -> float:
        model = cg.IPTW().fit(y, t, X=frame)
        model.balance()
        return model.average_effect().value

    theirs = _in_peer(
        [os.environ.get("CAUSALLIB_PYTHON", sys.executable), _SCRIPTS / "propensity_causallib.py"], t, y, x
    )
    rows = [("causalgp", *timed(analyse, pd.DataFrame(x))), ("causallib", *theirs)]
    note = "causallib gives the estimate and SMDs. causalgp adds a standard error, variance ratios and KS."
    return Table(pd.DataFrame(rows, columns=["Method", "Seconds", "ATE"]), note)


def network(_: Path | None) -> Table:
    """BalancingNet beside CATENets' TARNet on IHDP"""
    parts = []
    for seed in range(_NETWORK_DRAWS):
        draw = simulate_ihdp(seed)
        out, rows = np.split(np.random.default_rng(seed).permutation(len(draw.y)), [_HELD_OUT])
        parts.append((draw.y[rows], draw.t[rows], draw.x[rows], draw.x[out], draw.effect[out]))
    y, t, x, query, truth = map(np.stack, zip(*parts, strict=True))
    with TemporaryDirectory() as folder:
        given, returned = Path(folder) / "problems.npz", Path(folder) / "results.npz"
        np.savez(given, y=y, t=t, x=x, query=query)
        output_of(
            [
                os.environ.get("CATENETS_PYTHON", sys.executable),
                _SCRIPTS / "neural_tarnet.py",
                given,
                returned,
            ]
        )
        with np.load(returned) as results:
            fits = {"CATENets' TARNet": list(zip(results["seconds"], results["effects"], strict=True))}
    fits["`BalancingNet`"] = [
        timed(lambda y, t, x, query: cg.BalancingNet().fit(y, t, X=x).effect(query), *part[:4])
        for part in parts
    ]
    rows = [
        {
            "Method": name,
            "Median seconds": np.median([spent for spent, _ in each]),
            "Held-out √PEHE": np.mean(
                [root_pehe(effect, true) for (_, effect), true in zip(each, truth, strict=True)]
            ),
        }
        for name, each in fits.items()
    ]
    return Table(pd.DataFrame(rows))
