import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import causalgp as cg
from causalgp.datasets import simulate
from causalgp.metrics import root_pehe

DATA = simulate("interactions", 150, seed=1)


def quick(y=DATA.y, t=DATA.t, x=DATA.x, **options):
    return cg.BalancingNet(**{"max_steps": 20, "members": 2} | options).fit(y, t, X=x)


@pytest.fixture(scope="module")
def data():
    return simulate("weak_signals", 1200, d=10)


@pytest.fixture(scope="module")
def model(data):
    return cg.BalancingNet().fit(data.y, data.t, X=data.x)


def test_default_beats_the_true_average_on_new_rows(model):
    new = simulate("weak_signals", 500, d=10, seed=1)
    assert root_pehe(model.effect(new.x), new.effect) < 0.7 * new.effect.std()


def test_training_stops_once_held_out_error_stalls(model):
    assert model.history_.shape[1] == model.members
    assert 10 * len(model.history_) < model.max_steps
    assert (model.history_.min(0) < model.history_[0]).all()


@pytest.mark.parametrize(("estimand", "arms"), [("ate", [0, 1]), ("att", [1]), ("atc", [0])])
def test_average_effect_is_near_the_truth_with_a_plausible_error(model, data, estimand, arms):
    estimate = model.average_effect(estimand)
    assert abs(estimate.value - data.effect[np.isin(data.t, arms)].mean()) < 3 * estimate.stderr
    assert 1 < estimate.stderr / (2 / np.sqrt(len(data.y))) < 1.6  # 2/√n is a balanced trial's.


def test_members_average_to_the_effect_and_give_no_interval(model):
    np.testing.assert_allclose(model.member_effects().mean(0), model.effect(), atol=1e-12)
    assert not hasattr(model, "effect_interval")


def test_saving_and_pickling_keep_predictions(model, tmp_path):
    model.save(tmp_path / "net.cgp")
    for copy in (cg.load(tmp_path / "net.cgp"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(copy.effect(), model.effect())
    with pytest.raises(NotFittedError):
        clone(model).effect()


@pytest.mark.parametrize("penalty", ["mmd", "wasserstein", "discrepancy"])
def test_each_penalty_balances_the_representation(penalty):
    data = simulate("confounded", 150)
    free, penalised = (
        quick(*data[:3], penalty=penalty, alpha=alpha, max_steps=60).representation_balance()[penalty]
        for alpha in (0, 30)
    )
    assert penalised["before"] == free["before"]
    assert penalised["after"] < 0.8 * min(free["after"], penalised["before"])


def test_bnn_2_2_has_two_layers_of_each_kind_and_uses_neighbours():
    net = cg.BalancingNet.named("BNN-2-2", max_steps=20).fit(DATA.y, DATA.t, X=DATA.x)
    assert net.architecture_.layer_shapes == [(12, 25), (25, 25), (26, 25), (25, 25), (25, 1)]
    without = clone(net).set_params(gamma=0).fit(DATA.y, DATA.t, X=DATA.x)
    assert not np.allclose(net.effect(), without.effect())


def test_binary_outcomes_give_calibrated_risks():
    data = simulate("binary", 800)
    net = quick(*data[:3], max_steps=150)
    risks = net.potential_outcomes(np.vstack([data.x, 100 * data.x]))
    assert risks.min() >= 0 and risks.max() <= 1
    assert np.abs(risks[:800, 0] - data.mu0).mean() < 0.12
    lower, upper = net.average_effect(scale="risk_ratio").interval(0.01)
    assert lower < data.mu1.mean() / data.mu0.mean() < upper


def test_one_seed_decides_the_fit_and_global_state_is_untouched():
    def global_state():
        return torch.get_rng_state().tolist(), pickle.dumps(np.random.get_state()), torch.get_num_threads()  # noqa: NPY002

    before = global_state()
    first, other = quick(random_state=3), quick(random_state=4)
    with torch.no_grad():
        again = quick(random_state=3)
    assert global_state() == before
    np.testing.assert_array_equal(first.effect(), again.effect())
    assert not np.allclose(first.effect(), other.effect())


def test_units_do_not_matter():
    rescaled = quick(1e6 * DATA.y + 1e9, DATA.t, 1e-4 * DATA.x + 7)
    np.testing.assert_allclose(rescaled.effect() / 1e6, quick().effect(), atol=1e-3)


@pytest.mark.filterwarnings("ignore::causalgp.CausalWarning")
@pytest.mark.parametrize("penalty", ["mmd", "wasserstein", "discrepancy"])
@pytest.mark.parametrize("treated", [2, 5])
def test_a_tiny_arm_with_small_batches_stays_finite(penalty, treated):
    net = quick(t=np.arange(150) < treated, penalty=penalty, gamma=0.1, batch_size=4)
    assert np.isfinite(net.effect()).all()


@pytest.mark.filterwarnings("ignore::causalgp.CausalWarning")
def test_frames_with_text_gaps_and_constants_are_matched_by_name():
    frame = pd.DataFrame({"age": DATA.x[:, 0], "site": np.where(DATA.x[:, 3], "north", "south"), "one": 1.0})
    frame.loc[3, "age"] = np.nan
    net = quick(x=frame)
    assert np.isfinite(net.effect()).all()
    np.testing.assert_array_equal(net.effect(frame[["one", "site", "age"]]), net.effect())


def test_a_treatment_decided_by_a_column_is_named():
    with pytest.warns(cg.CausalWarning, match="'dose' decides"):
        net = quick(t=DATA.x[:, 0] > 0, x=pd.DataFrame({"dose": DATA.x[:, 0]}))
    with pytest.raises(cg.InputError, match="'dose' decides"):
        net.average_effect()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("penalty", "kl"),
        ("representation", ()),
        ("outcome", 16),
        ("members", 0),
        ("batch_size", 2.5),
        ("alpha", float("nan")),
        ("holdout", 1),
        ("device", "abacus"),
        ("device", "meta"),
        ("random_state", -1),
    ],
)
def test_bad_options_are_named(name, value):
    with pytest.raises(cg.InputError, match=name):
        quick(**{name: value})


def test_without_torch_the_error_gives_the_install_step():
    code = "import sys; sys.modules['torch'] = None; import causalgp; causalgp.BalancingNet"
    assert (
        "pip install 'causalgp[torch]'"
        in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )


def test_weights_set_the_population_of_the_fit_and_of_the_average():
    rng = np.random.default_rng(0)
    x, t, hidden = rng.normal(size=(1500, 2)), rng.integers(2, size=1500), rng.random(1500) < 0.5
    y, weights = x[:, 0] + 4 * t * hidden + 0.3 * rng.normal(size=1500), np.where(hidden, 9.0, 1.0)
    net, scaled = (
        cg.BalancingNet(max_steps=100).fit(y, t, X=x, sample_weight=factor * weights) for factor in (1, 64)
    )
    average = net.average_effect()
    assert average.value == pytest.approx(3.6, abs=3 * average.stderr)
    assert average.stderr < 0.05
    assert net.effect().mean() == pytest.approx(3.6, abs=0.3)
    assert scaled.average_effect() == average


def test_a_subset_has_its_own_average(model, data):
    helped = data.effect > np.median(data.effect)
    for rows in (helped, ~helped):
        estimate = model.average_effect("att", rows)
        assert estimate.value == pytest.approx(
            data.effect[rows & (data.t == 1)].mean(), abs=3 * estimate.stderr
        )
        assert estimate.n == rows.sum()
    with pytest.raises(cg.InputError, match="subset"):
        model.average_effect(subset=data.t == 1)


def test_a_treatment_assigned_by_cluster_has_the_error_of_its_clusters():
    rng, clusters = np.random.default_rng(0), np.arange(1200) % 40
    y = rng.normal(size=40)[clusters] + 0.3 * rng.normal(size=1200)
    net = cg.BalancingNet(max_steps=20).fit(y, clusters % 2, X=rng.normal(size=(1200, 2)), clusters=clusters)
    assert net.average_effect().stderr == pytest.approx(2 / np.sqrt(40), rel=0.3)


@pytest.mark.parametrize(
    ("t", "roles", "message"),
    [
        (DATA.t, {"event": np.arange(150) % 3 > 0}, "censoring"),
        (DATA.t, {"exposure": np.ones(150)}, "exposure"),
        (np.arange(150) % 3, {}, "compares two arms"),
    ],
)
def test_data_that_it_cannot_take_are_refused(t, roles, message):
    with pytest.raises(cg.InputError, match=message):
        cg.BalancingNet(control=0).fit(np.abs(DATA.y), t, X=DATA.x, **roles)
