"""Gaps in covariates: drawn several times, so that their uncertainty enters every interval.

A fit loops over `completions` and combines its answers with `pool`. New rows are completed by a `GapModel`.
"""

from causalgp.gaps.completions import Completer, completions
from causalgp.gaps.draws import Draws
from causalgp.gaps.pooling import Pooled, pool
from causalgp.gaps.prediction import GapModel, fitted_rows, new_rows, new_x
from causalgp.gaps.rows import Rows

__all__ = [
    "Completer",
    "Draws",
    "GapModel",
    "Pooled",
    "Rows",
    "completions",
    "fitted_rows",
    "new_rows",
    "new_x",
    "pool",
]
