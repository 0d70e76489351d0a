import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import causalgp as cg
from causalgp.policy import linear_projection


@pytest.fixture
def study():
    rng = np.random.default_rng(0)
    x = pd.DataFrame({"age": rng.uniform(20, 80, 300), "site": rng.choice(list("abc"), 300)})
    t = rng.integers(2, size=300)
    return rng.normal(size=300) + t * x.age / 20, t, x


def effect_scores(model):
    return np.diff(model.robust_scores())[:, 0]


@pytest.mark.parametrize("weighted", [False, True])
def test_it_equals_statsmodels(lines, study, weighted):
    weights = np.linspace(1, 9, 300) if weighted else None
    model = lines(*study, sample_weight=weights)
    design = sm.add_constant(pd.get_dummies(study[2], drop_first=True, dtype=float))
    expected = sm.WLS(effect_scores(model), design, 1 if weights is None else weights).fit(cov_type="HC3")
    for covariates in (None, ["age", "site"], study[2]):
        table = linear_projection(model, covariates)
        assert table.index.tolist() == ["intercept", "age", "site=b", "site=c"]
        np.testing.assert_allclose(table.estimate, expected.params)
        np.testing.assert_allclose(table.stderr, expected.bse)
    assert ((table.p_value < 0.05) == (table.lower * table.upper > 0)).all()


def test_clustered_errors_equal_the_jackknife(lines, study):
    clusters = np.random.default_rng(1).integers(25, size=300)
    model = lines(*study, clusters=clusters)
    design, scores = sm.add_constant(study[2].age.to_numpy()), effect_scores(model)
    kept = clusters != np.arange(-1, 25)[:, None]
    whole, *without = (np.linalg.lstsq(design[rows], scores[rows])[0] for rows in kept)
    np.testing.assert_allclose(
        linear_projection(model, "age").stderr, np.linalg.norm(without - whole, axis=0)
    )


def test_intervals_cover_with_few_uneven_clusters_and_a_curved_effect(lines):
    rng, covered = np.random.default_rng(0), []
    clusters = np.repeat(np.arange(12), [10, 20, 60] * 4)
    for _ in range(300):
        x, t = rng.normal(size=12)[clusters], rng.integers(2, size=360)
        y = rng.normal(size=360) + t * (x + 0.2 * x**2 + rng.normal(size=12)[clusters])
        table = linear_projection(lines(y, t, x, clusters=clusters))
        covered.append((table.lower < [0.2, 1]) & (table.upper > [0.2, 1]))
    assert 0.92 < np.mean(covered) < 0.99


@pytest.mark.parametrize("clusters", [None, np.arange(300) // 10])
def test_a_term_that_one_row_decides_has_no_bounds(lines, study, clusters):
    table = linear_projection(lines(*study, clusters=clusters), study[2].assign(alone=np.arange(300) == 7))
    assert np.isinf(table.stderr).tolist() == [False] * 4 + [True]
    assert table.p_value["alone"] == 1


def test_each_arm_is_compared_with_the_control(lines, study):
    t = np.resize(["low", "none", "high"], 300)
    y = 0.01 * study[0] + study[2].age * ((t == "low") + 2 * (t == "high"))
    table = linear_projection(lines(y, t, study[2], control="none"), ["age"])
    assert table.estimate.xs("age", level="term").to_dict() == pytest.approx({"low": 1, "high": 2}, abs=0.01)


def test_bad_covariates_are_refused_by_cause(lines, study):
    model, x = lines(*study), study[2]
    for covariates, message in [
        (x.assign(months=12 * x.age + 6), "no slope of their own: 'months'"),
        (x[:100], "different numbers of rows"),
        (x[::-1], "index"),
        (["sex"], "no covariate 'sex'"),
    ]:
        with pytest.raises(cg.InputError, match=message):
            linear_projection(model, covariates)
