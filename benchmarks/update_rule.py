"""Races the optimisers to one value, on problems that the learned rule was not trained on."""

import argparse
import time
import warnings
from functools import partial
from itertools import islice

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.figure import Figure
from pages import ROOT, Table, write_block
from threadpoolctl import threadpool_limits

import causalgp as cg
from causalgp import datasets
from causalgp.experiments.update_rule import KERNELS, UNSEEN_DESIGNS, random_objective
from causalgp.neural import UpdateRule
from causalgp.neural.optimizers import adam_iterates, rule_iterates

EVALUATIONS = 40
SIMULATED = 54
KINDS = ("risk", "evidence")


def problems():
    rng = np.random.default_rng(2024)
    for number in range(SIMULATED):
        kernel, kind = KERNELS[number % len(KERNELS)], KINDS[number % 2]
        yield random_objective(rng, UNSEEN_DESIGNS, (80, 600), (3, 60), kernel, kind)
    ihdp, nsw, nhefs = datasets.simulate_ihdp(0), datasets.load_nsw(), datasets.load_nhefs()[::3]
    for y, t, x in (
        (ihdp.y, ihdp.t, ihdp.x),
        (nsw["re78"], nsw["treat"], nsw[datasets.NSW_COVARIATES]),
        (nhefs["wt82_71"], nhefs["qsmk"], nhefs[datasets.NHEFS_COVARIATES]),
    ):
        yield from (cg.Objective(y, t, X=x, kernel="lmc", kind=kind, n_jobs=1) for kind in KINDS)


def follow(iterates, objective):
    """The best value after each evaluation, and the seconds until then."""
    start = time.process_time()
    steps = islice(iterates(objective), EVALUATIONS)
    return np.array([(value, time.process_time() - start) for _, value in steps]).T


def lbfgs(objective, precondition):
    """As `follow`. The core gives no times, so its evaluations share the total equally."""
    start = time.process_time()
    values = np.minimum.accumulate(objective.minimize(EVALUATIONS, precondition=precondition)[1])
    seconds = (time.process_time() - start) * np.arange(1, len(values) + 1) / len(values)
    return np.pad([values, seconds], ((0, 0), (0, EVALUATIONS - len(values))), mode="edge")


def race():
    """For each optimiser, its best values and its seconds, each (problems, evaluations)."""
    runners = {
        "Learned rule": partial(follow, partial(rule_iterates, UpdateRule.pretrained())),
        "The same, untrained": partial(follow, partial(rule_iterates, UpdateRule())),
        "L-BFGS, preconditioned as in `fit`": partial(lbfgs, precondition=True),
        "L-BFGS, plain": partial(lbfgs, precondition=False),
        "Adam": partial(follow, adam_iterates),
    }
    runs = np.array([[run(objective) for run in runners.values()] for objective in problems()])
    return dict(zip(runners, runs.transpose(1, 2, 0, 3), strict=True))


def standings(runs):
    goal, adam_seconds = (part[:, -1] for part in runs["Adam"])
    rows = []
    for name, (values, seconds) in runs.items():
        reached = values <= goal[:, None]
        taken = np.where(reached, seconds, np.inf).min(axis=1)
        ratio = np.median(taken / adam_seconds)
        rows.append(
            {
                "Optimiser": name,
                "There within 20": f"{reached[:, 19].mean():.0%}",
                "Within 40": f"{reached[:, -1].mean():.0%}",
                "Median time, over Adam's 40": f"{ratio:.2f}" if np.isfinite(ratio) else "never",
                "Ends over 1 nat above": f"{np.mean(values[:, -1] > goal + 1):.0%}",
                "Ends over 1 nat below": f"{np.mean(values[:, -1] < goal - 1):.0%}",
            }
        )
    return Table(pd.DataFrame(rows[:-1]))


def plot(runs, path):
    lowest = np.min([values[:, -1:] for values, _ in runs.values()], axis=0)
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    for name, (values, _) in runs.items():
        gaps, width = np.median(values - lowest, axis=0), 3 if "Learned" in name else 1.3
        axes.plot(np.arange(1, EVALUATIONS + 1), gaps, label=name.replace("`", ""), linewidth=width)
    axes.set_yscale("symlog", linthresh=0.1)
    axes.set(xlabel="Evaluations", ylabel="Median excess over the lowest value found", ylim=0, xlim=1)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    with rc_context({"svg.hashsalt": "causalgp", "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="replace the table and the plot in the docs")
    write = parser.parse_args().write
    with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=cg.CausalWarning):
        runs = race()
    print(table := standings(runs))
    if write:
        write_block("neural.md", "race", str(table))
        plot(runs, ROOT / "docs/update-rule.svg")


if __name__ == "__main__":
    main()
