"""Prints the tables of docs/accuracy.md. Fits are cached in .benchmarks/accuracy; delete it to refit.

python benchmarks/accuracy.py designs ingredients averages switch
python benchmarks/accuracy.py --data FOLDER acic twins jobs psid
"""

import argparse
import warnings
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Memory, Parallel, delayed
from published import acic, jobs, psid, twins
from random_surfaces import random_surfaces
from sklearn.ensemble import HistGradientBoostingRegressor

import causalgp as cg
from causalgp.datasets import DESIGNS, simulate, simulate_ihdp
from causalgp.experiments.methods import METHODS
from causalgp.metrics import coverage, root_pehe

CACHE = Memory(Path(__file__).parents[1] / ".benchmarks/accuracy", verbose=0)
COMPARED = ("cmgp", "bcf", "causal-forest")
FIRST_SEED = 9000  # The defaults were chosen on seeds below this.
TERMS, ADDITIVE, INDEX = (
    f"propensity+{rest}" for rest in ("terms+additive+effect", "additive+effect+matern52", "index+matern52")
)
INGREDIENTS = {
    "The default": {},
    "Tuned on the evidence alone": {"objective": "evidence"},
    "Without the searched terms": {"kernel": f"{ADDITIVE},{INDEX}"},
    "Without the additive and Matérn structure": {"kernel": f"{TERMS},{INDEX}"},
    "Without the index structure": {"kernel": f"{TERMS},{ADDITIVE}"},
    "The searched terms alone": {"kernel": TERMS},
    "One Matérn 5/2 kernel": {"kernel": "matern52"},
    "The paper's two RBF kernels": {"kernel": "lmc", "objective": "evidence"},
}


@CACHE.cache
def predict(method, y, t, x, query=None, **settings):
    warnings.simplefilter("ignore")
    return METHODS[method].predict(y, t.astype(float), x, x if query is None else query, 0, **settings)


def draw(design, replication, n=1000, d=None):
    if design == "ihdp":
        return simulate_ihdp(FIRST_SEED + replication)
    if design == "random_surfaces":
        return random_surfaces(FIRST_SEED + replication, n, 20)
    return simulate(design, n, d, FIRST_SEED + 100 * list(DESIGNS).index(design) + replication)


def score(method, design, replication, n=1000, d=None, **settings):
    data = draw(design, replication, n, d)
    effect, interval = predict(method, data.y, data.t, data.x, data.x[:2000], **settings)
    return {
        "error": root_pehe(effect, data.effect[:2000]),
        "coverage": coverage(*interval, data.effect[:2000]),
    }


def table(function, **axes):
    """The function's results over every combination of the axes."""
    keys = list(product(*axes.values()))
    rows = Parallel(-1)(delayed(function)(*key) for key in keys)
    return pd.DataFrame(rows, index=pd.MultiIndex.from_tuples(keys, names=list(axes)))


def designs_table(_):
    results = table(score, method=COMPARED, design=[*DESIGNS, "random_surfaces"], replication=range(5))
    means = results.groupby(["design", "method"], sort=False).mean().unstack()
    means["error", "ratio"] = means["error", "cmgp"] / means["error"][list(COMPARED[1:])].min(axis=1)
    print(f"Geometric mean ratio: {np.exp(np.log(means['error', 'ratio'][list(DESIGNS)]).mean()):.3f}")
    return means


def ingredients_table(_):
    def variant(name, design, replication):
        return score("cmgp", design, replication, **INGREDIENTS[name])

    results = table(variant, name=INGREDIENTS, design=[*DESIGNS, "ihdp"], replication=range(2))
    means = results.groupby(["name", "design"], sort=False).mean()
    means["ratio"] = means.error / means.error["The default"].reindex(means.index, level="design")
    by_name = means.groupby("name", sort=False)
    worst = by_name.ratio.idxmax().str[1]
    return by_name.agg(
        ratio=("ratio", lambda r: np.exp(np.log(r).mean())),
        worst=("ratio", "max"),
        coverage=("coverage", "mean"),
    ).assign(worst_on=worst)


@CACHE.cache
def average_intervals(design, replication):
    warnings.simplefilter("ignore")
    data, truth = draw(design, replication, n=400), simulate(design, 200_000, 10).effect.mean()
    boosted = HistGradientBoostingRegressor(max_iter=40, max_depth=3, learning_rate=0.2, min_samples_leaf=10)
    results = {}
    for name, estimator in {
        "cmgp": cg.CMGP(),
        "aipw": cg.AIPW(),
        "aipw-boosted": cg.AIPW(outcome_model=boosted),
    }.items():
        lower, upper = estimator.fit(data.y, data.t, X=data.x).average_effect().interval()
        results |= {f"{name} covers": lower <= truth <= upper, f"{name} width": upper - lower}
    return results


def averages_table(_):
    return table(average_intervals, design=["confounded"], replication=range(200)).groupby("design").mean()


def switch_table(_):
    def at(n, inference, design, replication):
        return score("cmgp", design, replication, n, 25, inference=inference)

    shared = {
        "inference": ["exact", "approximate"],
        "design": ["confounded", "thresholds", "smooth", "unrelated_arms"],
    }
    parts = [table(at, n=[n], **shared, replication=range(count)) for n, count in ((2000, 4), (10_000, 1))]
    return pd.concat(parts).groupby(["n", "inference"]).mean()


def acic_table(folder):
    def instance(method, number):
        y, t, x, truth, held_out = acic(folder, number)
        effect, interval = predict(method, y[~held_out], t[~held_out], x[~held_out], x)
        errors = {
            name: root_pehe(effect[rows], truth[rows])
            for name, rows in (("in", ~held_out), ("out", held_out))
        }
        return errors | {"coverage": coverage(*interval, truth)}

    return table(instance, method=COMPARED[:1], number=range(10)).groupby("method").mean()


def twins_table(folder):
    def errors(method):
        y, t, x, truth = twins(folder)
        effect = predict(method, y, t, x).effect
        return {"error": root_pehe(effect, truth), "ate error": abs(effect.mean() - truth.mean())}

    return table(errors, method=COMPARED)


def jobs_table(folder):
    def errors(method, split):
        (y, t, x, randomised), (new_y, new_t, new_x, new_randomised) = jobs(folder, split)
        effect, new_effect = np.split(predict(method, y, t, x, np.vstack([x, new_x])).effect, [len(x)])
        experiment = y[t == 1].mean() - y[(t == 0) & randomised].mean()
        policy, outcome, arm = new_effect[new_randomised] > 0, new_y[new_randomised], new_t[new_randomised]
        followed = [(policy == level, (policy == level) & (arm == level)) for level in (0, 1)]
        value = sum(advised.mean() * outcome[rows].mean() for advised, rows in followed if rows.any())
        return {"att error": abs(effect[t == 1].mean() - experiment), "policy risk": 1 - value}

    return table(errors, method=COMPARED, split=range(3)).groupby("method").mean()


def psid_table(folder):
    y, t, x = psid(folder)
    print(cg.CMGP().fit(y, t, X=x).average_effect("att"))
    return table(lambda method: {"att": predict(method, y, t, x).effect[t == 1].mean()}, method=COMPARED)


if __name__ == "__main__":
    tables = (
        designs_table,
        ingredients_table,
        averages_table,
        switch_table,
        acic_table,
        twins_table,
        jobs_table,
        psid_table,
    )
    by_name = {make.__name__.removesuffix("_table"): make for make in tables}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tables", nargs="+", choices=by_name)
    parser.add_argument("--data", type=Path, help="the folder of published data sets")
    arguments = parser.parse_args()
    for name in arguments.tables:
        print(name, by_name[name](arguments.data).round(3).to_string(), sep="\n", flush=True)
