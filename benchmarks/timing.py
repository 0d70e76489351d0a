"""Timing at a peer's best thread count, and in its own process."""

import json
import os
import shutil
import subprocess
import sys
import timeit
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

THREAD_COUNTS = sorted({1, os.cpu_count()})
PEER_MISSING = 77


def at_best_threads(benchmark, group, method, call, rounds, **columns):
    """Times `call` with the BLAS and OpenMP at one thread and at all, and reports the faster."""
    seconds = {}

    def run():
        for threads in THREAD_COUNTS:
            with threadpool_limits(threads):
                seconds[threads] = min(timeit.repeat(call, number=1, repeat=rounds))

    benchmark.group = group
    benchmark.pedantic(run)
    threads = min(seconds, key=seconds.get)
    benchmark.extra_info.update(method=method, seconds=seconds[threads], threads=threads, **columns)


def peer_output(command, **variables):
    """What a peer's script prints. It exits with PEER_MISSING if its package is absent."""
    if shutil.which(command[0]) is None:
        pytest.skip(f"{command[0]} is not installed")
    finished = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, env=os.environ | variables
    )
    if finished.returncode == PEER_MISSING:
        pytest.skip("the peer is not installed")
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


def run_peer(command, **variables):
    """The JSON on the last line of `peer_output`."""
    return json.loads(peer_output(command, **variables).splitlines()[-1])


def run_gpy(task, folder, threads, **arrays):
    np.savez(folder / "rows.npz", **arrays)
    command = [os.environ.get("GPY_PYTHON", sys.executable), Path(__file__).with_name("peer_gpy.py")]
    return run_peer([*command, task, folder / "rows.npz"], OPENBLAS_NUM_THREADS=str(threads)) | {
        "threads": threads
    }
