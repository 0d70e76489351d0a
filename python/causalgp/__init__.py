"""Individual treatment effects with credible intervals, from observational data.

Names load on first use, so importing the package costs no torch, matplotlib or scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from causalgp import datasets as datasets
    from causalgp import metrics as metrics
    from causalgp.errors import CausalWarning as CausalWarning
    from causalgp.errors import InputError as InputError
    from causalgp.estimate import Estimate as Estimate
    from causalgp.gp import CMGP as CMGP
    from causalgp.gp import Objective as Objective
    from causalgp.neural import BalancingNet as BalancingNet
    from causalgp.policy import Policy as Policy
    from causalgp.policy import PolicyTree as PolicyTree
    from causalgp.propensity import AIPW as AIPW
    from causalgp.propensity import IPTW as IPTW
    from causalgp.propensity import CovariateAdjustment as CovariateAdjustment
    from causalgp.propensity import NearestNeighbors as NearestNeighbors
    from causalgp.propensity import PropensityMatching as PropensityMatching
    from causalgp.propensity import Stratification as Stratification
    from causalgp.propensity import balance as balance
    from causalgp.propensity import match as match
    from causalgp.propensity import table_one as table_one
    from causalgp.storage import load as load

__version__ = "0.2.0"

_SUBMODULES = ("datasets", "metrics")
_EXPORTS = {
    "errors": ("CausalWarning", "InputError"),
    "estimate": ("Estimate",),
    "gp": ("CMGP", "Objective"),
    "neural": ("BalancingNet",),
    "policy": ("Policy", "PolicyTree"),
    "propensity": (
        "AIPW",
        "IPTW",
        "CovariateAdjustment",
        "NearestNeighbors",
        "PropensityMatching",
        "Stratification",
        "balance",
        "match",
        "table_one",
    ),
    "storage": ("load",),
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}

# A star import must work without the torch extra.
__all__ = [*_SUBMODULES, *(name for name, module in _HOMES.items() if module != "neural")]


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_SUBMODULES, *_HOMES})
