"""Checks options, and turns them into what the core takes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from tqdm import tqdm

from causalgp import _core
from causalgp.errors import InputError
from causalgp.inputs import Cohort, make_cohort

NO_VALUES = np.empty(0)  # How the core is told that a role is absent.
_QUIET_SECONDS = 2


def outcome_cohort(Y: Any, T: Any, X: Any, W: Any, **keywords: Any) -> Cohort:
    if Y is None:
        raise InputError("Y is None; a Gaussian process needs an outcome")
    return make_cohort(Y, T, X, W, **keywords)


def roles_of(cohort: Cohort) -> _core.Roles:
    columns = cohort.event, cohort.exposure, cohort.weights, cohort.clusters
    return _core.Roles(*(NO_VALUES if values is None else values for values in columns))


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
