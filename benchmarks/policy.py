"""Prints tables of docs/policy.md. Times are processor seconds on one thread."""

import time
import warnings
from functools import cache

import numpy as np
import ours
import pandas as pd
from pages import SEED, Table, figure, table_parser, write_block
from published import jobs
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import threadpool_limits

import causalgp as cg
from causalgp.datasets import Sample, draw_scenario
from causalgp.experiments.methods import METHODS

DEPTH = 2
PEOPLE = 20_000
WITH_PEER = (
    "smooth",
    "thresholds",
    "interactions",
    "confounded",
    "unrelated_drugs",
    "opposed",
)
OTHER_KINDS = ("binary", "visits", "crossing_hazards", "within_clusters", "survey")
UNIFORM = ("no_effect", "constant")
STREED_THRESHOLDS, STREED_SECONDS = 8, 60


def _seconds(call):
    start = time.process_time()
    result = call()
    return time.process_time() - start, result


def speed(_):
    """The search beside a greedy tree, pystreed and a fit."""
    from pystreed import STreeDInstanceCostSensitiveClassifier

    def row(depth, rows, columns):
        rng = np.random.default_rng(SEED)
        x, t = rng.normal(size=(rows, columns)), rng.integers(3, size=rows)
        effects = np.column_stack([np.zeros(rows), np.sign(x[:, 0] * x[:, 1]), x[:, 2] + np.sin(2 * x[:, 3])])
        rewards = effects + 2 * rng.normal(size=(rows, 3))
        y = x[:, 4] + rewards[np.arange(rows), t]
        streed = STreeDInstanceCostSensitiveClassifier(
            depth, min_leaf_node_size=20, n_thresholds=STREED_THRESHOLDS, time_limit=STREED_SECONDS
        )
        greedy = DecisionTreeRegressor(max_depth=depth, min_samples_leaf=20)
        tree = cg.PolicyTree(depth, n_jobs=1)
        fits = {
            "`PolicyTree`": (lambda: tree.fit(rewards, X=x), lambda: tree.predict(x)),
            "Greedy": (lambda: greedy.fit(x, rewards), lambda: greedy.predict(x).argmax(axis=1)),
            "pystreed": (lambda: streed.fit(x, rewards.max() - rewards), lambda: streed.predict(x)),
        }
        cells = {"Depth": depth, "Rows × columns": f"{rows:,} × {columns}"}
        for name, (fit, predict) in fits.items():
            seconds = _seconds(fit)[0]
            cells[name] = f"{figure(seconds)} ({rewards[np.arange(rows), predict()].mean():.3f})"
        if depth == 3:
            cells["`CMGP` fit"] = _seconds(lambda: cg.CMGP(control=0, n_jobs=1).fit(y, t, X=x))[0]
        return cells

    note = (
        "Three actions. In brackets is the mean reward earned. The greedy tree is scikit-learn's regression "
        f"tree on the rewards. pystreed is exact too, but has {STREED_THRESHOLDS} thresholds a column here, "
        f"not 64, and at most {STREED_SECONDS} seconds."
    )
    return Table(pd.DataFrame([row(2, 100_000, 30), row(3, 10_000, 20)]), note)


class Population:
    """Fresh people of one design, with their true net rewards.

    With two arms the treatment costs its median effect, so that it pays for half of them.
    """

    def __init__(self, design):
        people = draw_scenario(design, PEOPLE, SEED - 1)
        self.x, self.weights = people.x, people.keywords.get("sample_weight")
        self.cost = float(np.median(people.effect)) if people.effect.ndim == 1 else 0.0
        self.rewards = np.column_stack([np.zeros(PEOPLE), people.effect - self.cost])
        tree = cg.PolicyTree(DEPTH).fit(self.rewards, X=self.x, sample_weight=self.weights)
        self.best = self.value(tree.predict(self.x))

    def value(self, arms):
        return np.average(self.rewards[np.arange(PEOPLE), np.asarray(arms, int)], weights=self.weights)


population_of = cache(Population)


@cache
def _learned(design, seed):
    sample, people = draw_scenario(design, seed=seed), population_of(design)
    model = ours.fit(sample, n_jobs=1)
    policy = (model if sample.horizon is None else model.at(sample.horizon)).policy(
        depth=DEPTH, cost=people.cost
    )
    value = people.value(policy.predict(people.x))
    lower, upper = policy.gain.interval()
    covered = lower - 1e-9 <= value - people.value(policy.best_arm) <= upper + 1e-9
    return {"regret": people.best - value, "split": policy.depth > 0, "covered": covered}


def _econml_regret(design, seed):
    from econml.policy import DRPolicyTree

    sample, people = draw_scenario(design, seed=seed), population_of(design)
    tree = DRPolicyTree(max_depth=DEPTH, random_state=0)
    tree.fit(sample.y - people.cost * (sample.t > 0), sample.t, X=sample.x)
    return people.best - people.value(tree.predict(people.x))


def regret(arguments):
    """What a rule loses beside the best of its depth."""
    seeds, rows = range(SEED, SEED + arguments.peer_cohorts), []
    for design in WITH_PEER:
        people = population_of(design)
        own = np.mean([_learned(design, seed)["regret"] for seed in seeds])
        peer = np.mean([_econml_regret(design, seed) for seed in seeds])
        at_stake = people.best - people.rewards.mean(axis=0).max()
        rows.append((f"`{design}`", people.rewards.shape[1], *np.round([at_stake, own, peer], 3) + 0.0))
    frame = pd.DataFrame(rows, columns=["Design", "Arms", "Best tree's gain", "Ours", "`DRPolicyTree`"])
    share = frame.Ours.sum() / frame["`DRPolicyTree`"].sum()
    note = f"Means of {len(seeds)} cohorts. In all, ours is {share:.2f} of EconML's."
    return Table(frame, note)


def coverage(arguments):
    """How often a split is recommended, and how often the gain's interval holds the rule's true gain."""
    groups = {
        "The designs above": (WITH_PEER, arguments.cohorts),
        "Binary, count, censored, clustered, weighted": (OTHER_KINDS, arguments.cohorts),
        "No heterogeneity": (UNIFORM, 3 * arguments.cohorts),
    }
    rows = []
    for name, (designs, count) in groups.items():
        found = pd.DataFrame([_learned(design, SEED + k) for design in designs for k in range(count)])
        rows.append(
            (name, len(found), found.split.mean(), found.covered.mean(), found.covered[found.split].mean())
        )
    return Table(
        pd.DataFrame(rows, columns=["Designs", "Cohorts", "Split", "Covered", "Covered, given a split"])
    )


def _policy_risk(treat, y, t):
    """One less the mean outcome under the rule, from the randomised rows that followed it."""
    followed = [((treat == arm).mean(), y[(treat == arm) & (t == arm)]) for arm in (0, 1)]
    return 1 - sum(share * outcomes.mean() for share, outcomes in followed if len(outcomes))


def jobs_risk(arguments):
    """Policy risk on the ten splits of Jobs. It needs --data."""
    risks = []
    for split in range(10):
        (y, t, x, _), (*test, randomised) = jobs(arguments.data, split)
        new_y, new_t, new_x = (part[randomised] for part in test)
        model = ours.fit(Sample(y, t, x, np.full(len(y), np.nan)), n_jobs=1)
        rules = {
            "`effect(X) > 0`": model.effect(new_x) > 0,
            "`policy()`": model.policy(depth=DEPTH).predict(new_x),
            "EconML's causal forest, effect > 0": METHODS["causal-forest"].predict(y, t, x, new_x, 0).effect
            > 0,
            "Treat everyone": np.ones(len(new_x)),
            "Treat no one": np.zeros(len(new_x)),
        }
        risks.append({name: _policy_risk(treat, new_y, new_t) for name, treat in rules.items()})
    risks = pd.DataFrame(risks)
    return Table(
        pd.DataFrame({"Rule": risks.columns, "Policy risk": risks.mean(), "Standard error": risks.sem()})
    )


TABLES = {"speed": speed, "regret": regret, "coverage": coverage, "jobs": jobs_risk}


def main():
    parser = table_parser(__doc__, TABLES, "+")
    parser.add_argument("--cohorts", type=int, default=8, help="of each design (default: %(default)s)")
    parser.add_argument("--peer-cohorts", type=int, default=3, help="for regret (default: %(default)s)")
    arguments = parser.parse_args()
    for name in arguments.tables:
        with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            table = TABLES[name](arguments)
        print(f"## {name}\n\n{table}\n", flush=True)
        if arguments.write:
            write_block("policy.md", name, str(table))


if __name__ == "__main__":
    main()
