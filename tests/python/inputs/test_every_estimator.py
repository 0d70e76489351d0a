"""Every estimator, over the frames and arrays that break similar tools."""

import multiprocessing
import pickle
import warnings
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from joblib import Parallel, delayed
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import causalgp as cg

pytestmark = pytest.mark.filterwarnings("ignore::causalgp.CausalWarning", "error::RuntimeWarning")

INDIVIDUAL = {
    "CMGP": {"max_evaluations": 8, "random_state": 0},
    "NearestNeighbors": {},
    "BalancingNet": {"members": 2, "max_steps": 10},
}
AVERAGE = {
    "PropensityMatching": {"replace": True},
    "Stratification": {"n_strata": 2},
    "IPTW": {},
    "CovariateAdjustment": {},
    "AIPW": {},
}
individual = pytest.mark.parametrize("estimator", INDIVIDUAL, indirect=True)

ROWS = 80
_rng = np.random.default_rng(0)
X = _rng.integers(0, 40, (ROWS, 3)).astype(float)
T = (_rng.random(ROWS) < 0.3 + X[:, 0] / 100).astype(int)
Y = (X[:, 0] + T * X[:, 1] + _rng.normal(0, 4, ROWS)).round()
FRAME = pd.DataFrame(
    {
        "age": X[:, 0],
        "site": _rng.choice(["east", "north", "south"], ROWS),
        "sex": pd.Categorical(_rng.choice(["f", "m"], ROWS)),
        "smoker": X[:, 1] > 20,
        "seen": pd.to_timedelta(X[:, 2], unit="D"),
    },
    index=[f"p{row}" for row in range(ROWS)],
)


@pytest.fixture(params=[*INDIVIDUAL, *AVERAGE])
def estimator(request):
    return getattr(cg, request.param)(**(INDIVIDUAL | AVERAGE)[request.param])


def summary(model):
    estimate = model.average_effect()
    return np.concatenate(
        [[estimate.value, estimate.stderr], model.effect() if hasattr(model, "effect") else []]
    )


def result(estimator, Y=Y, T=T, X=X, **options):
    return summary(clone(estimator).set_params(**options).fit(Y, T, X=X))


def assert_finite(model):
    assert np.isfinite(summary(model)).all() and model.average_effect().stderr >= 0
    if hasattr(model, "effect_interval"):
        lower, upper = model.effect_interval()
        assert (lower <= upper).all()


def test_frames_equal_arrays_prepared_by_hand(estimator):
    sites = pd.get_dummies(FRAME.site)
    by_hand = np.column_stack([FRAME.age, sites, FRAME.sex == "m", FRAME.smoker, X[:, 2]]).astype(float)
    expected = result(estimator, X=by_hand)
    assert_array_equal(
        result(estimator, pd.Series(Y, FRAME.index), pd.Series(T, FRAME.index), FRAME), expected
    )
    polars = pl.from_pandas(FRAME.astype({"sex": str}))
    assert_array_equal(result(estimator, pl.Series(Y), pl.Series(T), polars), expected)


def test_outputs_keep_names_and_index(estimator):
    model = estimator.fit(Y, T, X=FRAME)
    assert model.cohort_.index.equals(FRAME.index)
    if hasattr(model, "balance"):
        assert {"age", "site=north", "smoker", "seen"} <= set(model.balance().index)
    if hasattr(model, "effect_table"):
        assert model.effect_table().index.equals(FRAME.index)
        assert model.effect_table(FRAME[::-3]).index.equals(FRAME.index[::-3])
        assert set(model.drivers().index) == set(FRAME.columns)


def test_every_type_of_treatment_gives_one_result(estimator):
    expected = result(estimator)
    for treatment in (T == 1, T * 1.0, T[:, None], pd.array(T, dtype="Int8"), np.where(T, "Yes", "no")):
        assert_array_equal(result(estimator, T=treatment), expected)
    labelled = estimator.set_params(treated="drug").fit(Y, np.where(T, "drug", "placebo"), X=X)
    assert_array_equal(summary(labelled), expected)
    assert "'drug' against 'placebo'" in repr(labelled.average_effect())


def test_every_layout_gives_one_result_and_is_left_unchanged(estimator):
    def frozen(values):
        return np.broadcast_to(values, values.shape)

    def strided(values):
        return np.repeat(values, 2, axis=-1)[..., ::2]

    expected = result(estimator)
    for convert in (np.copy, np.float32, np.int32, np.asfortranarray, strided, frozen):
        given = [convert(values) for values in (Y, T, X)]
        assert_array_equal(result(estimator, *given), expected)
        assert all(map(np.array_equal, given, (Y, T, X), strict=True))


def changed(values, position, value):
    copy = values.astype(float)
    copy[position] = value
    return copy


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"Y": pd.Series(Y), "X": FRAME}, "index of Y differs from that of X"),
        ({"T": pd.Series(T, FRAME.index[::-1]), "X": FRAME}, "index of T differs from that of X"),
        ({"T": changed(T, 0, 2)}, "two values, but has 3"),
        ({"T": changed(T, 0, np.nan)}, "T is missing in 1 of 80"),
        ({"T": np.where(T, "drug", "placebo")}, "say which one is treated"),
        ({"T": np.zeros(ROWS)}, "one arm has 0 rows"),
        ({"T": np.arange(ROWS) == 0}, "1 row in the treated arm"),
        ({"Y": changed(Y, 0, np.nan)}, "Y is missing in 1 of 80"),
        ({"Y": changed(Y, [0, 1], np.inf)}, "Y is infinite in 2 of 80"),
        ({"Y": np.ones(ROWS)}, "Y is constant"),
        ({"Y": None}, "outcome"),
        ({"Y": Y[1:]}, "X has 80, Y has 79"),
        ({"X": FRAME.assign(age=changed(X[:, 0], 0, -np.inf))}, "'age' is infinite in 1 of 80"),
        ({"X": FRAME.assign(id=FRAME.index)}, "'id' has 80 distinct values"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_named(estimator, change, message):
    with pytest.raises(cg.InputError, match=message):
        result(estimator, **change)


def test_a_failed_fit_keeps_the_earlier_one(estimator):
    expected = summary(estimator.fit(Y, T, X=X))
    with pytest.raises(cg.InputError):
        estimator.fit(Y[1:], T, X=X)
    assert_array_equal(summary(estimator), expected)


def test_missing_covariates_are_counted_and_drop_no_row(estimator):
    model = estimator.fit(Y, T, X=FRAME.assign(age=changed(X[:, 0], slice(12), np.nan)))
    assert len(model.cohort_) == ROWS and "12 in 'age'" in repr(model.average_effect())
    assert_finite(model)


@individual
def test_prediction_matches_columns_by_name(estimator):
    model = estimator.fit(Y, T, X=FRAME)
    assert_allclose(model.effect(FRAME[FRAME.columns[::-1]].assign(unused=np.inf)), model.effect(), atol=1e-9)
    with pytest.raises(cg.InputError, match=r"lacks.*'sex'"):
        model.effect(FRAME.drop(columns="sex"))
    with pytest.warns(cg.CausalWarning, match="80 in 'age'"):
        filled = model.effect(FRAME.assign(age=None))
    at_ages = [model.effect(FRAME.assign(age=age)).mean() for age in range(40)]
    assert min(at_ages) - 1e-9 <= filled.mean() <= max(at_ages) + 1e-9


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(
            (Y, T, np.column_stack([X, X[:, 0], np.ones(ROWS)])), id="constant and duplicated columns"
        ),
        pytest.param((Y[:30], T[:30], _rng.normal(size=(30, 40))), id="more columns than rows"),
        pytest.param((np.arange(10), np.arange(10) % 2, np.arange(10) // 2), id="no noise"),
        pytest.param(
            (np.tile(Y[:16], 8), np.tile(T[:16], 8), np.tile(X[:16, :1], (8, 1))), id="repeated rows"
        ),
        pytest.param(
            (_rng.normal(size=200), np.arange(200) < 5, _rng.normal(size=(200, 2))), id="five treated"
        ),
    ],
)
def test_degenerate_data_give_finite_results(estimator, data):
    assert_finite(estimator.fit(data[0], data[1], X=data[2]))


def test_units_do_not_matter(estimator):
    rescaled = result(estimator, Y * 2.0**-30, X=X * [2.0**40, 2.0**-40, 1])
    assert_allclose(rescaled * 2.0**30, result(estimator), rtol=1e-4, atol=1e-4)


def test_rare_events_stay_in_range(estimator):
    events = np.isin(np.arange(ROWS), [np.flatnonzero(T)[0], *np.flatnonzero(T == 0)[:2]])
    model = estimator.fit(events, T, X=X)
    lower, upper = model.average_effect().interval()
    assert -1 <= lower <= upper <= 1
    far = np.vstack([X, X * 50 - 1000])
    if hasattr(model, "effect"):
        assert ((model.potential_outcomes(far) >= 0) & (model.potential_outcomes(far) <= 1)).all()
    if hasattr(model, "effect_interval"):
        assert np.abs(model.effect_interval(far)).max() <= 1


def test_a_covariate_that_decides_the_treatment_is_named(estimator):
    with warnings.catch_warnings(record=True, action="always", category=cg.CausalWarning) as caught:
        try:
            said = repr(estimator.fit(Y, X[:, 0] > 20, X=FRAME).average_effect())
        except cg.InputError as error:
            said = str(error)
    assert "'age'" in said + "".join(str(warning.message) for warning in caught)


def test_a_row_far_from_the_data_is_flagged_and_has_a_wide_interval():
    table = cg.CMGP(**INDIVIDUAL["CMGP"]).fit(Y, T, X=X).effect_table([[20, 20, 20], [900, -900, 900]])
    near, far = table.upper - table.lower
    assert table.outside_overlap.tolist() == [False, True] and far > 3 * near


def test_clusters_are_used_or_refused(estimator):
    independent = clone(estimator).fit(Y, T, X=X).average_effect().stderr
    try:
        clustered = estimator.fit(Y, T, X=X, clusters=X[:, 1]).average_effect().stderr
    except (cg.InputError, TypeError) as error:
        assert "cluster" in str(error)
    else:
        assert clustered != independent


def test_scikit_learns_rules(estimator):
    options = estimator.get_params()
    model = estimator.fit(Y, T, X=X)
    assert model is estimator and model.get_params() == options == clone(model).get_params()
    assert all("_" in (name[0], name[-1]) for name in vars(model).keys() - options.keys())
    assert_allclose(summary(pickle.loads(pickle.dumps(model))), summary(model), rtol=1e-10)


def test_two_threads_give_the_result_of_one(estimator):
    options = [{"n_jobs": jobs} if "n_jobs" in estimator.get_params() else {} for jobs in (1, 2)]
    both = Parallel(2, backend="threading")(delayed(result)(estimator, **option) for option in options)
    assert_allclose(*both, rtol=1e-8, atol=1e-8)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_worker_gives_the_parents_result(estimator):
    expected = result(estimator)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_allclose(pool.apply_async(partial(result, estimator)).get(60), expected, rtol=1e-8, atol=1e-8)
