"""An ensemble of representation and outcome layers, evaluated together by batched products."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor
from torch.nn import functional

from causalgp.schema import saved

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "silu": functional.silu,
    "elu": functional.elu,
    "relu": functional.relu,
}
HEADS = ("per_arm", "shared")


@saved("BalancingNet.Architecture")
@dataclass(frozen=True)
class Architecture:
    """Hidden widths. `heads` is "per_arm" for h₀(Φ) and h₁(Φ), or "shared" for one h(Φ, t)."""

    columns: int
    representation: tuple[int, ...]
    outcome: tuple[int, ...]
    heads: str
    activation: str

    @property
    def layer_shapes(self) -> list[tuple[int, int]]:
        """(inputs, outputs) of Φ's layers, then of each head's."""
        shared = self.heads == "shared"
        head = list(pairwise((self.representation[-1] + shared, *self.outcome, 1)))
        return [*pairwise((self.columns, *self.representation)), *head, *([] if shared else head)]

    def initial_weights(self, members: int, generator: torch.Generator) -> Tensor:
        """(members, parameters), in float32: each layer's matrix, then its bias."""
        parts = []
        for inputs, outputs in self.layer_shapes:
            matrix = torch.randn(members, inputs * outputs, generator=generator, dtype=torch.float32)
            parts += [matrix / inputs**0.5, matrix.new_zeros(members, outputs)]
        return torch.cat(parts, 1)

    def matrix_mask(self) -> Tensor:
        """(parameters,): true for all but the biases."""
        return torch.cat([torch.arange(i * o + o) < i * o for i, o in self.layer_shapes])


class Network:
    """A view of flat weights (members, parameters) as layers. Inputs are (members, rows, width)."""

    def __init__(self, architecture: Architecture, weights: Tensor) -> None:
        shapes = architecture.layer_shapes
        parts = weights.split([size for inputs, outputs in shapes for size in (inputs * outputs, outputs)], 1)
        layers = [
            (matrix.unflatten(1, shape), bias.unsqueeze(1))
            for shape, matrix, bias in zip(shapes, parts[::2], parts[1::2], strict=True)
        ]
        depth, head_depth = len(architecture.representation), len(architecture.outcome) + 1
        self._representation = layers[:depth]
        self._heads = layers[depth : depth + head_depth], layers[-head_depth:]
        self._shared = architecture.heads == "shared"
        self._activation = ACTIVATIONS[architecture.activation]

    @property
    def input_matrix(self) -> Tensor:
        """(members, columns, width)."""
        return self._representation[0][0]

    def represent(self, x: Tensor) -> Tensor:
        for matrix, bias in self._representation:
            x = self._activation(torch.baddbmm(bias, x, matrix))
        return x

    def outcome(self, representation: Tensor, arm: int) -> Tensor:
        """(members, rows): the standardised outcome in `arm`, or its log odds."""
        hidden = functional.pad(representation, (0, 1), value=arm) if self._shared else representation
        *inner, (last_matrix, last_bias) = self._heads[arm]
        for matrix, bias in inner:
            hidden = self._activation(torch.baddbmm(bias, hidden, matrix))
        return torch.baddbmm(last_bias, hidden, last_matrix).squeeze(2)
