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
    print(_findings(analysis).replace("−", "-"))  # Many terminals' encodings lack the minus sign.
    report, *others = OUTPUT_NAMES
    print(f"\nReport: {folder / report}\nBeside it: {', '.join(others)}")


def _findings(analysis: Analysis) -> str:
    units = analysis.units
    table = [f"  {'Row at percentile':<17}  {'Effect':>10}   {level(analysis.alpha)} interval"]
    table += (
        f"  {row.Index:>17}  {units.number(row.effect):>10}   {units.span(row.lower, row.upper)}"
        for row in analysis.spread.itertuples()
    )
    caveats = [f"Caution: {caution}" for caution in wording.cautions(analysis)]
    caveats.append(f"This assumes no confounding beyond these covariates: {', '.join(analysis.covariates)}.")
    wrap = textwrap.TextWrapper(_WIDTH).fill
    opening = [analysis.title, *wording.answer(analysis)]
    return "\n\n".join([*map(wrap, opening), "\n".join(table), *map(wrap, caveats)])
