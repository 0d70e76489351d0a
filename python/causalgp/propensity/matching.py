"""Matching, which needs no outcome, and the loop that tightens it until the covariates are balanced."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from causalgp.averaging.checks import (
    Notes,
    check_arm_sizes,
    require_two_arms,
    row_numbers,
    separation_cautions,
)
from causalgp.averaging.question import Target
from causalgp.averaging.sandwich import effective_sizes
from causalgp.errors import InputError
from causalgp.inputs import Cohort, make_cohort
from causalgp.propensity.balance_table import largest_smd
from causalgp.propensity.crossfit import CrossFitting
from causalgp.propensity.links import Links, Space
from causalgp.propensity.match_plan import DEFAULT_CALIPER, MatchPlan, exact_strata
from causalgp.propensity.matches import Matches, matching_weights, relative_weights
from causalgp.propensity.overlap import usable_rows
from causalgp.propensity.scores import Scores, resolve_scores
from causalgp.separation import single_causes

_TIGHTENING = 0.7
_MAX_ROUNDS = 20
_SMALLEST_SHARE = 0.25  # Of the first round's matched rows; balance in fewer is luck, in another population.

# An |SMD| above the second always draws a caution; one above the first does if chance cannot explain it.
_NOTABLE_SMD, _LARGE_SMD = 0.1, 0.25
_CHANCE_ERRORS = 2.5


def match(
    T: Any,
    *,
    X: Any = None,
    W: Any = None,
    score: Any = None,
    estimand: str = "att",
    method: str = "greedy",
    distance: str = "logit",
    ratio: int = 1,
    replace: bool = False,
    caliper: float | str | None = "auto",
    exact: Any = None,
    order: str = "auto",
    ties: str = "random",
    max_smd: float | None = None,
    trim: float | tuple[float, float] | None = None,
    treated: Any = None,
    control: Any = None,
    sample_weight: Any = None,
    random_state: int | None = 0,
) -> Matches:
    """Match rows of one arm to similar rows of the other.

    score: probabilities of treatment; by default from logistic regression on X and W.
    estimand: "att" finds controls for the treated, "atc" the reverse, "ate" both (with replacement).
    method: "greedy", or "optimal" for the most matches at the least total distance.
    distance: "logit" of the score, the "score" as given, or "mahalanobis" or "euclidean" on the covariates.
    ratio: matches wanted for each row. A row that gets fewer keeps those it has.
    caliper: the largest difference within a pair, in standard deviations of the logit (of the score, for
        distance="score"). "auto" is 0.2 when matching on a score, and none on covariates.
    exact: covariate names, or labels for each row, on which pairs must agree.
    order: who chooses first in greedy matching: "largest" or "smallest" score, "random" or "data". "auto" is
        largest for the ATT, smallest for the ATC, and random when there is no score.
    ties: "random" decides by a shuffle seeded with `random_state`; with replacement, "share" keeps all.
    max_smd: tighten the caliper until every covariate's |SMD| is below this, or warn that none does.
    trim: first drop rows with scores outside [trim, 1 − trim], or outside a pair (low, high).
    sample_weight: sampling weights, which enter the score and the matched rows' weights.
    """
    plan = MatchPlan(estimand, method, distance, ratio, replace, caliper, order, ties, max_smd, random_state)
    cohort = make_cohort(None, T, X, W, treated=treated, control=control, sample_weight=sample_weight)
    require_two_arms(cohort, "Matching")
    notes, target, strata = Notes(cohort.notes), Target.of(estimand), exact_strata(exact, cohort)
    if score is not None and distance == "score" and trim is None:
        # Any real number serves as a distance, such as a prognostic score.
        values = row_numbers(score, cohort, "score")
        space, kept = Space(np.empty((len(values), 0)), values, strata), target.eligible(cohort)
    else:
        scores = None
        if plan.needs_score or score is not None or trim is not None:
            scores = resolve_scores(cohort, score, None, CrossFitting(random_state=random_state))
        space, kept = place_rows(cohort, target, scores, plan, strata, trim, notes)
    matches = match_in_space(cohort, target, space, kept, relative_weights(cohort, space, kept), plan, notes)
    notes.warn()
    return matches


def place_rows(
    cohort: Cohort,
    target: Target,
    scores: Scores | None,
    plan: MatchPlan,
    strata: np.ndarray,
    trim: Any,
    notes: Notes,
) -> tuple[Space, np.ndarray]:
    """The space to match in, and the mask of rows that take part."""
    if scores is not None:
        kept = usable_rows(scores, cohort, target, trim, notes, may_drop_target=True)
        line = scores.public if plan.distance == "score" else scores.logit
    else:
        kept, line = target.eligible(cohort), np.zeros(len(cohort))
        check_arm_sizes(cohort, kept, "can be used")
        notes.caution(*separation_cautions(single_causes(cohort)))
    return Space(plan.coordinates(cohort, kept), line, strata), kept


def match_in_space(
    cohort: Cohort,
    target: Target,
    space: Space,
    kept: np.ndarray,
    relative: np.ndarray,
    plan: MatchPlan,
    notes: Notes,
) -> Matches:
    spread = float(space.score[kept].std(ddof=1))

    def match_at(sds: float | None) -> Matches:
        width = None if sds is None else sds * spread
        links = plan.link(space, cohort.t, kept, np.inf if width is None else width)
        return Matches(
            cohort.t, cohort.index, plan.estimand, matching_weights(cohort, links, relative), width, links
        )

    matches = match_at(plan.caliper_sds)
    if not matches.weights.any():
        within = "" if matches.caliper is None else f" and within the caliper of {matches.caliper:.4g}"
        raise InputError(
            f"No row has a match: none of the other arm is in the same exact stratum{within}. Widen the "
            "caliper, or match exactly on less."
        )
    if plan.max_smd is not None:
        matches = _tighten(cohort, matches, match_at, plan.caliper_sds, plan.max_smd, notes)
    if matches.caliper is not None:
        scale = "score" if plan.distance == "score" else "logit of the score"
        sds = f" ({matches.caliper / spread:.3g} SD)" if spread > 0 else ""
        notes.add(f"The caliper is {matches.caliper:.4g} on the {scale}{sds}.")
    _report_shortfalls(target.rows(cohort), space, matches, plan, notes)
    if plan.max_smd is None:
        _report_imbalance(cohort, space, kept, matches, plan, notes)
    return dataclasses.replace(matches, notes=tuple(notes.lines))


def _tighten(
    cohort: Cohort,
    matches: Matches,
    match_at: Callable[[float], Matches],
    sds: float | None,
    max_smd: float,
    notes: Notes,
) -> Matches:
    """The first matching that meets `max_smd` as the caliper narrows, or else the one that came closest."""
    if cohort.x.shape[1] == 0:
        raise InputError("max_smd needs the covariates X whose balance is to be checked.")
    fewest = max(2, _SMALLEST_SHARE * _matched_focal(matches.links))
    best, best_smd, best_name = matches, np.inf, ""
    rounds = []
    for _ in range(_MAX_ROUNDS):
        name, smd = largest_smd(cohort, matches.weights)
        rounds.append((np.inf if sds is None else sds, matches.n_treated, matches.n_control, smd, name))
        if smd < best_smd or not best_name:
            best, best_smd, best_name = matches, smd, name
        if smd < max_smd:
            break
        sds = DEFAULT_CALIPER if sds is None else sds * _TIGHTENING
        matches = match_at(sds)
        if _matched_focal(matches.links) < fewest:
            break
    if best_smd >= max_smd:
        notes.caution(
            f"Balance cannot be reached by tightening the caliper: the best of {len(rounds)} rounds, which "
            f"is kept, leaves |SMD| = {best_smd:.3f} on {best_name!r}, against a goal of {max_smd:g}. Add "
            "terms to the score model, or match exactly on that covariate.",
        )
    history = pd.DataFrame(
        rounds, columns=["caliper_sds", "n_treated", "n_control", "largest_smd", "covariate"]
    )
    return dataclasses.replace(best, history=history, balanced=bool(best_smd < max_smd))


def _matched_focal(directions: tuple[Links, ...]) -> int:
    return sum(int(np.count_nonzero(links.set_sizes)) for links in directions)


def _report_shortfalls(
    target: np.ndarray, space: Space, matches: Matches, plan: MatchPlan, notes: Notes
) -> None:
    sizes = np.concatenate([links.set_sizes for links in matches.links])
    who = {"att": "treated rows", "atc": "control rows", "ate": "rows"}[plan.estimand]
    if (matched := np.count_nonzero(sizes)) < len(sizes) or (target & np.isinf(space.score)).any():
        notes.caution(
            f"{target.sum() - matched:,} of {target.sum():,} {who} have no match, so the estimand changed "
            f"from the {plan.estimand.upper()} to the average effect in the {matched:,} matched {who}.",
        )
    if partial := np.count_nonzero((sizes > 0) & (sizes < plan.ratio)):
        notes.add(f"{partial:,} {who} have fewer than {plan.ratio} matches; the weights allow for that.")


def _report_imbalance(
    cohort: Cohort, space: Space, kept: np.ndarray, matches: Matches, plan: MatchPlan, notes: Notes
) -> None:
    sizes = matches.links[0].set_sizes
    kept_all = not plan.replace and matches.weights[kept].all() and (sizes == sizes[0]).all()
    if cohort.x.shape[1]:
        name, smd = largest_smd(cohort, matches.weights)
    elif kept_all:
        name, smd = (
            "score",
            largest_smd(make_cohort(None, cohort.t[kept], space.score[kept]), matches.weights[kept])[1],
        )
    else:
        return
    chance = _CHANCE_ERRORS * np.sqrt((1 / effective_sizes(cohort, matches.weights)).sum())
    if kept_all:
        notes.caution(
            f"Matching kept every row, so it adjusts for nothing: |SMD| is still {smd:.3f} on {name!r}. "
            "Use a narrower caliper, replace=True, or weighting."
        )
    elif smd > np.clip(chance, _NOTABLE_SMD, _LARGE_SMD):
        notes.caution(
            f"The matched rows stay imbalanced: |SMD| is {smd:.3f} on {name!r}. Use max_smd=, match "
            "exactly on that covariate, or add terms to the score."
        )
