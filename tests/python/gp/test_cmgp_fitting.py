"""Fits that must not depend on units, labels or threads, and must survive awkward data."""

import _thread
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import causalgp as cg
from causalgp.datasets import simulate

pytestmark = pytest.mark.filterwarnings("ignore::causalgp.CausalWarning")
DATA = simulate("confounded", n=120, d=5, seed=2)


def bounds(y, t, x, **options):
    return np.array(cg.CMGP(**options).fit(y, t, X=x).effect_interval(x))


@settings(derandomize=True, max_examples=12, deadline=None)
@given(
    options=st.sampled_from([{}, {"kernel": "lmc", "objective": "risk"}, {"inference": "approximate"}]),
    powers=st.lists(st.floats(-9, 9), min_size=6, max_size=6),
    shift=st.floats(-1000, 1000),
)
def test_units_do_not_matter(options, powers, shift):
    scales = 10 ** np.array(powers)
    changed = bounds((DATA.y + shift) * scales[0], DATA.t, (DATA.x + shift) * scales[1:], **options)
    np.testing.assert_allclose(changed / scales[0], bounds(DATA.y, DATA.t, DATA.x, **options), atol=1e-4)


@pytest.mark.parametrize("t", [DATA.t, np.arange(120) % 2], ids=["unequal", "equal"])
@pytest.mark.parametrize("y", [DATA.y, DATA.y > 0], ids=["continuous", "binary"])
def test_swapping_the_arms_changes_only_the_sign(y, t):
    np.testing.assert_allclose(-bounds(y, 1 - t, DATA.x)[::-1], bounds(y, t, DATA.x), atol=1e-6)


@pytest.mark.parametrize("inference", ["exact", "approximate"])
def test_threads_do_not_change_a_bit(inference):
    data = simulate("smooth", n=600, seed=1)
    one, three = (bounds(data.y, data.t, data.x, inference=inference, n_jobs=jobs) for jobs in (1, 3))
    np.testing.assert_array_equal(one, three)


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


@pytest.mark.parametrize(
    "options", [{}, {"kernel": "lmc", "objective": "risk"}, {"inference": "approximate"}]
)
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


def test_history_follows_one_structure_within_its_budget():
    model = cg.CMGP(kernel="lmc", objective="evidence", max_evaluations=7).fit(DATA.y, DATA.t, X=DATA.x)
    objective = cg.Objective(DATA.y, DATA.t, X=DATA.x, kind="evidence")
    assert len(model.history_) == 7
    assert model.history_[0] == pytest.approx(objective(objective.initial_theta)[0])
    assert model.history_.min() < model.history_[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kernel": "rbf+cubic"}, "no component 'cubic'"),
        ({"kernel": None}, "kernel must be a name"),
        ({"kernel": "rbf,index", "inference": "approximate"}, "needs exact"),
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
    rows = np.arange(1_000_000.0)
    with pytest.raises(cg.InputError, match="memory"):
        cg.CMGP(inference="exact").fit(rows, rows % 2, X=rows[:, None])
    with pytest.raises(cg.InputError, match="memory"):
        cg.Objective(rows, rows % 2, X=rows[:, None])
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
