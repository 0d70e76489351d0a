"""What `analyze` and `demo` do with a finished analysis."""

from pathlib import Path

from causalgp.errors import warn
from causalgp.report import Analysis
from causalgp.report.outputs import OUTPUT_NAMES


def publish(analysis: Analysis, folder: Path, *, keep_rows: bool = False) -> None:
    """Write the outputs, then print the answer."""
    analysis.write(folder, keep_rows=keep_rows)
    for note in analysis.notes:
        if note not in analysis.warnings:  # The summary has those, as cautions.
            warn(note)
    report, *others = OUTPUT_NAMES
    print(f"{analysis.summary()}\n\nReport: {folder / report}\nBeside it: {', '.join(others)}")
