"""Naming the covariates that decide the treatment."""

import numpy as np

from causalgp.inputs import Cohort

_NAMED = 5


def single_causes(cohort: Cohort) -> list[str]:
    """A phrase for each column with a value on one side of which only one arm is found."""
    causes = []
    for name, column in zip(cohort.encoding.names, cohort.x.T, strict=True):
        arms = {"control": column[~cohort.t], "treated": column[cohort.t]}
        if column.min() == column.max():
            continue
        for (low_arm, low), (high_arm, high) in (tuple(arms.items()), tuple(arms.items())[::-1]):
            if low.max() > high.min():
                continue
            above, below = np.count_nonzero(high > low.max()), np.count_nonzero(low < high.min())
            if above + below == len(column):
                causes.append(f"{name!r} decides the treatment")
            elif above:
                causes.append(f"all {above:,} rows with {name!r} above {low.max():g} are {high_arm}")
            else:
                causes.append(f"all {below:,} rows with {name!r} below {high.min():g} are {low_arm}")
    return causes[:_NAMED]


def combined_cause(cohort: Cohort, slopes: np.ndarray) -> str:
    """The covariates that carry the diverging log odds, given each encoded column's coefficient."""
    size = np.abs(slopes) * cohort.x.std(axis=0)
    leading = [cohort.encoding.sources[j] for j in np.argsort(-size) if size[j] > 0.1 * size.max()]
    names = ", ".join(map(repr, list(dict.fromkeys(leading))[:_NAMED]))
    return f"a combination of covariates, led by {names}, decides the treatment"
