import argparse

import numpy as np
import pandas as pd
import pytest

from causalgp import InputError
from causalgp.cli import benchmark
from causalgp.datasets import simulate
from causalgp.experiments import METHODS, Job, Method, Prediction, Replication, run_jobs, summarise
from causalgp.experiments.ihdp import TUNING_SEEDS, run_ihdp, simulated
from causalgp.metrics import root_pehe


def four_rows(replication):
    effect = np.array([1.0, 1.0, 1.0, 5.0]) + replication
    return Replication(np.zeros(4), np.arange(4) % 2, np.eye(4), effect, np.array([3]))


def constant(y, t, x, query, seed, level=0.0):
    effect = np.full(len(query), level)
    return Prediction(effect, (effect - 1.5, effect + 1.5))


def jobs(predict=constant, count=3, name="constant"):
    return [Job("four", four_rows, number, Method(name, predict)) for number in range(count)]


def command(*arguments):
    parser = argparse.ArgumentParser()
    benchmark.add_arguments(parser)
    benchmark.run(parser.parse_args(["ihdp", "--jobs", "1", *map(str, arguments)]))


def test_scores_keep_fitted_and_held_out_rows_apart(tmp_path):
    def checked(y, t, x, query, seed):
        assert len(y) == len(t) == len(x) == 3
        return constant(y, t, x, query, seed)

    rows = run_jobs(jobs(checked), tmp_path, n_jobs=1)
    assert rows["root_pehe"].tolist() == [1, 2, 3]
    assert rows["root_pehe_out"].tolist() == [5, 6, 7]
    assert rows["coverage"].tolist() == [1, 0, 0]
    assert rows["width"].tolist() == [3, 3, 3]


def test_an_interrupted_run_resumes_and_refit_starts_again(tmp_path):
    fitted, interruptions = [], [2]

    def interrupted_once(y, t, x, query, seed):
        if seed in interruptions:
            interruptions.clear()
            raise KeyboardInterrupt
        fitted.append(seed)
        return constant(y, t, x, query, seed)

    with pytest.raises(KeyboardInterrupt):
        run_jobs(jobs(interrupted_once, 4), tmp_path, n_jobs=1)
    assert len(run_jobs(jobs(interrupted_once, 4), tmp_path, n_jobs=1)) == 4
    assert fitted == [0, 1, 2, 3]
    run_jobs(jobs(interrupted_once, 2), tmp_path, n_jobs=1, refit=True)
    assert fitted[4:] == [0, 1]


def test_two_processes_give_the_rows_of_one(tmp_path):
    knn = [Job("ihdp", simulated, seed, METHODS["knn"]) for seed in range(3)]
    one, two = (run_jobs(knn, tmp_path / str(n), n_jobs=n).drop(columns="seconds") for n in (1, 2))
    pd.testing.assert_frame_equal(one, two)


def test_summary_compares_methods_on_their_common_replications(tmp_path):
    table = summarise(run_jobs(jobs() + jobs(count=2, name="slow"), tmp_path, n_jobs=1))
    assert table["replications"].tolist() == [3, 2]
    assert table["root_pehe"].tolist() == [2, 1.5]
    assert table["stderr"].tolist() == pytest.approx([1 / np.sqrt(3), 0.5])
    assert table["root_pehe_common"].tolist() == [1.5, 1.5]


def test_settings_are_chosen_on_ten_other_replications(tmp_path):
    seen = []

    def recorded(y, t, x, query, seed, level):
        seen.append((seed, level))
        return constant(y, t, x, query, seed, level)

    method = Method("constant", recorded, [{"level": 90.0}, {"level": 4.0}])
    run_ihdp([method], 5, tmp_path, slow_replications=2, n_jobs=1)
    assert len(TUNING_SEEDS) == 10
    assert seen == [(seed, level) for level in (90, 4) for seed in TUNING_SEEDS] + [(0, 4), (1, 4)]


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("name", METHODS)
def test_each_method_recovers_a_plain_effect(name):
    method = METHODS[name]
    for module, _ in method.requires:
        pytest.importorskip(module)
    data = simulate("constant", 120, d=2)
    effect, interval = method.predict(data.y + 5 * data.t, data.t, data.x, data.x[:30], 0)
    assert root_pehe(effect, data.effect[:30] + 5) < 2
    assert interval is None or ((interval[0] <= effect) & (effect <= interval[1])).all()


def test_command_prints_and_writes_the_table_beside_the_papers_figure(tmp_path, capsys):
    command("--methods", "knn", "--replications", 2, "--out", tmp_path)
    table, rows = pd.read_csv(tmp_path / "table.csv"), pd.read_csv(tmp_path / "rows.csv")
    assert table.loc[0, ["method", "replications", "paper"]].tolist() == ["knn", 2, 2.9]
    assert f"{rows['root_pehe'].mean():.3f}" in capsys.readouterr().out


def test_command_scores_published_splits(tmp_path):
    data = simulate("constant", 200)
    columns = {"yf": data.y, "mu0": data.mu0, "mu1": data.mu1, "test_idx": np.arange(20)}
    np.savez(tmp_path / "ihdp100.npz", x=data.x, t=data.t, **{k: v[:, None] for k, v in columns.items()})
    arguments = ("--methods", "knn", "--data", tmp_path, "--out", tmp_path)
    command(*arguments, "--replications", 1)
    assert 0 < pd.read_csv(tmp_path / "table.csv").loc[0, "root_pehe_out"] < 2
    with pytest.raises(InputError, match="1 replications to score, not 2"):
        command(*arguments, "--replications", 2)


@pytest.mark.parametrize(
    ("arguments", "damaged", "message"),
    [
        (["--methods", "oracle"], "other", "Unknown method oracle"),
        (["--replications", 0], "other", "at least 1"),
        (["--jobs", 0], "other", "--jobs"),
        (["--data", "."], "other", "has no ihdp100.npz"),
        (["--data", "."], "ihdp100.npz", "not a NumPy"),
        ([], "rows.sqlite", "cannot be kept"),
    ],
)
def test_command_names_bad_input(tmp_path, monkeypatch, arguments, damaged, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / damaged).write_text("something else")
    with pytest.raises(InputError, match=message):
        command("--methods", "knn", "--out", ".", *arguments)
    assert (tmp_path / damaged).read_text() == "something else"
