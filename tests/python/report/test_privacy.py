from base64 import b64decode
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest

import causalgp as cg
from causalgp.report import analyze
from causalgp.report.privacy import redactor, withhold


@pytest.fixture(scope="module")
def analysis():
    rng, n = np.random.default_rng(0), 160
    data = pd.DataFrame(
        {
            "name": [f"Person{row}" for row in range(n)],
            "age": rng.integers(20, 70, n),
            "site": rng.choice(["North", "South", "West"], n, p=[0.5, 0.3, 0.2]),
            "transplant": np.arange(n) < 2,
            "t": np.arange(n) % 2,
        }
    )
    data["smoker"] = ((data["t"] == 1) & (data.index < 60)) | data.index.isin([0, 2, 4])
    data.loc[[1, 3], "site"], data.loc[5, "age"] = "Tiny clinic", 103
    data["y"] = data["t"] * (data["age"] / 10 + 30 * (data["site"] == "Tiny clinic")) + rng.standard_normal(n)
    covariates = ["age", "site", "transplant", "smoker"]
    return analyze(
        data,
        treatment="t",
        outcome="y",
        covariates=covariates,
        subgroups=covariates,
        better="higher",
        notes=["Read 'tiny  clinic' as 'Tiny clinic'."],
        model=cg.CMGP(kernel="rbf"),
    )


def test_no_output_names_a_rare_level_or_a_person(analysis, tmp_path):
    analysis.write(tmp_path)
    texts = [(tmp_path / name).read_text("utf-8") for name in ("report.html", "summary.json", "effects.csv")]
    texts += [b64decode(part.split('"')[0]).decode() for part in texts[0].split("base64,")[1:]]
    with ZipFile(tmp_path / "tables-and-figures.zip") as archive:
        texts += [archive.read(name).decode() for name in archive.namelist()]
    assert "West or other" in texts[0]
    for secret in ("tiny", "person1"):
        assert not any(secret in text.lower() for text in [*texts, analysis.summary()])


def test_no_table_describes_a_few_rows(analysis):
    groups = pd.concat([analysis.subgroups, analysis.profiles])
    assert groups["rows"].min() >= 5
    assert not groups["group"].str.contains("103").any()
    assert analysis.withheld == ["transplant"]
    assert "transplant" not in {*groups["covariate"], *analysis.balance["covariate"]}
    assert analysis.subgroups.query("covariate == 'smoker'")["treated"].isna().tolist() == [False, True]
    assert analysis.balance.loc["smoker", ["mean_treated", "mean_control"]].isna().tolist() == [False, True]
    assert "3 (" not in analysis.table_one.loc["smoker"].to_string()


def test_a_count_is_withheld_with_its_complement():
    assert np.isnan(withhold([0, 1, 4, 5, 16, 20], 20)).tolist() == [False, True, True, False, True, False]


def test_messages_lose_rare_levels_only():
    redact = redactor(pd.DataFrame({"site": ["A b"] * 5 + ["A"]}), np.ones(6, dtype=bool))
    assert redact("A row has site=A, or 'A'; most have 'A b' or site=A b") == (
        "A row has site=(a rare level), or (a rare level); most have 'A b' or site=A b"
    )
