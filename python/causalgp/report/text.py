"""An analysis as plain text."""

import textwrap

from causalgp.report import wording
from causalgp.report.cautions import cautions
from causalgp.report.findings import Comparison, Findings
from causalgp.report.units import level

_WIDTH = 100
_MOST_NAMED = 50


def summary_text(findings: Findings) -> str:
    wrap = textwrap.TextWrapper(_WIDTH).fill
    blocks = [wrap(paragraph) for paragraph in (findings.title, *wording.answer(findings))]
    if findings.rule and len(findings.rule.leaves) > 1:
        treatment = findings.question.treatment
        blocks.append(
            "\n".join(
                f"  If {leaf.rule}: {treatment} = {leaf.arm}" for leaf in findings.rule.leaves.itertuples()
            )
        )
    for comparison in findings.comparisons:
        if comparison.is_only:
            blocks.append(_spread(comparison))
        else:
            blocks.append(wrap(f"{comparison.name}: {' '.join(wording.details(comparison))}"))
    blocks += (wrap(f"Caution: {caution}") for caution in cautions(findings))
    names = list(findings.covariates)
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    blocks.append(
        wrap(f"This assumes no confounding beyond these covariates: {', '.join(names[:_MOST_NAMED])}{more}.")
    )
    return "\n\n".join(blocks).replace("−", "-")  # Many terminals' encodings lack the minus sign.


def _spread(comparison: Comparison) -> str:
    units = comparison.units
    lines = [f"  {'Rows at percentile':<18}  {'Effect':>10}   {level(comparison.question.alpha)} interval"]
    lines += (
        f"  {row.Index:>18}  {units.number(row.effect):>10}   {units.span(row.lower, row.upper)}"
        for row in comparison.spread.itertuples()
    )
    return "\n".join(lines)
