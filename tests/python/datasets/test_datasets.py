import numpy as np
import pytest

from causalgp import datasets
from causalgp.errors import InputError
from causalgp.metrics import coverage, root_pehe


def test_studies_match_their_published_summaries():
    nhefs = datasets.load_nhefs()
    assert (len(nhefs), nhefs.qsmk.sum()) == (1566, 403)
    assert nhefs.groupby("qsmk").wt82_71.mean().round(1).tolist() == [2.0, 4.5]
    assert nhefs[datasets.NHEFS_COVARIATES].notna().all().all()
    nsw = datasets.load_nsw()
    assert (len(nsw), nsw.treat.sum()) == (445, 185)
    assert nsw.groupby("treat").re78.mean().diff().iloc[1] == pytest.approx(1794, abs=1)
    ihdp = datasets.load_ihdp_covariates()
    assert (ihdp.shape, ihdp.treat.sum()) == ((747, 26), 139)


def test_ihdp_is_response_surface_b():
    data = datasets.simulate_ihdp(3)
    assert data.effect[data.t == 1].mean() == pytest.approx(4)
    design = np.column_stack([np.ones(747), data.x])
    slopes = np.linalg.lstsq(design, np.column_stack([np.log(data.mu0), data.mu1]), rcond=None)[0][1:]
    np.testing.assert_allclose(slopes[:, 0], slopes[:, 1], atol=1e-9)
    assert set(slopes[:, 0].round(6)) <= {0, 0.1, 0.2, 0.3, 0.4}


@pytest.mark.parametrize("design", datasets.DESIGNS)
def test_true_weights_recover_the_true_effect(design):
    data = datasets.simulate(design, n=100_000, d=11, seed=1)
    terms = data.y * np.where(data.t, 1 / data.propensity, -1 / (1 - data.propensity))
    assert terms.mean() == pytest.approx(data.effect.mean(), abs=4 * terms.std() / np.sqrt(len(terms)))


@pytest.mark.parametrize("design", datasets.DESIGNS)
@pytest.mark.parametrize("d", [1, 4, 500])
def test_designs_work_at_any_width_and_repeat(design, d):
    first, second = (datasets.simulate(design, n=30, d=d, seed=2) for _ in range(2))
    assert first.x.shape == (30, d)
    for a, b in zip(first, second, strict=True):
        assert np.isfinite(a).all()
        np.testing.assert_array_equal(a, b)


def test_confounding_reverses_the_naive_sign():
    data = datasets.simulate("confounded", n=5000)
    assert data.y[data.t == 1].mean() - data.y[data.t == 0].mean() < 0 < data.effect.mean()


def test_bad_arguments_are_named():
    with pytest.raises(InputError, match="no_effect"):
        datasets.simulate("none")
    with pytest.raises(InputError, match="at least 1"):
        datasets.simulate("smooth", n=0)


def test_metrics():
    assert root_pehe([1, 2], [4, -2]) == pytest.approx(np.sqrt(12.5))
    assert coverage([0, 0, 0, 0], [1, 1, 1, 1], [0, 0.5, 1, 2]) == 0.75
    with pytest.raises(InputError, match="shapes differ"):
        root_pehe(np.zeros((3, 1)), np.zeros(3))
    with pytest.raises(InputError, match="missing"):
        coverage([np.nan], [1], [0])
