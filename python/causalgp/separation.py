"""Naming the covariates that decide the treatment, or that rule an arm out."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import betaln

from causalgp.inputs import Cohort
from causalgp.inputs.limits import SMALLEST_NAMED_GROUP
from causalgp.regions import RegionSearch, Threshold
from causalgp.terms import Term, terms_of

_NAMED = 5
_BY_CHANCE = 0.05
_BLOCK_ROWS = 4096

_SAMPLED_ROWS = 1500  # Of the flagged rows, the arm's and the rest: enough to place a threshold.
_LEAST_EXPLAINED = 0.1  # A region is named if it holds this share of the flagged rows,
_SCARCE = 0.25  # and the arm is this much rarer in it than in the cohort.
_UNFLAGGED_COST = 0.1  # Keeps a region from spreading over rows that only happen to lack the arm.
_SAME_REGION = 0.8  # Trimming a region to where the arm is wholly absent must keep this share of it.


class Separation(NamedTuple):
    cause: str  # Empty if no column separates any rows
    complete: bool  # One column tells every row's arm, in a cohort too large for that to be chance


def single_causes(cohort: Cohort) -> Separation:
    """Look for columns with a value on one side of which an arm is never found. Gaps are on neither side."""
    terms, deciding, partial, complete = terms_of(cohort), [], [], False
    for arm in range(len(cohort.levels)) if len(cohort.levels) > 2 else (1,):
        inside = cohort.arm == arm
        for position in _separating_columns(cohort.x, terms, inside):
            term = terms[position]
            values = term.recorded(cohort.x)
            found = list(_beyond_the_other_side(values, inside))
            if sum(np.count_nonzero(rows) for rows, _ in found) == len(cohort):
                deciding.append(f"{term.covariate!r} decides the treatment")
                # A column of noise puts the arms in order with probability 2 / (rows choose treated).
                chance = 2 * len(terms) * (len(cohort) + 1) * np.exp(betaln(*np.bincount(inside) + 1))
                complete |= bool(chance < _BY_CHANCE)
                continue
            for rows, holds_arm in found:
                if not holds_arm or len(cohort.levels) == 2:
                    finding = _finding(cohort, 0 if holds_arm else arm, rows, [(term, values)])
                    partial.append((-np.count_nonzero(rows), finding))
    return Separation(_shortlist(deciding + [text for _, text in sorted(partial)]), complete)


def _beyond_the_other_side(values: np.ndarray, inside: np.ndarray) -> Iterator[tuple[np.ndarray, bool]]:
    """The rows that lie past the whole range of the other side, and whether they are those `inside`."""
    for side in (True, False):
        other = values[(inside != side) & ~np.isnan(values)]
        for rows in (values > other.max(), values < other.min()) if len(other) else ():
            if rows.any():
                yield rows, side


def _separating_columns(x: np.ndarray, terms: Sequence[Term], inside: np.ndarray) -> np.ndarray:
    """The varying columns whose ranges on the two sides at most touch. The first rows rule out most."""
    columns = np.arange(x.shape[1])
    markers = np.array([-1 if term.marker is None else term.marker for term in terms], dtype=int)
    low, high = np.full((2, len(columns)), np.inf), np.full((2, len(columns)), -np.inf)
    for start in range(0, len(x), _BLOCK_ROWS):
        rows = slice(start, start + _BLOCK_ROWS)
        block, t = x[rows, columns], inside[rows]
        if (markers[columns] >= 0).any():
            block[(x[rows, markers[columns]] == 1) & (markers[columns] >= 0)] = np.nan
        for side, values in enumerate((block[~t], block[t])):
            low[side] = np.minimum(low[side], np.fmin.reduce(values, initial=np.inf))
            high[side] = np.maximum(high[side], np.fmax.reduce(values, initial=-np.inf))
        apart = (high <= low[::-1]).any(axis=0)
        columns, low, high = columns[apart], low[:, apart], high[:, apart]
        if not len(columns):
            break
    return columns[low.min(axis=0) < high.max(axis=0)]


def combined_cause(cohort: Cohort, slopes: np.ndarray) -> str:
    """The covariates that carry the diverging log odds, given each encoded column's coefficient."""
    size = np.abs(slopes) * cohort.x.std(axis=0)
    leading = [cohort.encoding.sources[j] for j in np.argsort(-size) if size[j] > 0.1 * size.max()]
    names = ", ".join(map(repr, list(dict.fromkeys(leading))[:_NAMED]))
    return f"a combination of covariates, led by {names}, decides the treatment"


def absence_causes(cohort: Cohort, absent: np.ndarray) -> str:
    """Describe the rows where a score finds an arm all but absent, by thresholds on one or two covariates.

    `absent` is an (n, K) mask. Regions are sought in a sample and counted in the whole cohort, and one is
    named only if the arm really is scarce in it. The text is empty if none describes the rows.
    """
    terms = terms_of(cohort)
    findings = [
        finding
        for arm, flagged in enumerate(absent.T)
        if terms and np.count_nonzero(flagged) >= SMALLEST_NAMED_GROUP
        for finding in _regions_without(cohort, terms, arm, flagged)
    ]
    return _shortlist([text for _, text in sorted(findings)])


def _regions_without(
    cohort: Cohort, terms: Sequence[Term], arm: int, flagged: np.ndarray
) -> Iterator[tuple[int, str]]:
    """Each region's finding, after minus its size. Every new region must cover more of the flagged rows."""
    rng, inside = np.random.default_rng(0), cohort.arm == arm
    groups = [np.flatnonzero(rows) for rows in (flagged & ~inside, ~flagged & ~inside, inside)]
    samples = [rng.choice(rows, min(len(rows), _SAMPLED_ROWS), replace=False) for rows in groups]
    sample = np.concatenate(samples)
    x = cohort.x[sample]
    x = np.array([term.recorded(x) for term in terms]).T
    # Flagged rows gain 1. The arm's rows cost so much that only a region where it is scarce can gain.
    worth = np.repeat([1, -_UNFLAGGED_COST, -1 / (_SCARCE * inside.mean())], list(map(len, samples)))
    stands_for = [len(rows) / max(len(drawn), 1) for rows, drawn in zip(groups, samples, strict=True)]
    gains = worth * np.repeat(stands_for, list(map(len, samples)))
    search = RegionSearch(x)
    for _ in range(_NAMED + 1):
        if not (region := search.best(gains)):
            return
        covered = np.all([side.holds(x[:, side.column]) for side in region], axis=0) & (gains > 0)
        if gains[covered].sum() < _LEAST_EXPLAINED * len(groups[0]):
            return
        gains[covered] = 0
        columns = {side.column: terms[side.column].recorded(cohort.x) for side in region}
        rows = _without_the_arm(region, columns, inside)
        if rows.sum() >= SMALLEST_NAMED_GROUP and inside[rows].mean() < _SCARCE * inside.mean():
            described = [(terms[column], values) for column, values in columns.items()]
            yield -int(rows.sum()), _finding(cohort, arm, rows, described, region)


def _without_the_arm(
    region: list[Threshold], columns: dict[int, np.ndarray], inside: np.ndarray
) -> np.ndarray:
    """The region's rows, after moving each threshold to the arm's last row if that changes it little."""
    meets = [side.holds(columns[side.column]) for side in region]
    for k, side in 2 * list(enumerate(region)):
        others = np.all([np.ones_like(inside), *meets[:k], *meets[k + 1 :]], axis=0)
        values = columns[side.column] * (1 if side.above else -1)
        beyond = values > np.fmax.reduce(values[others & inside], initial=-np.inf)
        if np.count_nonzero(beyond & others) >= _SAME_REGION * np.count_nonzero(meets[k] & others):
            meets[k] = beyond
    return np.all(meets, axis=0)


def _finding(
    cohort: Cohort,
    arm: int,
    rows: np.ndarray,
    columns: Sequence[tuple[Term, np.ndarray]],
    region: Sequence[Threshold] = (),
) -> str:
    """Say how seldom `arm` is found in `rows`, which thresholds on the columns' recorded values pick out."""
    total, found = np.count_nonzero(rows), np.count_nonzero(cohort.arm[rows] == arm)
    if total < SMALLEST_NAMED_GROUP:
        return f"a few rows, set apart by {columns[0][0].covariate!r}, have no counterpart in another arm"
    phrases = []
    for term, values in columns:
        low, high = values[rows].min(), values[rows].max()
        if len(sides := [side.above for side in region if side.column == term.position]) == 1:
            low, high = (low, np.nanmax(values)) if sides[0] else (np.nanmin(values), high)
        phrases.append(term.describe(low, high, values))
    subject = f"the {total:,} rows with {' and '.join(phrases)}"
    if len(cohort.levels) > 2:
        where = f"in the arm {cohort.levels[arm]!r}"
    elif not found:
        return f"all {subject.removeprefix('the ')} are {'controls' if arm else 'treated'}"
    else:
        where = "treated" if arm else "in the control arm"
    if not found:
        return f"none of {subject} is {where}"
    return f"only {f'{found:,}' if found >= SMALLEST_NAMED_GROUP else 'a few'} of {subject} are {where}"


def _shortlist(findings: Sequence[str]) -> str:
    distinct = list(dict.fromkeys(findings))
    more = len(distinct) - _NAMED
    return "; ".join(distinct[:_NAMED]) + (f"; and {more:,} more such, not listed" if more > 0 else "")
