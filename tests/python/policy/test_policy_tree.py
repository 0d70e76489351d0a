import _thread
import re
import threading
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import causalgp as cg


def partitions(column):
    """Every mask that one question about this column can give."""
    gaps, values = column.isna().to_numpy(), sorted(column.dropna().unique())
    if column.dtype == "category":
        sets = [chosen for size in range(len(values) + 1) for chosen in combinations(values, size)]
    else:
        sets = [values[:size] for size in range(len(values) + 1)]
    return [column.isin(chosen).to_numpy() | extra for chosen in sets for extra in (False, gaps)]


def brute_force(rewards, frame, depth, min_rows):
    """The greatest total reward, and the fewest leaves that reach it."""
    as_bits = lambda mask: sum(1 << int(row) for row in np.flatnonzero(mask))  # noqa: E731
    masks = {as_bits(mask) for _, column in frame.items() for mask in partitions(column)}
    by_row = rewards.tolist()

    @cache
    def best(rows, depth):
        if depth == 0:
            members = (row for i, row in enumerate(by_row) if rows >> i & 1)
            return max(map(sum, zip(*members, strict=True))), -1
        options = [best(rows, 0)]
        for left in {rows & mask for mask in masks}:
            if min(left.bit_count(), (rows ^ left).bit_count()) >= min_rows:
                (a, i), (b, j) = best(left, depth - 1), best(rows ^ left, depth - 1)
                options.append((a + b, i + j))
        return max(options)

    value, leaves = best((1 << len(rewards)) - 1, depth)
    return value, -leaves


def total(tree, rewards, x):
    return rewards[np.arange(len(x)), tree.predict(x)].sum()


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 10_000),
    rows=st.integers(1, 40),
    actions=st.integers(2, 5),
    depth=st.integers(1, 3),
    min_rows=st.sampled_from([1, 2, 5]),
    kinds=st.lists(
        st.tuples(st.booleans(), st.sampled_from([2, 4, 20]), st.booleans()), min_size=1, max_size=3
    ),
    whole=st.booleans(),
)
def test_the_tree_equals_brute_force(seed, rows, actions, depth, min_rows, kinds, whole):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(index=range(rows))
    for j, (category, values, gaps) in enumerate(kinds):
        column = pd.Series(rng.integers(min(values, 5) if category else values, size=rows) * 0.37)
        column = column.mask(gaps & (rng.random(rows) < 0.2) & (frame.index > 0))
        frame[f"c{j}"] = column.astype("category") if category else column
    rewards = rng.integers(-2, 3, (rows, actions)) if whole else rng.standard_t(2, (rows, actions))
    tree = cg.PolicyTree(depth, min_rows).fit(rewards, X=frame)
    value, leaves = brute_force(rewards, frame, depth, min_rows)
    assert total(tree, rewards, frame) == pytest.approx(value, abs=1e-8)
    assert tree.leaves().rows.min() >= min(min_rows, rows)
    if whole:
        assert len(tree.leaves()) == leaves


@pytest.mark.parametrize(("depth", "values"), [(2, 65), (3, 17)])
def test_many_thresholds_equal_brute_force(depth, values):
    rng = np.random.default_rng(depth)
    frame = pd.DataFrame({name: rng.permutation(130) % values for name in "ab"})
    rewards = rng.normal(size=(130, 3))
    tree = cg.PolicyTree(depth, 4).fit(rewards, X=frame)
    assert total(tree, rewards, frame) == pytest.approx(brute_force(rewards, frame, depth, 4)[0])


def test_it_finds_the_parity_that_a_greedy_tree_misses_whatever_the_threads_and_order():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2000, 4))
    rewards = np.column_stack([np.zeros(2000), np.sign(x[:, :3].prod(axis=1))]) + rng.normal(size=(2000, 2))
    tree = cg.PolicyTree(3, n_jobs=1).fit(rewards, X=x)
    assert (tree.predict(x) == (x[:, :3].prod(axis=1) > 0)).mean() > 0.95
    order = rng.permutation(2000)
    assert cg.PolicyTree(3, n_jobs=3).fit(rewards[order], X=x[order]).nodes_ == tree.nodes_


def test_forbidden_actions_do_not_drown_the_other_rewards():
    x = np.arange(60.0)
    rewards = np.column_stack([np.zeros(60), np.where(x < 40, 1e-3, -1e-3)])
    rewards[:10, 1] = rewards[20:30, 0] = -1e15
    tree = cg.PolicyTree(2, 1).fit(rewards, X=x)
    assert tree.predict(x).tolist() == [0] * 10 + [1] * 30 + [0] * 20


def test_a_mass_of_zeros_leaves_thresholds_for_the_rest_of_its_column():
    x = np.r_[np.zeros(20_000), np.linspace(1, 2, 640)]
    for cut in (0.5, 1.37, 1.81):
        rewards = np.column_stack([np.zeros(len(x)), np.sign(x - cut)])
        assert (cg.PolicyTree(1, 1).fit(rewards, X=x).predict(x) != (x > cut)).sum() <= 10


def test_one_question_takes_the_best_set_of_many_levels():
    rng = np.random.default_rng(0)
    codes, benefit = rng.integers(150, size=3000), rng.normal(size=150)
    frame = pd.DataFrame({"site": pd.Categorical(codes)})
    tree = cg.PolicyTree(1).fit(np.column_stack([np.zeros(3000), benefit[codes]]), X=frame)
    assert (tree.predict(frame) == (benefit[codes] > 0)).all()


@pytest.fixture(scope="module")
def patients():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(
        {
            "age": rng.integers(30, 80, 800),
            "site": rng.choice(["east", "north", "south", "$west$"], 800),
            "bmi": np.where(rng.random(800) < 0.2, np.nan, rng.integers(36, 70, 800) / 2),
            "smoker": rng.random(800) < 0.5,
            "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(50, size=800), "D"),
        }
    )
    return frame


def fit_to(frame, treat, depth=2):
    return cg.PolicyTree(depth, 1).fit(pd.DataFrame({"wait": 0.5, "drug": treat}), X=frame)


@pytest.mark.parametrize(
    ("treat", "rule"),
    [
        (lambda f: f.age > 54, "age > 54"),
        (lambda f: f.age.between(41, 54), "40 < age ≤ 54"),
        (lambda f: f.site.isin(["east", "south"]), "site is east or south"),
        (lambda f: f.site != "north", "site is not north"),
        (lambda f: f.bmi.isna(), "bmi is missing"),
        (lambda f: f.bmi.notna(), "bmi is recorded"),
        (lambda f: ~(f.bmi > 27), "bmi ≤ 27 or missing"),
        (lambda f: f.smoker & ~(f.bmi <= 30), "(bmi > 30 or missing) and smoker = 1"),
        (lambda f: f.seen > "2020-01-20", "seen > 2020-01-20"),
    ],
)
def test_rules_are_in_the_users_names_and_units(patients, treat, rule):
    tree = fit_to(patients, treat(patients))
    assert tree.leaves().query("action == 'drug'").rule.tolist() == [rule]
    assert f"If {rule}: action = drug ({treat(patients).sum()} rows)" in str(tree)
    assert (tree.predict(patients) == treat(patients)).all()


def test_prediction_needs_only_the_trees_columns_and_sends_a_new_gap_with_the_majority(patients):
    tree = fit_to(patients, patients.age > 40)
    assert tree.predict(pd.DataFrame({"age": [35, np.nan, 41]})).tolist() == [0, 1, 1]
    assert fit_to(patients, patients.age > 70).predict({"age": [np.nan]}).tolist() == [0]
    assert tree.predict(patients[:0]).shape == (0,)
    with pytest.raises(cg.InputError, match=r"lacks columns.*'age'"):
        tree.predict(patients[["bmi"]])


def test_weights_act_as_repeated_rows():
    rng = np.random.default_rng(0)
    x, rewards, weights = rng.integers(9, size=(90, 2)), rng.normal(size=(90, 3)), rng.integers(4, size=90)
    weighted = cg.PolicyTree(2, 1).fit(rewards, X=x, sample_weight=weights * 7.0)
    x, rewards = x.repeat(weights, axis=0), rewards.repeat(weights, axis=0)
    assert total(weighted, rewards, x) == pytest.approx(total(clone(weighted).fit(rewards, x), rewards, x))


def test_it_is_saved_and_drawn(patients, tmp_path):
    treat = (patients.site == "$west$") & patients.bmi.isna()
    tree = fit_to(patients, treat)
    tree.save(tmp_path / "tree.cgp")
    loaded = cg.load(tmp_path / "tree.cgp")
    assert str(loaded) == str(tree)
    assert (loaded.predict(patients) == treat).all()
    ax = loaded.plot(Figure().subplots())
    ax.figure.savefig(tmp_path / "tree.svg")
    assert any("$west$" in text.get_text() and not text.get_parse_math() for text in ax.texts)
    assert sum(text.get_text().startswith("action") for text in ax.texts) == 3


@pytest.mark.parametrize(
    ("options", "rewards", "x", "message"),
    [
        ({"depth": 4}, np.eye(3), np.eye(3), "depth must be a whole number from 0 to 3"),
        ({"min_rows": 0}, np.eye(3), np.eye(3), "min_rows must"),
        ({}, np.ones(3), np.eye(3), "at least 2 actions"),
        ({}, np.eye(3), np.eye(4), "different numbers of rows"),
        ({}, [[0, np.nan], [1, 2]], np.eye(2), "Column 1 of rewards is missing in 1"),
        ({}, [[0, np.inf], [1, 2]], np.eye(2), "infinite"),
        ({}, np.eye(3), None, "needs X"),
        ({}, pd.DataFrame(np.eye(2)), pd.DataFrame(np.eye(2), [1, 0]), "index"),
        ({"depth": 3}, np.eye(200)[:, :2], np.eye(200), "at most 128 columns"),
    ],
)
def test_bad_input_is_refused_by_cause(options, rewards, x, message):
    with pytest.raises(cg.InputError, match=re.escape(message)):
        cg.PolicyTree(**options).fit(rewards, X=x)


def test_an_unfitted_tree_says_so():
    with pytest.raises(NotFittedError):
        cg.PolicyTree().predict(np.eye(2))


def test_ctrl_c_stops_a_search_of_many_minutes():
    rng = np.random.default_rng(0)
    rewards, x = rng.normal(size=(2000, 10)), rng.normal(size=(2000, 100))
    threading.Timer(0.5, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        cg.PolicyTree(3, n_jobs=2).fit(rewards, X=x)
