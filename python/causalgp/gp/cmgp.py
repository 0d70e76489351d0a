"""The estimator."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, Self

import numpy as np
import pandas as pd

from causalgp import _core
from causalgp.errors import InputError, warn
from causalgp.estimate import TARGETS, Estimate, check_choice, critical_value
from causalgp.estimator import IntervalEstimator
from causalgp.gp import settings
from causalgp.gp.drivers import driver_table
from causalgp.gp.objective import RecordedObjective
from causalgp.gp.partitions import fit_partitions
from causalgp.inputs import Cohort, row_mask
from causalgp.inputs.partitioned import PartitionedCohort
from causalgp.schema import saved
from causalgp.separation import single_causes

_LEARNED_RULE_EVALUATIONS = 60


@saved("CMGP")
class CMGP(IntervalEstimator):
    """A causal multi-task Gaussian process: individual effects with credible intervals.

    kernel: "auto" averages a few structures. "lmc" is the paper's model, "separate" a GP per arm, and a sum
        such as "matern32+additive" a structure of your own.
    objective: what the hyperparameters are tuned on: "auto", "risk" (the paper's J) or "evidence".
    optimizer: "lbfgs", or with PyTorch "rnn", "adam" or an `UpdateRule`.
    inference: "auto" chooses "exact" or "approximate" by the number of rows.
    max_evaluations: the most evaluations of each structure's objective.
    treated: the treated level of T, if it is not evident.
    n_jobs: threads; by default, as many as the BLAS uses. Results do not depend on it.
    progress: True, False, or a function of the count of evaluations. By default, on in a terminal.
    random_state: picks the blocks of rows and the inducing points.

    After `fit`: `structures_` (each one's weight), `inference_`, `history_` (for one structure, the objective
    at each evaluation), `converged_`, `jitter_` and `notes_`.
    """

    model_: _core.Model
    notes_: tuple[str, ...]
    inference_: str
    structures_: dict[str, float]
    history_: np.ndarray
    converged_: bool
    jitter_: float

    def __init__(
        self,
        *,
        kernel: str = "auto",
        objective: str = "auto",
        optimizer: Any = "lbfgs",
        inference: str = "auto",
        max_evaluations: int | None = None,
        treated: Any = None,
        n_jobs: int | None = None,
        progress: bool | Callable[[int], None] | None = None,
        random_state: Any = None,
    ) -> None:
        self.kernel = kernel
        self.objective = objective
        self.optimizer = optimizer
        self.inference = inference
        self.max_evaluations = max_evaluations
        self.treated = treated
        self.n_jobs = n_jobs
        self.progress = progress
        self.random_state = random_state

    def fit(self, Y: Any, T: Any, *, X: Any = None, W: Any = None) -> Self:
        """Fit outcomes Y and treatments T, adjusting for X and W. A 0/1 outcome is taken as binary."""
        cohort = settings.outcome_cohort(Y, T, X, W, self.treated)
        return self._keep(cohort, self._fit_core(cohort))

    def fit_partitions(
        self, data: Any, outcome: str, treatment: str, *, X: Any = None, W: Any = None
    ) -> Self:
        """Fit a Dask data frame, or a Parquet file or folder, that need not fit in memory.

        The other arguments name its columns. The model uses every row, and keeps a sample as its fitted rows.
        """
        if self.inference == "exact":
            raise InputError("inference='exact' needs all the rows in memory; use fit, or inference='auto'")
        seed, threads = settings.seed_of(self.random_state), self._threads
        cohort = PartitionedCohort(data, outcome, treatment, X, W, self.treated)
        return self._keep(*fit_partitions(cohort, self._fit_core, seed, threads))

    def _fit_core(self, cohort: Cohort, total_rows: int = 0) -> _core.Model:
        """With `total_rows`, the cohort is a sample, and the model awaits its passes over all the rows."""
        check_choice("objective", self.objective, _core.Tuning.__members__)
        check_choice("inference", self.inference, _core.Inference.__members__)
        budget = (
            0
            if self.max_evaluations is None
            else settings.whole_number("max_evaluations", self.max_evaluations, 1)
        )
        options = _core.Options(
            settings.kernel_name(self.kernel),
            _core.Tuning.__members__[self.objective],
            _core.Inference.__members__[self.inference],
            budget,
            settings.seed_of(self.random_state),
            total_rows,
        )
        with settings.progress_reporter(self.progress) as report:
            return _core.Model.fit(
                cohort.x, cohort.t, cohort.y, options, self._optimizer(), self._threads, report
            )

    def _optimizer(self) -> Callable[[_core.Objective, np.ndarray], tuple[np.ndarray, list[float]]] | None:
        if isinstance(self.optimizer, str):
            check_choice("optimizer", self.optimizer, ("lbfgs", "rnn", "adam"))
            if self.optimizer == "lbfgs":
                return None
        minimize = import_module("causalgp.neural.optimizers").minimize

        def run(core: _core.Objective, start: np.ndarray) -> tuple[np.ndarray, list[float]]:
            objective = RecordedObjective(core, start)
            theta = minimize(self.optimizer, objective, self.max_evaluations or _LEARNED_RULE_EVALUATIONS)[0]
            return theta, objective.values

        return run

    def _keep(self, cohort: Cohort, model: _core.Model, notes: tuple[str, ...] = ()) -> Self:
        if cause := single_causes(cohort).cause:
            notes += (f"Some rows have no counterpart in the other arm, so they are extrapolated: {cause}.",)
            warn(notes[-1])
        summary = model.summary
        self.cohort_, self.model_, self.notes_ = cohort, model, cohort.notes + notes
        self.inference_ = "exact" if model.is_exact else "approximate"
        self.structures_ = dict(zip(summary.structures, summary.weights, strict=True))
        self.history_ = np.array(summary.history)
        self.converged_, self.jitter_ = summary.converged, summary.jitter
        return self

    def effect_table(self, X: Any = None, *, W: Any = None, alpha: float = 0.05) -> pd.DataFrame:
        """For each row: the effect, its interval, both outcomes, P(effect > 0) and an overlap flag."""
        critical_value(alpha)
        x = self._encode(X, W)
        effects = self.model_.effects(x, alpha, self._threads)
        columns = {
            "effect": effects.effect,
            "lower": effects.lower,
            "upper": effects.upper,
            "outcome_control": effects.outcomes[:, 0],
            "outcome_treated": effects.outcomes[:, 1],
            "probability_positive": effects.probability_positive,
            "outside_overlap": self.model_.outside_overlap(x, self._threads) > 0,
        }
        return pd.DataFrame(columns, index=self._index(X, W))

    def effect_draws(self, X: Any = None, *, W: Any = None, draws: int = 1000) -> np.ndarray:
        """Joint posterior draws of the rows' effects, shape (draws, m), for at most 5,000 rows."""
        x, count = self._encode(X, W), settings.whole_number("draws", draws, 1)
        return self.model_.effect_draws(x, count, settings.seed_of(self.random_state), self._threads)

    def average_effect(
        self,
        estimand: str = "ate",
        subset: Any = None,
        *,
        scale: str = "difference",
        target: str = "population",
    ) -> Estimate:
        """The mean effect over the fitted rows ("ate"), the treated ("att") or the controls ("atc").

        `subset` is a mask of the fitted rows. With target="sample" the interval is for these very rows; with
        "population" it also allows for their being a sample. A binary outcome's `scale` may be "risk_ratio"
        or "odds_ratio".
        """
        check_choice("estimand", estimand, ("ate", "att", "atc"))
        cohort = self._fitted_cohort()
        rows = np.ones(len(cohort), dtype=bool) if subset is None else row_mask(subset, cohort)
        if estimand != "ate":
            rows = rows & (cohort.t == (estimand == "att"))
        if not rows.any():
            raise InputError(f"The subset holds no {'treated' if estimand == 'att' else 'control'} row")
        means, covariance = self.group_moments(rows[:, None], target)
        return Estimate.from_arm_means(
            means,
            covariance,
            estimand=estimand,
            scale=scale,
            binary=cohort.binary,
            target=target,
            n=int(rows.sum()),
            notes=self.notes_,
        )

    def contrast(self, subset_a: Any, subset_b: Any, *, target: str = "population") -> Estimate:
        """The mean effect in one subgroup less that in another. Each is a mask of the fitted rows."""
        cohort = self._fitted_cohort()
        groups = np.column_stack(
            [row_mask(subset_a, cohort, "subset_a"), row_mask(subset_b, cohort, "subset_b")]
        )
        means, covariance = self.group_moments(groups, target)
        signs = np.array([-1, 1, 1, -1])
        stderr = np.sqrt(max(signs @ covariance @ signs, 0))
        return Estimate(
            signs @ means, stderr, "contrast", target=target, n=groups.any(axis=1).sum(), notes=self.notes_
        )

    def drivers(self) -> pd.DataFrame:
        """Each covariate's `share` in the variation of the effects, and the `effect_sd` due to it."""
        return driver_table(self._fitted_cohort(), lambda x: self._potential_outcomes(x) @ [-1, 1])

    def group_moments(self, groups: np.ndarray, target: str = "population") -> tuple[np.ndarray, np.ndarray]:
        """For masks (n, k): the moments of the groups' mean control outcomes, and then their treated ones."""
        check_choice("target", target, TARGETS)
        cohort = self._fitted_cohort()
        groups = np.column_stack([row_mask(group, cohort, "groups") for group in np.transpose(groups)])
        used = groups.any(axis=1)
        x = cohort.x if used.all() else cohort.x[used]
        weights = groups[used] / groups.sum(axis=0)
        sums = self.model_.outcome_sums(x, weights, self._threads)
        sampling = sums.sampling_covariance if target == "population" else 0
        return sums.mean, sums.covariance + sampling

    @property
    def _threads(self) -> int:
        return settings.thread_count(self.n_jobs)

    def _potential_outcomes(self, x: np.ndarray) -> np.ndarray:
        return self.model_.potential_outcomes(x, self._threads)

    def _effect_bounds(self, x: np.ndarray, alpha: float) -> tuple[np.ndarray, np.ndarray]:
        effects = self.model_.effects(x, alpha, self._threads)
        return effects.lower, effects.upper

    def _average_moments(self, x: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sums = self.model_.outcome_sums(x, weights, self._threads)
        difference = np.kron([-1, 1], np.eye(weights.shape[1]))
        return difference @ sums.mean, difference @ sums.covariance @ difference.T
