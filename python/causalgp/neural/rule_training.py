"""Train an update rule with Adam on unrolled fits."""

import math
from collections.abc import Sequence
from copy import deepcopy
from numbers import Integral

import numpy as np
import torch
from torch import Tensor
from tqdm import trange

from causalgp.errors import InputError
from causalgp.neural.adam import Adam
from causalgp.neural.autograd import Objective
from causalgp.neural.rule import UpdateRule
from causalgp.neural.search import Search
from causalgp.neural.threads import one_thread

_BATCH = 6
_UNROLL_LENGTHS = (16, 32)
_RESOLUTION = 0.01  # Gaps to the minimum that are smaller than this hardly count.
_CREDIT = 0.85  # Later steps correct earlier ones, so a step's share in a later value fades at this rate.


def train_rule(
    objectives: Sequence[Objective],
    rule: UpdateRule | None = None,
    *,
    unrolls: int = 100,
    learning_rate: float = 5e-4,
    seed: int = 0,
    progress: bool = False,
) -> UpdateRule:
    """Return a copy of `rule` (the shipped one by default) trained on `unrolls` batches of fits."""
    if not len(objectives):
        raise InputError("Training needs at least one objective")
    if not (isinstance(unrolls, Integral) and unrolls >= 1):
        raise InputError(f"unrolls must be a positive integer; got {unrolls!r}")
    if not 0 < learning_rate < 1:
        raise InputError(f"learning_rate must lie strictly between 0 and 1; got {learning_rate!r}")
    rule = UpdateRule.pretrained() if rule is None else deepcopy(rule)
    rng = np.random.default_rng(seed)
    optimizers = {weights: Adam(weights, learning_rate) for weights in rule.parameters()}
    with one_thread(), torch.enable_grad():
        for unroll in trange(unrolls, unit="unroll", disable=not progress):
            chosen = rng.choice(len(objectives), min(_BATCH, len(objectives)), replace=False)
            length = int(rng.integers(*_UNROLL_LENGTHS, endpoint=True))
            loss = _unrolled_loss(rule, Search([objectives[i] for i in chosen]), length)
            gradients = torch.autograd.grad(loss, list(optimizers))
            norm = float(torch.stack([gradient.norm() for gradient in gradients]).norm())
            if not math.isfinite(norm):
                continue
            for optimizer, gradient in zip(optimizers.values(), gradients, strict=True):
                optimizer.learning_rate = learning_rate * (1 + math.cos(math.pi * unroll / unrolls)) / 2
                optimizer.step(gradient / max(norm, 1.0))
    return rule


def _unrolled_loss(rule: UpdateRule, search: Search, length: int) -> Tensor:
    """A stand-in for the mean over steps of log(value − lowest value + resolution), with its gradient.

    The objectives' gradients enter as constants, so no second derivative is needed.
    """
    state, moved = None, torch.zeros_like(search.theta)
    values, slopes, lowest = [], [], []
    for _ in range(length):
        step, state = rule(search, state)
        value, gradient = search.try_step(step.detach())
        values.append(value)
        lowest.append(search.value)
        slopes.append((gradient * (moved + step)).sum(1, keepdim=True))
        moved = torch.where(search.rejections == 0, _CREDIT * (moved + step), moved)
    still_to_gain = lowest[-6] - lowest[-1]  # Guessed to equal what the last five steps gained.
    return (torch.cat(slopes, 1) / (torch.cat(values, 1) - lowest[-1] + still_to_gain + _RESOLUTION)).mean()
