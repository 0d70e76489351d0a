"""Minimise a CMGP objective with a learned rule or with Adam."""

import math
from collections import deque
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
import torch

from causalgp.errors import InputError
from causalgp.neural.adam import Adam
from causalgp.neural.autograd import Objective
from causalgp.neural.rule import UpdateRule
from causalgp.neural.search import Search
from causalgp.neural.threads import one_thread
from causalgp.options import whole_number

# After each evaluation, without end: the best point so far and its value.
type Iterates = Iterator[tuple[np.ndarray, float]]

ADAM_LEARNING_RATE = 0.2
_LEAST_GAIN = 0.02  # In the objective's units, over the optimiser's patience.
_RULE_PATIENCE, _ADAM_PATIENCE = 10, 30

_shipped_rule = cache(UpdateRule.pretrained)


class Minimum(NamedTuple):
    theta: np.ndarray  # The best point seen: `initial_theta`, if nothing is better.
    values: list[float]  # At each evaluation.
    converged: bool  # False if the evaluations ran out first.


def minimize(optimizer: str | UpdateRule, objective: Objective, max_evaluations: int) -> Minimum:
    """Minimise with "rnn", "adam" or a rule, until neither it nor a step down the gradient gains more."""
    record = _Record(objective)
    budget = whole_number("max_evaluations", max_evaluations, 1)
    if optimizer == "rnn":
        optimizer = _shipped_rule()
    if isinstance(optimizer, UpdateRule):
        iterates, patience = rule_iterates(optimizer, record), _RULE_PATIENCE
    elif optimizer == "adam":
        iterates, patience = adam_iterates(record), _ADAM_PATIENCE
    else:
        raise InputError(f"optimizer must be 'lbfgs', 'rnn', 'adam' or an UpdateRule; got {optimizer!r}")
    recent: deque[float] = deque(maxlen=patience + 1)
    converged = False
    while len(record.values) < budget and not converged:
        recent.append(next(iterates)[1])
        if len(recent) > patience and recent[0] - recent[-1] < _LEAST_GAIN and len(record.values) < budget:
            converged = record.is_at_minimum()
            recent.clear()
    return Minimum(record.theta, record.values, converged)


class _Record:
    """An objective that keeps every value, and the best point."""

    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        self.initial_theta = self.theta = objective.initial_theta
        self.parameter_kinds, self.n_rows = objective.parameter_kinds, objective.n_rows
        self.values: list[float] = []
        self._lowest, self._gradient = math.inf, np.zeros(len(self.theta))

    def __call__(self, theta: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = self._objective(theta)
        self.values.append(value)
        if value < self._lowest:
            self.theta, self._lowest, self._gradient = theta.copy(), value, gradient
        return value, gradient

    def is_at_minimum(self) -> bool:
        """Whether the slope at the best point ends before it has gained much. It costs an evaluation at most.

        An optimiser also stops gaining when it circles a valley, or presses against a wall.
        """
        lowest, slope = self._lowest, float(np.linalg.norm(self._gradient))
        if slope < _LEAST_GAIN:
            return True
        # On a parabola, this step gains half its promise exactly when that is the most to gain.
        promise = 2 * _LEAST_GAIN
        value = self(self.theta - promise / slope**2 * self._gradient)[0]
        return math.isfinite(value) and lowest - value < _LEAST_GAIN


def rule_iterates(rule: UpdateRule, objective: Objective) -> Iterates:
    with one_thread():
        search, state = Search([objective]), None
    while True:
        yield search.theta[0].numpy(), float(search.value)
        with one_thread(), torch.no_grad():
            step, state = rule(search, state)
            search.try_step(step)


def adam_iterates(objective: Objective, learning_rate: float = ADAM_LEARNING_RATE) -> Iterates:
    """Where the objective is not finite, Adam returns to the best point and halves its learning rate."""
    theta = torch.tensor(objective.initial_theta, dtype=torch.float64)
    optimizer, best, lowest = Adam(theta, learning_rate), theta.numpy().copy(), math.inf
    while True:
        point = theta.numpy().copy()
        value, gradient = objective(point)
        if value < lowest:
            best, lowest = point, value
        if not math.isfinite(lowest):
            raise InputError("The objective is not finite at the starting point")
        yield best, lowest
        with one_thread():
            if math.isfinite(value):
                optimizer.step(theta.new_tensor(gradient))
            else:
                theta.copy_(torch.from_numpy(best))
                optimizer.learning_rate /= 2
