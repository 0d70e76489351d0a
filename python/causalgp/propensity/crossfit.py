"""Cross-fitting: each row is predicted by a model that never saw it, nor its cluster."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from causalgp.errors import InputError, listing
from causalgp.inputs import Cohort, deal_folds
from causalgp.options import whole_number


@dataclass(frozen=True)
class CrossFitting:
    folds: int = 5
    n_jobs: int | None = None
    random_state: int | None = 0

    def fresh(self, model: Any) -> Any:
        """An unfitted copy in which every unset seed is set, a splitter's too, so that results repeat."""
        copy = clone(model)
        for name, value in copy.get_params().items():
            if name.split("__")[-1] == "random_state" and value is None:
                copy.set_params(**{name: self.random_state})
            elif getattr(value, "random_state", 0) is None and hasattr(value, "split"):
                value.random_state = self.random_state
        return copy

    def fit(self, model: Any, cohort: Cohort, rows: np.ndarray, labels: np.ndarray) -> Any:
        """A fresh scikit-learn `model`, fitted to `labels` (n,) in these rows, with any weights."""
        fresh, options = self.fresh(model), {}
        if cohort.weights is not None and not isinstance(model, FrozenEstimator):
            options[_weight_keyword(fresh)] = cohort.weights[rows]
        return fresh.fit(features(model, cohort, rows), labels[rows], **options)

    def predict(
        self,
        fit_predict: Callable[[np.ndarray, np.ndarray], np.ndarray],
        cohort: Cohort,
        trainable: np.ndarray,
    ) -> np.ndarray:
        """Gather `fit_predict(training rows, held-out rows)`, each (m, K), over the folds: (K, n)."""
        whole_number("folds", self.folds, 2)
        fold = deal_folds(cohort, self.folds, self.random_state)
        splits = [
            (np.flatnonzero((fold != k) & trainable), np.flatnonzero(fold == k)) for k in np.unique(fold)
        ]
        fewest = min(
            np.bincount(cohort.arm[train], minlength=len(cohort.levels)).min() for train, _ in splits
        )
        if fewest < 2:
            raise InputError(
                f"Cross-fitting leaves {fewest} rows of one arm to train on in one of {self.folds} folds, "
                "and needs at least 2."
            )
        parts = Parallel(n_jobs=self.n_jobs)(delayed(fit_predict)(*split) for split in splits)
        gathered = np.empty((len(cohort.levels), len(cohort)))
        gathered[:, np.concatenate([held_out for _, held_out in splits])] = np.concatenate(parts).T
        return gathered


def features(model: Any, cohort: Cohort, rows: np.ndarray) -> np.ndarray | pd.DataFrame:
    """The encoded rows: an array, or a frame for a model that may pick the user's columns by name.

    A category that the model names comes as its labels, in place of its 0/1 columns.
    """
    parts = [model, *model.get_params().values()]
    first = model[0] if isinstance(model, Pipeline) else model
    learned = list(getattr(first, "feature_names_in_", ())) if isinstance(first, FrozenEstimator) else []
    composite = any(isinstance(part, Pipeline | ColumnTransformer) for part in parts)
    named = any(block.named for block in cohort.encoding.blocks.values())
    if not learned and (isinstance(first, FrozenEstimator) or not (composite and named)):
        return cohort.x[rows]
    picks = [step[2] for part in parts if isinstance(part, ColumnTransformer) for step in part.transformers]
    wanted = {name for pick in (learned, *picks) for name in np.ravel(pick).tolist() if isinstance(name, str)}
    frame = pd.DataFrame(cohort.x[rows], columns=list(cohort.encoding.names), copy=False)
    for column in cohort.encoding.columns:
        if column.levels and column.name in wanted:
            coded = frame[list(column.encoded_names)].to_numpy()
            codes = coded[:, 0] > 0.5 if len(column.levels) == 2 else coded.argmax(axis=1)
            frame = frame.drop(columns=list(column.encoded_names))
            frame[column.name] = np.array(column.levels, dtype=object)[codes.astype(int)]
    if absent := [name for name in learned if name not in frame]:
        raise InputError(f"The frozen model was fitted on columns that X lacks: {listing(absent)}")
    return frame[learned] if learned else frame


def _weight_keyword(model: Any) -> str:
    """The name under which the model's `fit` takes sampling weights."""
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        return f"{name}__{_weight_keyword(last)}"
    if has_fit_parameter(model, "sample_weight"):
        return "sample_weight"
    if hasattr(model, "estimator"):  # A search passes its keywords on.
        return _weight_keyword(model.estimator)
    raise InputError(f"{type(model).__name__} takes no sample_weight; choose a model that does.")
