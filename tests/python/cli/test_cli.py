import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import causalgp as cg
from causalgp import _core
from causalgp.cli import main
from causalgp.cli.flags import with_flags

ROLES = ["--treatment", "drug", "--outcome", "pain", "--kernel", "rbf"]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A folder with cohort.csv and its results."""
    home, rng, n = tmp_path_factory.mktemp("cli"), np.random.default_rng(0), 60
    data = pd.DataFrame(
        {
            "patient_id": [f"{row:04}" for row in range(n)],
            "Age": rng.uniform(20, 80, n).round(1),
            "site": rng.choice(["North", "South"], n),
            "drug": rng.choice(["yes", "no"], n),
        }
    )
    data["pain"] = (data["Age"] / 20 - 2 * (data["drug"] == "yes") + rng.standard_normal(n)).round(2)
    data.loc[7, "pain"] = np.nan
    data.to_csv(home / "cohort.csv", index=False)
    options = [
        "--better",
        "lower",
        "--subgroups",
        "age",
        "--id",
        "patient_id",
        "--out",
        str(home / "results"),
    ]
    assert main(["analyze", str(home / "cohort.csv"), *ROLES, *options]) == 0
    return home


def test_analyze_writes_a_row_for_each_input_row(home):
    assert set(contents(home / "results")) == {
        "report.html",
        "effects.csv",
        "summary.json",
        "tables-and-figures.zip",
        "model.cgp",
    }
    effects = pd.read_csv(home / "results/effects.csv", dtype={"patient_id": str})
    assert list(effects) == [
        "row", "patient_id", "effect", "lower", "upper", "outcome_control", "outcome_treated",
        "probability_positive", "probability_benefit", "outside_overlap", "recommended", "used",
    ]  # fmt: skip
    assert effects["patient_id"].tolist() == [f"{row:04}" for row in range(60)]
    assert effects["row"][~effects["used"]].tolist() == [8]
    assert effects["probability_benefit"].median() > 0.9
    assert set(effects["recommended"]) == {"yes"}
    summary = json.loads((home / "results/summary.json").read_text("utf-8"))
    assert (summary["covariates"], summary["left_out"]) == (["Age", "site"], {"patient_id": "identifier"})
    assert {row["covariate"] for row in summary["subgroups"]} == {"Age"}


def test_a_file_as_people_save_it_gives_the_same_outputs(home, tmp_path, capsys):
    text = (home / "cohort.csv").read_text().replace(",", " ; ").replace(".", ",").replace("yes", "YES", 3)
    (tmp_path / "saved.csv").write_text(f"Pain study\n\n{text}\n;;;;\n", "utf-8-sig")
    options = [
        "--better",
        "lower",
        "--subgroups",
        "age",
        "--id",
        "patient_id",
        "--out",
        str(tmp_path / "results"),
    ]
    assert main(["analyze", str(tmp_path / "saved.csv"), *ROLES, *options]) == 0
    ours, clean = contents(tmp_path / "results"), contents(home / "results")
    for name in ("report.html", "effects.csv", "summary.json", "tables-and-figures.zip"):
        assert ours[name] == clean[name]
    printed = capsys.readouterr()
    assert "drug = yes rather than no lowers pain" in printed.out


def test_predict_repeats_the_analysis_on_reordered_columns(home, tmp_path, capsys):
    rows = pd.read_csv(home / "cohort.csv", dtype=str)[["site", "patient_id", "Age"]].head(5)
    rows.assign(site=rows["site"].str.upper()).to_csv(tmp_path / "new.tsv", sep="\t", index=False)
    command = [
        "predict",
        str(home / "results/model.cgp"),
        str(tmp_path / "new.tsv"),
        "--better",
        "lower",
        "--id",
        "patient_id",
    ]
    assert main(command) == 0
    printed = pd.read_csv(io.StringIO(capsys.readouterr().out))
    expected = pd.read_csv(home / "results/effects.csv").head(5).drop(columns="used")
    pd.testing.assert_frame_equal(printed, expected, atol=0.02)
    assert main([*command, "--out", str(tmp_path / "a/b.csv")]) == 0
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "a/b.csv"), printed)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["analyze", "absent.csv", *ROLES], "no file 'absent.csv'"),
        (["analyze", "cohort.csv", *ROLES, "--outcome", "pian"], "Did you mean 'pain'"),
        (["analyze", "cohort.csv", *ROLES, "--treatment", "site"], "which one is treated with --treated"),
        (["analyze", "cohort.csv", *ROLES, "--treatment", "Age"], "two values"),
        (["analyze", "cohort.csv", *ROLES, "--alpha", "5"], "alpha"),
        (["analyze", "cohort.csv", *ROLES, "--trim", "0.7"], "--trim must lie"),
        (["analyze", "cohort.csv", *ROLES, "--horizon", "5"], "need --event"),
        (["analyze", "cohort.csv", *ROLES, "--kernel", "cubic"], "cubic"),
        (["analyze", "cohort.csv", *ROLES, "--squares", "pain"], "no covariate 'pain'"),
        (["analyze", "cohort.csv", *ROLES, "--encoding", "klingon"], "klingon"),
        (["analyze", "cohort.csv", *ROLES, "--out", "cohort.csv/x"], "is a file"),
        (["analyze", "results/effects.csv", *ROLES], "would replace the input"),
        (["predict", "cohort.csv", "cohort.csv"], "not a saved causalgp estimator"),
        (["predict", "absent.cgp", "cohort.csv"], "absent.cgp: No such file"),
        (["predict", "results/model.cgp", "results/effects.csv"], "no column 'Age'"),
        (["predict", "results/model.cgp", "cohort.csv", "--out", "cohort.csv"], "would replace the input"),
        (["predict", "results/model.cgp", "cohort.csv", "--out", "results"], "not a regular file"),
    ],
)
def test_a_mistake_gives_one_line_and_changes_nothing(home, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(home)
    before = contents(home / "results")
    command, *rest = arguments
    assert main([command, *(["--out", "results"] if command == "analyze" else []), *rest]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("causalgp: error: ")
    assert message in line
    assert contents(home / "results") == before


@pytest.mark.parametrize(
    ("message", "reworded"),
    [
        ("Leave them out with trim=, or name `control`.", "Leave them out with --trim, or name --control."),
        ("An arm's value is 'a', but treated='b'", "An arm's value is 'a', but --treated 'b'"),
        ("Say so in the option `sample_weight`", "Say so in --weights"),
        ("All rows with 'treated=yes' or \"it's `trim`\"", "All rows with 'treated=yes' or \"it's `trim`\""),
        ("Give --missing weights=99", "Give --missing weights=99"),
    ],
)
def test_messages_name_flags_but_keep_the_users_text(message, reworded):
    assert with_flags(message) == reworded


def test_wrong_usage_gives_one_line(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["analyze", "cohort.csv"])
    (line,) = capsys.readouterr().err.splitlines()
    assert "--treatment" in line


def test_an_interrupt_is_quiet_and_changes_nothing(home, monkeypatch, capsys):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(cg.CMGP, "fit", interrupt)
    before = contents(home / "results")
    assert main(["analyze", str(home / "cohort.csv"), *ROLES, "--out", str(home / "results")]) == 130
    assert capsys.readouterr().err == "causalgp: stopped: interrupted\n"
    assert contents(home / "results") == before


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "causalgp", "--help"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rsplit("|")[-1].strip() for line in run.stderr.splitlines()}
    assert "causalgp.cli" in loaded
    assert not loaded & {"torch", "matplotlib", "pandas", "sklearn"}
    assert all(name in run.stdout for name in ("demo", "analyze", "predict", "benchmark"))


def test_cmake_dir_is_beside_the_extension(capsys):
    assert main(["--cmake-dir"]) == 0
    assert Path(capsys.readouterr().out.strip()) == Path(_core.__file__).parent / "lib/cmake/causalgp"


def test_the_demo_reproduces_the_textbook(tmp_path, capsys):
    assert main(["demo", "--out", str(tmp_path)]) == 0
    summary = json.loads((tmp_path / "summary.json").read_text("utf-8"))
    averages = pd.DataFrame(summary["averages"]).set_index(["method", "estimand"])["effect"]
    assert averages["Weighting (IPTW)", "ATE"] == pytest.approx(3.44, abs=0.005)
    assert 2.4 < summary["average_effect"]["effect"] < 4.5  # The textbook's interval.
    assert summary["skipped"] == {}
    assert "quitting smoking raises weight in 1982" in capsys.readouterr().out
