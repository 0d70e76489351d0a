"""`pytest benchmarks` times everything and rewrites docs/performance.md."""

import json
from pathlib import Path

import pytest
from performance_page import write_page

RESULTS = Path(__file__).parents[1] / ".benchmarks/results.json"


def pytest_addoption(parser):
    parser.addoption("--data", type=Path, help="the folder of published data sets: see docs/accuracy.md")


@pytest.fixture
def published_folder(request):
    return request.config.getoption("--data") or pytest.skip("needs --data")


@pytest.fixture
def measure(benchmark):
    """Times `call` as one row of the table `group`, and returns its result."""

    def run(group, method, call, rounds=3, **columns):
        benchmark.group = group
        benchmark.extra_info.update(method=method, **columns)
        return benchmark.pedantic(call, rounds=rounds)

    return run


def pytest_benchmark_update_json(output_json):
    """Each table that ran replaces its earlier self whole, so a table's rows always come from one run."""
    tables = {}
    for entry in output_json["benchmarks"]:
        row = {"seconds": entry["stats"]["min"], **entry["extra_info"]}
        tables.setdefault(entry["group"], []).append(row)
    tables = (json.loads(RESULTS.read_text()) if RESULTS.exists() else {}) | tables
    RESULTS.parent.mkdir(exist_ok=True)
    RESULTS.write_text(json.dumps(tables))
    write_page(tables, output_json["machine_info"]["cpu"])
