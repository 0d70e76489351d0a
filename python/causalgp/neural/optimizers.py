"""Minimise a CMGP objective with a learned rule or with Adam."""

import math
from collections import deque
from collections.abc import Iterator
from functools import cache
from itertools import islice
from numbers import Integral

import numpy as np
import torch

from causalgp.errors import InputError
from causalgp.neural.adam import Adam
from causalgp.neural.autograd import Objective
from causalgp.neural.rule import UpdateRule
from causalgp.neural.search import Search
from causalgp.neural.threads import one_thread

# After each evaluation, without end: the best point so far and its value.
Iterates = Iterator[tuple[np.ndarray, float]]

ADAM_LEARNING_RATE = 0.2
_LEAST_GAIN = 0.02  # In the objective's units, over the optimiser's patience.
_RULE_PATIENCE, _ADAM_PATIENCE = 6, 30

_shipped_rule = cache(UpdateRule.pretrained)


def minimize(optimizer: str | UpdateRule, objective: Objective, max_evaluations: int) -> np.ndarray:
    """The best point that "rnn", "adam" or a rule finds: `initial_theta`, if nothing is better."""
    if not (isinstance(max_evaluations, Integral) and max_evaluations >= 1):
        raise InputError(f"max_evaluations must be a positive integer; got {max_evaluations!r}")
    if optimizer == "rnn":
        optimizer = _shipped_rule()
    if isinstance(optimizer, UpdateRule):
        iterates, patience = rule_iterates(optimizer, objective), _RULE_PATIENCE
    elif optimizer == "adam":
        iterates, patience = adam_iterates(objective), _ADAM_PATIENCE
    else:
        raise InputError(f"optimizer must be 'lbfgs', 'rnn', 'adam' or an UpdateRule; got {optimizer!r}")
    recent = deque([math.inf], patience + 1)
    for theta, value in islice(iterates, max_evaluations):  # noqa: B007
        recent.append(value)
        if recent[0] - value < _LEAST_GAIN:
            break
    return theta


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
