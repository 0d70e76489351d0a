import json
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest

import causalgp as cg
from causalgp.inputs import make_cohort
from causalgp.report import analyze, wording
from causalgp.report.averages import leading_covariates
from causalgp.report.cautions import cautions
from causalgp.report.methods import methods_paragraph
from causalgp.report.notes import without_foreign_advice
from causalgp.report.sensitivity import placebo_effect
from causalgp.report.tables import summary

COLUMNS = {"treatment": "t", "outcome": "y", "covariates": ["age", "z", "site"]}


def study(n, effect=lambda age: 2 + 2 * age, selection=0.7):
    """`age` confounds, and alone changes the effect."""
    rng = np.random.default_rng(0)
    age, z, noise = rng.standard_normal((3, n))
    t = rng.logistic(size=n) < selection * age
    frame = pd.DataFrame({"age": age, "z": z, "site": rng.choice(["north", "south"], n), "t": 1.0 * t})
    return frame.assign(y=2 * age + t * effect(age) + 0.5 * noise).set_axis(np.arange(n)[::-1] // 2)


def quick(data, **options):
    return analyze(data, **COLUMNS | options)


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
        effects["effect"].iloc[rows], analysis.model.effect(data.iloc[rows]), rtol=1e-4
    )
    np.testing.assert_allclose(effects["probability_benefit"], 1 - effects["probability_positive"])
    assert "Left out for lack of 't': 2 rows." in analysis.notes
    assert analysis.average.n == 318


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
    assert np.average(quartiles["effect"], weights=quartiles["rows"]) == pytest.approx(
        analysis.overall.value, abs=0.02
    )
    assert analysis.heterogeneity.slope.value == pytest.approx(1, abs=0.3)
    assert "Held-out rows confirm" in wording.answer(analysis)[2]
    assert "includes zero, as it should" in wording.placebo_verdict(analysis.comparison)


@pytest.mark.filterwarnings("ignore::causalgp.CausalWarning")
def test_a_wide_placebo_keeps_a_confounder_that_correlates_with_nothing():
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.standard_normal((600, 260))).add_prefix("x")
    bowl = x["x200"].abs()
    t = rng.random(600) < 1 / (1 + np.exp(1.6 - 2 * bowl))
    y = 4 * bowl + t + rng.standard_normal(600) / 2
    x = x.assign(x0=x["x0"].mask(rng.random(600) < 0.02), site=rng.choice(list("abc"), 600))
    model = cg.CMGP().fit(y, t, X=x)
    in_use = model._columns_in_use()
    assert in_use[200]
    assert (~in_use).sum() > 50
    placebo = placebo_effect(model, 1, model.propensity()[:, 1], 0)
    assert abs(placebo.value) < 0.3  # Without x200 it is over 1.
    assert not wording.excludes_zero(placebo, 0.01)


@pytest.mark.filterwarnings("ignore::causalgp.CausalWarning")
def test_the_other_methods_give_what_they_give_alone():
    data = study(150)
    data.loc[data.index[::4], "age"] = np.nan
    analysis = quick(data)
    table = analysis.averages.set_index(["method", "estimand"])
    for method, estimator in (
        ("Doubly robust (AIPW)", cg.AIPW("ate")),
        ("Weighting (IPTW)", cg.IPTW("att")),
        ("Propensity matching", cg.PropensityMatching("att")),
    ):
        own = estimator.fit(data["y"], data["t"], X=analysis.covariates).average_effect()
        row = table.loc[(method, estimator.estimand.upper())]
        assert (row["effect"], row["stderr"]) == pytest.approx((own.value, own.stderr))


def test_averages_equal_the_models_own_answers():
    analysis = quick(study(120), subgroups=["site"])
    for row in analysis.averages.query("method == 'Gaussian process'").itertuples():
        own = analysis.model.average_effect(row.estimand.lower())
        assert (row.effect, row.stderr, row.p_value) == pytest.approx((own.value, own.stderr, own.p_value))
    south = analysis.covariates["site"] == "south"
    row = analysis.subgroups.set_index("group").loc["south"]
    average, contrast = analysis.model.average_effect(subset=south), analysis.model.contrast(south, ~south)
    assert row[["effect", "lower", "upper"]].tolist() == pytest.approx(
        [average.value, *average.interval()], abs=0.002
    )
    assert row.filter(like="difference").tolist() == pytest.approx(
        [contrast.value, *contrast.interval()], abs=0.002
    )


def test_confounding_alone_yields_no_finding():
    analysis = quick(pl.from_pandas(study(240, effect=lambda age: 0)))
    average, _, individuals = wording.answer(analysis)
    assert average.startswith("These data do not settle")
    assert "do not confirm" in individuals
    assert analysis.e_values["e_value"]["interval"] == 1
    assert "probability_benefit" not in analysis.effects


def test_the_words_follow_the_sign_and_the_checks(analysis):
    changed = replace(
        analysis.comparison,
        average=cg.Estimate(-2, 0.5, "ate", arm_means=(3, 1)),
        placebo=cg.Estimate(1, 0.1, "ate"),
    )
    lowered = replace(analysis, comparisons=[changed])
    assert wording.answer(lowered)[0] == (
        "On average, t = 1 rather than 0 lowers y by 2.00 (95% interval 1.02 to 2.98)."
    )
    found = " ".join(cautions(lowered))
    assert "depends on the method" in found
    assert "placebo treatment showed an effect of 1.00" in found
    assert "depends on the method" not in " ".join(cautions(analysis))
    assert wording.answer(analysis)[0] in " ".join(analysis.summary().split())


def test_a_method_that_failed_its_checks_is_left_out_of_the_range(analysis):
    averages = analysis.averages.assign(effect=2.0, passed=True)
    averages.loc[1:2, ["effect", "passed"]] = [[2.5, True], [36.9, False]]
    sentence = wording.details(replace(analysis.comparison, averages=averages))[0]
    assert "between 2.00 and 2.50. That leaves out 1 method that failed" in sentence


def test_a_matched_set_that_stays_imbalanced_gets_a_caution(analysis):
    balance = analysis.balance.assign(smd_weighted=0.0, smd_matched=0.0)
    balance.loc["age", "smd_matched"] = -0.31
    found = cautions(replace(analysis, comparisons=[replace(analysis.comparison, balance=balance)]))
    assert "Matching leaves age (SMD 0.31) imbalanced" in " ".join(found)


def test_rows_without_an_outcome_stay_in_the_population():
    data = study(900)
    lost = (data["age"] > 0) & (np.random.default_rng(1).random(900) < np.where(data["t"], 0.8, 0.5))
    analysis = quick(data.assign(y=data["y"].mask(lost)))
    truth = 2 + 2 * data["age"]
    assert truth.mean() - truth[~lost].mean() > 0.6
    table = analysis.averages.set_index(["method", "estimand"])["effect"]
    assert analysis.average.value == pytest.approx(truth.mean(), abs=0.15)
    assert table["Gaussian process", "ATT"] == pytest.approx(truth[data["t"] == 1].mean(), abs=0.2)
    assert table["Doubly robust (AIPW)", "ATE"] == pytest.approx(truth.mean(), abs=0.2)
    assert "lost rows unevenly" in " ".join(cautions(analysis))


def test_the_estimand_and_trimming_choose_the_population():
    data = study(500, selection=2.5)
    analysis = quick(data, estimand="att", trim=0.1)
    kept = data[analysis.effects["used"].to_numpy()]
    assert analysis.counts["rows"]["trimmed"] == 500 - len(kept) > 100
    assert kept["age"].abs().quantile(0.9) < 1
    assert analysis.average.value == pytest.approx((2 + 2 * kept["age"][kept["t"] == 1]).mean(), abs=0.25)
    assert analysis.effects["outside_overlap"][~analysis.effects["used"]].all()
    assert wording.answer(analysis)[0].startswith("Among the treated in the rows left by trimming at 0.1,")
    assert "among the treated (ATT)" in methods_paragraph(analysis)


def test_a_known_probability_removes_confounding_that_no_covariate_shows():
    data = study(400, effect=lambda age: 2, selection=1)
    data["chance"] = 1 / (1 + np.exp(-data["age"]))
    analysis = quick(data, covariates=["z", "site"], probability="chance")
    table = analysis.averages.set_index(["method", "estimand"])["effect"]
    weights = np.where(data["t"], 1 / data["chance"], 1 / (1 - data["chance"]))
    control, treated = (np.average(data["y"], weights=weights * (data["t"] == arm)) for arm in (0, 1))
    assert table["Weighting (IPTW)", "ATE"] == pytest.approx(treated - control)
    assert analysis.average.value == pytest.approx(2, abs=0.25)
    assert table["Difference in means", "none"] > 3


def test_the_classical_methods_keep_the_confounders_among_very_many_covariates():
    data = study(300).reset_index(drop=True)
    noise = pd.DataFrame(np.random.default_rng(1).standard_normal((300, 200))).add_prefix("a")
    cohort = make_cohort(data["y"], data["t"], noise.assign(level=7.0, age=data["age"] * 1e-6))
    leading = leading_covariates(cohort, ["level"])
    assert (len(leading), leading[-2:]) == (121, ["level", "age"])


def test_balance_shows_recorded_values():
    data = study(160)
    data["z"] = (data["z"] + data["t"]).mask(np.arange(160) % 3 == 0)
    row, by_arm = quick(data).balance.loc["z"], data.groupby("t")["z"]
    assert [row["mean_control"], row["mean_treated"]] == pytest.approx(by_arm.mean().tolist())
    assert [row["missing_control"], row["missing_treated"]] == pytest.approx(
        (1 - by_arm.count() / by_arm.size()).tolist()
    )


def test_a_level_in_one_arm_is_named_and_stops_no_method():
    data = study(70, selection=0)
    data.iloc[np.flatnonzero(data["t"])[:12], data.columns.get_loc("site")] = "island"
    analysis = quick(data)
    weighting = analysis.averages.set_index(["method", "estimand"]).loc["Weighting (IPTW)", "ATE"]
    assert weighting["rows"] == 58
    assert any("Overlap is poor" in caution for caution in cautions(analysis))
    assert "island" in " ".join(analysis.notes)
    assert "at least 40 rows" in analysis.skipped["Held-out check"]
    assert json.loads(json.dumps(summary(analysis), allow_nan=False))["heterogeneity"] is None


def test_a_binary_outcome_is_told_in_points_and_kept_in_risks():
    data = study(200)
    analysis = quick(data.assign(y=np.where(data["y"] + 2 * data["z"] > 1, 1, 2)), event_value=1)
    assert "raises the probability of y = 1" in wording.answer(analysis)[0]
    assert f"by {100 * analysis.average.value:.1f} percentage points" in wording.answer(analysis)[0]
    assert analysis.effects[["lower", "upper"]].abs().max().max() <= 1
    ratio = analysis.ratio.value
    assert analysis.e_values["e_value"]["estimate"] == pytest.approx(ratio + np.sqrt(ratio * (ratio - 1)))


def test_a_far_value_bars_only_the_linear_score():
    data = study(200, effect=lambda age: 2)
    data.iloc[data["t"].argmin(), data.columns.get_loc("age")] = 2000
    analysis = quick(data)
    assert analysis.average.value == pytest.approx(2, abs=0.5)  # Unadjusted, it is over 3.
    assert "'age' far from the rest" in cautions(analysis)[0]
    assert "2000" not in analysis.skipped["Weighting (IPTW), ATE"]


@pytest.mark.parametrize(
    ("message", "kept"),
    [
        ("|SMD| is 0.31 on 'x'. Use max_smd=, match exactly, or add terms.", "|SMD| is 0.31 on 'x'."),
        ("The ratio has no interval; use scale='difference'", "The ratio has no interval."),
        (
            "It is fragile. Consider trim= or overlap weights.",
            "It is fragile. Consider trim= or overlap weights.",
        ),
    ],
)
def test_notes_advise_only_options_that_an_analysis_takes(message, kept):
    assert without_foreign_advice(message) == kept


def test_an_arm_with_no_event_gives_no_ratio():
    data = study(120)
    analysis = quick(data.assign(y=(data["t"] == 1) & (data["z"] + data["y"] > 6)))
    assert analysis.ratio is None
    assert "never occurs in one arm" in analysis.skipped["Ratio"]
    assert "ratio" not in wording.answer(analysis)[1]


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
        ({"outcome": "coded"}, "which is the event"),
        ({"estimand": "all"}, "estimand"),
        ({"trim": 5}, "between 0 and 0.5"),
        ({"probability": 50}, "between 0 and 1"),
        ({"probability": "coded"}, "between 0 and 1"),
        ({"horizon": 5}, "need `event`"),
        ({"outcome": "time", "event": "coded", "event_value": 2, "horizon": 99}, "beyond the follow-up"),
        ({"cost": 1}, "needs `better`"),
    ],
)
def test_mistakes_are_refused_before_the_fit(monkeypatch, options, message):
    monkeypatch.delattr(cg.CMGP, "fit")
    data = study(50).assign(blank=np.nan, coded=np.arange(50) % 2 + 1, time=np.arange(50.0))
    with pytest.raises(cg.InputError, match=message):
        quick(data.assign(copy=data["t"]), **options)
