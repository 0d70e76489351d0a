"""Learns a rule from a fitted model, and values it on held-out rows.

Trees are fitted to the model's expected outcomes, which are far less noisy than doubly robust scores. The
scores judge them: each fold is assigned by trees, and scored by a model, that never saw it.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from causalgp.errors import InputError, listing
from causalgp.estimate import Estimate, check_choice
from causalgp.inputs import Cohort, deal_folds
from causalgp.inputs.labels import MAX_ARMS, label_key
from causalgp.inputs.limits import SMALLEST_NAMED_GROUP
from causalgp.options import seed_of
from causalgp.policy.candidates import Candidates, actions_of, check_depth, leaves_of
from causalgp.policy.covariates import find_columns
from causalgp.policy.model import ScoredModel
from causalgp.policy.recommendation import Policy
from causalgp.policy.regression import regress
from causalgp.policy.rules import Node
from causalgp.policy.tree import PolicyTree

FOLDS = 5

# To treat people differently at all is a claim about them, so a tree must beat every single arm on held-out
# rows, at this one-sided level.
_LEVEL_TO_SPLIT = 0.05
# One more question moves too few rows for their scores to vouch for it. It earns its place if the model
# expects this share of the deeper tree's gain to be new, and the scores do not put that tree a standard error
# behind.
_LEAST_NEW_GAIN = 0.05


def learn_policy(
    model: ScoredModel,
    columns: Any = None,
    depth: int = 2,
    cost: Any = 0,
    better: str = "higher",
    *,
    min_rows: int = 20,
) -> Policy:
    """The best rule of at most `depth` questions about `columns` of X; by default, about any of them.

    `cost` is in the outcome's units: one number for every arm but the control, a number for each arm, or a
    mapping from arms to numbers. `better` says whether a "higher" or a "lower" outcome is wanted.
    """
    check_choice("better", better, ("higher", "lower"))
    depth = check_depth(depth)
    cohort, arms = model.cohort_, tuple(model.arms_)
    costs, sign = _costs(cost, arms), 1 if better == "higher" else -1
    candidates = _candidates(cohort, columns)
    _check_foldable(cohort)
    n_jobs = getattr(model, "n_jobs", None)

    def rewards(fitted: ScoredModel) -> np.ndarray:
        rows = fitted.cohort_
        net = sign * fitted._potential_outcomes(rows.x) - costs
        return net if rows.weights is None else net * rows.weights[:, None]

    # Before any refit, so that a search past its limits is refused at once.
    whole = rewards(model)
    trees = [candidates.search(whole, level, min_rows, n_jobs) for level in range(depth, -1, -1)][::-1]

    scores = np.empty((len(cohort), len(arms)))
    assigned = np.empty((len(cohort), depth + 1), dtype=int)
    folds = deal_folds(cohort, FOLDS, seed_of(getattr(model, "random_state", None)))
    for held in (folds == fold for fold in range(FOLDS)):
        refitted = model.refit(cohort.take(~held))
        scores[held] = sign * refitted.robust_scores(cohort.take(held)) - costs
        seen, expected = candidates.take(~held), rewards(refitted)
        for level in range(depth + 1):
            assigned[held, level] = actions_of(
                seen.search(expected, level, min_rows, n_jobs), candidates.values[held]
            )

    best, earned = trees[0][0].action, np.take_along_axis(scores, assigned, axis=1)
    final = np.column_stack([actions_of(nodes, candidates.values) for nodes in trees])
    hoped, hoped_of_folds = (
        np.take_along_axis(whole, given, axis=1).mean(axis=0) for given in (final, assigned)
    )
    chosen = _earned_depth(hoped - hoped[0], earned, scores, cohort)
    gains = _gains(earned, hoped - hoped_of_folds, scores[:, best], cohort)
    tree = PolicyTree(chosen, min_rows, n_jobs)._keep(trees[chosen], candidates, arms)
    notes = _unsupported(trees[chosen], candidates, cohort, arms, best)
    return Policy(tree, chosen, arms[best], gains, better, cohort.treatment_name, notes)


def _earned_depth(hoped: np.ndarray, earned: np.ndarray, scores: np.ndarray, cohort: Cohort) -> int:
    """The depth to recommend, given the gain that the model expects of each depth's tree.

    `earned` (n, depths) and `scores` (n, K) hold each row's held-out score under those trees and under each
    arm.
    """
    chosen = 0
    for depth in range(1, len(hoped)):
        if hoped[depth] - hoped[chosen] <= _LEAST_NEW_GAIN * hoped[depth]:
            continue
        if chosen:
            lead = _mean(earned[:, depth] - earned[:, chosen], cohort)
            earns = lead.value > -lead.stderr
        else:
            leads = (_mean(earned[:, depth] - arm, cohort) for arm in scores.T)
            earns = all(lead.interval(2 * _LEVEL_TO_SPLIT)[0] > 0 for lead in leads)
        chosen = depth if earns else chosen
    return chosen


def _gains(
    earned: np.ndarray, shortfalls: np.ndarray, best_arm: np.ndarray, cohort: Cohort
) -> tuple[Estimate, ...]:
    """Each depth's held-out gain over depth 0.

    The folds' rules stand in for the final ones, so how far they differ is part of the error: for a tree, the
    model's `shortfalls`; for the single arm, its distance from the scores of `best_arm`. That is 0 unless
    arms nearly tie, which is also when the folds' choices make their scores depend on each other.
    """
    tie = _mean(best_arm - earned[:, 0], cohort).value
    nothing, *gains = (_mean(values - earned[:, 0], cohort) for values in earned.T)
    pairs = zip(gains, shortfalls[1:], strict=True)
    return nothing, *(replace(gain, stderr=math.hypot(gain.stderr, short, tie)) for gain, short in pairs)


def _mean(differences: np.ndarray, cohort: Cohort) -> Estimate:
    mean, stderr, freedom = regress(np.ones((len(cohort), 1)), differences[:, None], cohort)
    return Estimate(mean.item(), stderr.item(), "gain", n=len(cohort), degrees_of_freedom=freedom.item())


def _unsupported(
    nodes: list[Node], candidates: Candidates, cohort: Cohort, arms: Sequence[Any], best: int
) -> tuple[str, ...]:
    """A note for each leaf in which next to nobody had the arm that it gets, or the one that it gives up."""
    leaves, notes = leaves_of(nodes, candidates.values), []
    for number, leaf in enumerate(np.unique(leaves), 1):
        had = np.bincount(cohort.arm[leaves == leaf], minlength=len(cohort.levels))
        compared = dict.fromkeys((arms[nodes[leaf].action], arms[best]))
        scarce = [arm for arm in compared if had[cohort.levels.index(arm)] < SMALLEST_NAMED_GROUP]
        if scarce and len(compared) > 1:
            notes.append(
                f"Few or none of the rows under rule {number} had {cohort.treatment_name} = "
                f"{listing(scarce)}, so its gain rests on what the model saw in other rows."
            )
    return tuple(notes)


def _candidates(cohort: Cohort, columns: Any) -> Candidates:
    encoding = cohort.encoding
    chosen = find_columns(encoding, columns)
    if not chosen:
        raise InputError("A policy needs at least one column of X to ask about")
    if adjusting := set(chosen).difference(find_columns(encoding, None)):
        names = listing(encoding.columns[j].name for j in sorted(adjusting))
        raise InputError(f"A policy asks only about X, but {names} came in W; fit with them in X")
    return Candidates.of(encoding, cohort.x, chosen, pool_rare=True)


def _costs(cost: Any, arms: Sequence[Any]) -> np.ndarray:
    """A cost for each arm."""
    if isinstance(cost, Mapping | pd.Series):
        by_arm = {label_key(arm): value for arm, value in cost.items()}
        keys = [label_key(arm) for arm in arms]
        if unknown := [arm for arm, _ in cost.items() if label_key(arm) not in keys]:
            raise InputError(f"cost= names {listing(unknown)}, but the arms are {listing(arms, MAX_ARMS)}")
        cost = [by_arm.get(key, 0) for key in keys]
    elif np.isscalar(cost):
        cost = [0, *[cost] * (len(arms) - 1)]
    costs = np.array(cost, dtype=object)
    if costs.shape != (len(arms),) or not all(
        isinstance(each, Real) and math.isfinite(each) for each in costs
    ):
        raise InputError(
            f"cost= must be a finite number, or one for each of the arms {listing(arms, MAX_ARMS)}, "
            "as a list or a mapping"
        )
    return costs.astype(float)


def _check_foldable(cohort: Cohort) -> None:
    units, unit = (
        (np.arange(len(cohort)), "rows") if cohort.clusters is None else (cohort.clusters, "clusters")
    )
    for arm, label in enumerate(cohort.levels):
        if (count := len(pd.unique(units[cohort.arm == arm]))) < FOLDS:
            raise InputError(
                f"A policy is valued on {FOLDS} held-out parts, so each arm needs at least {FOLDS} {unit}; "
                f"{cohort.treatment_name} = {label!r} has {count}"
            )
