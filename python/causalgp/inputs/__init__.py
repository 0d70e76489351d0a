"""From users' arrays and data frames to one validated, encoded cohort."""

from causalgp.inputs.cohort import Cohort, make_cohort
from causalgp.inputs.encoding import Encoding
from causalgp.inputs.limits import MAX_COLUMNS, MAX_ROWS
from causalgp.inputs.vectors import row_mask, row_vector

__all__ = ["MAX_COLUMNS", "MAX_ROWS", "Cohort", "Encoding", "make_cohort", "row_mask", "row_vector"]
