"""Race the learned update rule against L-BFGS and Adam on problems that it was not trained on.

Usage: python benchmarks/update_rule.py [--plot docs/update-rule.svg]. It counts evaluations, not seconds.
"""

import argparse
import warnings
from functools import partial
from itertools import islice

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.figure import Figure

import causalgp as cg
from causalgp import datasets
from causalgp.experiments.update_rule import KERNELS, UNSEEN_DESIGNS, random_objective
from causalgp.neural import UpdateRule
from causalgp.neural.optimizers import adam_iterates, rule_iterates

EVALUATIONS = 40
SIMULATED = 54
ADAM_RATES = (0.03, 0.1, 0.2, 0.3, 0.5, 1.0)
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
    return [value for _, value in islice(iterates(objective), EVALUATIONS)]


def lbfgs(objective, precondition):
    values = np.minimum.accumulate(objective.minimize(EVALUATIONS, precondition=precondition)[1])
    return np.pad(values, (0, EVALUATIONS - len(values)), mode="edge")


def race():
    """Each optimiser's best value so far, (problems, evaluations)."""
    runners = {
        "Learned rule": partial(follow, partial(rule_iterates, UpdateRule.pretrained())),
        "Untrained rule": partial(follow, partial(rule_iterates, UpdateRule())),
        "L-BFGS": partial(lbfgs, precondition=False),
        "Preconditioned L-BFGS": partial(lbfgs, precondition=True),
    }
    adams = {f"Adam, rate {r}": partial(follow, partial(adam_iterates, learning_rate=r)) for r in ADAM_RATES}
    runners |= adams
    values = np.array([[run(objective) for run in runners.values()] for objective in problems()])
    curves = dict(zip(runners, values.swapaxes(0, 1), strict=True))
    # The best single rate has the lowest mean rank. The other baseline picks a rate for each problem.
    ranks = pd.DataFrame({name: curves[name][:, -1] for name in adams}).rank(axis=1).mean()
    kept = {name: curve for name, curve in curves.items() if name not in adams or name == ranks.idxmin()}
    return kept | {"Adam, best rate per problem": np.min([curves[name] for name in adams], axis=0)}


def evaluations_to_reach(curve, baseline):
    """The median over problems, where never counts as infinity, and the share that get there."""
    reached = curve <= baseline[:, -1:]
    median = np.median(np.where(reached[:, -1], reached.argmax(1) + 1, np.inf))
    return f"{median if np.isfinite(median) else f'>{EVALUATIONS}'} ({reached[:, -1].mean():.0%})"


def plot(curves, path):
    lowest = np.min([curve[:, -1:] for curve in curves.values()], axis=0)
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    for name, curve in curves.items():
        gaps = np.median(curve - lowest, axis=0)
        axes.plot(np.arange(1, EVALUATIONS + 1), gaps, label=name, linewidth=3 if "Learned" in name else 1.3)
    axes.set_yscale("symlog", linthresh=0.1)
    axes.set(xlabel="Evaluations", ylabel="Median excess over the lowest value found", ylim=0, xlim=1)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    with rc_context({"svg.hashsalt": "causalgp"}):
        figure.savefig(path, metadata={"Date": None})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", metavar="FILE", help="write the curves to this SVG file")
    args = parser.parse_args()
    warnings.simplefilter("ignore", cg.CausalWarning)
    curves = race()
    table = pd.DataFrame(
        {
            name: {other: evaluations_to_reach(curves[name], curve) for other, curve in curves.items()}
            for name in ("Learned rule", "Untrained rule")
        }
    )
    print(f"Median evaluations to reach what each row reaches in {EVALUATIONS} (share that do)\n{table}")
    if args.plot:
        plot(curves, args.plot)


if __name__ == "__main__":
    main()
