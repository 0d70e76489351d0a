"""Cross-fitted AIPW on scikit-learn alone, as a yardstick for the width of the ATE's interval.

The score and each arm's outcome come from whichever of a linear model and boosted trees predicts better.
"""

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import scale

from causalgp.datasets import Sample
from peers.answer import Answer, with_bounds

_FOLDS = 5
_LEAST_SCORE = 0.01
_BOOSTING = {"max_iter": 40, "max_depth": 3, "learning_rate": 0.15, "min_samples_leaf": 10, "random_state": 0}
_SCORE_MODELS = (LogisticRegression(), HistGradientBoostingClassifier(**_BOOSTING))
_OUTCOME_MODELS = (RidgeCV(np.logspace(-1, 4, 6)), HistGradientBoostingRegressor(**_BOOSTING))


def _out_of_fold(
    model: BaseEstimator, x: np.ndarray, y: np.ndarray, rows: np.ndarray, folds: list
) -> np.ndarray:
    predictions = np.empty(len(y))
    for train, test in folds:
        fit = clone(model).fit(x[train[rows[train]]], y[train[rows[train]]])
        predictions[test] = fit.predict_proba(x[test])[:, 1] if is_classifier(fit) else fit.predict(x[test])
    return predictions


def cross_fitted_aipw(sample: Sample) -> Answer:
    x, t, y = scale(sample.x), sample.t, sample.y
    folds = list(StratifiedKFold(_FOLDS, shuffle=True, random_state=0).split(x, t))
    candidates = [_out_of_fold(model, x, t, np.ones(len(t), bool), folds) for model in _SCORE_MODELS]
    score = min(candidates, key=lambda each: log_loss(t, each)).clip(_LEAST_SCORE, 1 - _LEAST_SCORE)

    def arm_scores(rows: np.ndarray, chance: np.ndarray) -> np.ndarray:
        candidates = [_out_of_fold(model, x, y, rows, folds) for model in _OUTCOME_MODELS]
        expected = min(candidates, key=lambda each: mean_squared_error(y[rows], each[rows]))
        return expected + (y - expected) * (rows / chance) / np.mean(rows / chance)

    scores = arm_scores(t == 1, score) - arm_scores(t == 0, 1 - score)
    return Answer(average=with_bounds(scores.mean(), scores.std(ddof=1) / np.sqrt(len(y))))
