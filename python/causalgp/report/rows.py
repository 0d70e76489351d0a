"""Which rows were used, and how far the arms overlap."""

import numpy as np
import pandas as pd

from causalgp.inputs import Cohort
from causalgp.report.privacy import withhold
from causalgp.report.sample import Sample


def count_table(sample: Sample, cohort: Cohort) -> pd.DataFrame:
    """From the input's rows to those analysed. Every arm but the control counts as treated."""
    treated = cohort.arm > 0
    counts = {
        "input": len(sample.data),
        "no_treatment": (~sample.assigned).sum(),
        **({"trimmed": sample.trimmed.sum()} if sample.question.trim else {}),
        "no_outcome": (~sample.observed).sum(),
        "used": len(cohort),
        "treated": treated.sum(),
        "control": (~treated).sum(),
        "with_missing_covariates": sample.covariates[sample.used].isna().any(axis=1).sum(),
    }
    return pd.DataFrame({"rows": counts}, dtype=int).rename_axis("count")


def arm_table(sample: Sample, cohort: Cohort) -> pd.DataFrame:
    """A row an arm: its analysed `rows`, those with `no_outcome`, and any `events` and `clusters`.

    A count of events that would describe only a few rows is NaN.
    """
    count, sizes = len(cohort.levels), cohort.arm_sizes
    table = {"rows": sizes, "no_outcome": np.bincount(sample.design.arm[~sample.observed], minlength=count)}
    if (events := cohort.y if cohort.binary else cohort.event) is not None:
        table["events"] = withhold(np.bincount(cohort.arm, events, count), sizes)
    if cohort.clusters is not None:
        table["clusters"] = pd.Series(cohort.clusters).groupby(cohort.arm).nunique().to_numpy()
    return pd.DataFrame(table, index=pd.Index(cohort.levels, dtype=object, name="arm"))


def overlap_table(
    t: np.ndarray, score: np.ndarray, flagged: np.ndarray, weights: np.ndarray | None
) -> pd.DataFrame:
    """A row for each of two arms. `effective_rows` is Kish's sample size under `weights`."""
    table = {}
    for name, arm in (("treated", t), ("control", ~t)):
        own, other = score[arm], score[~arm]
        weight = np.array(np.nan) if weights is None else weights[arm]
        table[name] = {
            "rows": len(own),
            "lowest_score": own.min(),
            "median_score": np.median(own),
            "highest_score": own.max(),
            "beyond_other_arm": np.count_nonzero((own < other.min()) | (own > other.max())),
            "outside_overlap": int(flagged[arm].sum()),
            "effective_rows": weight.sum() ** 2 / np.square(weight).sum(),
        }
    return pd.DataFrame.from_dict(table, orient="index").rename_axis("arm")
