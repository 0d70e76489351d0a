"""One fit, from memory, from Parquet files and on a local Dask cluster. Each runs in a process of its own."""

import json
import resource
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pytest

import causalgp as cg

FILE_ROWS = 100_000
X = [f"x{column}" for column in range(25)]
METHODS = {
    "memory": "causalgp, read into memory",
    "parquet": "causalgp, from Parquet files",
    "dask": "causalgp, on two Dask workers",
}


def write_files(folder: Path, rows: int) -> None:
    for number in range(rows // FILE_ROWS):
        data = cg.datasets.simulate("confounded", FILE_ROWS, len(X), seed=number + 1)
        pd.DataFrame(data.x, columns=X).assign(y=data.y, t=data.t).to_parquet(folder / f"{number}.parquet")


def measure(method: str, folder: str) -> dict[str, float]:
    """Seconds to read and fit, √PEHE on new rows, and this process's peak memory."""
    model = cg.CMGP(random_state=0)
    with ExitStack() as stack:
        if method == "dask":
            import dask.dataframe as dd
            from distributed import Client

            local = {"host": "127.0.0.1", "dashboard_address": None}
            http = {"dashboard_address": "127.0.0.1:0"}
            client = stack.enter_context(
                Client(n_workers=2, threads_per_worker=1, scheduler_kwargs=http, **local)
            )
            client.run(exec, "import causalgp.gp, dask.dataframe")
        start = time.perf_counter()
        if method == "memory":
            table = pd.read_parquet(folder)
            model.fit(table.y, table.t, X=table[X])
        else:
            model.fit_partitions(dd.read_parquet(folder) if method == "dask" else folder, "y", "t", X=X)
        seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20)
    new = cg.datasets.simulate("confounded", 5000, len(X), seed=0)
    return {
        "seconds": seconds,
        "error": cg.metrics.root_pehe(model.effect(new.x), new.effect),
        "peak_gib": peak,
    }


@pytest.fixture(scope="module", params=[1_000_000])
def files(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("parquet")
    write_files(folder, request.param)
    return folder, request.param


@pytest.mark.parametrize("method", METHODS)
def test_fit(benchmark, files, method):
    if method == "dask":
        pytest.importorskip("distributed")
    folder, rows = files
    benchmark.group = f"Read and fit {rows:,} rows of 25 columns"
    printed = benchmark.pedantic(subprocess.check_output, ([sys.executable, __file__, method, folder],))
    results = json.loads(printed)
    if method == "dask":
        del results["peak_gib"]  # It leaves out the workers.
    benchmark.extra_info.update(results, method=METHODS[method], rows=rows)


if __name__ == "__main__":
    print(json.dumps(measure(*sys.argv[1:])))
