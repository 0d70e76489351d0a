"""The balancing network's cost: factual error + γ · counterfactual error + α · imbalance."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from torch import Tensor
from torch.nn import functional

from causalgp.neural.imbalance import discrepancy, mmd, wasserstein
from causalgp.neural.network import Network

LOSSES = ("likelihood", "absolute")
PENALTIES = ("mmd", "wasserstein", "discrepancy")


class Batch(NamedTuple):
    """Rows of one arm: `x` is (members, rows, columns) and the outcomes are (members, rows)."""

    x: Tensor
    y: Tensor
    neighbour_y: Tensor | None = None  # Of each row's nearest neighbour in the other arm.
    weight: Tensor | None = None  # Sampling weights, with mean 1 in the arm.


@dataclass(frozen=True)
class Cost:
    """Arms are weighted by their shares of the cohort, however many rows of each a batch holds."""

    loss: str
    binary: bool
    penalty: str
    alpha: float
    gamma: float
    treated_share: float

    @property
    def shares(self) -> tuple[float, float]:
        return 1 - self.treated_share, self.treated_share

    @property
    def needs_noise(self) -> bool:
        return self.loss == "likelihood" and not self.binary

    def error(self, predicted: Tensor, y: Tensor, weight: Tensor | None = None) -> Tensor:
        """(members,) mean error. Absolute error would drive risks to 0 or 1, so they get cross-entropy."""
        if self.binary:
            errors = functional.binary_cross_entropy_with_logits(predicted, y, reduction="none")
        else:
            errors = (predicted - y).square() if self.needs_noise else (predicted - y).abs()
        return (errors if weight is None else weight * errors).mean(1)

    def __call__(self, network: Network, batches: Sequence[Batch], error_weights: Sequence[float]) -> Tensor:
        """(members,). `batches` and `error_weights` are (control, treated)."""
        control, treated = representations = [network.represent(batch.x) for batch in batches]
        terms = []
        for arm, (batch, representation) in enumerate(zip(batches, representations, strict=True)):
            factual = self.error(network.outcome(representation, arm), batch.y, batch.weight)
            terms.append(self.shares[arm] * error_weights[arm] * factual)
            if batch.neighbour_y is not None:
                counterfactual = self.error(
                    network.outcome(representation, 1 - arm), batch.neighbour_y, batch.weight
                )
                terms.append(self.gamma * self.shares[arm] * error_weights[1 - arm] * counterfactual)
        if self.alpha:
            terms.append(self.alpha * self._imbalance(control, treated))
        return sum(terms[1:], terms[0])

    def _imbalance(self, control: Tensor, treated: Tensor) -> Tensor:
        if self.penalty == "discrepancy":
            return discrepancy(control, treated, self.treated_share)
        return (mmd if self.penalty == "mmd" else wasserstein)(control, treated)
