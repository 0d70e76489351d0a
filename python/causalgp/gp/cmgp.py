"""The estimator."""

from collections.abc import Callable
from copy import copy
from importlib import import_module
from typing import Any, Self

import numpy as np
import pandas as pd

from causalgp import _core
from causalgp.errors import InputError, warn
from causalgp.estimate import check_choice
from causalgp.gaps import Draws, GapModel, completions
from causalgp.gp import partitions, settings
from causalgp.gp.averages import Averages
from causalgp.gp.objective import LentObjective
from causalgp.gp.whole_table import WholeTable
from causalgp.inputs import Cohort, default_horizon
from causalgp.inputs.partitioned import PartitionedCohort
from causalgp.inputs.sharing import without_rows
from causalgp.options import seed_of, whole_number
from causalgp.policy import Policy, learn_policy, linear_projection
from causalgp.schema import saved
from causalgp.separation import absence_causes, single_causes

_RULE_EVALUATIONS, _ADAM_EVALUATIONS = 100, 300  # What each needs to converge on most problems.
_FEWEST_ABSENT_ROWS, _LEAST_ABSENT_SHARE = 10, 0.01  # Fewer lie in the tail of any score, by chance.
_MOST_COMPLETIONS = 5  # Each after the first costs about a third of a fit.


@saved("CMGP")
class CMGP(Averages):
    """A causal multi-task Gaussian process: individual effects with credible intervals.

    outcome: "auto" recognises it; or "continuous", "binary", "count" or "nonnegative".
    kernel: "auto" averages a few structures. "lmc" is the paper's model, "separate" a GP per arm, and a sum
        such as "matern32+additive" a structure of your own.
    objective: what the hyperparameters are tuned on: "auto", "risk" (the paper's J) or "evidence".
    optimizer: "lbfgs", or with PyTorch "rnn", "adam" or an `UpdateRule`.
    inference: "exact" solves with every row, "approximate" works on features, and "auto" chooses.
    max_evaluations: the most evaluations of each objective.
    treated: the treated level of T, if it is not evident.
    control: the control level of T. Naming it allows up to ten arms.
    n_jobs: threads; by default, as many as the BLAS uses. Results do not depend on it.
    progress: True, False, or a function of the count of evaluations. By default, on in a terminal.
    random_state: seeds the sampler, the draws of gaps and `effect_draws`.

    After `fit`: `outcome_`, `arms_`, `horizon_`, `structures_` (each one's weight), `inference_`, `history_`
    (for one structure, the objective at each evaluation), `converged_`, `jitter_` and `notes_`.
    """

    inference_: str
    structures_: dict[str, float]
    history_: np.ndarray
    converged_: bool
    jitter_: float
    _shared_gap_model: GapModel | None = None  # Stands in for the rows, in a file without them.

    def __init__(
        self,
        *,
        outcome: str = "auto",
        kernel: str = "auto",
        objective: str = "auto",
        optimizer: Any = "lbfgs",
        inference: str = "auto",
        max_evaluations: int | None = None,
        treated: Any = None,
        control: Any = None,
        n_jobs: int | None = None,
        progress: bool | Callable[[int], None] | None = None,
        random_state: Any = None,
    ) -> None:
        self.outcome = outcome
        self.kernel = kernel
        self.objective = objective
        self.optimizer = optimizer
        self.inference = inference
        self.max_evaluations = max_evaluations
        self.treated = treated
        self.control = control
        self.n_jobs = n_jobs
        self.progress = progress
        self.random_state = random_state

    def fit(
        self,
        Y: Any,
        T: Any,
        *,
        X: Any = None,
        W: Any = None,
        event: Any = None,
        exposure: Any = None,
        clusters: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """Fit outcomes Y and treatments T, adjusting for X and W.

        With `event`, Y is the time to it or to censoring. With `exposure`, answers are per unit of that.
        `clusters` labels rows that are not independent, and `sample_weight` gives sampling weights.
        """
        roles = {"event": event, "exposure": exposure, "clusters": clusters, "sample_weight": sample_weight}
        cohort = settings.outcome_cohort(Y, T, X, W, treated=self.treated, control=self.control, **roles)
        return self._fit_cohort(cohort, self.outcome)._name_absences()

    def fit_partitions(
        self,
        data: Any,
        outcome: str,
        treatment: str,
        *,
        X: Any = None,
        W: Any = None,
        event: str | None = None,
        exposure: str | None = None,
        clusters: str | None = None,
        sample_weight: str | None = None,
    ) -> Self:
        """Fit a Dask data frame, or a Parquet file or folder, that need not fit in memory.

        The other arguments name its columns. The model uses every row, and keeps a sample as its fitted rows.
        """
        if self.inference == "exact":
            raise InputError("inference='exact' needs all the rows in memory; use fit, or inference='auto'")
        roles = {"event": event, "exposure": exposure, "clusters": clusters, "sample_weight": sample_weight}
        parts = PartitionedCohort(data, outcome, treatment, X, W, self.treated, self.control, **roles)
        if len(parts) <= partitions.SAMPLE_ROWS:
            self._fit_cohort(parts.take([np.arange(size) for size in parts.arm_sizes]), self.outcome)
        else:
            self._keep(*partitions.fit(parts, self._options(self.outcome), self._fit_core, self._threads))
            self.clusters_ = parts.cluster_levels
        return self._name_absences()

    def refit(self, cohort: Cohort) -> Self:
        """The same options, outcome type and question, fitted afresh on rows such as `cohort_.take(rows)`."""
        fresh = self._view()._fit_cohort(cohort, self.outcome_)
        pair = self._pair if cohort.levels == self.cohort_.levels else None
        return fresh._view(horizon_=self.horizon_, measure_=self.measure_, _pair=pair)

    def policy(
        self,
        columns: Any = None,
        depth: int = 2,
        cost: Any = 0,
        better: str = "higher",
        *,
        min_rows: int = 20,
    ) -> Policy:
        """A short rule for who should get which arm, with its held-out gain. It is kept as `policy_`."""
        self._fitted_rows()
        self.policy_ = learn_policy(self, columns, depth, cost, better, min_rows=min_rows)
        return self.policy_

    def linear_projection(self, covariates: Any = None, *, alpha: float = 0.05) -> pd.DataFrame:
        """The best linear summary of the effect on these covariates of the fitted rows, with intervals."""
        self._fitted_rows()
        return linear_projection(self, covariates, alpha=alpha)

    def _fit_cohort(self, cohort: Cohort, outcome: str) -> Self:
        """With gaps, one completion chooses the prior, and the posterior is the mixture over all of them."""
        options = self._options(outcome)
        draws = Draws.of(cohort, completions(cohort, options.seed, _MOST_COMPLETIONS))
        completed, roles = draws.completions(cohort), settings.roles_of(cohort)
        model = self._fit_core(next(completed), options)
        others = [model.reconditioned(rows.x, rows.arm, rows.y, roles, self._threads) for rows in completed]
        self._keep(cohort, _core.Model.pooled([model, *others]) if others else model, draws)
        return self

    def _without_rows(self) -> Self:
        cohort, shared = self._fitted_cohort(), copy(self)
        if not cohort.draws_gaps:  # Only a fit from a version-1 file does not.
            raise InputError("A model fitted by causalgp 0.1 is built on its rows; fit it again to share it")
        shared.model_ = self.model_.shareable()
        shared._shared_gap_model = self._gap_model()
        shared.cohort_ = without_rows(cohort, self.horizon_)
        shared.clusters_ = shared._gap_draws = None
        return shared

    def _gap_model(self) -> GapModel:
        return self._shared_gap_model or super()._gap_model()

    def _options(self, outcome: str) -> _core.Options:
        check_choice("objective", self.objective, _core.Tuning.__members__)
        check_choice("inference", self.inference, _core.Inference.__members__)
        options = _core.Options()
        options.outcome, options.kernel = str(outcome), settings.kernel_name(self.kernel)
        options.objective = _core.Tuning.__members__[self.objective]
        options.inference = _core.Inference.__members__[self.inference]
        options.seed = seed_of(self.random_state)
        if self.max_evaluations is not None:
            options.max_evaluations = whole_number("max_evaluations", self.max_evaluations, 1)
        return options

    def _fit_core(self, cohort: Cohort, options: _core.Options) -> _core.Model:
        options.arms, roles = len(cohort.levels), settings.roles_of(cohort)
        with settings.progress_reporter(self.progress) as report:
            return _core.Model.fit(
                cohort.x, cohort.arm, cohort.y, options, roles, self._optimizer(), self._threads, report
            )

    def _optimizer(
        self,
    ) -> Callable[[_core.Objective, np.ndarray], tuple[np.ndarray, list[float], bool]] | None:
        if isinstance(self.optimizer, str):
            check_choice("optimizer", self.optimizer, ("lbfgs", "rnn", "adam"))
            if self.optimizer == "lbfgs":
                return None
        minimize = import_module("causalgp.neural.optimizers").minimize
        budget = self.max_evaluations or (
            _ADAM_EVALUATIONS if self.optimizer == "adam" else _RULE_EVALUATIONS
        )

        def run(core: _core.Objective, start: np.ndarray) -> tuple[np.ndarray, list[float], bool]:
            theta, values, converged = minimize(self.optimizer, LentObjective(core, start), budget)
            return theta, list(values), bool(converged)

        return run

    def _keep(
        self,
        cohort: Cohort,
        model: _core.Model,
        draws: Draws,
        notes: tuple[str, ...] = (),
        whole: WholeTable | None = None,
    ) -> None:
        summary, censored = model.summary, cohort.event is not None
        self.horizon_, self.measure_ = (
            (default_horizon(cohort), "restricted_mean") if censored else (None, None)
        )
        self.cohort_, self.model_, self.notes_ = cohort, model, cohort.notes + notes
        self.clusters_, self._gap_draws, self._whole = cohort.cluster_levels, draws, whole
        self.policy_ = self._pair = self._shared_gap_model = None
        self.inference_ = "exact" if model.is_exact else "approximate"
        self.structures_ = dict(zip(summary.structures, summary.weights, strict=True))
        self.history_ = np.array(summary.history)
        self.converged_, self.jitter_ = summary.converged, summary.jitter

    def _name_absences(self) -> Self:
        cohort = self.cohort_
        absent = self.model_.absent_arms(cohort.x, self._threads) > 0
        many = absent.any(axis=1).sum() >= max(_FEWEST_ABSENT_ROWS, _LEAST_ABSENT_SHARE * len(cohort))
        if cause := (absence_causes(cohort, absent) if many else "") or single_causes(cohort).cause:
            self.notes_ += (
                f"Some rows have no counterpart in the other arm, so they are extrapolated: {cause}.",
            )
            warn(self.notes_[-1])
        return self
