"""A CMGP objective as a differentiable PyTorch function."""

from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable


class Objective(Protocol):
    """What the optimisers need of `causalgp.Objective`."""

    @property
    def initial_theta(self) -> np.ndarray: ...

    @property
    def parameter_kinds(self) -> np.ndarray: ...

    @property
    def n_rows(self) -> int: ...

    def __call__(self, theta: np.ndarray) -> tuple[float, np.ndarray]: ...


class ObjectiveFunction(torch.autograd.Function):
    """`ObjectiveFunction.apply(theta, objective)` is the objective's value, with theta's type and device.

    Its backward pass uses the core's analytic gradient, so there are no second derivatives.
    """

    @staticmethod
    def forward(ctx: Any, theta: Tensor, objective: Objective) -> Tensor:
        value, gradient = objective(theta.detach().to("cpu", torch.float64).numpy())
        ctx.save_for_backward(theta.new_tensor(gradient))
        return theta.new_tensor(value)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, None]:
        return upstream * ctx.saved_tensors[0], None
