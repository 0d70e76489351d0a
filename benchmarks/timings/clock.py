"""Ways to time a call: repeated, at its best thread count, or in a process of its own."""

import multiprocessing
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from threadpoolctl import threadpool_limits

THREAD_COUNTS = sorted({1, os.cpu_count()})
_PEER_MISSING = 77
_ENOUGH_SECONDS, _MOST_ROUNDS = 1.0, 20


def timed[Result](
    call: Callable[..., Result], *arguments: Any, most_rounds: int = _MOST_ROUNDS
) -> tuple[float, Result]:
    """The least wall time over as many rounds as start within a second, and the last result."""
    rounds: list[float] = []
    while sum(rounds) < _ENOUGH_SECONDS and len(rounds) < most_rounds:
        start = time.perf_counter()
        result = call(*arguments)
        rounds.append(time.perf_counter() - start)
    return min(rounds), result


def seconds(call: Callable[..., Any], *arguments: Any, most_rounds: int = _MOST_ROUNDS) -> float:
    return timed(call, *arguments, most_rounds=most_rounds)[0]


def at_best_threads(call: Callable[..., Any], *arguments: Any) -> float:
    """With the BLAS and OpenMP at one thread and at all, the faster."""
    times = []
    for threads in THREAD_COUNTS:
        with threadpool_limits(threads):
            times.append(seconds(call, *arguments))
    return min(times)


def _with_peak(call: Callable[..., dict[str, Any]], *arguments: Any) -> dict[str, Any]:
    found = call(*arguments)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {"Peak GiB": peak / 2 ** (30 if sys.platform == "darwin" else 20)} | found


def in_own_process(call: Callable[..., dict[str, Any]], *arguments: Any) -> dict[str, Any]:
    """What `call` returns, with its peak memory. A fork server's children do not inherit our own peak."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(_with_peak, call, *arguments).result()


def output_of(command: list[Any], **variables: str) -> str:
    finished = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, env=os.environ | variables
    )
    if finished.returncode == _PEER_MISSING:
        raise ModuleNotFoundError(f"{command[0]} lacks the package that {command[1]} needs")
    if finished.returncode:
        raise RuntimeError(f"{command} failed:\n{finished.stdout}{finished.stderr}")
    return finished.stdout
