"""The causal multi-task Gaussian process, thin over the C++ core."""

from causalgp.gp.cmgp import CMGP
from causalgp.gp.objective import Objective

__all__ = ["CMGP", "Objective"]
