"""Which rows an analysis can use: trimming, scores of 0 or 1, and the check of overlap."""

from typing import Any

import numpy as np

from causalgp.errors import InputError
from causalgp.propensity.checks import caution
from causalgp.propensity.scores import Scores

_POOR_ODDS_RATIO = 50
_POOR_SHARE = 0.01


def target_rows(t: np.ndarray, estimand: str) -> np.ndarray:
    """The mask of rows whose average effect is wanted."""
    return t if estimand == "att" else ~t if estimand == "atc" else np.ones_like(t)


def usable_rows(
    scores: Scores,
    t: np.ndarray,
    estimand: str,
    trim: Any,
    notes: list[str],
    *,
    may_drop_target: bool = False,
) -> np.ndarray:
    """The mask of rows to analyse. Every exclusion is counted in `notes`.

    A row with a score of 0 or 1 has no counterpart in the other arm. Leaving it out is harmless if it is
    outside the estimand's population; otherwise that changes the question, which takes `may_drop_target`.
    """
    kept = np.ones_like(t)
    if trim is not None:
        low, high = _bounds(trim)
        kept = (scores.probability >= low) & (scores.probability <= high)
        if not kept.all():
            notes.append(
                f"Trimming to scores in [{low:g}, {high:g}] removed {_counts(~kept, t)}; the estimand now "
                "refers to the rows that remain."
            )
    certain = kept & np.isinf(scores.logit)
    if certain.any():
        finding = f"{_counts(certain, t)} have a propensity score of 0 or 1: {scores.cause}."
        needed = certain & (target_rows(t, estimand) | (t != (scores.logit > 0)))
        if needed.any() and estimand != "ato" and not may_drop_target:
            raise InputError(
                f"{finding} The {estimand.upper()} cannot be estimated for them. Leave them out with trim=, "
                "merge rare categories, or choose another estimand."
            )
        caution(notes, f"{finding} They are left out.")
        kept = kept & ~certain
    if np.bincount(t[kept], minlength=2).min() < 2:
        raise InputError(f"Only {_counts(kept, t)} have usable scores; each arm needs at least 2.")
    _check_overlap(scores.logit[kept], t[kept], estimand, notes)
    return kept


def _bounds(trim: Any) -> tuple[float, float]:
    try:
        low, high = (trim, 1 - trim) if np.ndim(trim) == 0 else trim
        if 0 <= low < high <= 1:
            return low, high
    except (TypeError, ValueError):
        pass
    raise InputError(f"trim must be a number in [0, 0.5) or a pair (low, high) within [0, 1]; got {trim!r}.")


def _counts(rows: np.ndarray, t: np.ndarray) -> str:
    return f"{np.count_nonzero(rows & t):,} treated and {np.count_nonzero(rows & ~t):,} control rows"


def _check_overlap(logit: np.ndarray, t: np.ndarray, estimand: str, notes: list[str]) -> None:
    """Odds are taken relative to the cohort's, since a rare treatment makes every score small."""
    if estimand == "ato":
        return
    relative = logit - np.log(t.sum() / (~t).sum())
    lopsided = relative if estimand == "att" else -relative if estimand == "atc" else np.abs(relative)
    target = target_rows(t, estimand)
    poor = np.count_nonzero(target & (lopsided > np.log(_POOR_ODDS_RATIO)))
    if poor > _POOR_SHARE * target.sum():
        caution(
            notes,
            f"Poor overlap: {poor:,} of the {target.sum():,} rows that the {estimand.upper()} refers to have "
            f"odds of treatment more than {_POOR_ODDS_RATIO} times away from the cohort's, so few rows of "
            "the other arm resemble them. Consider trim= or overlap weights.",
        )
