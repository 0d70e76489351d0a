"""Which rows an analysis can use: trimming, scores of 0 or 1, and the check of overlap."""

from typing import Any

import numpy as np

from causalgp.averaging.checks import Notes, arm_counts, check_arm_sizes
from causalgp.averaging.question import Target
from causalgp.errors import InputError
from causalgp.inputs import Cohort
from causalgp.propensity.scores import Scores

_POOR_ODDS_RATIO = 50
_POOR_SHARE = 0.01


def within_trim(scores: Scores, trim: Any) -> np.ndarray:
    """The rows whose score, or with more than two arms every one of whose scores, is within the bounds."""
    if trim is None:
        return np.ones(scores.probability.shape[1], dtype=bool)
    low, high = _bounds(trim)
    bounded = np.atleast_2d(scores.public.T)
    return np.logical_and.reduce((bounded >= low) & (bounded <= high))


def usable_rows(
    scores: Scores, cohort: Cohort, target: Target, trim: Any, notes: Notes, *, may_drop_target: bool = False
) -> np.ndarray:
    """The mask of rows to analyse. Every exclusion is counted in `notes`.

    A row with a score of 0 or 1 has no counterpart in another arm. Leaving it out is harmless if it is
    outside the estimand's population; otherwise that changes the question, which takes `may_drop_target`.
    """
    notes.caution(*scores.cautions)
    eligible = target.eligible(cohort)
    kept = eligible & within_trim(scores, trim)
    if (trimmed := eligible & ~kept).any():
        low, high = _bounds(trim)
        notes.add(
            f"Trimming to scores in [{low:g}, {high:g}] removed {arm_counts(trimmed, cohort)}; the "
            "estimand now refers to the rows that remain."
        )
    if (certain := kept & scores.certain).any():
        finding = f"{arm_counts(certain, cohort)} have a propensity score of 0 or 1: {scores.cause}."
        impossible = np.isinf(scores.log_odds[cohort.arm, np.arange(len(cohort))])
        if (
            (certain & (target.rows(cohort) | impossible)).any()
            and target.estimand != "ato"
            and not may_drop_target
        ):
            raise InputError(
                f"{finding} The {target.estimand.upper()} cannot be estimated for them. Leave them out with "
                "trim=, merge rare categories, or choose another estimand."
            )
        notes.caution(f"{finding} They are left out.")
        kept = kept & ~certain
    check_arm_sizes(cohort, kept, "can be used")
    if target.estimand != "ato":
        _check_overlap(scores, cohort, kept, target, notes)
    return kept


def _bounds(trim: Any) -> tuple[float, float]:
    try:
        low, high = (trim, 1 - trim) if np.ndim(trim) == 0 else trim
        if 0 <= low < high <= 1:
            return low, high
    except TypeError, ValueError:
        pass
    raise InputError(f"trim must be a number in [0, 0.5) or a pair (low, high) within [0, 1]; got {trim!r}.")


def _check_overlap(scores: Scores, cohort: Cohort, kept: np.ndarray, target: Target, notes: Notes) -> None:
    """Odds are taken relative to the cohort's, since a rare treatment makes every score small."""
    rows = kept & target.rows(cohort)
    sizes = np.bincount(cohort.arm, kept if cohort.weights is None else kept * cohort.weights)
    relative = scores.log_odds.compress(rows, axis=1) - np.log(sizes)[:, None]
    lopsided = (relative.max(axis=0) if target.arm is None else relative[target.arm]) - relative.min(axis=0)
    poor = np.count_nonzero(lopsided > np.log(_POOR_ODDS_RATIO))
    if poor > _POOR_SHARE * len(lopsided):
        notes.caution(
            f"Poor overlap: {poor:,} of the {len(lopsided):,} rows that the {target.estimand.upper()} refers "
            f"to have odds of treatment more than {_POOR_ODDS_RATIO} times away from the cohort's, so few "
            "rows of another arm resemble them. Consider trim= or overlap weights."
        )
