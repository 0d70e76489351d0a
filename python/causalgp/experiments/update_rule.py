"""Train the shipped update rule: `python -m causalgp.experiments.update_rule OUT.npz`."""

import argparse
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from causalgp.datasets import DESIGNS, simulate
from causalgp.gp import Objective
from causalgp.neural import UpdateRule, train_rule

# Kept out of training, so that the rule can be judged on surfaces that it has never met.
UNSEEN_DESIGNS = ("interactions", "skewed", "thresholds", "weak_signals")
KERNELS = (
    "lmc",
    "lmc",
    "lmc",
    "separate",
    "rbf",
    "matern32+additive",
    "matern52+additive+effect",
    "matern52+index",
    "terms+additive",
)
_TRAINING_DESIGNS = [name for name, spec in DESIGNS.items() if name not in UNSEEN_DESIGNS and not spec.binary]
_LARGE_SHARE = 0.08  # An evaluation's cost is cubic in rows, so most cohorts are small.


def random_objective(
    rng: np.random.Generator,
    designs: Sequence[str],
    rows: tuple[int, int],
    columns: tuple[int, int],
    kernel: str,
    kind: str,
) -> Objective:
    """An objective on a simulated cohort whose size, width and noise level are log-uniform."""
    n, d, noise = (math.exp(rng.uniform(*np.log(span))) for span in (rows, columns, (0.1, 1.5)))
    while True:
        data = simulate(str(rng.choice(designs)), round(n), round(d), int(rng.integers(2**32)))
        if np.bincount(data.t, minlength=2).min() >= 5:
            break
    expected = np.where(data.t, data.mu1, data.mu0)
    y = expected + noise * (data.y - expected)
    return Objective(y, data.t, X=data.x, kernel=kernel, kind=kind, n_jobs=1)


def training_objectives(count: int, seed: int) -> list[Objective]:
    rng = np.random.default_rng(seed)
    return [
        random_objective(
            rng,
            _TRAINING_DESIGNS,
            (200, 600) if rng.random() < _LARGE_SHARE else (60, 200),
            (2, 40),
            KERNELS[number % len(KERNELS)],
            str(rng.choice(["risk", "evidence"])),
        )
        for number in range(count)
    ]


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Train the update rule from random weights.")
    parser.add_argument("out", type=Path, help="the .npz file to write")
    parser.add_argument("--problems", type=int, default=900, help="default: %(default)s")
    parser.add_argument("--unrolls", type=int, default=900, help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=0, help="default: %(default)s")
    args = parser.parse_args(argv)
    if not args.out.parent.is_dir():
        parser.error(f"{args.out.parent} is not a folder")
    objectives, rule = training_objectives(args.problems, args.seed), UpdateRule(args.seed)
    options = {"unrolls": args.unrolls, "learning_rate": 0.007, "seed": args.seed, "progress": True}
    train_rule(objectives, rule, **options).save(args.out)


if __name__ == "__main__":
    main()
