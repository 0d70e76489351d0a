"""Tables as Markdown, and their places in the docs."""

import argparse
import re
from collections.abc import Callable, Mapping
from numbers import Real
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

ROOT = Path(__file__).parents[1]
UNCOMMITTED = ROOT / ".benchmarks"
SEED = 9000  # Of the first cohort that a page may show. The defaults were chosen on seeds below it.


class Table(NamedTuple):
    """`note` says how the figures were taken, and sums them up. The frame's index is not shown."""

    frame: pd.DataFrame
    note: str = ""
    plot: Figure | None = None

    def __str__(self) -> str:
        frame = self.frame.dropna(axis=1, how="all")
        rows = [frame.columns, ["---"] * frame.shape[1], *frame.astype(object).map(_cell).to_numpy()]
        return "\n".join([*(f"| {' | '.join(row)} |" for row in rows), "", self.note]).strip()


def figure(value: float) -> str:
    """Three significant digits, or every whole one."""
    digits = f"{value:,.0f}" if abs(value) >= 100 else np.format_float_positional(value, 3, False, False, "-")
    return digits.replace("-", "−")


def _cell(value: object) -> str:
    if isinstance(value, Real):
        return "" if np.isnan(value) else figure(value)
    return "" if value is None else str(value)


def geometric_mean(ratios: pd.Series) -> float:
    return float(np.exp(np.log(ratios).mean()))


def write_block(page: str, name: str, text: str) -> None:
    """Replaces what lies between `<!-- name -->` and `<!-- end -->` in docs/`page`.

    A block for which that page has no place goes to the page of the same name in .benchmarks.
    """
    start, end = f"<!-- {name} -->", "<!-- end -->"
    path = ROOT / "docs" / page
    if start not in (content := path.read_text("utf-8")):
        UNCOMMITTED.mkdir(exist_ok=True)
        path = UNCOMMITTED / page
        content = path.read_text("utf-8") if path.exists() else ""
        if start not in content:
            content += f"## {name}\n\n{start}\n{end}\n\n"
    block = re.compile(f"{start}.*?{end}", re.DOTALL)
    path.write_text(block.sub(lambda _: f"{start}\n\n{text}\n\n{end}", content), "utf-8")


def table_parser(description: str, tables: Mapping[str, Callable], count: str) -> argparse.ArgumentParser:
    """A command that takes `count` names of tables, and lists them with their docstrings' first lines."""
    listing = "\n".join(f"  {name:<20}{make.__doc__.splitlines()[0]}" for name, make in tables.items())
    parser = argparse.ArgumentParser(
        description=description,
        epilog=f"tables:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("tables", nargs=count, choices=tables, metavar="TABLE")
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="the published data sets")
    parser.add_argument("--write", action="store_true", help="replace these tables in the docs")
    return parser
