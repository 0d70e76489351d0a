"""Adam for one tensor."""

import torch
from torch import Tensor
from torch.optim.adam import adam


class Adam:
    """PyTorch's fused update without `torch.optim.Adam`, which takes seconds to import the compiler."""

    def __init__(self, weights: Tensor, learning_rate: float) -> None:
        self._weights, self.learning_rate = weights.detach(), learning_rate
        self._mean, self._square = torch.zeros_like(self._weights), torch.zeros_like(self._weights)
        self._steps = weights.new_zeros((), dtype=torch.float32)

    def step(self, gradient: Tensor) -> None:
        """Update the weights in place."""
        adam(
            [self._weights],
            [gradient.contiguous()],
            [self._mean],
            [self._square],
            [],
            [self._steps],
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.99,
            lr=self.learning_rate,
            weight_decay=0.0,
            eps=1e-8,
            maximize=False,
        )
