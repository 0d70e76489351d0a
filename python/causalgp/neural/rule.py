"""The learned update rule: a recurrent network that turns gradients into steps in log-parameters."""

from importlib.resources import as_file, files
from os import PathLike
from typing import Self
from zipfile import BadZipFile

import numpy as np
import torch
from torch import Tensor, nn

from causalgp.errors import InputError
from causalgp.neural.search import FEATURES, Search
from causalgp.neural.secants import MEMORIES
from causalgp.storage.atomic import atomic_write

_HIDDEN = 32
_LONGEST_STEP = 2.0  # No scale changes by more than a factor of e² at once.
_LOOSENING = 0.01  # Of the limits on the first steps, with the square of the step's number.
_RETREAT = 0.4  # Steps shrink by this for each rejection in a row after the first.


class UpdateRule(nn.Module):
    """One GRU cell, shared by all parameters, so that a rule fits any kernel and number of columns.

    From its state it sets a diagonal metric, which quasi-Newton updates of several memories refine; it then
    mixes their directions parameter by parameter. `UpdateRule()` is untrained.
    """

    def __init__(self, seed: int = 0) -> None:
        super().__init__()
        memories = len(MEMORIES)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self.embed = nn.Linear(FEATURES, _HIDDEN)
            self.pool = nn.Linear(_HIDDEN, _HIDDEN, bias=False)
            self.cell = nn.GRUCell(_HIDDEN, _HIDDEN)
            self.metric = nn.Linear(_HIDDEN + FEATURES, 1)
            self.mixer = nn.Sequential(
                nn.Linear(_HIDDEN + 2 * memories, _HIDDEN), nn.SiLU(), nn.Linear(_HIDDEN, memories + 1)
            )
        self.float()

    @classmethod
    def pretrained(cls) -> Self:
        """A fresh copy of the rule that `optimizer="rnn"` uses."""
        with as_file(files("causalgp.neural") / "update_rule.npz") as path:
            return cls.load(path)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read weights written by `save`. Nothing is unpickled."""
        rule = cls()
        try:
            with np.load(path, allow_pickle=False) as arrays:
                rule.load_state_dict({name: torch.from_numpy(arrays[name]) for name in rule.state_dict()})
        except (ValueError, TypeError, KeyError, RuntimeError, EOFError, BadZipFile) as error:
            raise InputError(f"{path} does not hold the weights of an update rule") from error
        if not all(weights.isfinite().all() for weights in rule.parameters()):
            raise InputError(f"{path} holds weights that are not finite")
        return rule

    def save(self, path: str | PathLike[str]) -> None:
        """Write the weights as a NumPy .npz archive. The write is atomic."""
        with atomic_write(path) as stream:
            np.savez(stream, **{name: weights.numpy() for name, weights in self.state_dict().items()})

    def forward(self, search: Search, state: Tensor | None) -> tuple[Tensor, Tensor]:
        """The next step from `search.theta`, and the new state. The first state is None."""
        features, mask = search.features(), search.mask.float()[:, :, None]
        local = nn.functional.silu(self.embed(features))
        if state is None:
            state = torch.zeros_like(local)
        pooled = (mask / mask.sum(1, keepdim=True)).mT @ (local + state)
        state = self.cell((local + self.pool(pooled)).flatten(0, 1), state.flatten(0, 1)).view_as(local)

        # For a log-parameter far from its optimum, the curvature is about the size of the gradient.
        gradient = search.gradient
        diagonal = _bounded(self.metric(torch.cat([state, features], 2)), 8).exp().mT
        directions = search.secants.directions(gradient, diagonal / (1 + gradient.abs())[:, None]).mT

        hints = torch.cat([10 * directions, 100 * directions * gradient[:, :, None]], 2).float().asinh() / 2
        shares, gain = self.mixer(torch.cat([state, hints], 2)).split([len(MEMORIES), 1], 2)
        step = -(shares.softmax(2) * _bounded(gain, 3).exp() * directions).sum(2)
        step = _RETREAT ** (search.rejections - 1).clamp_min(0) * _bounded(step, _LONGEST_STEP)

        fall, rise = (search.first_limits + _LOOSENING * (search.age - 1) ** 2).unbind(2)
        return step.clamp(-fall, rise) * search.mask, state


def _bounded(values: Tensor, limit: float) -> Tensor:
    return limit * (values / limit).tanh()
