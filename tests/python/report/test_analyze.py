import json
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest

import causalgp as cg
from causalgp.report import analyze, wording
from causalgp.report.outputs import summary

COLUMNS = {"treatment": "t", "outcome": "y", "covariates": ["age", "z", "site"]}


def study(n, effect=lambda age: 2 + 2 * age, selection=0.7):
    """`age` confounds, and alone changes the effect."""
    rng = np.random.default_rng(0)
    age, z, noise = rng.standard_normal((3, n))
    t = rng.logistic(size=n) < selection * age
    frame = pd.DataFrame({"age": age, "z": z, "site": rng.choice(["north", "south"], n), "t": 1.0 * t})
    return frame.assign(y=2 * age + t * effect(age) + 0.5 * noise).set_axis(np.arange(n)[::-1] // 2)


def quick(data, **options):
    return analyze(data, model=cg.CMGP(kernel="rbf"), **COLUMNS | options)


@pytest.fixture(scope="module")
def data():
    frame = study(320)
    frame.iloc[[0, 1], frame.columns.get_loc("y")] = np.nan
    frame.iloc[[1, 2], frame.columns.get_loc("t")] = np.nan
    frame.iloc[2, frame.columns.get_loc("site")] = "east"
    frame.iloc[5, frame.columns.get_loc("z")] = np.nan
    return frame


@pytest.fixture(scope="module")
def analysis(data):
    return quick(data, better="lower")


def test_every_input_row_is_accounted_for(data, analysis):
    counts = analysis.counts["rows"]
    assert counts[["input", "no_treatment", "no_outcome", "used"]].tolist() == [320, 2, 1, 317]
    assert counts["with_missing_covariates"] == 1
    effects = analysis.effects
    assert effects.index.equals(data.index)
    assert np.flatnonzero(~effects["used"]).tolist() == [0, 1, 2]
    assert np.flatnonzero(effects["effect"].isna()).tolist() == [2]  # Its site is in no fitted row.
    assert effects["outside_overlap"].iloc[2]
    rows = [0, 1, 3, 319]
    np.testing.assert_allclose(
        effects["effect"].iloc[rows], analysis.model.effect(data.iloc[rows]), rtol=1e-6
    )
    np.testing.assert_allclose(effects["probability_benefit"], 1 - effects["probability_positive"])
    assert "lack of 't' or 'y': 3." in " ".join(analysis.notes)


def test_each_estimand_gets_its_own_answer(data, analysis):
    used = data.dropna(subset=["t", "y"])
    truth, treated = 2 + 2 * used["age"], used["t"] == 1
    table = analysis.averages.set_index(["method", "estimand"])["effect"]
    assert len(table) == 12
    assert table["Gaussian process", "ATE"] == pytest.approx(truth.mean(), abs=0.2)
    assert table["Gaussian process", "ATT"] == pytest.approx(truth[treated].mean(), abs=0.2)
    assert table["Difference in means", "none"] == pytest.approx(used.groupby("t")["y"].mean().diff()[1])
    assert abs(analysis.balance["smd_weighted"]["age"]) < 0.2 < analysis.balance["smd_before"]["age"]


def test_real_heterogeneity_is_found_and_confirmed(analysis):
    assert analysis.drivers.index[0] == "age"
    quartiles = analysis.subgroups.query("covariate == 'age'")
    assert quartiles["rows"].sum() == 317
    assert (quartiles["difference_lower"].iloc[1:] > 0).all()
    assert np.average(quartiles["effect"], weights=quartiles["rows"]) == pytest.approx(analysis.average.value)
    assert analysis.heterogeneity.slope.value == pytest.approx(1, abs=0.3)
    assert "Held-out rows confirm" in wording.answer(analysis)[2]
    assert "includes zero, as it should" in wording.placebo_verdict(analysis)


def test_averages_equal_the_models_own_answers(analysis):
    for row in analysis.averages.query("method == 'Gaussian process'").itertuples():
        own = analysis.model.average_effect(row.estimand.lower())
        assert (row.effect, row.stderr) == pytest.approx((own.value, own.stderr))
    south = analysis.covariates["site"] == "south"
    row = analysis.subgroups.set_index("group").loc["south"]
    average, contrast = analysis.model.average_effect(subset=south), analysis.model.contrast(south, ~south)
    assert row[["effect", "lower", "upper"]].tolist() == pytest.approx([average.value, *average.interval()])
    assert row.filter(like="difference").tolist() == pytest.approx([contrast.value, *contrast.interval()])


def test_confounding_alone_yields_no_finding():
    analysis = quick(pl.from_pandas(study(240, effect=lambda age: 0)))
    average, _, individuals = wording.answer(analysis)
    assert average.startswith("These data do not settle")
    assert "do not confirm" in individuals
    assert analysis.e_values["e_value"]["interval"] == 1
    assert "probability_benefit" not in analysis.effects


def test_the_words_follow_the_sign_and_the_checks(analysis):
    lowered = replace(analysis, average=cg.Estimate(-2, 0.5, "ate"), placebo=cg.Estimate(1, 0.1, "ate"))
    assert wording.answer(lowered)[0] == (
        "On average, t = 1 rather than 0 lowers y by 2.00 (95% interval 1.02 to 2.98)."
    )
    cautions = " ".join(wording.cautions(lowered))
    assert "depends on the method" in cautions
    assert "placebo treatment showed an effect of 1.00" in cautions
    assert "depends on the method" not in " ".join(wording.cautions(analysis))


def test_a_level_in_one_arm_is_named_and_stops_no_method():
    data = study(70, selection=3)
    data.iloc[np.flatnonzero(data["t"])[:3], data.columns.get_loc("site")] = "island"
    analysis = quick(data)
    weighting = analysis.averages.set_index(["method", "estimand"]).loc["Weighting (IPTW)", "ATE"]
    assert weighting["rows"] == 67
    assert any("Overlap is poor" in caution for caution in wording.cautions(analysis))
    assert "island" in " ".join(analysis.notes)
    assert "at least 40 rows" in analysis.skipped["Held-out check"]
    assert json.loads(json.dumps(summary(analysis), allow_nan=False))["heterogeneity"] is None


def test_a_binary_outcome_is_told_in_points_and_kept_in_risks():
    data = study(200)
    analysis = quick(data.assign(y=np.where(data["y"] + 2 * data["z"] > 1, "yes", "no")))
    assert f"by {100 * analysis.average.value:.1f} percentage points" in wording.answer(analysis)[0]
    assert analysis.effects[["lower", "upper"]].abs().max().max() <= 1
    ratio = analysis.risk_ratio.value
    assert analysis.e_values["e_value"]["estimate"] == pytest.approx(ratio + np.sqrt(ratio * (ratio - 1)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"covariates": ["age", "height"]}, "no column 'height'"),
        ({"covariates": ["age", "y"]}, "'y' is given two roles"),
        ({"covariates": []}, "at least one covariate"),
        ({"covariates": ["copy"]}, "separated.*copy"),
        ({"outcome": "blank"}, "None of the 50 rows"),
        ({"squares": ["site"]}, "no square"),
        ({"subgroups": ["copy"]}, "must name covariates"),
        ({"alpha": 95}, "alpha"),
        ({"better": "up"}, "better"),
        ({"random_state": -1}, "seed"),
    ],
)
def test_mistakes_are_refused_before_the_fit(monkeypatch, options, message):
    monkeypatch.delattr(cg.CMGP, "fit")
    with pytest.raises(cg.InputError, match=message):
        quick(study(50).assign(copy=lambda frame: frame["t"], blank=np.nan), **options)
