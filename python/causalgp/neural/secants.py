"""Quasi-Newton directions from recent steps, over a diagonal metric that may change at every step."""

import torch
from torch import Tensor

MEMORIES = (0, 3, 24)  # How many of the latest steps each direction uses.


class Secants:
    """The latest steps and their changes of gradient for a batch of problems, oldest first."""

    def __init__(self, like: Tensor) -> None:
        problems, parameters = like.shape
        longest = max(MEMORIES)
        self._steps = like.new_zeros(problems, longest, parameters)
        self._changes = torch.zeros_like(self._steps)
        self._used = (torch.arange(longest, 0, -1) <= torch.tensor(MEMORIES)[:, None]).to(like)

    def add(self, step: Tensor, change: Tensor) -> None:
        """A pair without positive curvature is stored as zeros, which have no effect."""
        convex = (step * change).sum(1) > 1e-4 * step.norm(dim=1) * change.norm(dim=1)
        self._steps, self._changes = (
            torch.cat([old[:, 1:], (new * convex[:, None])[:, None]], 1)
            for old, new in ((self._steps, step), (self._changes, change))
        )

    def directions(self, gradient: Tensor, diagonal: Tensor) -> Tensor:
        """H·gradient, (problems, memories, parameters), where H is the BFGS update of `diagonal`.

        This is the two-loop recursion written as two triangular solves. The latest pairs form a trailing
        block of the triangle, so one matrix serves every memory.
        """
        steps, changes = self._steps, self._changes
        products = steps @ changes.mT
        curvatures = products.diagonal(dim1=1, dim2=2)
        triangle = products.triu() + torch.diag_embed(curvatures == 0)
        gradient = gradient[:, None]
        first = torch.linalg.solve_triangular(triangle.mT, gradient @ steps.mT, upper=False, left=False)
        first = first * self._used
        scaled = diagonal * (gradient - first @ changes)
        mismatch = (curvatures[:, None] * first - scaled @ changes.mT) * self._used
        return scaled + torch.linalg.solve_triangular(triangle, mismatch, upper=True, left=False) @ steps
