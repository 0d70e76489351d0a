"""What `analyze` and `demo` do with a finished analysis."""

import textwrap
from pathlib import Path

from causalgp.errors import warn
from causalgp.files.output import OUTPUT_NAMES
from causalgp.report import Analysis, wording
from causalgp.report.units import level

_WIDTH = 100


def publish(analysis: Analysis, folder: Path) -> None:
    """Write the outputs, then print the answer."""
    analysis.write(folder)
    for note in analysis.notes:
        warn(note)
    _print_paragraphs(analysis.title, *wording.answer(analysis))
    units = analysis.units
    print(f"  {'Row at percentile':<17}  {'Effect':>10}   {level(analysis.alpha)} interval")
    for row in analysis.spread.itertuples():
        print(f"  {row.Index:>17}  {units.number(row.effect):>10}   {units.span(row.lower, row.upper)}")
    print()
    _print_paragraphs(
        *(f"Caution: {caution}" for caution in wording.cautions(analysis)),
        f"This assumes that these covariates hold all confounding: {', '.join(analysis.covariates)}.",
    )
    report, *others = OUTPUT_NAMES
    print(f"Report: {folder / report}\nBeside it: {', '.join(others)}")


def _print_paragraphs(*paragraphs: str) -> None:
    for paragraph in paragraphs:
        print(textwrap.fill(paragraph, _WIDTH), end="\n\n")
