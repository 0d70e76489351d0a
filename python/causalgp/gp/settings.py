"""Checks options, and turns them into what the core takes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm

from causalgp.errors import InputError
from causalgp.inputs import Cohort, make_cohort
from causalgp.options import seed_of as seed_of
from causalgp.options import thread_count as thread_count
from causalgp.options import whole_number as whole_number

_QUIET_SECONDS = 2


def outcome_cohort(Y: Any, T: Any, X: Any, W: Any, treated: Any) -> Cohort:
    if Y is None:
        raise InputError("Y is None; a Gaussian process needs an outcome")
    return make_cohort(Y, T, X, W, treated=treated)


def kernel_name(kernel: Any) -> str:
    if not isinstance(kernel, str):
        raise InputError(f"kernel must be a name, such as 'lmc' or 'matern32+additive'; got {kernel!r}")
    return kernel


@contextmanager
def progress_reporter(progress: bool | Callable[[int], None] | None) -> Iterator[Callable[[int], None]]:
    """A callback for the count of evaluations. By default it shows only on a terminal, in a long fit."""
    if callable(progress):
        yield progress
        return
    with tqdm(
        desc="Fitting",
        unit=" evaluations",
        disable=None if progress is None else not progress,
        delay=0 if progress else _QUIET_SECONDS,
        miniters=0,
        leave=False,
    ) as bar:
        yield lambda evaluations: bar.update(evaluations - bar.n)
