"""Every table of the report by name, and all the findings as JSON's types."""

import math
from typing import Any

import numpy as np
import pandas as pd

from causalgp import __version__
from causalgp.estimate import Estimate
from causalgp.report import wording
from causalgp.report.cautions import cautions
from causalgp.report.effects import estimate_row
from causalgp.report.findings import Comparison, Findings
from causalgp.report.methods import methods_paragraph


def exhibit_name(name: str, findings: Findings, comparison: Comparison) -> str:
    """With several arms, it ends in the comparison's number: an arm's label need not be a valid file name."""
    return name if comparison.is_only else f"{name}-{findings.comparisons.index(comparison) + 1}"


def all_tables(findings: Findings) -> dict[str, pd.DataFrame]:
    tables = {"counts": findings.counts, "arms": findings.arms, "table-one": findings.table_one}
    if findings.survival:
        tables |= {"survival": findings.survival.curves, "at-risk": findings.survival.at_risk}
    if findings.rule:
        tables["rule"] = findings.rule.leaves
    for comparison in findings.comparisons:
        for name, table in _comparison_tables(comparison).items():
            labelled = table if comparison.is_only else table.assign(comparison=comparison.name)
            tables[exhibit_name(name, findings, comparison)] = labelled
    return {name: _flat(table) for name, table in tables.items()}


def _comparison_tables(comparison: Comparison) -> dict[str, pd.DataFrame]:
    tables = {
        "overlap": comparison.overlap,
        "balance": comparison.balance,
        "averages": comparison.averages.assign(notes=comparison.averages["notes"].str.join(" ")),
        "spread": comparison.spread,
        "drivers": comparison.drivers,
        "profiles": comparison.profiles,
        "subgroups": comparison.subgroups,
    }
    if check := comparison.heterogeneity:
        statistics = {
            estimate.estimand: estimate_row(estimate, comparison.question.alpha)
            for estimate in (check.qini, check.slope)
            if estimate
        }
        held_out = pd.DataFrame.from_dict(statistics, orient="index").rename_axis("statistic")
        tables |= {"held-out": held_out, "calibration": check.calibration, "qini": check.curve}
    return tables if comparison.e_values is None else tables | {"e-values": comparison.e_values}


def _flat(table: pd.DataFrame) -> pd.DataFrame:
    """With a named index as columns, and one row of headers."""
    flat = table.reset_index(drop=not any(table.index.names))
    headers = (" ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name) for name in flat)
    return flat.set_axis(list(headers), axis=1)


def summary(findings: Findings) -> dict[str, Any]:
    """Every finding but the individual effects. What is not finite, or is withheld, becomes null."""
    question, cohort, rule = findings.question, findings.model.cohort_, findings.rule
    compared = [_comparison_summary(comparison) for comparison in findings.comparisons]
    settings = (
        "event",
        "exposure",
        "clusters",
        "weights",
        "probability",
        "estimand",
        "trim",
        "squares",
        "left_out",
        "alpha",
        "better",
    )
    content = {
        "causalgp": __version__,
        "title": findings.title,
        "answer": wording.answer(findings),
        "cautions": cautions(findings),
        "methods": methods_paragraph(findings),
        "treatment": question.treatment,
        "control": cohort.levels[0],
        "outcome": question.outcome,
        "outcome_type": findings.model.outcome_,
        "binary_outcome": cohort.binary,
        "horizon": findings.measure.horizon,
        "covariates": list(findings.covariates),
        **{name: getattr(question, name) for name in settings},
        "seed": question.random_state,
        "counts": findings.counts["rows"],
        "arms": findings.arms,
        "table_one": findings.table_one,
        **(compared[0] if len(compared) == 1 else {"comparisons": compared}),
        "survival": findings.survival and vars(findings.survival),
        "rule": rule and vars(rule),
        "skipped": findings.skipped,
        "notes": findings.notes,
    }
    return _plain(content, question.alpha)


def _comparison_summary(comparison: Comparison) -> dict[str, Any]:
    check, ratio = comparison.heterogeneity, comparison.ratio
    return {
        "treated": comparison.treated,
        "average_effect": comparison.average,
        "risk_ratio": None,
        **({ratio.scale: ratio} if ratio else {}),
        "hazard_ratio": comparison.hazard_ratio,
        "averages": comparison.averages,
        "overlap": comparison.overlap,
        "balance": comparison.balance,
        "spread": comparison.spread,
        "drivers": comparison.drivers["share"],
        "subgroups": comparison.subgroups,
        "heterogeneity": check and vars(check),
        "e_values": None if comparison.e_values is None else comparison.e_values["e_value"],
        "placebo": comparison.placebo,
        "skipped": comparison.skipped,
    }


def _plain(value: Any, alpha: float) -> Any:
    match value:
        case Estimate():
            return _plain(estimate_row(value, alpha), alpha)
        case pd.DataFrame():
            return _plain(_flat(value).to_dict("records"), alpha)
        case dict() | pd.Series():
            return {str(key): _plain(item, alpha) for key, item in value.items()}
        case list():
            return [_plain(item, alpha) for item in value]
        case np.generic():
            return _plain(value.item(), alpha)
        case float() if not math.isfinite(value):
            return None
    return value
