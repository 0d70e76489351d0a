"""Train every member of the ensemble at once, each stopping on its own held-out rows."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from sklearn.neighbors import NearestNeighbors
from torch import Tensor

from causalgp.errors import InputError
from causalgp.inputs import Cohort
from causalgp.neural.adam import Adam
from causalgp.neural.cost import Batch, Cost
from causalgp.neural.network import Architecture, Network

_STEPS_PER_CHECK = 10
_LEAST_GAIN = 0.001  # In the held-out score: nats a row, or standard deviations of absolute error.
_AVERAGING_RATE = 0.05  # Averaged weights are scored and kept: they lack the noise of single steps.
_MOST_CHECKED_ROWS = 2000
_NOISE_FLOOR = 1e-4
_SPARSITY_OFFSET = 0.05  # Columns with a smaller norm than this feel the penalty as a lasso.


class Split(NamedTuple):
    """Row numbers (members, rows) of one arm."""

    training: np.ndarray
    held_out: np.ndarray


@dataclass(frozen=True)
class Schedule:
    learning_rate: float
    max_steps: int
    patience: int
    weight_decay: float
    sparsity: float


def split_arms(cohort: Cohort, members: int, holdout: float, rng: np.random.Generator) -> list[Split]:
    """Evenly spaced windows on each shuffled arm, so that all rows are held out if members · holdout ≥ 1.

    A cluster's rows stay side by side, in one order for both arms. Rows of no weight are left out.
    """
    splits, counted = [], True if cohort.weights is None else cohort.weights > 0
    places = None if cohort.clusters is None else rng.permutation(cohort.clusters.max() + 1)[cohort.clusters]
    for arm in (False, True):
        rows = rng.permutation(np.flatnonzero((cohort.t == arm) & counted))
        if places is not None:
            rows = rows[np.argsort(places[rows], kind="stable")]
        size = min(math.ceil(holdout * len(rows)), len(rows) - 1)
        rotated = np.stack([np.roll(rows, -(member * len(rows) // members)) for member in range(members)])
        splits.append(Split(rotated[:, size:], rotated[:, :size]))
    return splits


def nearest_in_other_arm(x: np.ndarray, splits: list[Split]) -> list[np.ndarray]:
    """For each arm's training rows, the nearest of the same member's training rows in the other arm."""
    return [
        np.stack(
            [
                pool[NearestNeighbors().fit(x[pool]).kneighbors(x[rows], 1, return_distance=False)[:, 0]]
                for rows, pool in zip(own.training, other.training, strict=True)
            ]
        )
        for own, other in (splits, splits[::-1])
    ]


class Batches:
    """Draws rows from both arms. The smaller arm fills at least a quarter of a batch, if it has the rows."""

    def __init__(
        self,
        x: Tensor,
        y: Tensor,
        splits: list[Split],
        neighbours: list[np.ndarray] | None,
        size: int,
        weights: np.ndarray | None = None,
    ) -> None:
        self._x, self._y = x, y
        self._weights = None if weights is None else y.new_tensor(_with_mean_one(weights, splits))
        self._rows = [torch.as_tensor(split.training, device=x.device) for split in splits]
        self._neighbour_y = [y[rows] for rows in neighbours] if neighbours else [None, None]
        counts = [rows.shape[1] for rows in self._rows]
        self.training_rows = sum(counts)
        self._sizes = [min(n, max(1, size // 4, size * n // self.training_rows)) for n in counts]
        checked = [split.held_out[:, :_MOST_CHECKED_ROWS] for split in splits]
        self.held_out = [self._batch(torch.as_tensor(rows, device=x.device), None) for rows in checked]

    def draw(self, generator: torch.Generator) -> list[Batch]:
        batches = []
        for rows, neighbour_y, size in zip(self._rows, self._neighbour_y, self._sizes, strict=True):
            members, count = rows.shape
            if size < count:
                picks = torch.randint(count, (members, size), generator=generator).to(rows.device)
                rows = rows.gather(1, picks)
                neighbour_y = None if neighbour_y is None else neighbour_y.gather(1, picks)
            batches.append(self._batch(rows, neighbour_y))
        return batches

    def _batch(self, rows: Tensor, neighbour_y: Tensor | None) -> Batch:
        x = self._x.index_select(0, rows.flatten()).unflatten(0, rows.shape)
        return Batch(
            x, self._y.take(rows), neighbour_y, None if self._weights is None else self._weights.take(rows)
        )


def _with_mean_one(weights: np.ndarray, splits: list[Split]) -> np.ndarray:
    """The weights, scaled within each arm."""
    scaled = weights.copy()
    for split in splits:
        rows = np.hstack(split)[0]
        scaled[rows] /= weights[rows].mean()
    return scaled


def train(
    architecture: Architecture,
    initial: Tensor,
    cost: Cost,
    batches: Batches,
    schedule: Schedule,
    generator: torch.Generator,
) -> tuple[Tensor, np.ndarray]:
    """Return each member's best weights, and the held-out scores (checks, members)."""
    weights = initial.clone().requires_grad_()
    averaged, best = initial.clone(), initial
    decay = architecture.matrix_mask().to(initial) * (schedule.weight_decay / batches.training_rows)
    optimizer = Adam(weights, schedule.learning_rate)
    error_weights = [1.0, 1.0]
    best_scores, scores = initial.new_full((len(initial),), math.inf), []
    record, record_step = math.inf, 0

    for step in range(1, schedule.max_steps + 1):
        network = Network(architecture, weights)
        total = cost(network, batches.draw(generator), error_weights).sum()
        if schedule.sparsity:
            norms = (network.input_matrix.square().sum(2) + 1e-8).sqrt()
            total = total + schedule.sparsity / batches.training_rows * (norms + _SPARSITY_OFFSET).log().sum()
        optimizer.step(torch.autograd.grad(total, weights)[0].addcmul_(weights.detach(), decay))
        averaged.lerp_(weights.detach(), max(_AVERAGING_RATE, 2 / (step + 1)))
        if step % _STEPS_PER_CHECK and step < schedule.max_steps:
            continue

        errors = _held_out_errors(Network(architecture, averaged), cost, batches.held_out)
        if cost.needs_noise:
            # Each arm's noise is its held-out error, so the priors loosen as the fit sharpens.
            error_weights = (0.5 / (errors.mean(1) + _NOISE_FLOOR)).tolist()
            errors = 0.5 * (errors + _NOISE_FLOOR).log()
        score = errors.new_tensor(cost.shares) @ errors
        if not score.isfinite().all():
            raise InputError(f"Training diverged at step {step}; lower learning_rate")
        scores.append(score)
        best = torch.where((score < best_scores)[:, None], averaged, best)
        best_scores = torch.minimum(score, best_scores)
        if best_scores.mean() < record - _LEAST_GAIN:
            record, record_step = float(best_scores.mean()), step
        if step - record_step >= schedule.patience:
            break
    return best, torch.stack(scores).cpu().numpy()


def _held_out_errors(network: Network, cost: Cost, held_out: list[Batch]) -> Tensor:
    """(arms, members)."""
    return torch.stack(
        [
            cost.error(network.outcome(network.represent(b.x), arm), b.y, b.weight)
            for arm, b in enumerate(held_out)
        ]
    )
