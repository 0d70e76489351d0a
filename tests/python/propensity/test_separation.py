"""The words for where an arm is never, or hardly ever, found."""

import re

import numpy as np
import pandas as pd
import pytest

from causalgp.inputs import make_cohort
from causalgp.separation import absence_causes, single_causes

ROWS = 6000


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    columns = {
        "age": rng.integers(20, 90, ROWS),
        "nodes": rng.poisson(1.0, ROWS),
        "sex": rng.choice(["f", "m"], ROWS),
        "site": rng.choice(["east", "north", "south"], ROWS),
        "smoker": rng.random(ROWS) < 0.5,
        "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(200, size=ROWS), unit="D"),
    }
    return pd.DataFrame(columns | {f"noise{j}": rng.standard_normal(ROWS) for j in range(40)})


def causes(frame, excluded, flagged=None):
    """The score misses a tenth of the excluded rows, as a smooth one does."""
    rng = np.random.default_rng(1)
    t = ~excluded & (rng.random(ROWS) < 0.4)
    flagged = excluded & (rng.random(ROWS) < 0.9) if flagged is None else flagged
    return absence_causes(make_cohort(None, t, frame), np.column_stack([np.zeros(ROWS, bool), flagged]))


@pytest.mark.parametrize(
    ("rule", "phrase"),
    [
        ("nodes == 0", "'nodes' = 0"),
        ("age > 76", "'age' ≥ 77"),
        ("40 <= age <= 55", "'age' from 40 to 55"),
        ("site == 'north'", "'site' = 'north'"),
        ("age < 45 and sex == 'f'", "'age' ≤ 44 and 'sex' = 'f'"),
        ("seen < '2020-02-15'", "'seen' ≤ 2020-02-14"),
    ],
)
def test_a_region_is_named_with_its_true_count(frame, rule, phrase):
    excluded = frame.eval(rule).to_numpy()
    assert causes(frame, excluded) == f"all {excluded.sum():,} rows with {phrase} are controls"


def test_an_interaction_is_found_though_neither_covariate_shows_alone(frame):
    text = causes(frame, ((frame.sex == "m") == frame.smoker).to_numpy())
    assert "'sex' = 'm' and 'smoker' = 1" in text and "'sex' = 'f' and 'smoker' = 0" in text


def test_rows_flagged_at_random_have_no_description(frame):
    assert causes(frame, np.zeros(ROWS, bool), np.arange(ROWS) % 9 == 0) == ""


def test_an_arm_that_is_only_scarce_is_counted(frame):
    old = frame.age.to_numpy() > 70
    text = causes(frame, old & (np.arange(ROWS) % 30 > 0), old)
    assert re.fullmatch(r"only \d+ of the 1,\d{3} rows with 'age' ≥ 7[012] are treated", text)


def test_with_three_arms_the_absent_one_is_named(frame):
    east = (frame.site == "east").to_numpy()
    t = np.where(east, np.arange(ROWS) % 2, np.arange(ROWS) % 3)
    cohort = make_cohort(None, np.array(["a", "b", "c"])[t], frame, control="a")
    expected = f"none of the {east.sum():,} rows with 'site' = 'east' is in the arm 'c'"
    assert absence_causes(cohort, east[:, None] & [False, False, True]) == expected
    assert single_causes(cohort).cause == expected


def test_gaps_count_in_no_level():
    site = np.array(["east"] * 12 + ["north", "south"] * 40 + [None] * 30)
    t = (np.arange(122) >= 12) & (np.arange(122) % 3 == 0)
    cohort = make_cohort(None, t, pd.DataFrame({"site": site}))
    assert single_causes(cohort).cause == "all 12 rows with 'site' = 'east' are controls"


def test_a_cut_list_says_so_and_a_tiny_group_is_not_named():
    site = np.repeat([*"abcdefg", "tiny", "big"], [*range(6, 13), 1, 200])
    t = (site == "big") & (np.arange(len(site)) % 2 == 0)
    cause = single_causes(make_cohort(None, t, pd.DataFrame({"site": site}))).cause
    assert cause.startswith("all 64 rows with 'site' other than 'big' are controls; all 12 rows with")
    assert cause.endswith("and 4 more such, not listed")
    t = (site != "tiny") & (np.arange(len(site)) % 2 == 0)
    cause = single_causes(make_cohort(None, t, pd.DataFrame({"site": site}))).cause
    assert "'site'" in cause and "tiny" not in cause


def test_every_row_of_a_file_sorted_by_arm_is_looked_at():
    t = np.arange(10_000) < 5000
    x = pd.DataFrame({"constant": 1, "late": t * 1, "rare": np.arange(10_000) // 10 == 900})
    x.loc[9999, "late"] = 2
    assert single_causes(make_cohort(None, t, x)) == ("all 10 rows with 'rare' = 1 are controls", False)
