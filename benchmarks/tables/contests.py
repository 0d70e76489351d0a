"""Published benchmarks with simulated outcomes: IHDP, the ACIC contests and Twins."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import ours
import pandas as pd
import published
from pages import Table
from peers.answer import Answer

from causalgp.datasets import Sample
from tables.run import Run, covers, kept, our_scores, peer_scores, refusals, score


@kept
def _in_and_out(fitted: Sample, held_out: Sample, options: Mapping[str, Any]) -> dict[str, float]:
    model = ours.fit(fitted, n_jobs=1, **options)
    inside, outside = (
        score(Answer(ours.effects(model, fitted, part.x)), part) for part in (fitted, held_out)
    )
    return {
        "√PEHE in sample": inside["error"],
        "Out of sample": outside["error"],
        "Coverage": inside["coverage"],
    }


def _with_splits(run: Run, load: Callable[[Path, int], list[Sample]], total: int) -> Table:
    results = run.grid(
        lambda number: _in_and_out(*load(run.folder, number), run.options), number=run.spaced(total)
    )
    means = results.drop(columns=["number", "refused"]).mean()
    return Table(pd.DataFrame([{"Replications": len(results), **means}]), refusals(results))


def ihdp(run: Run) -> Table:
    """IHDP-100"""
    return _with_splits(run, published.ihdp, 100)


def acic(run: Run) -> Table:
    """ACIC 2016's ten instances"""
    return _with_splits(run, published.acic, 10)


def _att_scores(bounds: np.ndarray, sample: Sample, truth: float) -> dict[str, float]:
    spread = sample.y.std()
    return {
        "att_squared": ((bounds[0] - truth) / spread) ** 2,
        "att_covers": covers(bounds, truth),
        "att_width": (bounds[2] - bounds[1]) / spread,
    }


@kept
def _setting(sample: Sample, true_att: float, options: Mapping[str, Any]) -> dict[str, float]:
    model = ours.fit(sample, n_jobs=1, **options)
    att = ours.with_interval(model.average_effect("att", target="sample"))
    return score(Answer(ours.effects(model, sample, sample.x)), sample) | _att_scores(att, sample, true_att)


def _contest(run: Run, year: int) -> tuple[pd.DataFrame, Mapping[str, np.ndarray]]:
    arrays = np.load(run.folder / published.CONTEST_FILES[year])
    # The 2016 contest's truth includes the noise in both potential outcomes; that of 2017 does not.
    true_atts = arrays["satt"] if year == 2016 else np.average(arrays["effect"], 0, arrays["t"] == 1)

    def scores(number: int) -> dict[str, float]:
        return _setting(published.contest(run.folder, year, number), true_atts[number], run.options)

    results = run.grid(scores, number=run.spaced(len(true_atts)))
    print("√PEHE by setting:", results.set_index("number").error.round(2).to_dict())
    return results, arrays


def _summary(results: pd.DataFrame) -> dict[str, float]:
    means = results.mean(numeric_only=True)
    return {
        "Settings": results.att_covers.count(),
        "√PEHE": means.get("error"),
        "Coverage": means.get("coverage"),
        "ATT's RMSE": np.sqrt(means.att_squared),
        "ATT's coverage": means.att_covers,
        "ATT's width": means.att_width,
    }


def acic2016(run: Run) -> Table:
    """One replication of ACIC 2016's 77 settings, beside three of the contest's entries"""
    results, arrays = _contest(run, 2016)
    samples = {number: published.contest(run.folder, 2016, number) for number in results.number}
    rows = [{"Method": "causalgp", **_summary(results)}]
    for entry in ("bart_on_pscore", "sl_bart_tmle", "bart"):
        scores = pd.DataFrame(
            [
                _att_scores(arrays[entry][number], sample, arrays["satt"][number])
                for number, sample in samples.items()
            ]
        )
        rows.append({"Method": f"The contest's `{entry}`", **_summary(scores)})
    return Table(pd.DataFrame(rows), refusals(results))


def acic2017(run: Run) -> Table:
    """One replication of ACIC 2017's 32 settings"""
    results, arrays = _contest(run, 2017)
    strong = arrays["strong"][results.number]
    parts = {"Weak": results[~strong], "Strong": results[strong], "Both": results}
    rows = [{"Confounding": name, **_summary(part)} for name, part in parts.items() if len(part)]
    return Table(pd.DataFrame(rows), refusals(results))


def twins(run: Run) -> Table:
    """Twins, beside EconML's forest"""
    sample = published.twins(run.folder)
    row = {"causalgp's √PEHE": our_scores(sample, run.options)["error"]}
    row["EconML's"] = peer_scores("EconML", sample)["error"] if run.peers else None
    return Table(pd.DataFrame([row]).map("{:.4f}".format, na_action="ignore"))
