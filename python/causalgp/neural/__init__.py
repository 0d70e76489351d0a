"""The PyTorch layer: the balancing network and the learned update rule. It needs `causalgp[torch]`."""

from causalgp.errors import require

require("torch", "torch")

from causalgp.neural.balancing import BalancingNet  # noqa: E402

__all__ = ["BalancingNet"]
