"""Checks of the options that several estimators have."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from joblib import cpu_count

from causalgp.errors import InputError


def whole_number(name: str, value: Any, least: int, most: int = 2**31 - 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most:,}; got {value!r}")
    return int(value)


def check_positive(name: str, value: Any) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < np.inf:
        raise InputError(f"{name} must be a positive number; got {value!r}.")


def thread_count(n_jobs: int | None) -> int:
    """0 leaves the count to the BLAS's setting, which joblib and Dask lower in their workers.

    Threads are this process's, so a negative count is of its own cores, whatever joblib's back end.
    """
    if n_jobs is None:
        return 0
    if whole_number("n_jobs", n_jobs, -1024, 1024) == 0:
        raise InputError("n_jobs must not be 0; use None, a count, or -1 for every core")
    return int(n_jobs) if n_jobs > 0 else max(cpu_count() + 1 + int(n_jobs), 1)


def seed_of(random_state: Any) -> int:
    """None is 0, so a fit is repeatable unless a generator is given."""
    if isinstance(random_state, np.random.Generator | np.random.RandomState):
        return int.from_bytes(random_state.bytes(4), "little")
    return 0 if random_state is None else whole_number("random_state", random_state, 0, 2**64 - 1)
