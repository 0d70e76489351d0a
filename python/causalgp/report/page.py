"""The HTML page: one file, with no scripts and nothing to fetch."""

from base64 import b64encode
from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from causalgp import __version__
from causalgp.report import plots, privacy, units, wording
from causalgp.report.averages import GP, NO_ESTIMAND
from causalgp.report.balance import BALANCED_SMD
from causalgp.report.cautions import cautions
from causalgp.report.findings import Comparison, Findings
from causalgp.report.methods import methods_paragraph


def render(findings: Findings, figures: Mapping[str, bytes]) -> str:
    environment = Environment(
        loader=PackageLoader("causalgp.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "count": privacy.shown_count,
        "number": units.number,
        "percent": units.percent,
        "p_value": units.p_value,
        "label": findings.question.label,
    }
    environment.globals |= {
        "analysis": findings,
        "question": findings.question,
        "interval": f"{units.level(findings.question.alpha)} interval",
        "wording": wording,
        "images": {
            name: f"data:image/svg+xml;base64,{b64encode(svg).decode()}" for name, svg in figures.items()
        },
        "method_notes": _method_notes,
        "balance_means": partial(_balance_means, findings),
        "units_for": units.Units.for_estimate,
        "balanced_smd": BALANCED_SMD,
        "fewest_shown": privacy.FEWEST_SHOWN,
        "mostly": plots.MOSTLY,
        "love_terms": plots.LOVE_TERMS,
    }
    return environment.get_template("report.html").render(
        cautions=cautions(findings),
        methods=methods_paragraph(findings),
        version=__version__,
    )


def _method_notes(comparison: Comparison) -> dict[str, list[str]]:
    """The notes and the reasons for skipping, by the estimates that they apply to, each said once."""
    estimates: dict[str, list[str]] = {}
    for row in comparison.averages.itertuples():
        for note in row.notes:
            estimates.setdefault(note, []).append(
                f"{row.method}, {row.estimand}".removesuffix(f", {NO_ESTIMAND}")
            )
    for name, reason in comparison.skipped.items():
        if name not in ("Held-out check", "E-value", "Placebo"):
            estimates.setdefault(f"Not computed. {reason}", []).append(name)
    notes: dict[str, list[str]] = {}
    others = (comparison.averages["method"] != GP).sum()
    for note, names in estimates.items():
        notes.setdefault("The classical methods" if len(names) >= others else "; ".join(names), []).append(
            note
        )
    return notes


def _balance_means(findings: Findings, row: pd.Series) -> list[str]:
    """The treated and the control mean of one term: shares, dates or numbers."""
    means = np.array([row["mean_treated"], row["mean_control"]], dtype=float)
    decimals = units.decimals_for(np.nan_to_num(np.abs(means)).max(), digits=3)
    is_date = findings.covariates[row["covariate"]].dtype.kind == "M"

    def spell(mean: float) -> str:
        if row["binary"]:
            return f"{mean:.1%}"
        return str(np.datetime64(round(mean), "D")) if is_date else units.number(mean, decimals)

    return ["–" if np.isnan(mean) else spell(mean) for mean in means]
