"""A whole analysis from one table: its results as data frames, its plots, and an HTML page.

The plots are in `causalgp.report.plots`. Importing this package does not load matplotlib.
"""

from causalgp.report.analysis import Analysis
from causalgp.report.findings import Comparison
from causalgp.report.pipeline import analyze
from causalgp.report.question import Captions

__all__ = ["Analysis", "Captions", "Comparison", "analyze"]
