"""Real outcomes, where a null or an experiment or a published analysis gives the answer."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import ours
import pandas as pd
import published
from pages import Table, figure
from peers import peer_answer

from causalgp.datasets import Sample
from tables.averages import AIPW_COHORTS
from tables.run import Run, covers, kept, peer_scores


@kept
def _null_answers(sample: Sample, options: Mapping[str, Any]) -> dict[str, np.ndarray]:
    model, rich = (
        ours.fit(sample, n_jobs=1, **options),
        (sample.x.inc > sample.x.inc.quantile(0.75)).to_numpy(),
    )
    return {
        "The ATE": ours.with_interval(model.average_effect()),
        "The top quarter of incomes against the rest": ours.with_interval(model.contrast(rich, ~rich)),
    }


def k401(run: Run) -> Table:
    """Real 401(k) assets under a redrawn treatment that has no effect"""
    seeds = run.seeds(100)
    results = run.grid(
        lambda seed: _null_answers(published.null_401k(run.folder, seed), run.options), seed=seeds
    )
    rows = []
    for name, answers in results.drop(columns=["seed", "refused"]).items():
        bounds = np.stack(answers, axis=1)
        width = bounds[2] - bounds[1]
        row = {"Answer": name, "Coverage": covers(bounds, 0), "Bias": bounds[0].mean(), "Width": width.mean()}
        if run.peers and name == "The ATE":
            theirs = [
                peer_scores("AIPW", published.null_401k(run.folder, s))["width"] for s in seeds[:AIPW_COHORTS]
            ]
            row["Width over AIPW's"] = width[:AIPW_COHORTS].sum() / sum(theirs)
        rows.append(row)
    return Table(pd.DataFrame(rows), f"{len(seeds)} draws of the treatment; thousands of dollars.")


def _interval(bounds: np.ndarray) -> str:
    return "{} ({} to {})".format(*map(figure, bounds))


def studies(run: Run) -> Table:
    """NSLM beside grf with clusters, and the NSW's treated with the PSID's controls"""
    schools, training = published.nslm(run.folder), published.psid(run.folder)
    grf = f"; grf with clusters here, {_interval(peer_answer('grf', schools).average)}" if run.peers else ""
    cases = {
        "NSLM's ATE, with clusters and equal school weights": (
            schools,
            "ate",
            f"Athey and Wager: 0.247 ± 0.04{grf}",
        ),
        "The same without either": (replace(schools, keywords={}), "ate", "Athey and Wager: 0.253 ± 0.022"),
        "The NSW's ATT in dollars, with the PSID's controls": (training, "att", "The experiment: 1,794"),
    }
    rows = []
    for name, (sample, estimand, elsewhere) in cases.items():
        estimate = ours.fit(sample, **run.options).average_effect(estimand)
        rows.append(
            {"Study": name, "causalgp": _interval(ours.with_interval(estimate)), "Elsewhere": elsewhere}
        )
    return Table(pd.DataFrame(rows))
