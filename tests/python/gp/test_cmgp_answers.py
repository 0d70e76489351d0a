"""What a fitted CMGP answers."""

import numpy as np
import pandas as pd
import pytest
from each_outcome import root_mean_square, study

import causalgp as cg
from causalgp.datasets import simulate

pytestmark = pytest.mark.filterwarnings("ignore::causalgp.CausalWarning")


def root_pehe(model, data):
    return root_mean_square(model.effect(data.x) - data.effect)


@pytest.fixture(
    scope="module",
    params=[("continuous", "exact"), ("continuous", "auto"), ("count", "exact"), ("binary", "auto")],
    ids="-".join,
)
def fitted(request):
    outcome, inference = request.param
    data = study(outcome, 300 if inference == "exact" else 1000)
    return data.fit(inference=inference), data


def test_effects_are_learned_and_covered(fitted):
    model, data = fitted
    lower, upper = model.effect_interval(data.x)
    assert root_pehe(model, data) < 0.5 * data.effect.std()
    assert np.mean((lower <= data.effect) & (data.effect <= upper)) > 0.85
    assert sum(model.structures_.values()) == pytest.approx(1)


def test_draws_agree_with_the_closed_forms(fitted):
    model, data = fitted
    draws, table = model.effect_draws(data.x[:40], draws=8000), model.effect_table(data.x[:40])
    assert np.abs((np.median(draws, axis=0) - table.effect) / draws.std(axis=0)).max() < 0.15
    np.testing.assert_allclose((draws > 0).mean(axis=0), table.probability_positive, atol=0.025)
    inside = (draws >= table.lower.to_numpy()) & (draws <= table.upper.to_numpy())
    assert inside.mean() == pytest.approx(0.95, abs=0.015)
    assert model.ate_inference(data.x[:40]).stderr_mean == pytest.approx(draws.mean(axis=1).std(), rel=0.08)


def test_separate_calls_for_draws_do_not_share_their_noise(fitted):
    model, data = fitted
    first, second = (model.effect_draws(data.x[[row]], draws=4000).ravel() for row in (0, 1))
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.06
    np.testing.assert_array_equal(model.effect_draws(data.x[[0]], draws=4000).ravel(), first)


def test_averages_are_near_the_means_of_effects_and_the_population_adds_their_spread(fitted):
    model, data = fitted
    effects = model.effect()
    for estimand, rows in {"ate": data.t >= 0, "att": data.t == 1, "atc": data.t == 0}.items():
        sample, population = (model.average_effect(estimand, target=to) for to in ("sample", "population"))
        assert abs(sample.value - effects[rows].mean()) < sample.stderr
        assert population.stderr**2 - sample.stderr**2 == pytest.approx(effects[rows].var() / rows.sum())


def test_a_contrast_is_the_difference_of_two_averages(fitted):
    model, data = fitted
    high = data.x[:, 1] > 0
    first, second = model.average_effect(subset=high), model.average_effect(subset=~high)
    contrast = model.contrast(high, ~high)
    assert contrast.value == pytest.approx(first.value - second.value)
    assert contrast.stderr == pytest.approx(np.hypot(first.stderr, second.stderr), rel=0.1)
    assert model.contrast(high, high).stderr < 0.01 * first.stderr


def test_a_remote_row_is_flagged_and_uncertain(fitted):
    model, data = fitted
    usual, remote = model.effect_table(), model.effect_table(data.x[:1] + 30)
    assert remote.outside_overlap.all()
    assert usual.outside_overlap.mean() < 0.15
    assert (remote.upper - remote.lower)[0] > (usual.upper - usual.lower).median()


@pytest.mark.parametrize("kernel", ["auto", "rbf"])
def test_many_rows_give_the_same_average_as_few(kernel):
    data = study("binary", 100)
    model = data.fit(kernel=kernel)
    expected = model.ate_interval(data.x)
    np.testing.assert_allclose(
        model.ate_interval(np.tile(data.x, (108, 1))), expected, atol=0.03 * np.ptp(expected)
    )


def test_drivers_name_the_covariate_that_modifies_the_effect():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"age": rng.normal(size=300), "site": rng.choice(list("abc"), 300)})
    t = rng.random(300) < 0.5
    y = 3 * frame.age + 2 * t * (frame.site == "b") + 0.3 * rng.normal(size=300)
    shares = cg.CMGP().fit(y, t, X=frame).drivers().share
    assert shares.index[0] == "site"
    assert shares["site"] > 0.9


def test_rare_events_stay_in_range_and_give_ratios():
    data = simulate("rare_binary", n=400, seed=1)
    model = cg.CMGP().fit(data.y, data.t, X=data.x)
    table = model.effect_table(4 * data.x, alpha=1e-4)
    assert table.filter(like="outcome").stack().between(0, 1).all()
    assert table[["lower", "upper"]].stack().between(-1, 1).all()
    control, treated = model.robust_scores().mean(axis=0)
    assert model.average_effect(scale="risk_ratio").value == pytest.approx(treated / control)
    assert model.average_effect(scale="odds_ratio").interval()[0] > 0


def test_uneven_noise_is_learned():
    rng = np.random.default_rng(0)
    x, t = rng.normal(size=(500, 2)), rng.random(500) < 0.5
    y = t * (1 + 2 * x[:, 0]) + np.where(x[:, 0] > 0, 2, 0.3) * rng.normal(size=500)
    lower, upper = cg.CMGP().fit(y, t, X=x).effect_interval([[-1, 0], [1, 0]])
    assert (upper - lower)[1] > 1.3 * (upper - lower)[0]


def test_more_rows_lower_the_error_past_the_pilot():
    fresh, errors = simulate("thresholds", n=2000, seed=9), []
    for n, kernel in ((600, "auto"), (6000, "auto"), (102_000, "terms")):
        data = simulate("thresholds", n=n, seed=n)
        model = cg.CMGP(kernel=kernel).fit(data.y, data.t, X=data.x)
        errors.append(root_pehe(model, fresh))
    assert errors[2] < errors[1] / 2 < errors[0] / 4 < fresh.effect.std() / 8
    assert model.average_effect(target="sample").stderr < 2.5 / np.sqrt(102_000)
