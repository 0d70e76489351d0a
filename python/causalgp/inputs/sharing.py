"""What is left of a cohort in a model that may be shared."""

from dataclasses import replace
from decimal import ROUND_DOWN, Context

import numpy as np
import pandas as pd

from causalgp.inputs.cohort import Cohort
from causalgp.inputs.horizon import follow_up

# An arm's follow-up is one person's time, so it keeps only the digits that a count of days needs.
_FOLLOW_UP_DIGITS = Context(prec=4, rounding=ROUND_DOWN)


def without_rows(cohort: Cohort, horizon: float | None = None) -> Cohort:
    """The names, arms and encoding, and a follow-up that reaches `horizon`. No row, index or cluster."""
    empty = replace(cohort.take(np.arange(0)), index=pd.RangeIndex(0), clusters=None, cluster_levels=None)
    if cohort.event is None:
        return empty
    rounded = [float(_FOLLOW_UP_DIGITS.create_decimal(repr(time))) for time in follow_up(cohort).tolist()]
    return replace(empty, longest_times=np.maximum(rounded, horizon or 0))
