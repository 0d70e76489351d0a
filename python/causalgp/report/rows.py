"""Which rows were used, and how far the arms overlap."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from causalgp.inputs import Cohort


def count_table(t: pd.Series, y: pd.Series, used_covariates: pd.DataFrame, cohort: Cohort) -> pd.DataFrame:
    counts = {
        "input": len(t),
        "no_treatment": t.isna().sum(),
        "no_outcome": (t.notna() & y.isna()).sum(),
        "used": len(cohort),
        "treated": cohort.t.sum(),
        "control": (~cohort.t).sum(),
        "with_missing_covariates": used_covariates.isna().any(axis=1).sum(),
    }
    if cohort.binary:
        counts |= {"events_treated": cohort.y[cohort.t].sum(), "events_control": cohort.y[~cohort.t].sum()}
    return pd.DataFrame({"rows": counts}, dtype=int).rename_axis("count")


def overlap_table(
    t: np.ndarray, score: np.ndarray, flagged: pd.Series, weights: Mapping[str, np.ndarray]
) -> pd.DataFrame:
    """A row an arm. `effective_rows` is Kish's sample size under the ATE's weights."""
    table = {}
    for name, arm in (("treated", t), ("control", ~t)):
        own, other = score[arm], score[~arm]
        weight = weights["weighted"][arm] if "weighted" in weights else np.array(np.nan)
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
