import json
import pickle
import subprocess
import sys
from functools import cache
from pathlib import Path

import make_files
import numpy as np
import pandas as pd
import pytest
from make_files import KINDS, NEW_ROWS, VERSION_1, VERSION_2, answers, study
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression

import causalgp as cg
from causalgp.estimator import Estimator

pytestmark = pytest.mark.filterwarnings("ignore::causalgp.CausalWarning")

fit = cache(make_files.fit)
KEPT = {
    (folder, kind): expected
    for folder in (VERSION_1, VERSION_2)
    for kind, expected in json.loads((folder / "answers.json").read_text()).items()
}


def reloaded(model, folder):
    model.save(folder / "model.cgp")
    return cg.load(folder / "model.cgp")


def assert_same_answers(actual, expected, tolerance):
    assert actual.keys() == expected.keys()
    for name, values in expected.items():
        assert_allclose(actual[name], values, rtol=tolerance, atol=tolerance, err_msg=name)


def test_every_public_estimator_has_a_file():
    public = {name: getattr(cg, name) for name in dir(cg)}
    estimators = {
        name for name, kind in public.items() if isinstance(kind, type) and issubclass(kind, Estimator)
    }
    assert estimators == {name for name, _, _ in KINDS.values()}


@pytest.mark.parametrize(("folder", "kind"), KEPT, ids=lambda part: Path(part).name)
def test_kept_files_keep_their_answers(folder, kind):
    assert_same_answers(answers(cg.load(folder / f"{kind}.cgp")), KEPT[folder, kind], 1e-6)


@pytest.mark.parametrize("kind", KINDS)
def test_version_1_files_print_clone_refit_and_save_again(kind, tmp_path):
    old = cg.load(VERSION_1 / f"{kind}.cgp")
    assert repr(old) == repr(fit(kind)) and clone(old).get_params() == fit(kind).get_params()
    assert answers(reloaded(old, tmp_path)) == answers(old)
    data = study()
    old.fit(data[KINDS[kind][2]], data.arm, X=data[NEW_ROWS.columns])
    assert_same_answers(answers(old), answers(fit(kind)), 1e-10)


def test_a_version_1_file_still_gives_a_gap_the_mean():
    old = cg.load(VERSION_1 / "neighbors.cgp")
    rows = NEW_ROWS.assign(age=np.nan)
    assert_array_equal(
        old.potential_outcomes(rows), old._potential_outcomes(old.cohort_.encoding.transform(rows))
    )


@pytest.mark.parametrize("kind", KINDS)
def test_every_estimator_has_a_summary(kind):
    model = cg.load(VERSION_1 / f"{kind}.cgp")
    summary = repr(model.summary())
    assert f"{model.average_effect().value:.4g}" in summary and "placebo (control): " in summary


@pytest.mark.parametrize("kind", KINDS)
def test_a_loaded_estimator_is_the_saved_one(kind, tmp_path):
    model = fit(kind)
    loaded = reloaded(model, tmp_path)
    assert type(loaded) is type(model) and vars(loaded).keys() == vars(model).keys()
    assert clone(loaded).get_params() == model.get_params()
    assert loaded.cohort_.index.equals(model.cohort_.index)
    assert loaded.average_effect().notes == model.average_effect().notes
    assert_same_answers(answers(pickle.loads(pickle.dumps(loaded))), answers(model), 1e-10)
    loaded.save(tmp_path / "again.cgp")
    assert (tmp_path / "again.cgp").read_bytes() == (tmp_path / "model.cgp").read_bytes()


def test_a_new_process_gives_the_same_answers_and_needs_torch_only_for_a_network(tmp_path):
    for kind in KINDS:
        fit(kind).save(tmp_path / kind)
    program = """
import json, sys, causalgp
from make_files import KINDS, answers
results = {}
for kind in KINDS:
    assert not {"torch", "matplotlib", "dask"} & set(sys.modules)
    results[kind] = answers(causalgp.load(f"{sys.argv[1]}/{kind}"))
print(json.dumps(results))
"""
    printed = subprocess.check_output([sys.executable, "-c", program, tmp_path], cwd=Path(__file__).parent)
    for kind, actual in json.loads(printed).items():
        assert_same_answers(actual, answers(fit(kind)), 1e-10)


def test_effects_given_x_alone_survive(tmp_path):
    data = study()
    model = cg.NearestNeighbors(treated="drug").fit(data.weight, data.arm, X=data[["age"]], W=data[["site"]])
    assert_array_equal(model.effect(NEW_ROWS), reloaded(model, tmp_path).effect(NEW_ROWS))


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(10, 22, 2, name="row"),
        pd.Index([5, 5, 3, 2**40, 1, 0]),
        pd.Index(["é", "=1+1", "", None, "a\nb", "患者"], name="id"),
        pd.Index([1, "a", 2.5, None, (1, "b"), True]),
        pd.Index([1, None, 3, 4, 5, 6], dtype="Int64"),
        pd.DatetimeIndex(pd.date_range("2020-03-28", periods=6, tz="Europe/London"), freq=None),
        pd.to_datetime(range(6), unit="s"),
        pd.Index(pd.date_range("2020-01-01", periods=6).date),
        pd.period_range("2020-01", periods=6, freq="M"),
        pd.to_timedelta(range(6), unit="h"),
        pd.interval_range(0, 6),
        pd.CategoricalIndex(list("abcabc"), list("cbaz"), ordered=True),
        pd.MultiIndex.from_product([["a", "b"], [1, 2, 3]], names=["site", None]),
    ],
    ids=lambda index: str(index.dtype),
)
def test_every_kind_of_index_survives(index, tmp_path):
    X = pd.DataFrame({"x": np.arange(6.0)}, index=index)
    model = cg.NearestNeighbors().fit(np.arange(6), np.arange(6) % 2, X=X)
    pd.testing.assert_index_equal(reloaded(model, tmp_path).cohort_.index, index, exact=True)


def test_a_foreign_model_is_left_out_and_asked_for_at_the_next_fit(tmp_path):
    data = study()
    rows = {"Y": data.weight, "T": data.arm, "X": data[["age"]]}
    model = cg.IPTW(score_model=LogisticRegression(), treated="drug").fit(**rows)
    with pytest.warns(cg.CausalWarning, match=r"leaves out score_model \(a LogisticRegression\)"):
        loaded = reloaded(model, tmp_path)
    assert loaded.average_effect() == model.average_effect()
    with pytest.raises(cg.InputError, match=r"set_params\(score_model"):
        loaded.fit(**rows)
    refitted = loaded.set_params(score_model=LogisticRegression()).fit(**rows)
    assert refitted.average_effect() == model.average_effect()


def test_a_nested_causalgp_estimator_is_kept(tmp_path):
    data = study()
    model = cg.AIPW(outcome_model=cg.NearestNeighbors(2), treated="drug")
    assert reloaded(model.fit(data.weight, data.arm, X=data.age), tmp_path).outcome_model.n_neighbors == 2


def test_an_unfitted_estimator_is_not_saved(tmp_path):
    with pytest.raises(NotFittedError):
        cg.IPTW().save(tmp_path / "model.cgp")
    assert not list(tmp_path.iterdir())
