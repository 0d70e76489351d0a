"""The input layer, saving and loading, and importing, beside what a user would otherwise call."""

import pickle
import subprocess
import sys
from functools import cache
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils import check_array

import causalgp as cg
from causalgp.inputs import make_cohort

ROWS = 1_000_000


@cache
def study(mixed):
    """25 columns of numbers; if `mixed`, three of them have gaps, and five are text or categories instead."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(ROWS, 25))).add_prefix("x")
    if mixed:
        for name in X.columns[:3]:
            X[name] = X[name].mask(rng.random(ROWS) < 0.05)
        for name, dtype in zip(X.columns[-5:], ["str"] * 3 + ["category"] * 2, strict=True):
            X[name] = pd.Series(rng.choice(["north", "south", "east", "west"], ROWS), dtype=dtype)
    return rng.normal(size=ROWS), rng.random(ROWS) < 0.5, X


def column_transformer():
    return make_column_transformer(
        (SimpleImputer(add_indicator=True), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(drop="if_binary", sparse_output=False),
    )


def measure(benchmark, method, function, rounds=3):
    benchmark.extra_info["method"] = method
    return benchmark.pedantic(function, rounds=rounds)


@pytest.mark.benchmark(group="Check and copy a frame of numbers, 1,000,000 rows of 25 columns")
@pytest.mark.parametrize("method", ["causalgp", "scikit-learn check_array"])
def test_numbers(benchmark, method):
    Y, T, X = study(False)
    ours, theirs = lambda: make_cohort(Y, T, X).x, lambda: check_array(X, order="C", copy=True)
    assert measure(benchmark, method, ours if method == "causalgp" else theirs).shape == (ROWS, 25)


@pytest.mark.benchmark(group="Encode a frame with text and gaps, 1,000,000 rows of 25 columns")
@pytest.mark.parametrize("method", ["causalgp", "scikit-learn ColumnTransformer"])
def test_mixed(benchmark, method):
    Y, T, X = study(True)
    ours, theirs = lambda: make_cohort(Y, T, X).x, lambda: column_transformer().fit_transform(X)
    assert measure(benchmark, method, ours if method == "causalgp" else theirs).shape == (ROWS, 43)


@pytest.mark.benchmark(group="Encode one new row with text, 25 columns")
@pytest.mark.parametrize("method", ["causalgp", "scikit-learn ColumnTransformer"])
def test_one_row(benchmark, method):
    Y, T, X = (part[:1000] for part in study(True))
    encoder = make_cohort(Y, T, X).encoding if method == "causalgp" else column_transformer().fit(X)
    row = X.dropna()[:1]
    assert measure(benchmark, method, lambda: encoder.transform(row), rounds=100).shape == (1, 43)


@pytest.mark.benchmark(group="Save and load an estimator fitted on 1,000,000 rows of 25 columns")
@pytest.mark.parametrize("method", ["causalgp", "pickle (no checksum, no sync to disk)"])
def test_save_and_load(benchmark, method, tmp_path):
    Y, T, X = study(False)
    model, path = cg.NearestNeighbors().fit(Y, T, X=X), tmp_path / "model"

    def ours():
        model.save(path)
        return cg.load(path)

    def theirs():
        path.write_bytes(pickle.dumps(model, protocol=5))
        return pickle.loads(path.read_bytes())

    assert len(measure(benchmark, method, ours if method == "causalgp" else theirs).cohort_) == ROWS


@pytest.mark.benchmark(group="Start Python and import the main estimator")
@pytest.mark.parametrize(
    ("method", "module", "name"),
    [("causalgp", "causalgp", "CMGP"), ("EconML", "econml.dml", "CausalForestDML")],
)
def test_import(benchmark, method, module, name):
    if find_spec(module.partition(".")[0]) is None:
        pytest.skip(f"{method} is not installed")
    measure(
        benchmark,
        method,
        lambda: subprocess.check_call([sys.executable, "-c", f"from {module} import {name}"]),
    )
