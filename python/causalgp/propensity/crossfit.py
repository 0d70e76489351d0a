"""Cross-fitting: each row is predicted by a model that never saw it, nor its cluster."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import clone

from causalgp.errors import InputError
from causalgp.propensity.checks import check_count


@dataclass(frozen=True)
class CrossFitting:
    folds: int = 5
    n_jobs: int | None = None
    random_state: int | None = 0
    clusters: np.ndarray | None = None

    def fresh(self, model: Any) -> Any:
        """An unfitted copy in which every unset seed is set, so that results repeat."""
        copy = clone(model)
        unseeded = [
            name
            for name, value in copy.get_params().items()
            if name.split("__")[-1] == "random_state" and value is None
        ]
        return copy.set_params(**dict.fromkeys(unseeded, self.random_state))

    def assign(self, t: np.ndarray) -> np.ndarray:
        """A fold for each row. Rows, or whole clusters, are dealt out at random and evenly within arms."""
        check_count("folds", self.folds, minimum=2)
        unit = np.arange(len(t)) if self.clusters is None else self.clusters
        treated_share = np.bincount(unit, t) / np.bincount(unit)
        shuffled = np.random.default_rng(self.random_state).permutation(len(treated_share))
        dealt = shuffled[np.argsort(treated_share[shuffled], kind="stable")]
        fold = np.empty(len(dealt), dtype=np.int64)
        fold[dealt] = np.arange(len(dealt)) % self.folds
        return fold[unit]

    def predict(
        self,
        fit_predict: Callable[[np.ndarray, np.ndarray], np.ndarray],
        t: np.ndarray,
        trainable: np.ndarray | bool = True,
    ) -> np.ndarray:
        """Gather `fit_predict(training rows, held-out rows)` over the folds, in row order."""
        fold = self.assign(t)
        splits = [
            (np.flatnonzero((fold != k) & trainable), np.flatnonzero(fold == k)) for k in np.unique(fold)
        ]
        fewest = min(np.bincount(t[train], minlength=2).min() for train, _ in splits)
        if fewest < 2:
            raise InputError(
                f"Cross-fitting leaves {fewest} rows of one arm to train on in one of {self.folds} folds, "
                "and needs at least 2."
            )
        parts = Parallel(n_jobs=self.n_jobs)(delayed(fit_predict)(*split) for split in splits)
        return np.concatenate(parts)[np.argsort(np.concatenate([held_out for _, held_out in splits]))]
