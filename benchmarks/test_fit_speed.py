"""Whole fits beside the peers, from 50 rows to the published benchmarks."""

import numpy as np
import published
import pytest
from timing import run_gpy

import causalgp as cg
from causalgp.metrics import root_pehe

SHAPES = [
    ("smooth", 50, 5),
    ("smooth", 300, 1),
    ("small_arm", 1500, 15),
    ("binary", 1500, 12),
    ("irrelevant", 2000, 50),
    ("irrelevant", 2000, 500),
]


def fit_causalgp(y, t, x):
    return cg.CMGP().fit(y, t, X=x).effect


def fit_forest(y, t, x):
    forest = pytest.importorskip("econml.dml").CausalForestDML(discrete_treatment=True, random_state=0)
    return forest.fit(y, t, X=x).effect


def fit_bcf(y, t, x):
    """One thread is stochtree's best at these sizes."""
    model = pytest.importorskip("stochtree").BCFModel()
    settings = {"random_seed": 0, "num_threads": 1}
    model.sample(x, t.astype(float), y, num_gfr=10, num_burnin=100, num_mcmc=200, general_params=settings)
    return lambda rows: model.predict(rows, np.ones(len(rows)), terms="cate").mean(axis=1)


FITS = {"causalgp": fit_causalgp, "EconML causal forest": fit_forest, "stochtree BCF": fit_bcf}


@pytest.fixture(scope="module", autouse=True)
def imports_are_not_timed():
    data = cg.datasets.simulate("smooth", 60, 2)
    fit_causalgp(data.y, data.t, data.x)
    pytest.importorskip("econml.dml")


@pytest.mark.parametrize("method", FITS)
@pytest.mark.parametrize("name", ["IHDP", "ACIC"])
def test_published(benchmark, measure, published_folder, name, method):
    y, t, x, truth, held_out = getattr(published, name.lower())(published_folder, 0)
    rows = ~held_out
    group = f"Default fit, {name}'s first replication, {rows.sum():,} rows"
    effect = measure(
        group, method, lambda: FITS[method](y[rows], t[rows], x[rows]), 2 if name == "IHDP" else 1
    )
    benchmark.extra_info["error"] = root_pehe(effect(x[rows]), truth[rows])


@pytest.mark.parametrize("method", list(FITS)[:2])
@pytest.mark.parametrize(("design", "rows", "columns"), SHAPES)
def test_shapes(benchmark, measure, design, rows, columns, method):
    data = cg.datasets.simulate(design, rows, columns, seed=77)
    group = f"Default fit, `{design}`, {rows:,} × {columns}"
    effect = measure(group, method, lambda: FITS[method](data.y, data.t, data.x), 1)
    benchmark.extra_info["error"] = root_pehe(effect(data.x), data.effect)


@pytest.mark.parametrize("method", ["evidence", "risk", "cmgp"])
def test_the_papers_model(benchmark, measure, published_folder, tmp_path, method):
    y, t, x, truth, held_out = published.ihdp(published_folder, 0)
    rows, group = ~held_out, "The paper's model, IHDP's first replication"
    if method == "cmgp":
        arrays = {"x": x[rows], "t": t[rows], "y": y[rows], "query": x[rows]}
        result = measure(group, "`cmgp`, 100 iterations", lambda: run_gpy("fit", tmp_path, 1, **arrays), 1)
        effect = result.pop("effect")
        benchmark.extra_info.update(result)
    else:
        model = cg.CMGP(kernel="lmc", objective=method)
        effect = measure(
            group, f"causalgp, on the {method}", lambda: model.fit(y[rows], t[rows], X=x[rows])
        ).effect()
    benchmark.extra_info["error"] = root_pehe(effect, truth[rows])
