"""The PyTorch layer: the balancing network and the learned update rule. It needs `causalgp[torch]`."""

from causalgp.errors import require

require("torch", "torch")

from causalgp.neural.autograd import ObjectiveFunction  # noqa: E402
from causalgp.neural.balancing import BalancingNet  # noqa: E402
from causalgp.neural.rule import UpdateRule  # noqa: E402
from causalgp.neural.rule_training import train_rule  # noqa: E402

__all__ = ["BalancingNet", "ObjectiveFunction", "UpdateRule", "train_rule"]
