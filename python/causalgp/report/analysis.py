"""The result of `analyze`: the findings, and the ways to read and write them."""

from os import PathLike
from pathlib import Path

import pandas as pd

from causalgp.report.findings import Findings
from causalgp.report.tables import all_tables
from causalgp.report.text import summary_text
from causalgp.summary import Summary


class Analysis(Findings):
    def summary(self) -> Summary:
        """The answer, its cautions and its assumptions, as the command prints them."""
        return Summary(summary_text(self))

    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table of the page, by the name of its CSV file."""
        return all_tables(self)

    def figures(self) -> dict[str, bytes]:
        """Every figure of the page as SVG, by the name of its file."""
        from causalgp.report.figures import all_figures  # It loads matplotlib.

        return all_figures(self)

    def write(self, folder: str | PathLike[str], *, keep_rows: bool = False) -> None:
        """Write the page and the files beside it. A failure replaces none of them.

        model.cgp holds no row of the data, unless `keep_rows`.
        """
        from causalgp.report.outputs import write_outputs  # It loads matplotlib.

        write_outputs(self, Path(folder), keep_rows)
