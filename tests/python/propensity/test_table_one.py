"""The first table against pandas."""

import numpy as np
import pandas as pd
import pytest

import causalgp as cg


@pytest.fixture
def study():
    rng = np.random.default_rng(0)
    x = pd.DataFrame(
        {
            "age": np.where(rng.random(300) < 0.2, np.nan, rng.normal(50, 12, 300)),
            "sex": rng.choice(["f", "m"], 300),
            "site": rng.choice(np.array(["east", "north", "south", None]), 300),
            "smoker": rng.random(300) < 0.3,
            "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(1500, size=300), unit="D"),
        }
    )
    return pd.Series(rng.random(300) < 0.4, name="drug").astype(int), x, rng.random(300)


def test_cells_describe_recorded_values(study):
    t, x, _ = study
    table, treated = cg.table_one(t, X=x, labels={"age": "Age, years"}), x[t == 1]
    cells = table["drug = 1"].to_dict()
    north, gaps = (treated.site.dropna() == "north"), treated.age.isna()
    assert table.columns.tolist() == ["drug = 0", "drug = 1", "SMD"]
    assert cells["n", "rows"] == str(t.sum())
    assert cells["Age, years", "mean (SD)"] == f"{treated.age.mean():.1f} ({treated.age.std():.1f})"
    assert cells["Age, years", "missing"] == f"{gaps.sum()} ({gaps.mean():.1%})"
    assert cells["site", "north"] == f"{north.sum()} ({north.mean():.1%})"
    assert cells["sex", "f"] == f"{(treated.sex == 'f').sum()} ({(treated.sex == 'f').mean():.1%})"
    assert cells["smoker", "n (%)"] == f"{treated.smoker.sum()} ({treated.smoker.mean():.1%})"
    assert cells["seen", "mean (SD)"].startswith(f"{treated.seen.mean():%Y-%m-%d} (")
    by_arm = x.age.groupby(t)
    smd = by_arm.mean().diff()[1] / np.sqrt(by_arm.var().mean())
    assert table.SMD.to_dict()["Age, years", "mean (SD)"] == f"{smd:.3f}"
    assert cg.balance(t, X=x).loc["age", ["smd", "missing_treated"]].tolist() == pytest.approx(
        [smd, gaps.mean()]
    )


def test_weights_add_adjusted_columns_and_sampling_weights_change_those_before(study):
    t, x, weights = study
    rows = (t == 0) & x.age.notna()
    mean = f"{np.average(x.age[rows], weights=weights[rows]):.1f} ("
    assert (
        cg.table_one(t, X=x, weights=weights)["drug = 0, adjusted"]
        .to_dict()["age", "mean (SD)"]
        .startswith(mean)
    )
    assert (
        cg.table_one(t, X=x, sample_weight=weights)["drug = 0"].to_dict()["age", "mean (SD)"].startswith(mean)
    )


def test_small_groups_and_their_complements_can_be_hidden():
    t, x = np.arange(40) % 2, pd.DataFrame({"kind": ["rare"] * 4 + ["usual"] * 36})
    assert cg.table_one(t, X=x, min_rows=5).iloc[1:].to_numpy().tolist() == [
        ["<5", "<5", ""],
        [">15", ">15", ""],
    ]


def test_three_arms_show_the_largest_smd():
    t = np.arange(90) % 3
    table = cg.table_one(t, X=np.array([0, 1, -3])[t] + np.tile([-1, -1, -1, 1, 1, 1], 15), control=0)
    assert table.shape == (2, 4) and float(table.SMD.iloc[1]) == pytest.approx(
        -3 * np.sqrt(29 / 30), abs=1e-3
    )


def test_a_covariate_that_one_arm_never_has_is_blank():
    t = np.arange(40) % 2
    table = cg.table_one(t, X=np.where(t, np.nan, np.arange(40.0)))
    assert table.iloc[1].tolist()[1:] == ["", ""] and table.iloc[2, 1] == "20 (100.0%)"
