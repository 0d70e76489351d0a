"""Every combination of matching options, against searches that try every candidate."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

import causalgp as cg

pytestmark = pytest.mark.filterwarnings("ignore::causalgp.CausalWarning")
quick = settings(derandomize=True, deadline=None, max_examples=150, database=None)


@dataclass
class Problem:
    t: np.ndarray
    x: np.ndarray
    score: np.ndarray
    stratum: np.ndarray
    options: dict

    @property
    def is_focal(self):
        return self.t if self.options["estimand"] == "att" else ~self.t

    def match(self, **options):
        return cg.match(self.t, X=self.x, score=self.score, exact=self.stratum, **self.options, **options)

    def costs(self):
        """The distance from each focal row to each candidate; infinite where a constraint forbids it."""
        line = self.score if self.options["distance"] == "score" else np.log(self.score / (1 - self.score))
        cost = gap = np.abs(line[:, None] - line)
        if self.options["distance"] == "euclidean":
            cost = cdist(self.x, self.x)
        elif self.options["distance"] == "mahalanobis":
            centred = self.x - [self.x[self.t == arm].mean(axis=0) for arm in self.t]
            pooled = centred.T @ centred / (len(self.t) - 2)
            assume(np.linalg.eigvalsh(pooled).min() > 1e-6)
            cost = cdist(self.x, self.x, "mahalanobis", VI=np.linalg.inv(pooled))
        allowed = (self.stratum[:, None] == self.stratum) & self.is_focal[:, None] & ~self.is_focal
        if self.options["caliper"] is not None:
            allowed &= gap <= self.options["caliper"] * line.std(ddof=1)
        assume(allowed.any())
        return np.where(allowed, cost, np.inf)

    def links(self, matches):
        """(focal, candidate) rows, once they are seen to meet every constraint and to give the weights."""
        focal, candidate = matches.pairs.T if self.options["estimand"] == "att" else matches.pairs.T[::-1]
        np.testing.assert_allclose(matches.distances, self.costs()[focal, candidate], atol=1e-9)
        assert len(set(zip(focal, candidate, strict=True))) == matches.n_pairs == len(focal)
        sizes = np.bincount(focal, minlength=len(self.t))
        use = np.bincount(candidate, 1 / sizes[focal], len(self.t))
        np.testing.assert_allclose(matches.weights, (sizes > 0) + use / use[use > 0].mean())
        assert [matches.n_treated, matches.n_control] == [len(set(rows)) for rows in matches.pairs.T]
        return focal, candidate


@st.composite
def problems(draw, sizes=(6, 15, 40, 400), tied=(False, True)):
    rng = np.random.default_rng(draw(st.integers(0, 10_000)))
    n = draw(st.sampled_from(sizes))
    t = rng.permutation(np.r_[[True, True, False, False], rng.random(n - 4) < rng.uniform(0.1, 0.7)])
    x, score = rng.standard_normal((n, rng.integers(1, 4))), rng.uniform(0.05, 0.95, n)
    if draw(st.sampled_from(tied)):
        x, score = x.round(), rng.integers(1, 8, n) / 8
    options = {
        "estimand": draw(st.sampled_from(["att", "atc"])),
        "distance": draw(st.sampled_from(["logit", "score", "mahalanobis", "euclidean"])),
        "ratio": draw(st.integers(1, 3)),
        "caliper": draw(st.sampled_from([None, 0.05, 0.7])),
    }
    return Problem(t, x, score, rng.integers(draw(st.integers(1, 3)), size=n), options)


@quick
@given(problems(tied=(False,)), st.sampled_from(["largest", "smallest", "data"]))
def test_greedy_pairs_are_those_of_a_plain_loop(problem, order):
    cost, expected = problem.costs(), set()
    key = {"largest": -problem.score, "smallest": problem.score, "data": np.arange(len(cost))}[order]
    for _, row in product(range(problem.options["ratio"]), np.argsort(key)):
        if np.isfinite(cost[row].min()):
            expected.add((row, nearest := cost[row].argmin()))
            cost[:, nearest] = np.inf
    assert set(zip(*problem.links(problem.match(order=order)), strict=True)) == expected


@quick
@given(problems(tied=(True,)))
def test_with_ties_each_turn_takes_a_nearest_free_row(problem):
    cost = problem.costs()
    focal, candidate = problem.links(problem.match(order="data"))
    remaining = [list(candidate[focal == row]) for row in range(len(cost))]
    for _, row in product(range(problem.options["ratio"]), range(len(cost))):
        if np.isfinite(nearest := cost[row].min()):
            taken = remaining[row].pop(0)
            assert cost[row, taken] == pytest.approx(nearest, abs=1e-9)
            cost[:, taken] = np.inf
    assert not any(remaining)


@quick
@given(problems(), st.sampled_from(["random", "share"]))
def test_with_replacement_each_row_gets_its_nearest(problem, ties):
    cost, ratio = problem.costs(), problem.options["ratio"]
    focal, candidate = problem.links(problem.match(replace=True, ties=ties))
    for row in np.flatnonzero(problem.is_focal):
        ordered = np.sort(cost[row, np.isfinite(cost[row])])
        count = ratio if ties == "random" else np.sum(ordered <= ordered[:ratio].max(initial=0) + 1e-10)
        np.testing.assert_allclose(np.sort(cost[row, candidate[focal == row]]), ordered[:count], atol=1e-9)


def merit(sizes, total, ratio):
    """Larger is better: rows with a first match, then with a second and so on, then less distance."""
    return (*(int(np.sum(sizes > k)) for k in range(ratio)), -total)


@quick
@given(problems(sizes=(5, 6, 8)))
def test_optimal_matching_beats_every_assignment(problem):
    cost, ratio, n = problem.costs(), problem.options["ratio"], len(problem.t)
    focal, candidate = problem.links(problem.match(method="optimal"))
    merits = []
    for owners in product(*([-1, *np.flatnonzero(np.isfinite(column))] for column in cost.T)):
        used = np.flatnonzero(np.array(owners) >= 0)
        rows = np.array(owners)[used]
        if (sizes := np.bincount(rows, minlength=n)).max() <= ratio:
            merits.append(merit(sizes, cost[rows, used].sum(), ratio))
    assert len(set(candidate)) == len(candidate)
    found = merit(np.bincount(focal), cost[focal, candidate].sum(), ratio)
    assert found == pytest.approx(max(merits), abs=1e-9)


@pytest.mark.parametrize("scale", [1e-12, 1, 1e9])
@pytest.mark.parametrize("distance", ["score", "euclidean"])
def test_optimal_matching_solves_the_assignment_problem_in_any_units(confounded, distance, scale):
    data = confounded(1700)
    cost = np.abs(data.score[data.t, None] - data.score[~data.t])
    values = data.score * scale
    given = {"score": values} if distance == "score" else {"X": values}
    matches = cg.match(data.t, **given, distance=distance, caliper=None, method="optimal")
    assert matches.distances.sum() / scale == pytest.approx(cost[linear_sum_assignment(cost)].sum())


def test_the_ate_matches_in_both_directions(confounded):
    data = confounded()
    gap = np.where(data.t[:, None] == data.t, np.inf, np.abs(data.score[:, None] - data.score))
    effects = np.where(data.t, 1, -1) * (data.y - data.y[gap.argmin(axis=1)])
    model = cg.PropensityMatching("ate", distance="score", replace=True, caliper=None)
    assert model.fit(data.y, data.t, score=data.score).average_effect().value == pytest.approx(effects.mean())
