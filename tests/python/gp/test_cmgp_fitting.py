"""Fitting: degenerate data, convergence, options and interruption."""

import _thread
import subprocess
import sys

import numpy as np
import pytest

import causalgp as cg
from causalgp.datasets import simulate

pytestmark = pytest.mark.filterwarnings("ignore::causalgp.CausalWarning")
DATA = simulate("confounded", n=120, d=5, seed=2)


def awkward_cohorts():
    rng = np.random.default_rng(0)
    x, t = rng.normal(size=(40, 2)), np.arange(40) % 2
    y = x[:, 0] + t
    noisy = y + 0.2 * rng.normal(size=40)
    return {
        "five rows an arm, no noise": (y[:10], t[:10], x[:10]),
        "two rows an arm": (noisy[:4], t[:4], x[:4]),
        "duplicate rows": (np.tile(y[:8], 30), np.tile(t[:8], 30), np.tile(x[:8], (30, 1))),
        "constant and duplicated columns": (noisy, t, np.column_stack([x, x, np.full(40, 0.1)])),
        "only a constant column": (noisy, t, np.ones((40, 1))),
        "more columns than rows": (noisy, t, np.column_stack([x, rng.normal(size=(40, 150))])),
        "outcome set by the arm": (t + 5.0, t, x),
        "wild covariate": (noisy, t, np.column_stack([x, 1e90 * (np.arange(40) == 3) + x[:, 0]])),
    }


@pytest.mark.parametrize("options", [{}, {"kernel": "lmc", "objective": "risk"}, {"inference": "exact"}])
@pytest.mark.parametrize("name", awkward_cohorts())
def test_awkward_data_give_finite_intervals_around_the_truth(name, options):
    y, t, x = awkward_cohorts()[name]
    model = cg.CMGP(**options).fit(y, t, X=x)
    table = model.effect_table()
    assert np.isfinite(table.to_numpy(float)).all()
    assert (table.lower <= table.upper).all()
    assert model.jitter_ >= 0
    if model.objective != "risk":  # J alone overfits so few rows.
        lower, upper = model.average_effect().interval(0.001)
        assert lower - 0.01 <= 1 <= upper + 0.01


def test_tuning_more_scales_than_rows_does_not_explain_the_noise_away():
    t, errors = np.arange(40) % 2, []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(40, 150))
        model = cg.CMGP(inference="exact").fit(x[:, 0] + t + 0.2 * rng.normal(size=40), t, X=x)
        errors.append(model.average_effect().stderr)
    assert min(errors) > 0.8 * 0.2 * np.sqrt(4 / 40)  # Knowing the surface would leave 0.2 √(4/40).


def test_a_small_quiet_cohort_keeps_its_little_noise():
    rng = np.random.default_rng(0)
    x, t = rng.normal(size=(60, 3)), np.arange(60) % 2
    model = cg.CMGP(kernel="rbf").fit(x[:, 0] + t + 0.02 * rng.normal(size=60), t, X=x)
    assert model.average_effect(target="sample").stderr < 2 * 0.02 * np.sqrt(4 / 60)


def test_history_follows_one_structure_within_its_budget():
    model = cg.CMGP(kernel="lmc", objective="evidence", max_evaluations=7).fit(DATA.y, DATA.t, X=DATA.x)
    objective = cg.Objective(DATA.y, DATA.t, X=DATA.x, kind="evidence")
    assert len(model.history_) == 7
    assert model.history_[0] == pytest.approx(objective(objective.initial_theta)[0])
    assert model.history_.min() < model.history_[0]


@pytest.mark.parametrize("optimizer", ["lbfgs", "adam", "rnn"])
def test_converged_is_true_only_at_a_minimum(optimizer):
    short, long = (
        cg.CMGP(kernel="rbf", optimizer=optimizer, max_evaluations=budget).fit(DATA.y, DATA.t, X=DATA.x)
        for budget in (2, 400)
    )
    least = cg.Objective(DATA.y, DATA.t, X=DATA.x, kernel="rbf", kind="evidence").minimize(200)[1].min()
    assert (short.converged_, long.converged_) == (False, True)
    assert long.history_.min() < least + 1 < short.history_.min()


@pytest.mark.parametrize("inference", ["exact", "approximate"])
def test_structures_are_averaged_by_how_well_they_fit(inference):
    x, noise = np.split(np.random.default_rng(0).normal(size=(200, 3)), [2], axis=1)
    y = np.sin(x[:, 0] * x[:, 1]) + 0.1 * noise.ravel()
    model = cg.CMGP(kernel="additive,rbf", inference=inference).fit(y, np.arange(200) % 2, X=x)
    assert model.inference_ == inference
    assert sum(model.structures_.values()) == pytest.approx(1)
    assert model.structures_["rbf"] > 0.8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kernel": "rbf+cubic"}, "no component 'cubic'"),
        ({"kernel": None}, "kernel must be a name"),
        ({"objective": "loo"}, "objective must be one of"),
        ({"optimizer": "sgd"}, "optimizer must be one of"),
        ({"max_evaluations": 0}, "max_evaluations"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"random_state": -1}, "random_state"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(cg.InputError, match=message):
        cg.CMGP(**options).fit(DATA.y, DATA.t, X=DATA.x)


def test_sizes_beyond_memory_or_a_limit_are_refused():
    y, x = np.random.default_rng(0).normal(size=(2, 1_000_000))
    with pytest.raises(cg.InputError, match="memory"):
        cg.CMGP(inference="exact").fit(y, np.arange(len(y)) % 2, X=x[:, None])
    with pytest.raises(cg.InputError, match="memory"):
        cg.Objective(y, np.arange(len(y)) % 2, X=x[:, None])
    with pytest.raises(cg.InputError, match="5000 rows"):
        cg.CMGP(kernel="rbf").fit(DATA.y, DATA.t, X=DATA.x).effect_draws(np.zeros((5001, 5)))


def test_ctrl_c_stops_a_fit():
    data, calls = simulate("smooth", n=4000, seed=0), []
    model = cg.CMGP(
        kernel="lmc", objective="risk", progress=lambda done: (calls.append(done), _thread.interrupt_main())
    )
    with pytest.raises(KeyboardInterrupt):
        model.fit(data.y, data.t, X=data.x)
    assert len(calls) == 1
    assert not hasattr(model, "model_")


@pytest.mark.parametrize("imports", ["torch, causalgp.gp", "causalgp.gp, torch"])
def test_a_forked_worker_fits_beside_torch(imports):
    program = f"""
import multiprocessing, {imports}
data = causalgp.datasets.simulate("smooth", n=300)
def fit(_):
    return causalgp.CMGP(kernel="rbf", n_jobs=2).fit(data.y, data.t, X=data.x).ate()
expected = fit(0)
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.map(fit, [0]) == [expected]
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=120)
