"""What is left of a cohort in a model that may be shared."""

from dataclasses import replace

import numpy as np
import pandas as pd

from causalgp.inputs.cohort import Cohort
from causalgp.inputs.horizon import follow_up
from causalgp.inputs.limits import SMALLEST_NAMED_GROUP


def without_rows(cohort: Cohort, horizon: float | None = None) -> Cohort:
    """The names, arms and encoding, and a follow-up that reaches `horizon`. No row, index or cluster."""
    empty = replace(cohort.take(np.arange(0)), index=pd.RangeIndex(0), clusters=None, cluster_levels=None)
    if cohort.event is None:
        return empty
    shared = follow_up(cohort, SMALLEST_NAMED_GROUP)  # The longest time of all would point to one person.
    return replace(empty, longest_times=np.maximum(shared, horizon or 0))
