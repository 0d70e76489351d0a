"""A fit in a few lines of text."""

import numpy as np

from causalgp.inputs import Cohort


class Summary(str):
    """Text that shows as itself at a prompt and in a notebook."""

    def __repr__(self) -> str:
        return str(self)


def describe_cohort(cohort: Cohort) -> list[str]:
    """What was fitted: the columns' roles, and the size of each arm."""
    count = len(cohort.encoding.columns)
    lines = [
        f"Outcome {cohort.outcome_name}, treatment {cohort.treatment_name}, "
        f"{count:,} covariate{'s' * (count != 1)}"
    ]
    events = cohort.y if cohort.binary else cohort.event
    for arm, (level, rows) in enumerate(zip(cohort.levels, cohort.arm_sizes, strict=True)):
        detail = "" if events is None else f", {np.count_nonzero(events[cohort.arm == arm]):,} with the event"
        lines.append(f"  {level}{' (control)' * (arm == 0)}: {rows:,} rows{detail}")
    if cohort.cluster_levels is not None:
        lines.append(f"The rows lie in {len(cohort.cluster_levels):,} clusters.")
    if cohort.weights is not None:
        effective = len(cohort) / np.mean(cohort.weights**2)
        lines.append(f"Averages use sampling weights, under which the rows count as {effective:,.0f}.")
    return lines
