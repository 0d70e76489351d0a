"""What an update rule knows about a batch of minimisations in progress."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from causalgp.errors import InputError
from causalgp.neural.autograd import Objective
from causalgp.neural.secants import Secants

KINDS = 6  # Of the core's ParameterKind.
# How far each kind may fall and rise in the first step. The first steps choose the valley: a scale that falls
# near 0 has no gradient to bring it back, and amplitudes that rise fast drive inverse lengths there.
_FIRST_LIMITS = (
    (0.02, math.inf),  # Inverse length
    (0.02, 0.1),  # Amplitude
    (math.inf, math.inf),  # Correlation
    (0.25, math.inf),  # Noise
    (math.inf, math.inf),  # Direction
    (0.02, math.inf),  # Weight
)
FEATURES = KINDS + 18
_MOMENTUM_RATES = (0.5, 0.15)
_CURVATURE_RATE = 0.3
_OLDEST_AGE = 40  # Later steps look like this one, so that long fits stay within what training has seen.


class Search:
    """Each problem's best point so far, and the history from which the next step is made.

    Tensors are float64 and (problems, parameters), padded with zeros, or else (problems, 1). No tensor
    here carries a PyTorch gradient.
    """

    def __init__(self, objectives: Sequence[Objective]) -> None:
        self._objectives = objectives
        self._sizes = [len(objective.initial_theta) for objective in objectives]
        self.theta = self._start = _padded([objective.initial_theta for objective in objectives])
        self.mask = _padded([np.ones(size) for size in self._sizes])
        self.value, self.gradient = self.evaluate(self.theta)
        if not self.value.isfinite().all():
            raise InputError("The objective is not finite at the starting point")
        self.secants = Secants(self.theta)
        self.rejections = torch.zeros_like(self.value)  # Since the last step that helped.
        self.age = 1
        self._gain = self._gain_ratio = torch.zeros_like(self.value)
        self._step = self._change = self._curvature = self._travel = torch.zeros_like(self.theta)
        self._momenta = [self.gradient.asinh()] * len(_MOMENTUM_RATES)

        kinds = _padded([objective.parameter_kinds for objective in objectives]).long()
        self.first_limits = self.theta.new_tensor(_FIRST_LIMITS)[kinds]
        sizes = [[math.log(o.n_rows / 200), math.log(len(o.initial_theta) / 30)] for o in objectives]
        problem = torch.tensor(sizes, dtype=torch.float32)[:, None].expand(-1, kinds.shape[1], -1)
        self._constants = torch.cat([functional.one_hot(kinds, KINDS).float(), problem], 2)

    def evaluate(self, theta: Tensor) -> tuple[Tensor, Tensor]:
        """Values and gradients: infinity and zeros where either is not finite."""
        values, gradients = np.full((len(theta), 1), np.inf), np.zeros(theta.shape)
        for i, (objective, size, point) in enumerate(
            zip(self._objectives, self._sizes, theta.numpy(), strict=True)
        ):
            value, gradient = objective(point[:size].copy())
            if np.isfinite(value) and np.isfinite(gradient).all():
                values[i], gradients[i, :size] = value, gradient
        return torch.from_numpy(values), torch.from_numpy(gradients)

    def try_step(self, step: Tensor) -> tuple[Tensor, Tensor]:
        """Return the values and gradients at `theta + step`, and move there where the value is lower."""
        trial = self.theta + step
        value, gradient = self.evaluate(trial)
        better = value < self.value
        self._step, self._change = step, (gradient - self.gradient) * value.isfinite()
        self.secants.add(step, self._change)
        self._curvature = self._curvature.lerp(step * self._change, _CURVATURE_RATE)
        self._travel = self._travel.lerp(step.square(), _CURVATURE_RATE)
        self._gain = (self.value - value).clamp_min(-1e4)
        promised = (step * self.gradient).sum(1, keepdim=True).abs()
        self._gain_ratio = (self._gain / (promised + 1e-12)).clamp(-2, 2)
        self._momenta = [
            momentum.lerp(gradient.asinh(), rate)
            for momentum, rate in zip(self._momenta, _MOMENTUM_RATES, strict=True)
        ]
        self.theta = torch.where(better, trial, self.theta)
        self.value = torch.where(better, value, self.value)
        self.gradient = torch.where(better, gradient, self.gradient)
        self.rejections = (self.rejections + 1) * ~better
        self.age = min(self.age + 1, _OLDEST_AGE)
        return value, gradient

    def features(self) -> Tensor:
        """(problems, parameters, FEATURES) in float32, each of order one whatever the objective's scale."""
        gradient, step = self.gradient, self._step
        varying = torch.broadcast_tensors(
            gradient.asinh() / 2,
            (30 * gradient).asinh() / 3,
            (gradient.abs() + 1e-4).log() / 3,
            *self._momenta,
            (self.theta / 2).asinh(),
            ((self.theta - self._start) / 2).asinh(),
            (10 * step).asinh() / 2,
            (10 * self._change).asinh() / 3,
            (100 * step * gradient).asinh() / 3,
            (3 * self._curvature / (self._travel + 1e-12)).asinh() / 3,
            (self._travel + 1e-8).log() / 6 + 1,
            (30 * self._gain).asinh() / 4,
            self._gain_ratio,
            self.rejections.clamp_max(2),
            step.new_tensor(math.log(self.age / 8)),
        )
        return torch.cat([self._constants, torch.stack(varying, 2).float()], 2)


def _padded(rows: Sequence[np.ndarray]) -> Tensor:
    return pad_sequence([torch.tensor(row, dtype=torch.float64) for row in rows], batch_first=True)
