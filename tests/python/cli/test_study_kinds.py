"""Each kind of study, from a file through the command to its report and its predictions."""

import io
import json
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from causalgp.cli import main
from causalgp.report import analyze, plots


def confounded(n):
    rng = np.random.default_rng(0)
    age, z = rng.standard_normal((2, n))
    return rng, pd.DataFrame({"age": age, "z": z, "t": (rng.logistic(size=n) < 0.8 * age).astype(int)})


def run(data, folder, *options):
    data.to_csv(folder / "study.csv", index=False)
    roles = ["--treatment", "t", "--outcome", "y", "--out", str(folder)]
    assert main(["analyze", str(folder / "study.csv"), *roles, *options]) == 0
    return json.loads((folder / "summary.json").read_text("utf-8"))


def predict(folder, capsys, *options):
    capsys.readouterr()
    assert main(["predict", str(folder / "model.cgp"), str(folder / "study.csv"), *options]) == 0
    return pd.read_csv(io.StringIO(capsys.readouterr().out))


def covers(estimate, truth):
    return abs(estimate["effect"] - truth) < 3 * estimate["stderr"]


def test_counts_give_a_rate_ratio(tmp_path):
    rng, data = confounded(400)
    data["years"] = rng.uniform(1, 2, 400) * (1 + 2 * data["t"])
    data["y"] = rng.poisson(data["years"] * np.exp(1 + 0.4 * data["age"]) * 0.5 ** data["t"])
    summary = run(data, tmp_path, "--exposure", "years")
    assert summary["ratio"]["effect"] == pytest.approx(0.5, abs=0.07)
    assert "lowers the rate of y per unit of years" in summary["answer"][0]
    assert "a rate ratio of" in summary["answer"][1]


def test_a_censored_time_gives_curves_and_predictions_at_the_horizon(tmp_path, capsys):
    rng, data = confounded(500)
    rates = np.exp(0.7 * data["age"].to_numpy())[:, None] * [0.5, 0.2]
    time, censoring = rng.exponential(1 / rates[np.arange(500), data["t"]]), rng.uniform(1, 8, 500)
    data["y"], data["status"] = np.minimum(time, censoring), np.where(time < censoring, "dead", "alive")
    summary = run(data, tmp_path, "--event", "status", "--event-value", "dead", "--horizon", "3")
    assert covers(summary["average_effect"], np.diff(((1 - np.exp(-3 * rates)) / rates).mean(axis=0))[0])
    control_risk, treated_risk = (1 - np.exp(-3 * rates)).mean(axis=0)
    assert covers(summary["risk_ratio"], treated_risk / control_risk)
    assert summary["hazard_ratio"]["upper"] < 1
    assert summary["heterogeneity"]["scored_rows"] > 200
    with ZipFile(tmp_path / "tables-and-figures.zip") as archive:
        curves, at_risk = (pd.read_csv(archive.open(f"{name}.csv")) for name in ("survival", "at-risk"))
        assert b"At risk" in archive.read("survival.svg")
    assert at_risk["2.0"].tolist() == (data["y"] >= 2).groupby(data["t"]).sum().tolist()
    assert curves.query("time == 3")["survival"].tolist() == pytest.approx(
        [1 - control_risk, 1 - treated_risk], abs=0.08
    )

    effects = pd.read_csv(tmp_path / "effects.csv")["effect"]
    np.testing.assert_allclose(predict(tmp_path, capsys)["effect"], effects, atol=0.02)
    chances = predict(tmp_path, capsys, "--measure", "survival", "--horizon", "1")["outcome_control"]
    assert chances.mean() == pytest.approx(np.exp(-rates[:, 0]).mean(), abs=0.06)


def test_clusters_widen_the_interval_and_stay_together(tmp_path):
    rng, data = confounded(480)
    data["village"] = np.repeat(np.arange(40), 12)
    data["t"] = data["village"] % 2
    data["y"] = (
        data["t"] + data["age"] + 2 * rng.standard_normal(40)[data["village"]] + rng.standard_normal(480)
    )
    summary = run(data, tmp_path, "--clusters", "village")
    means = (data["y"] - data["age"]).groupby([data["t"], data["village"]]).mean()
    between_villages = np.sqrt((means.groupby("t").var() / 20).sum())
    for row in summary["averages"]:
        assert row["stderr"] == pytest.approx(between_villages, rel=0.35), row["method"]
    assert summary["heterogeneity"]["fitted_rows"] % 12 == 0
    assert [arm["clusters"] for arm in summary["arms"]] == [20, 20]


def test_weights_give_the_populations_effect(tmp_path):
    rng, data = confounded(500)
    data["w"] = np.where(data["z"] > 0, 900, 100)
    data["y"] = data["age"] + 4 * data["t"] * (data["z"] > 0) + rng.standard_normal(500)
    summary = run(data, tmp_path, "--weights", "w")
    truth = np.average(4 * (data["z"] > 0), weights=data["w"])
    for row in summary["averages"]:
        if row["estimand"] == "ATE":
            assert row["effect"] == pytest.approx(truth, abs=0.5), row["method"]


@pytest.fixture(scope="module")
def three_arms():
    rng, data = confounded(600)
    data["t"] = rng.choice(["none", "pill", "talk"], 600)
    effects = {"none": 0, "pill": 1 + 3 * np.sign(data["age"]), "talk": 1 - 3 * np.sign(data["age"])}
    data["y"] = sum((data["t"] == arm) * effect for arm, effect in effects.items()) + rng.standard_normal(600)
    return data


def test_each_arm_is_compared_with_the_control_and_the_best_recommended(three_arms, tmp_path, capsys):
    summary = run(three_arms, tmp_path, "--control", "none", "--better", "higher")
    assert [each["treated"] for each in summary["comparisons"]] == ["pill", "talk"]
    older = np.sign(three_arms["age"]).mean()
    for each, truth in zip(summary["comparisons"], (1 + 3 * older, 1 - 3 * older), strict=True):
        assert covers(each["average_effect"], truth)
        assert each["skipped"] == {}
    assert covers(summary["rule"]["gain"], 3 - 3 * abs(older))
    effects, predicted = pd.read_csv(tmp_path / "effects.csv"), predict(tmp_path, capsys)
    assert (effects["recommended"] == np.where(three_arms["age"] > 0, "pill", "talk")).mean() > 0.95
    assert predicted["recommended"].equals(effects["recommended"])
    np.testing.assert_allclose(predicted["effect[talk]"], effects["effect[talk]"], atol=0.05)


def test_a_table_of_one_pair_asks_which_pair(three_arms):
    analysis = analyze(three_arms.head(90), treatment="t", outcome="y", covariates=["age"], control="none")
    assert analysis["talk"].overlap["rows"].tolist() == analysis.arms["rows"][["talk", "none"]].tolist()
    with pytest.raises(ValueError, match=r"analysis\[arm\] from 'pill', 'talk'"):
        plots.love(analysis, Figure().add_subplot())


def test_the_survival_demo_agrees_with_the_textbook(tmp_path):
    assert main(["demo", "--outcome", "survival", "--out", str(tmp_path)]) == 0
    summary = json.loads((tmp_path / "summary.json").read_text("utf-8"))
    assert summary["counts"]["used"] == 1629
    assert summary["risk_ratio"]["lower"] < 1 < summary["risk_ratio"]["upper"]
    assert summary["averages"][-1]["upper"] < 0  # Quitters are older, and so die sooner.
    assert summary["skipped"] == {}
