"""Individual effects on simulations, beside the peers."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import ours
import pandas as pd
from pages import Table, geometric_mean
from peers.answer import Answer

from causalgp.datasets import Sample, draw_scenario
from tables.run import Run, kept, our_scores, peer_scores, refusals, score

REPLICATIONS = 3
TWO_ARM_PEERS = ("BART", "BCF", "EconML", "grf")
INGREDIENTS = {
    "The default": {},
    "The searched terms alone": {"kernel": "propensity+terms+additive+effect+noise"},
    "One Matérn 5/2 kernel": {"kernel": "matern52"},
    "The paper's two RBF kernels": {"kernel": "lmc", "objective": "evidence"},
}


@kept
def _pairwise_scores(sample: Sample, options: Mapping[str, Any]) -> dict[str, Any]:
    """Each arm is fitted with the control alone, and asked about every row."""
    effects = []
    for arm in range(1, sample.t.max() + 1):
        pair = sample.take(np.isin(sample.t, [0, arm]))
        pair = replace(pair, t=(pair.t == arm).astype(int), effect=pair.effect[:, arm - 1])
        effects.append(ours.effects(ours.fit(pair, n_jobs=1, **options), pair, sample.x))
    return score(Answer(np.stack(effects, axis=-1)), sample)


def _results(run: Run, designs: Sequence[str], others: Sequence[str]) -> pd.DataFrame:
    def scores(design: str, method: str, seed: int) -> dict[str, Any]:
        sample = draw_scenario(design, run.size(design), seed)
        own = {"causalgp": our_scores, "Pairwise": _pairwise_scores}
        return own[method](sample, run.options) if method in own else peer_scores(method, sample)

    methods = ["causalgp", *(name for name in others if run.peers or name == "Pairwise")]
    results = run.grid(scores, design=designs, method=methods, seed=run.seeds(REPLICATIONS))
    print("Processor seconds a fit:", results.groupby("method").seconds.mean().dropna().round(2).to_dict())
    return results


def _beside(results: pd.DataFrame, rivals: Sequence[str], error: str = "error") -> Table:
    """Each method's error, ours over the least of `rivals`, then our coverage and the first rival's."""
    answered = results[results.groupby(["design", "seed"]).refused.transform("sum") == 0]
    errors, covered = (
        answered.pivot_table(name, "design", "method", sort=False) for name in (error, "coverage")
    )
    frame, note = errors.copy(), f"Cohorts of each design: {results.seed.nunique()}.{refusals(results)}"
    if rivals[0] in errors:
        frame["Ratio"] = ratio = errors.causalgp / errors[list(rivals)].min(axis=1)
        rival = rivals[0] if len(rivals) == 1 else f"the best of {', '.join(rivals)}"
        note += (
            f" The ratio is to {rival}: its geometric mean is **{geometric_mean(ratio):.2f}**,"
            f" and its largest value {ratio.max():.2f}."
        )
    frame["Coverage"], frame[f"{rivals[0]}'s"] = covered.causalgp, covered.get(rivals[0])
    frame.insert(0, "Design", [f"`{name}`" for name in frame.index])
    return Table(frame, note)


def errors(run: Run) -> Table:
    """√PEHE and coverage on the two-arm designs"""
    return _beside(
        _results(run, run.chosen("basic", "confounding", "real_covariates"), TWO_ARM_PEERS), TWO_ARM_PEERS
    )


def outcomes(run: Run) -> Table:
    """The same for skewed outcomes, costs and counts"""
    results = _results(run, run.chosen("outcomes"), TWO_ARM_PEERS)
    frame, note, _ = _beside(results, TWO_ARM_PEERS)
    if run.peers:
        frame.insert(frame.columns.get_loc("Ratio") + 1, "Ratio to grf", frame.causalgp / frame.grf)
    return Table(frame, note)


def survival(run: Run) -> Table:
    """The restricted mean, beside grf's causal survival forest"""
    return _beside(_results(run, run.chosen("survival"), ["grf"]), ["grf"])


def clusters(run: Run) -> Table:
    """Clustered designs, beside grf with clusters and stochtree with random effects"""
    peers = ["grf", "stochtree"]
    results = _results(run, run.chosen("clusters_20", "clusters_100", "within_clusters"), peers)
    frame, note, _ = _beside(results, peers)
    if "error_in_cluster" in results:
        own = _beside(results, peers, "error_in_cluster").frame.assign(Coverage=None, **{"grf's": None})
        frame = pd.concat([frame, own.assign(Design=own.Design + ", in the row's own cluster")])
    return Table(frame, note)


def arms(run: Run) -> Table:
    """Several arms, beside grf's multi-arm forest and our own pairwise fits"""
    frame, note, _ = _beside(_results(run, run.chosen("arms"), ["Pairwise", "grf"]), ["grf"])
    frame.insert(frame.columns.get_loc("Coverage"), "Ratio to pairwise", frame.causalgp / frame.Pairwise)
    return Table(frame, note)


def ingredients(run: Run) -> Table:
    """Simpler kernels over the default"""

    def scores(model: str, design: str, seed: int) -> dict[str, Any]:
        return our_scores(draw_scenario(design, run.size(design), seed), INGREDIENTS[model])

    designs = run.chosen("confounded", "thresholds", "smooth", "uneven_noise", "curved", "targeted")
    results = run.grid(scores, model=INGREDIENTS, design=designs, seed=run.seeds(2))
    error = results.pivot_table("error", "design", "model", sort=False)
    ratio = error.div(error["The default"], axis=0)
    frame = pd.DataFrame(
        {
            "Geometric mean ratio": ratio.apply(geometric_mean),
            "Largest ratio": ratio.max(),
            "Coverage": results.groupby("model").coverage.mean(),
        },
        index=pd.Index(INGREDIENTS, name="Model"),
    )
    listed = ", ".join(f"`{name}`" for name in designs)
    return Table(
        frame.reset_index(), f"Ratios of √PEHE on {listed}. Cohorts of each: {results.seed.nunique()}."
    )
