"""BalancingNet: outcome layers on a representation that can be made alike in both arms."""

import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from scipy.special import expit

from causalgp.averaging.checks import refuse_censoring, require_two_arms
from causalgp.errors import InputError, warn
from causalgp.estimate import Estimate, check_choice
from causalgp.estimator import EffectEstimator
from causalgp.gaps import completions
from causalgp.inputs import Cohort, make_cohort
from causalgp.neural.average import Predicted, corrected_average
from causalgp.neural.cost import LOSSES, PENALTIES, Cost
from causalgp.neural.imbalance import discrepancy, mmd, wasserstein
from causalgp.neural.network import ACTIVATIONS, HEADS, Architecture, Network
from causalgp.neural.threads import one_thread
from causalgp.neural.training import Batches, Schedule, nearest_in_other_arm, split_arms, train
from causalgp.schema import saved
from causalgp.separation import single_causes

CONFIGURATIONS: dict[str, dict[str, Any]] = {
    "default": {},
    "BNN-2-2": {
        "representation": (25, 25),
        "outcome": (25, 25),
        "heads": "shared",
        "activation": "relu",
        "loss": "absolute",
        "penalty": "discrepancy",
        "alpha": 0.1,
        "gamma": 0.1,
        "sparsity": 0.0,
        "weight_decay": 1.0,
        "members": 1,
    },
}
_PREDICTED_ROWS = 16_384
_COMPARED_ROWS = 500  # Of each arm: the distances take time and memory quadratic in rows.


@saved("BalancingNet")
class BalancingNet(EffectEstimator):
    """Individual effects from an ensemble of networks h(Φ(x), t).

    The cost is the factual error, plus `gamma` times the error against the outcome of each row's nearest
    neighbour in the other arm, plus `alpha` times the `penalty` on the imbalance of Φ. `weight_decay` and
    `sparsity` (which turns whole columns off) act as priors: their pull fades as rows are added.
    Each of the `members` stops on its own `holdout` share of both arms.

    After `fit`, `history_` has the members' held-out scores every ten steps. There are no intervals for
    individual effects.
    """

    architecture_: Architecture
    x_scaling_: np.ndarray
    y_scaling_: np.ndarray
    initial_weights_: np.ndarray
    weights_: np.ndarray
    history_: pd.DataFrame
    held_out_: np.ndarray

    def __init__(
        self,
        *,
        representation: Sequence[int] = (24,),
        outcome: Sequence[int] = (),
        heads: str = "per_arm",
        activation: str = "silu",
        loss: str = "likelihood",
        penalty: str = "discrepancy",
        alpha: float = 0.1,
        gamma: float = 0.0,
        weight_decay: float = 2.0,
        sparsity: float = 5.0,
        members: int = 5,
        holdout: float = 0.2,
        learning_rate: float = 0.01,
        batch_size: int | None = None,
        max_steps: int = 3000,
        patience: int = 100,
        device: str = "cpu",
        treated: Any = None,
        control: Any = None,
        random_state: int | None = 0,
    ) -> None:
        self.representation = representation
        self.outcome = outcome
        self.heads = heads
        self.activation = activation
        self.loss = loss
        self.penalty = penalty
        self.alpha = alpha
        self.gamma = gamma
        self.weight_decay = weight_decay
        self.sparsity = sparsity
        self.members = members
        self.holdout = holdout
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.max_steps = max_steps
        self.patience = patience
        self.device = device
        self.treated = treated
        self.control = control
        self.random_state = random_state

    @classmethod
    def named(cls, name: str, **changes: Any) -> Self:
        """A configuration by name: "BNN-2-2" of Johansson, Shalit and Sontag (2016), or "default"."""
        check_choice("name", name, CONFIGURATIONS)
        return cls(**CONFIGURATIONS[name] | changes)

    def fit(
        self,
        Y: Any,
        T: Any,
        *,
        X: Any,
        W: Any = None,
        event: Any = None,
        exposure: Any = None,
        clusters: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """Errors and averages use `sample_weight`. `clusters` are held out together.

        `event` and `exposure` are refused, as are more than two arms.
        """
        self._check_options()
        device = _usable_device(self.device)
        if exposure is not None:
            raise InputError(
                "BalancingNet cannot allow for an exposure; with exposure=, use CMGP, AIPW or IPTW."
            )
        roles = {"event": event, "clusters": clusters, "sample_weight": sample_weight}
        cohort = make_cohort(Y, T, X, W, treated=self.treated, control=self.control, **roles)
        refuse_censoring(cohort, "BalancingNet")
        require_two_arms(cohort, "BalancingNet")
        if cohort.y is None or not cohort.x.shape[1]:
            raise InputError("BalancingNet needs an outcome and at least one covariate")
        if cause := single_causes(cohort).cause:
            warn(f"Effects are extrapolated for rows with no counterpart in the other arm: {cause}")

        representation, outcome = tuple(map(int, self.representation)), tuple(map(int, self.outcome))
        architecture = Architecture(cohort.x.shape[1], representation, outcome, self.heads, self.activation)
        x = next(completions(cohort)).x
        x_scaling, y_scaling = _column_scaling(x), _outcome_scaling(cohort, self.loss == "likelihood")
        x = _standardise(x, x_scaling).astype(np.float32)
        y = _standardise(cohort.y, y_scaling[:, cohort.t.astype(int)]).astype(np.float32)
        rng = np.random.default_rng(self.random_state)
        splits = split_arms(cohort, self.members, self.holdout, rng)
        neighbours = nearest_in_other_arm(x, splits) if self.gamma else None
        treated_share = float(np.average(cohort.t, weights=cohort.weights))
        cost = Cost(self.loss, cohort.binary, self.penalty, self.alpha, self.gamma, treated_share)
        size = self.batch_size or min(max(len(cohort) // 16, 256), 512)
        schedule = Schedule(
            self.learning_rate, self.max_steps, self.patience, self.weight_decay, self.sparsity
        )
        generator = torch.Generator().manual_seed(int(rng.integers(2**63)))
        with one_thread(), torch.enable_grad():
            initial = architecture.initial_weights(self.members, generator)
            x_rows, y_rows = torch.as_tensor(x, device=device), torch.as_tensor(y, device=device)
            batches = Batches(x_rows, y_rows, splits, neighbours, size, cohort.weights)
            weights, history = train(architecture, initial.to(device), cost, batches, schedule, generator)

        self.architecture_, self.x_scaling_, self.y_scaling_ = architecture, x_scaling, y_scaling
        self.initial_weights_, self.weights_, self.history_ = initial.numpy(), weights.cpu().numpy(), history
        self.held_out_ = np.hstack([split.held_out for split in splits])
        self.cohort_ = cohort
        return self

    def average_effect(
        self, estimand: str = "ate", subset: Any = None, *, scale: str = "difference"
    ) -> Estimate:
        """A doubly robust average over the fitted rows, or those in the mask `subset`.

        Each row is predicted by the members that held it out, if any did.
        """
        cohort = self._fitted_rows()
        votes = np.zeros((len(self.weights_), len(cohort)))
        np.put_along_axis(votes, self.held_out_, 1.0, axis=1)
        votes[:, ~votes.any(0)] = 1.0
        votes /= votes.sum(0)
        predictions = (
            Predicted(
                _standardise(full.x, self.x_scaling_),
                np.einsum("mn,mna->na", votes, self._member_outcomes(full.x)),
            )
            for full in (completions(cohort) if cohort.draws_gaps else [cohort])
        )
        return corrected_average(cohort, predictions, estimand, subset, scale)

    def member_effects(self, X: Any = None, *, W: Any = None) -> np.ndarray:
        """Each member's effects, (members, m). Their spread shows instability, and is not an interval."""
        return np.diff(self._member_outcomes(self._encode(X, W)))[..., 0]

    def representation_balance(self) -> pd.DataFrame:
        """Distances between the arms in the covariates, and in Φ before and after training, over members."""
        cohort, rng = self._fitted_rows(), np.random.default_rng(0)
        samples = [rng.permutation(np.flatnonzero(cohort.t == arm))[:_COMPARED_ROWS] for arm in (0, 1)]
        with one_thread():
            covariates = [self._inputs(cohort.x[rows]) for rows in samples]
            spaces = {"covariates": [x[:1] for x in covariates]}
            for name, weights in (("before", self.initial_weights_), ("after", self.weights_)):
                spaces[name] = [self._network(weights).represent(x) for x in covariates]
            distances = [
                [discrepancy(a, b, cohort.t.mean()).mean(), mmd(a, b).mean(), wasserstein(a, b).mean()]
                for a, b in spaces.values()
            ]
        return pd.DataFrame(distances, list(spaces), ["discrepancy", "mmd", "wasserstein"], dtype=float)

    def _potential_outcomes(self, x: np.ndarray) -> np.ndarray:
        return self._member_outcomes(x).mean(0)

    def _member_outcomes(self, x: np.ndarray) -> np.ndarray:
        """(members, m, 2), computed on the CPU in float64 whatever device trained the weights."""
        outcomes = np.empty((len(self.weights_), len(x), 2))
        with one_thread():
            network = self._network(self.weights_)
            for start in range(0, len(x), _PREDICTED_ROWS):
                rows = slice(start, start + _PREDICTED_ROWS)
                representation = network.represent(self._inputs(x[rows]))
                for arm in (0, 1):
                    outcomes[:, rows, arm] = network.outcome(representation, arm).numpy()
        return expit(outcomes) if self.cohort_.binary else self.y_scaling_[0] + self.y_scaling_[1] * outcomes

    def _network(self, weights: np.ndarray) -> Network:
        return Network(self.architecture_, torch.from_numpy(weights.astype(np.float64)))

    def _inputs(self, x: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(_standardise(x, self.x_scaling_)).expand(len(self.weights_), -1, -1)

    def _check_options(self) -> None:
        choices = {"heads": HEADS, "activation": ACTIVATIONS, "loss": LOSSES, "penalty": PENALTIES}
        for name, allowed in choices.items():
            check_choice(name, getattr(self, name), allowed)
        for name, fewest in (("representation", 1), ("outcome", 0)):
            widths = getattr(self, name)
            if not (
                isinstance(widths, tuple | list) and len(widths) >= fewest and all(map(_is_count, widths))
            ):
                raise InputError(f"{name} must list the widths of layers, such as (24, 24); got {widths!r}")
        for name in (
            "members",
            "max_steps",
            "patience",
            *([] if self.batch_size is None else ["batch_size"]),
        ):
            if not _is_count(value := getattr(self, name)):
                raise InputError(f"{name} must be a positive integer; got {value!r}")
        for name in ("alpha", "gamma", "weight_decay", "sparsity"):
            if not (isinstance(value := getattr(self, name), Real) and 0 <= float(value) < math.inf):
                raise InputError(f"{name} must be a number of at least 0; got {value!r}")
        for name in ("holdout", "learning_rate"):
            if not (isinstance(value := getattr(self, name), Real) and 0 < float(value) < 1):
                raise InputError(f"{name} must lie strictly between 0 and 1; got {value!r}")
        seed = self.random_state
        if not (seed is None or (isinstance(seed, Integral) and seed >= 0)):
            raise InputError(f"random_state must be None or an integer of at least 0; got {seed!r}")


def _is_count(value: object) -> bool:
    return isinstance(value, Integral) and int(value) > 0


def _usable_device(name: str) -> torch.device:
    try:
        probe = torch.ones(1, device=name)
        probe.item()
        return probe.device
    except (RuntimeError, AssertionError, TypeError) as error:  # PyTorch asserts that it has the device.
        raise InputError(f"device={name!r} cannot be used: {error}") from error


def _standardise(values: np.ndarray, scaling: np.ndarray) -> np.ndarray:
    return (values - scaling[0]) / scaling[1]


def _column_scaling(x: np.ndarray) -> np.ndarray:
    """Centres and scales (2, d). A constant column's scale is infinite, so that no value of it counts."""
    return np.array([x.mean(0), np.where(np.ptp(x, axis=0) > 0, x.std(0), np.inf)])


def _outcome_scaling(cohort: Cohort, per_arm: bool) -> np.ndarray:
    """Centres and scales (2, arms)."""
    if cohort.binary:
        return np.array([[0.0, 0.0], [1.0, 1.0]])
    arms = [cohort.y[cohort.t == arm] if per_arm else cohort.y for arm in (0, 1)]
    return np.array([[y.mean() for y in arms], [max(y.std(), 1e-3 * cohort.y.std()) for y in arms]])
