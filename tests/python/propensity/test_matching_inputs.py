"""Matching on awkward data: ties, shortfalls, large cohorts, the balance loop and bad options."""

import _thread
import threading
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import causalgp as cg
from causalgp import _matching
from causalgp.propensity import optimal

pytestmark = pytest.mark.filterwarnings("ignore::causalgp.CausalWarning")


@pytest.mark.parametrize(
    "options", [{}, {"replace": True}, {"method": "optimal"}, {"distance": "mahalanobis"}], ids=str
)
@pytest.mark.parametrize("treated_share", [0.1, 0.9])
def test_a_file_sorted_by_outcome_does_not_bias_tied_matches(options, treated_share):
    rng = np.random.default_rng(0)
    y, t, x = np.sort(rng.standard_normal(2000)), rng.random(2000) < treated_share, rng.integers(2, size=2000)
    effects = [
        cg.PropensityMatching(**options, random_state=seed).fit(y, t, X=x).average_effect().value
        for seed in range(10)
    ]
    # Taking tied rows in file order would be off by about 1.7.
    assert np.mean(effects) == pytest.approx(y[t].mean() - y[~t].mean(), abs=0.1)
    assert np.ptp(effects) > 0 or options.get("replace")


def test_equidistant_controls_above_and_below_are_equally_likely():
    score, t = np.tile([0.25, 0.5, 0.75], 1000), np.tile([0, 1, 0], 1000)
    matches = cg.match(t, score=score, distance="score", caliper=None, exact=np.arange(3000) // 3)
    assert score[matches.pairs[:, 1]].mean() == pytest.approx(0.5, abs=0.025)


def test_shared_ties_do_not_depend_on_row_order(confounded):
    data = confounded()
    rows = np.argsort(data.y)
    model = cg.PropensityMatching(replace=True, ties="share")
    first = model.fit(data.y, data.t, X=data.x.round()).average_effect()
    second = model.fit(data.y[rows], data.t[rows], X=data.x.round().iloc[rows]).average_effect()
    assert (first.value, first.stderr) == pytest.approx((second.value, second.stderr))


def test_partial_sets_and_unmatched_rows_are_counted():
    t, score = [1, 1, 1, 0, 0, 0], [0.9, 0.5, 0.2, 0.51, 0.48, 0.21]
    with pytest.warns(cg.CausalWarning, match="1 of 3 treated rows have no match, so the estimand changed"):
        matches = cg.match(t, score=score, ratio=2)
    assert matches.pairs.tolist() == [[1, 3], [1, 4], [2, 5]]
    np.testing.assert_allclose(matches.weights, [0, 1, 1, 0.75, 0.75, 1.5])
    assert any("1 treated rows have fewer than 2 matches" in note for note in matches.notes)
    assert "3 pairs of 2 of 3 treated and 3 of 3 controls" in repr(matches)


def test_a_distance_equal_to_the_caliper_is_allowed():
    matches = cg.match([1, 1, 0, 0, 0], score=[-1, 1, -1, 1, 0], distance="score", caliper=1, ratio=2)
    assert matches.caliper == matches.distances.max() == 1


def test_equal_arms_warn_with_the_remaining_imbalance(confounded):
    data = confounded()
    noisy = data.x["a"] + data.rng.standard_normal(400)
    t = noisy > noisy.median()
    smd = cg.balance(t, X=data.x).loc["a", "smd"]
    with pytest.warns(cg.CausalWarning, match=f"kept every row.*{smd:.3f} on 'a'"):
        cg.match(t, X=data.x, caliper=None)


@pytest.mark.parametrize("options", [{}, {"replace": True, "ties": "share"}], ids=str)
def test_a_million_tied_rows_take_linear_memory_and_64_bit_counts(options):
    t, score = np.arange(1_000_000) < 100_000, np.tile([0.05, 0.15], 500_000)
    tracemalloc.start()
    matches = cg.match(t, score=score, **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200 * len(t)
    assert matches.n_pairs == (100_000 * 450_000 if options else 100_000)
    if options:
        with pytest.raises(cg.InputError, match="45,000,000,000 pairs"):
            _ = matches.pairs


def test_optimal_matching_states_its_limit_and_exact_strata_lift_it(confounded, monkeypatch):
    data = confounded()
    monkeypatch.setattr(optimal, "MAX_SCORE_CELLS", 10_000)
    with pytest.raises(cg.InputError, match="limited to 10,000"):
        cg.match(data.t, score=data.score, method="optimal")
    assert cg.match(data.t, score=data.score, method="optimal", exact=np.arange(400) % 4).n_pairs > 50


def test_ctrl_c_stops_a_search_that_would_take_minutes():
    rng = np.random.default_rng(0)
    side = (rng.standard_normal((200_000, 20)), np.zeros(200_000), np.zeros(200_000, dtype=np.int64))
    focal = (-side[0], *side[1:])
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.05, _thread.interrupt_main).start()
        _matching.match_greedily(focal, side, 1, np.inf)


def test_exact_takes_names_labels_or_a_table(confounded):
    data = confounded()
    groups = pd.DataFrame({"site": data.rng.choice(list("xyz"), 400), "old": data.rng.random(400) < 0.5})
    x, label = data.x.join(groups), groups["site"] + groups["old"].astype(str)
    by_name, *others = (cg.match(data.t, X=x, exact=e).pairs for e in (["site", "old"], label, groups))
    assert (label.to_numpy()[by_name[:, 0]] == label.to_numpy()[by_name[:, 1]]).all()
    for pairs in others:
        np.testing.assert_array_equal(pairs, by_name)


def test_the_loop_tightens_until_balanced(confounded):
    data = confounded(1500)
    matches = cg.match(data.t, X=data.x, ratio=2, caliper=None, max_smd=0.1)
    worst = cg.balance(data.t, X=data.x, weights=matches.weights)["smd"].abs().max()
    assert matches.balanced
    assert matches.history["largest_smd"].iloc[0] > 0.1 > worst
    assert matches.history["largest_smd"].iloc[-1] == pytest.approx(worst)
    assert matches.history["caliper_sds"].is_monotonic_decreasing


def test_the_loop_says_when_balance_cannot_be_reached(confounded):
    data = confounded()
    with pytest.warns(cg.CausalWarning, match="Balance cannot be reached.*'ignored'"):
        matches = cg.match(
            data.t, X=data.x.assign(ignored=data.y + 2 * data.t), score=data.score, max_smd=0.1
        )
    assert matches.balanced is False


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ratio": 0}, "ratio must be a whole number"),
        ({"ratio": 1.5}, "ratio must be a whole number"),
        ({"caliper": -1}, "caliper must be a positive"),
        ({"caliper": float("nan")}, "caliper must be a positive"),
        ({"caliper": 1e-12}, "No row has a match"),
        ({"estimand": "ate"}, "replace=True"),
        ({"ties": "share"}, "replace=True"),
        ({"replace": "no"}, "True or False"),
        ({"method": "best"}, "'greedy', 'optimal'"),
        ({"exact": "site"}, "no covariate 'site'"),
        ({"exact": [None] * 400}, "exact is missing in 400"),
        ({"score": np.full(400, 2.0)}, r"outside \[0, 1\] in 400 rows"),
        ({"score": np.full(399, 0.5)}, "score has 399"),
        ({"score": pd.Series(0.5, index=range(1, 401))}, "index of score"),
        ({"X": None}, "Give covariates"),
        ({"X": None, "distance": "mahalanobis"}, "needs covariates"),
        ({"X": None, "score": 0.5, "max_smd": 0.1}, "max_smd needs"),
    ],
)
def test_bad_options_are_named(confounded, options, message):
    data = confounded()
    with pytest.raises(cg.InputError, match=message):
        cg.match(data.t, **{"X": data.x, **options})
