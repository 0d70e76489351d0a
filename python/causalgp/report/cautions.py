"""What the checks found that should lower a reader's trust in the answer."""

from collections.abc import Iterator

import numpy as np

from causalgp.report.averages import DOUBLY_ROBUST
from causalgp.report.balance import BALANCED_SMD
from causalgp.report.findings import Comparison, Findings
from causalgp.report.privacy import FEWEST_SHOWN
from causalgp.report.units import counted, in_prose, number, percent
from causalgp.report.wording import excludes_zero

_POOR_OVERLAP_SHARE = 0.05
_FEW_IN_AN_ARM = 30
_FEW_EVENTS = 10
_FEW_CLUSTERS = 10
_UNEVEN_LOSS = 0.05  # Between the arms' shares of rows with no outcome.
_ARMS_OF_ESTIMAND = {"ate": ["treated", "control"], "att": ["treated"], "atc": ["control"]}
_STAGES = {"smd_weighted": "Weighting", "smd_matched": "Matching"}


def cautions(findings: Findings) -> list[str]:
    found = [*findings.warnings, *_sizes(findings), *_losses(findings)]
    for comparison in findings.comparisons:
        prefix = "" if comparison.is_only else f"{comparison.name}: "
        for check in (_overlap, _balance, _agreement):
            found += (prefix + caution for caution in check(comparison))
    return found


def _sizes(findings: Findings) -> Iterator[str]:
    arms = findings.arms
    if arms["rows"].min() < _FEW_IN_AN_ARM:
        yield f"One arm has only {arms['rows'].min()} rows, so all intervals are rough."
    if "clusters" in arms and arms["clusters"].min() < _FEW_CLUSTERS:
        yield f"One arm has only {arms['clusters'].min()} clusters, so all intervals are rough."
    cohort = findings.model.cohort_
    if (
        cohort.binary
        and min(np.bincount(cohort.arm, side).min() for side in (cohort.y, 1 - cohort.y)) < _FEW_EVENTS
    ):
        yield f"In one arm, the rarer outcome occurs in fewer than {_FEW_EVENTS} rows."
    if cohort.event is not None:
        events = np.bincount(cohort.arm, cohort.event & (cohort.y <= findings.measure.horizon))
        if events.min() < _FEW_EVENTS:
            yield f"In one arm, fewer than {_FEW_EVENTS} rows have the event by the horizon."


def _losses(findings: Findings) -> Iterator[str]:
    arms, treatment = findings.arms, findings.question.label(findings.question.treatment)
    shares = arms["no_outcome"] / (arms["no_outcome"] + arms["rows"])
    if shares.max() - shares.min() > _UNEVEN_LOSS and arms["no_outcome"].sum() >= FEWEST_SHOWN:
        each = [f"{percent(share)} of rows with {treatment} = {arm}" for arm, share in shares.items()]
        yield (
            f"The arms lost rows unevenly: the outcome is missing for {in_prose(each)}. The answer is biased "
            "if being lost depends on the outcome itself."
        )


def has_poor_overlap(comparison: Comparison) -> bool:
    return _flagged_share(comparison) > _POOR_OVERLAP_SHARE


def _flagged_share(comparison: Comparison) -> float:
    target = comparison.overlap.loc[_ARMS_OF_ESTIMAND[comparison.question.estimand]]
    return target["outside_overlap"].sum() / target["rows"].sum()


def _overlap(comparison: Comparison) -> Iterator[str]:
    question = comparison.question
    if has_poor_overlap(comparison):
        rows = {"ate": "rows", "att": "treated rows", "atc": "controls"}[question.estimand]
        advice = question.reword(
            f"Consider {'a larger ' if question.trim else ''}`trim`, or another `estimand`."
        )
        yield (
            f"Overlap is poor: {percent(_flagged_share(comparison))} of {rows} have few or no counterparts "
            f"in the other arm, so their effects are extrapolated. {advice}"
        )


def _balance(comparison: Comparison) -> Iterator[str]:
    if comparison.question.probability is not None:  # In an experiment, imbalance is chance.
        return
    for column, method in _STAGES.items():
        if column in comparison.balance and (sizes := comparison.balance[column].abs()).max() > BALANCED_SMD:
            others = (sizes > BALANCED_SMD).sum() - 1
            more = f" and {counted(others, 'other term')}" if others else ""
            yield (
                f"{method} leaves {sizes.idxmax()} (SMD {number(sizes.max(), 2)}){more} imbalanced, so its "
                "estimate may still be confounded."
            )


def _agreement(comparison: Comparison) -> Iterator[str]:
    table, units, question = comparison.averages, comparison.units, comparison.question
    checks = table[(table["estimand"] == question.estimand.upper()) & (table["method"] == DOUBLY_ROBUST)]
    for check in checks[checks["passed"]].itertuples():
        if not check.lower <= comparison.average.value <= check.upper:
            yield (
                f"The answer depends on the method: the interval of AIPW with linear models, "
                f"{units.span(check.lower, check.upper)}, excludes the estimate above."
            )
    if comparison.placebo is not None and excludes_zero(comparison.placebo, question.alpha):
        yield f"A placebo treatment showed an effect of {units.amount(comparison.placebo.value)}."
