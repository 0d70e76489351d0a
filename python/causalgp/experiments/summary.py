"""Average the runner's rows."""

import pandas as pd


def summarise(rows: pd.DataFrame) -> pd.DataFrame:
    """One row for each data set, method and settings.

    Where methods ran different replications, `root_pehe_common` is the mean over those that all of them ran:
    errors vary too much between replications for other means to be compared.
    """
    keys = ["dataset", "method", "settings"]
    statistics = {
        "replications": ("replication", "size"),
        "root_pehe": ("root_pehe", "mean"),
        "stderr": ("root_pehe", "sem"),
        "median": ("root_pehe", "median"),
        "coverage": ("coverage", "mean"),
        "root_pehe_out": ("root_pehe_out", "mean"),
        "stderr_out": ("root_pehe_out", "sem"),
        "coverage_out": ("coverage_out", "mean"),
        "seconds": ("seconds", "mean"),
    }
    table = rows.groupby(keys, sort=False).agg(**{k: v for k, v in statistics.items() if v[0] in rows})
    methods_run = rows.groupby(["dataset", "replication"])["method"].transform("nunique")
    common = methods_run == rows.groupby("dataset")["method"].transform("nunique")
    if not common.all():
        table["root_pehe_common"] = rows[common].groupby(keys)["root_pehe"].mean()
    return table.reset_index()
