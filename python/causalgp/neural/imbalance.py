"""Distances between the two arms in a representation.

Each takes ``control`` (members, n0, width) and ``treated`` (members, n1, width) and returns (members,).
"""

import math

import torch
from torch import Tensor

_TINY = 1e-12
_SINKHORN_BLUR = 0.1  # Entropic regularisation, as a share of the representation's spread.
_SINKHORN_ROUNDS = 10


def discrepancy(control: Tensor, treated: Tensor, treated_share: float) -> Tensor:
    """The discrepancy between factual and counterfactual rows, for linear hypotheses and squared loss.

    It is the spectral norm of E[zzᵀ] for z = (Φ, t) minus the same for z = (Φ, 1 − t). With p the share
    treated and v = p·mean(treated) − (1 − p)·mean(control), that is |p − ½| + √((p − ½)² + ‖v‖²).
    """
    gap = treated_share * treated.mean(1) - (1 - treated_share) * control.mean(1)
    skew = abs(treated_share - 0.5)
    return skew + (skew**2 + gap.square().sum(1) + _TINY).sqrt()


def mmd(control: Tensor, treated: Tensor) -> Tensor:
    """The squared maximum mean discrepancy under exp(−‖a − b‖²/2), at unit spread."""
    control, treated = at_unit_spread(control, treated)

    def similarity(a: Tensor, b: Tensor) -> Tensor:
        return (-0.5 * _squared_distances(a, b)).exp().mean((1, 2))

    return similarity(control, control) + similarity(treated, treated) - 2 * similarity(control, treated)


def wasserstein(
    control: Tensor, treated: Tensor, blur: float = _SINKHORN_BLUR, rounds: int = _SINKHORN_ROUNDS
) -> Tensor:
    """The 1-Wasserstein distance at unit spread, by Sinkhorn's plan, which the gradient holds fixed."""
    cost = (_squared_distances(*at_unit_spread(control, treated)) + _TINY).sqrt()
    with torch.no_grad():
        log_plan = -cost / blur
        for _ in range(rounds):
            log_plan = log_plan.log_softmax(1).log_softmax(2)
        plan = (log_plan - math.log(cost.shape[1])).exp()
    return (plan * cost).sum((1, 2))


def at_unit_spread(control: Tensor, treated: Tensor) -> tuple[Tensor, Tensor]:
    """Centre both arms and scale them to a mean squared norm of 1, so that shrinking Φ gains nothing."""
    both = torch.cat([control, treated], 1)
    both = both - both.mean(1, keepdim=True)
    both = both * (both.square().sum(2, keepdim=True).mean(1, keepdim=True) + _TINY).rsqrt()
    return both[:, : control.shape[1]], both[:, control.shape[1] :]


def _squared_distances(a: Tensor, b: Tensor) -> Tensor:
    norms = a.square().sum(2)[:, :, None] + b.square().sum(2)[:, None, :]
    return torch.baddbmm(norms, a, b.mT, alpha=-2).clamp_min(0)
