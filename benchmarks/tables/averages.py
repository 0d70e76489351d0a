"""The population ATE's interval over many simulated cohorts."""

import inspect
import runpy
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pages import Table, geometric_mean

from causalgp.datasets import FAMILIES, SCENARIOS, Sample, draw_scenario, population_effect
from causalgp.datasets.scenarios import Scenario, pooled_effect
from tables.effects import REPLICATIONS
from tables.run import Run, covers, our_scores, peer_scores, refusals

AIPW_COHORTS = 10
_TWO_ARM_FAMILIES = ("basic", "confounding", "real_covariates", "outcomes")


def _from_function(function: Callable[..., tuple], rng: np.random.Generator, n: int) -> Sample:
    return Sample(*function(seed=int(rng.integers(2**32)), n=n))


def _read_designs(path: Path | None) -> dict[str, Scenario]:
    """A Python file's public functions of `seed` and `n`, which return Y, T, X and the true effects."""
    found = runpy.run_path(str(path)) if path else {}
    return {
        name: Scenario(
            "", partial(_from_function, function), inspect.signature(function).parameters["n"].default
        )
        for name, function in found.items()
        if inspect.isfunction(function) and not name.startswith("_")
    }


def _yardstick(design: str) -> tuple[str, int]:
    """The peer whose interval's width ours is compared with, and on how many cohorts."""
    beyond_aipw = any(
        design in members for name, members in FAMILIES.items() if name not in _TWO_ARM_FAMILIES
    )
    return ("grf", REPLICATIONS) if beyond_aipw else ("AIPW", AIPW_COHORTS)


def _coverage(run: Run, cohorts: int, *usual: str) -> Table:
    more = {f"{name} (from file)": scenario for name, scenario in _read_designs(run.more_designs).items()}
    sizes = {name: run.size(name) for name in run.chosen(*usual) if name in SCENARIOS}
    sizes |= {name: scenario.rows for name, scenario in more.items()}
    truths = {
        k: pooled_effect(more[k], n) if k in more else population_effect(k, n) for k, n in sizes.items()
    }

    def scores(design: str, seed: int) -> dict[str, Any]:
        n, (peer, compared) = sizes[design], _yardstick(design)
        sample = (
            more[design].draw(np.random.default_rng(seed), n)
            if design in more
            else draw_scenario(design, n, seed)
        )
        found = our_scores(sample, run.options)
        found |= {
            "covers": covers(found["average"], truths[design]),
            "miss": np.mean(found["average"][0] - truths[design]),
        }
        if run.peers and seed < run.first_seed + compared:
            found |= {"paired_width": found["width"], "peer_width": peer_scores(peer, sample)["width"]}
        return found

    results = run.each(
        scores, [{"design": k, "seed": s} for k, n in sizes.items() for s in run.seeds(cohorts, n)]
    )
    by_design = results.groupby("design", sort=False)
    means = by_design.mean(numeric_only=True)
    frame = pd.DataFrame(
        {
            "Design": [f"`{name}`" for name in means.index],
            "Cohorts": by_design.covers.count(),
            "ATE's coverage": means.covers,
            "Bias": means.miss,
            "Width": means.width,
            "Width ratio": means.paired_width / means.peer_width if run.peers else None,
            "Individuals' coverage": means.coverage,
        }
    )
    note = f"The ATE's coverage has mean **{means.covers.mean():.3f}** and minimum {means.covers.min():.2f}."
    if run.peers:
        ratio, (peer, compared) = frame["Width ratio"], _yardstick(means.index[0])
        note += (
            f" Widths are compared with {peer}'s on up to {compared} cohorts: the ratio's geometric mean is"
            f" {geometric_mean(ratio):.2f}, and its largest value {ratio.max():.2f}."
        )
    return Table(frame, note + refusals(results))


def averages(run: Run) -> Table:
    """The ATE's coverage and width on the two-arm designs"""
    return _coverage(run, 100, *_TWO_ARM_FAMILIES)


def million_averages(run: Run) -> Table:
    """The same on `smooth` with a million rows"""
    return _coverage(replace(run, rows=run.rows or [10**6], more_designs=None), 100, "smooth")


def survival_averages(run: Run) -> Table:
    """The same for the restricted mean"""
    return _coverage(replace(run, more_designs=None), 100, "survival")


def sampling_averages(run: Run) -> Table:
    """The same with clusters, weights and gaps"""
    return _coverage(replace(run, more_designs=None), 200, "sampling")


def arm_averages(run: Run) -> Table:
    """The same for each of several arms against the control"""
    return _coverage(replace(run, more_designs=None), 100, "arms")
