"""From users' arrays and data frames to one validated, encoded cohort."""

from causalgp.inputs.cohort import Cohort, make_cohort
from causalgp.inputs.encoding import Encoding
from causalgp.inputs.horizon import check_horizon, default_horizon, follow_up
from causalgp.inputs.limits import MAX_COLUMNS, MAX_ROWS
from causalgp.inputs.ordering import canonical_order, deal_folds
from causalgp.inputs.vectors import row_mask, row_vector

__all__ = [
    "MAX_COLUMNS",
    "MAX_ROWS",
    "Cohort",
    "Encoding",
    "canonical_order",
    "check_horizon",
    "deal_folds",
    "default_horizon",
    "follow_up",
    "make_cohort",
    "row_mask",
    "row_vector",
]
