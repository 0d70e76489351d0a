"""What a fitted model is asked, beside EconML's causal forest where that can answer too."""

import functools

import joblib
import pytest

import causalgp as cg

SIZES = {"exact": ("smooth", 1000), "binary": ("binary", 1000), "approximate": ("smooth", 20_000)}
SHARED = {
    "One row's effect and interval": lambda model, x, path: (
        model.effect(x[:1]),
        model.effect_interval(x[:1]),
    ),
    "20,000 intervals": lambda model, x, path: model.effect_interval(x),
    "A subgroup's average, 500 rows": lambda model, x, path: model.ate_interval(x[:500]),
    "Save and load": lambda model, x, path: round_trip(model, path),
}
OWN = {
    "average_effect": lambda model, x: model.average_effect(),
    "contrast": lambda model, x: model.contrast(model.cohort_.t, ~model.cohort_.t),
    "drivers": lambda model, x: model.drivers(),
    "1,000 draws at 500 rows": lambda model, x: model.effect_draws(x[:500]),
}


def round_trip(model, path):
    if isinstance(model, cg.CMGP):
        model.save(path)
        return cg.load(path)
    joblib.dump(model, path)
    return joblib.load(path)


@functools.cache
def fitted(kind, method):
    design, rows = SIZES[kind]
    data = cg.datasets.simulate(design, rows, 25, seed=5)
    model = (
        cg.CMGP()
        if method == "causalgp"
        else pytest.importorskip("econml.dml").CausalForestDML(discrete_treatment=True)
    )
    return model.fit(data.y, data.t, X=data.x), cg.datasets.simulate(design, 20_000, 25, seed=6).x


@pytest.mark.parametrize("method", ["causalgp", "EconML causal forest"])
@pytest.mark.parametrize("question", SHARED)
@pytest.mark.parametrize("kind", SIZES)
def test_shared(measure, tmp_path, kind, question, method):
    model, x = fitted(kind, method)
    group = f"{question}, after fitting {SIZES[kind][1]:,} rows of `{SIZES[kind][0]}`"
    measure(group, method, lambda: SHARED[question](model, x, tmp_path / "model"), 2)


@pytest.mark.parametrize("question", OWN)
@pytest.mark.parametrize("kind", SIZES)
def test_own(measure, kind, question):
    model, x = fitted(kind, "causalgp")
    group = f"Other answers, after fitting {SIZES[kind][1]:,} rows of `{SIZES[kind][0]}`"
    measure(group, question, lambda: OWN[question](model, x), 2)


def test_a_million_intervals(measure):
    model, x = fitted("approximate", "causalgp")[0], cg.datasets.simulate("smooth", 10**6, 25).x
    measure("A million intervals, after fitting 20,000 rows", "causalgp", lambda: model.effect_interval(x), 1)
