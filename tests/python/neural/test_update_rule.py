from importlib.resources import files
from itertools import islice

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import causalgp as cg
from causalgp.datasets import simulate
from causalgp.experiments import update_rule
from causalgp.neural import ObjectiveFunction, UpdateRule, train_rule
from causalgp.neural.optimizers import adam_iterates, minimize, rule_iterates
from causalgp.neural.search import Search
from causalgp.neural.secants import MEMORIES, Secants

pytestmark = pytest.mark.filterwarnings("ignore::causalgp.CausalWarning")


def make_objective(n=80, d=4, seed=0, **options):
    data = simulate("interactions", n, d, seed)
    return cg.Objective(data.y, data.t, X=data.x, n_jobs=1, **options)


def value_after(iterates, evaluations):
    return next(islice(iterates, evaluations - 1, None))[1]


def same_weights(a, b):
    return all(map(torch.equal, a.parameters(), b.parameters(), strict=True))


class Cliff:
    """A bowl centred on (1, 1) whose value is `beyond` past a wall at 0.2."""

    initial_theta, parameter_kinds, n_rows = np.zeros(2), np.zeros(2, dtype=int), 100

    def __init__(self, beyond, wall=0.2):
        self.beyond, self.wall, self.values = beyond, wall, []

    def __call__(self, theta):
        inside = theta.max() < self.wall
        self.values.append(np.sum((theta - 1) ** 2) if inside else self.beyond)
        return self.values[-1], 2 * (theta - 1) * inside


@pytest.mark.parametrize("kind", ["risk", "evidence"])
def test_autograd_function_matches_finite_differences(kind):
    objective = make_objective(40, 2, kind=kind)
    theta = torch.tensor(objective.initial_theta, requires_grad=True)
    assert torch.autograd.gradcheck(lambda t: 3 * ObjectiveFunction.apply(t.sin(), objective), theta)
    assert ObjectiveFunction.apply(theta.float(), objective).dtype == torch.float32


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.integers(0, 30), st.integers(0, 99))
def test_directions_equal_dense_bfgs(count, seed):
    rng = np.random.default_rng(seed)
    gradient, diagonal, steps = rng.normal(size=6), rng.uniform(0.1, 2, 6), rng.normal(size=(count, 6))
    changes = steps * rng.uniform(0.5, 3, steps.shape) * rng.choice([1, 1, 1, -1], (count, 1))
    secants = Secants(torch.zeros(1, 6, dtype=torch.float64))
    for step, change in zip(steps, changes, strict=True):
        secants.add(torch.tensor(step)[None], torch.tensor(change)[None])
    directions = secants.directions(torch.tensor(gradient)[None], torch.tensor(diagonal))[0]
    for memory, direction in zip(MEMORIES, directions, strict=True):
        inverse = np.diag(diagonal)
        for s, y in list(zip(steps, changes, strict=True))[max(count - memory, 0) :]:
            if s @ y > 0:
                left = np.eye(6) - np.outer(s, y) / (s @ y)
                inverse = left @ inverse @ left.T + np.outer(s, s) / (s @ y)
        np.testing.assert_allclose(direction, inverse @ gradient, atol=1e-9)


def test_padding_a_batch_does_not_change_a_problems_steps():
    rule, narrow, ends = UpdateRule.pretrained(), make_objective(d=2), []
    for batch in ([narrow], [narrow, make_objective(d=9)]):
        search, state = Search(batch), None
        for _ in range(4):
            step, state = rule(search, state)
            search.try_step(step.detach())
        ends.append(search.theta[0, : len(narrow.initial_theta)])
    np.testing.assert_allclose(*ends, atol=1e-4)


@pytest.mark.parametrize("kind", ["risk", "evidence"])
@pytest.mark.parametrize("kernel", [*sorted(set(update_rule.KERNELS)), "index", "additive"])
def test_rule_gains_most_of_what_lbfgs_gains_on_each_kernel(kernel, kind):
    objective = make_objective(kernel=kernel, kind=kind)
    values = objective.minimize(40)[1]
    assert values[0] - objective(minimize("rnn", objective, 40).theta)[0] > 0.8 * (values[0] - values.min())


def test_shipped_rule_beats_adam_and_untrained_weights_at_any_width():
    objectives = [make_objective(120, d, seed=d) for d in (1, 3, 6, 10, 15, 25, 50, 130)]
    trained, untrained = (
        np.array([value_after(rule_iterates(rule, objective), 15) for objective in objectives])
        for rule in (UpdateRule.pretrained(), UpdateRule())
    )
    adam = [value_after(adam_iterates(objective), 15) for objective in objectives]
    assert (trained < untrained).sum() >= 6
    assert (trained < adam).sum() >= 6


@pytest.mark.parametrize("optimizer", ["rnn", "adam", UpdateRule(seed=5)], ids=["rnn", "adam", "untrained"])
class TestEveryOptimizer:
    @pytest.mark.parametrize("beyond", [np.inf, np.nan, 1e300])
    @pytest.mark.parametrize("budget", [1, 2, 25])
    def test_returns_the_best_point_within_the_budget(self, optimizer, beyond, budget):
        cliff = Cliff(beyond)
        theta, values, converged = minimize(optimizer, cliff, budget)
        np.testing.assert_equal(values, cliff.values)
        assert not converged or beyond == 1e300
        assert len(cliff.values) <= budget
        assert Cliff(beyond)(theta)[0] == np.nanmin(cliff.values) <= 2
        assert budget < 25 or np.nanmin(cliff.values) < 2

    def test_stops_at_a_minimum(self, optimizer):
        bowl = Cliff(np.inf, wall=np.inf)
        theta, values, converged = minimize(optimizer, bowl, 500)
        np.testing.assert_allclose(theta, 1, atol=0.1)
        assert converged
        assert len(values) < 100

    def test_a_wall_across_the_slope_is_no_minimum(self, optimizer):
        assert not minimize(optimizer, Cliff(np.inf), 120).converged

    def test_refuses_a_start_that_is_not_finite(self, optimizer):
        with pytest.raises(cg.InputError, match="starting point"):
            minimize(optimizer, Cliff(np.inf, wall=-1), 10)


@pytest.mark.parametrize("optimizer", ["rnn", "adam", UpdateRule.pretrained()], ids=["rnn", "adam", "object"])
def test_cmgp_fits_as_it_does_with_lbfgs(optimizer):
    data = simulate("smooth", 150, d=3)
    options = {"kernel": "rbf", "objective": "evidence", "max_evaluations": 60}
    ours, lbfgs = (cg.CMGP(optimizer=o, **options).fit(*data[:2], X=data.x) for o in (optimizer, "lbfgs"))
    assert ours.history_.min() < lbfgs.history_.min() + 0.3 < ours.history_[0]
    assert np.sqrt(np.mean((ours.effect() - lbfgs.effect()) ** 2)) < 0.2


def test_an_unknown_optimizer_is_named():
    with pytest.raises(cg.InputError, match="optimizer must be"):
        minimize(3, Cliff(0), 10)


def test_training_improves_a_copy_and_leaves_global_state_alone():
    objectives, random_state = [make_objective(60, 5, seed) for seed in range(3)], torch.get_rng_state()
    start = UpdateRule()
    trained = train_rule(objectives, start, unrolls=15, learning_rate=0.01)
    before, after = (sum(value_after(rule_iterates(r, o), 10) for o in objectives) for r in (start, trained))
    assert after < before
    assert same_weights(start, UpdateRule())
    assert torch.equal(torch.get_rng_state(), random_state)


@pytest.mark.parametrize("options", [{"objectives": []}, {"unrolls": 0}, {"learning_rate": -1}])
def test_bad_training_options_are_named(options):
    with pytest.raises(cg.InputError, match=next(iter(options)).rstrip("s")):
        train_rule(**{"objectives": [Cliff(0)]} | options)


def test_the_training_command_repeats_itself(tmp_path):
    for name in ("a.npz", "b.npz"):
        update_rule.main([str(tmp_path / name), "--problems", "2", "--unrolls", "1"])
    first, second = (UpdateRule.load(tmp_path / name) for name in ("a.npz", "b.npz"))
    assert same_weights(first, second)
    assert not same_weights(first, UpdateRule())


def test_shipped_weights_are_small():
    assert len((files("causalgp.neural") / "update_rule.npz").read_bytes()) < 200_000


@pytest.mark.parametrize("spoil", [lambda a: a.astype(object), lambda a: a[:1], lambda a: a * np.nan])
def test_pickled_misshapen_or_missing_weights_are_refused(tmp_path, spoil):
    path = tmp_path / "rule.npz"
    np.savez(path, **{name: spoil(weights.numpy()) for name, weights in UpdateRule().state_dict().items()})
    with pytest.raises(cg.InputError, match="weights"):
        UpdateRule.load(path)
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(cg.InputError, match="weights"):
        UpdateRule.load(path)
