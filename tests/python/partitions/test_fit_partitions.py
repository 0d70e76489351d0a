import os
import tracemalloc
from pathlib import Path

import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import causalgp as cg
from causalgp.gp import partitions
from causalgp.inputs import sources

ROWS, SAMPLE = 8000, 400
X = ["a", "b", "site"]


def simulate(rows=ROWS, log_odds=0.0):
    rng = np.random.default_rng(0)
    a, b, noise = rng.normal(size=(3, rows))
    site, t = rng.choice(["north", "south"], rows), rng.random(rows) < expit(log_odds + a / 2)
    effect = 1 + a + (site == "north")
    y = b + t * effect + noise
    return pd.DataFrame({"a": a, "b": b, "site": site, "t": t, "y": y, "event": y > 1, "effect": effect})


TABLE = simulate()


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    monkeypatch.setattr(partitions, "SAMPLE_ROWS", SAMPLE)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("parquet")
    dd.from_pandas(TABLE, npartitions=12).to_parquet(path, write_index=False)
    return path


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """Two worker processes, with every socket on loopback."""
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            protocol="tcp://",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            local_directory=tmp_path_factory.mktemp("dask"),
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def estimator():
    return cg.CMGP(max_evaluations=15, random_state=0)


def fit(data, outcome="y"):
    return estimator().fit_partitions(data, outcome, "t", X=X)


def assert_same_model(actual, expected):
    assert_array_equal(actual.cohort_.index, expected.cohort_.index)
    assert_allclose(
        actual.effect_table(TABLE[:50]).astype(float),
        expected.effect_table(TABLE[:50]).astype(float),
        atol=1e-7,
    )


def error(model):
    return cg.metrics.root_pehe(model.effect(TABLE), TABLE.effect)


def test_a_table_no_larger_than_the_sample_gives_the_fit_in_memory():
    few = TABLE[:200]
    assert_same_model(fit(dd.from_pandas(few, npartitions=3)), estimator().fit(few.y, few.t, X=few[X]))


@pytest.mark.parametrize("outcome", ["y", "event"])
def test_the_split_does_not_matter(folder, monkeypatch, outcome):
    in_one_piece = fit(folder, outcome)
    assert_same_model(fit(dd.from_pandas(TABLE, npartitions=5), outcome), in_one_piece)
    monkeypatch.setattr(sources, "_PARTITION_CELLS", 5000)
    assert_same_model(fit(folder, outcome), in_one_piece)


def test_every_row_counts(folder, tmp_path):
    model = fit(folder)
    sample = TABLE.loc[model.cohort_.index]
    assert len(sample) == SAMPLE and model.inference_ == "approximate"
    assert error(model) < 0.6 * error(estimator().fit(sample.y, sample.t, X=sample[X]))
    average = model.average_effect()
    assert abs(average.value - TABLE.effect.mean()) < 2.5 * average.stderr
    assert "all 8,000 rows" in repr(average) and average.n == ROWS
    assert model.average_effect("att").n < SAMPLE
    model.save(tmp_path / "model.cgp")
    assert_same_model(cg.load(tmp_path / "model.cgp"), model)


def test_the_average_is_as_precise_as_in_memory(folder, monkeypatch):
    # The sample must be large enough to fit the score. Alone, it would double the standard error.
    monkeypatch.setattr(partitions, "SAMPLE_ROWS", ROWS // 4)
    model, in_memory = fit(folder), estimator().fit(TABLE.y, TABLE.t, X=TABLE[X])
    for target in ("sample", "population"):
        ours, theirs = (each.average_effect(target=target) for each in (model, in_memory))
        assert ours.stderr == pytest.approx(theirs.stderr, rel=0.1)
        assert ours.value == pytest.approx(theirs.value, abs=0.5 * theirs.stderr)


def test_gaps_are_drawn_in_every_partition_however_the_rows_are_split(monkeypatch):
    monkeypatch.setattr(partitions, "SAMPLE_ROWS", 2500)
    table = TABLE.assign(y=TABLE.y + 4 * TABLE.a, a=TABLE.a.mask(TABLE.index % 2 == 0)).sort_values("y")
    model, again = (fit(dd.from_pandas(table.reset_index(drop=True), npartitions=count)) for count in (2, 7))
    assert_same_model(model, again)
    gaps = TABLE[:500].assign(a=np.nan)
    with pytest.warns(cg.CausalWarning):  # The mean alone would leave a bias of 2 in these rows.
        assert model.ate(gaps) == pytest.approx(1.5, abs=0.35)
    assert model.average_effect().value == pytest.approx(1.5, abs=0.3)


def with_roles():
    rng = np.random.default_rng(1)
    rate = np.exp(TABLE.b / 2 - 0.7 * TABLE.t)
    life, follow_up = rng.exponential(1 / rate), rng.uniform(0.5, 4, ROWS)
    village, arm = rng.integers(1500, size=ROWS), rng.integers(3, size=ROWS)
    return TABLE.assign(
        time=np.minimum(life, follow_up),
        died=life < follow_up,
        visits=rng.poisson(rate * follow_up),
        years=follow_up,
        village=village,
        grouped=TABLE.y + rng.normal(size=1500)[village],
        weight=np.where(TABLE.a > 0, 4.0, 1.0),
        arm=arm,
        dosed=TABLE.b + arm * (1 + TABLE.a) + rng.normal(size=ROWS),
    )


@pytest.mark.parametrize(
    ("outcome", "treatment", "roles"),
    [
        ("time", "t", {"event": "died"}),
        ("visits", "t", {"exposure": "years"}),
        ("grouped", "t", {"clusters": "village"}),
        ("y", "t", {"sample_weight": "weight"}),
        ("dosed", "arm", {}),
    ],
)
def test_every_role_gives_the_answers_of_a_fit_in_memory(outcome, treatment, roles):
    table = with_roles()
    columns = {role: table[name] for role, name in roles.items()}
    whole = estimator().set_params(control=0).fit(table[outcome], table[treatment], X=table[X], **columns)
    parts = estimator().set_params(control=0)
    parts.fit_partitions(dd.from_pandas(table, npartitions=3), outcome, treatment, X=X, **roles)
    assert (parts.outcome_, parts.arms_) == (whole.outcome_, whole.arms_)
    if "event" in roles:
        whole, parts = whole.at(2), parts.at(2)
    rows = table[:300]
    named = {"clusters": rows.village} if "clusters" in roles else {}
    expected = whole.potential_outcomes(rows, **named)
    assert np.abs(parts.potential_outcomes(rows, **named) - expected).mean() < 0.12 * expected.std()
    average, target = (model.compare(1, 0).average_effect() for model in (parts, whole))
    assert abs(average.value - target.value) < 3 * average.stderr


def test_a_rare_arm_fills_the_pilot_but_does_not_tilt_the_average():
    table, pilots = simulate(log_odds=-4), []

    class Recording(cg.CMGP):
        def _fit_core(self, cohort, options):
            pilots.append(cohort)
            return super()._fit_core(cohort, options)

    model = Recording(max_evaluations=15).fit_partitions(dd.from_pandas(table, npartitions=3), "y", "t", X=X)
    assert (len(pilots[0]), pilots[0].t.sum()) == (SAMPLE, table.t.sum())
    assert model.cohort_.t.mean() == pytest.approx(table.t.mean(), abs=1 / SAMPLE)
    assert model.cohort_.index.to_numpy().mean() == pytest.approx(ROWS / 2, rel=0.1)


def test_memory_is_that_of_a_partition(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "_PARTITION_CELLS", 10_000)
    simulate(60_000).to_parquet(tmp_path / "table.parquet", row_group_size=2000)
    tracemalloc.start()
    cg.CMGP(kernel="additive", max_evaluations=3).fit_partitions(tmp_path / "table.parquet", "y", "t", X=X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60_000 * 8  # Less than one whole column.


def test_refusals(folder):
    with pytest.raises(cg.InputError, match="exact"):
        cg.CMGP(inference="exact").fit_partitions(folder, "y", "t", X=X)
    with pytest.raises(cg.InputError, match="too rare to model"):
        fit(dd.from_pandas(TABLE.assign(y=TABLE.index == 0), npartitions=2))


def test_cross_fitting_runs_on_joblibs_dask_back_end(client):
    class InWorker(LogisticRegression):
        def fit(self, *rows):
            assert os.getpid() != parent
            return super().fit(*rows)

    def aipw(score_model, **options):
        model = cg.AIPW(outcome_model=estimator(), score_model=score_model, folds=2, **options)
        return model.fit(TABLE.y[:200], TABLE.t[:200], X=TABLE[X][:200]).average_effect()

    parent = os.getpid()
    with joblib.parallel_config("dask", client=client):
        remote = aipw(InWorker(), n_jobs=-1)
    local = aipw(LogisticRegression())
    assert (remote.value, remote.stderr) == pytest.approx((local.value, local.stderr), rel=1e-8)


def test_a_cluster_gives_the_fit_of_one_process(client, folder):
    with client.as_current():
        remote = fit(dd.read_parquet(folder))
    assert_same_model(remote, fit(folder))


def test_a_cluster_survives_the_loss_of_a_worker(client, folder, tmp_path):
    parent = os.getpid()

    def exit_in_the_statistics_pass(frame, partition_info):
        """Ends its worker at the third reading of one partition: after the survey and the sample."""
        assert os.getpid() != parent
        if partition_info["number"] == 7:
            with Path(tmp_path, "readers").open("a") as log:
                print(os.getpid(), file=log)
            if len(Path(tmp_path, "readers").read_text().split()) == 3:
                os._exit(1)
        return frame

    frame = dd.from_pandas(TABLE, npartitions=12)
    with client.as_current():
        remote = fit(frame.map_partitions(exit_in_the_statistics_pass, meta=frame._meta))
    _, _, lost, successor, *_ = (tmp_path / "readers").read_text().split()
    assert lost != successor
    assert_same_model(remote, fit(folder))
