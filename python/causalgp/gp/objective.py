"""The tuning objective as a function of the hyperparameters."""

from threading import Lock
from typing import Any

import numpy as np

from causalgp import _core
from causalgp.errors import InputError
from causalgp.estimate import check_choice
from causalgp.gp.settings import kernel_name, outcome_cohort
from causalgp.options import thread_count, whole_number


class Objective:
    """`value, gradient = objective(theta)`, on all the rows as one block.

    `kind="risk"` is (n/2) log J and `kind="evidence"` the negative log evidence, of the standardised data.
    With `priors`, the negative log prior of theta is added. The value is infinite where theta gives a
    covariance that cannot be factored.
    """

    def __init__(
        self,
        Y: Any,
        T: Any,
        *,
        X: Any,
        W: Any = None,
        kernel: str = "lmc",
        kind: str = "risk",
        priors: bool = True,
        treated: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        check_choice("kind", kind, ("risk", "evidence"))
        cohort = outcome_cohort(Y, T, X, W, treated=treated)
        core = _core.Objective(
            cohort.x, cohort.t, cohort.y, kernel_name(kernel), kind == "evidence", kind == "risk", priors
        )
        self._adopt(core, core.initial_theta, thread_count(n_jobs))

    def _adopt(self, core: _core.Objective, start: np.ndarray, threads: int) -> None:
        self._core, self._threads = core, threads
        self._lock = Lock()  # The core keeps workspaces between calls.
        self.initial_theta = start
        self.parameter_kinds = np.array(core.kinds, dtype=int)
        self.n_rows = core.rows

    def __call__(self, theta: Any) -> tuple[float, np.ndarray]:
        theta = np.asarray(theta, dtype=float)
        if theta.ndim != 1:
            raise InputError(f"theta must have shape {self.initial_theta.shape}; got {theta.shape}")
        with self._lock:
            return self._core.evaluate(theta, self._threads)

    def minimize(
        self, max_evaluations: int = 60, *, precondition: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """L-BFGS from `initial_theta`: the best theta, and the value at each evaluation.

        `precondition` uses the average information as the metric, as `CMGP.fit` does.
        """
        budget = whole_number("max_evaluations", max_evaluations, 1)
        with self._lock:
            theta, values = self._core.minimize(self.initial_theta, budget, precondition, self._threads)
        return theta, np.array(values)


class LentObjective(Objective):
    """An objective that the core lends to an optimiser during a fit."""

    def __init__(self, core: _core.Objective, start: np.ndarray) -> None:
        self._adopt(core, start, 0)
