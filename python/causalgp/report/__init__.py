"""A whole analysis from one table: its results as data frames, its plots, and an HTML page.

The plots are in `causalgp.report.plots`. Importing this package does not load matplotlib.
"""

from causalgp.report.analysis import Analysis, Captions
from causalgp.report.pipeline import analyze

__all__ = ["Analysis", "Captions", "analyze"]
