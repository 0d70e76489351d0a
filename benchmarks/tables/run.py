"""What a run was asked for, and how its fits are spread over processes, kept and scored."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import ours
import pandas as pd
from pages import ROOT, SEED, UNCOMMITTED
from peers import peer_answer
from peers.answer import Answer
from tqdm import tqdm

import causalgp as cg
from causalgp import _core
from causalgp.datasets import FAMILIES, SCENARIOS, Sample
from causalgp.metrics import coverage, root_pehe

SCORED_ROWS = slice(20_000)
# Unless a count is asked for, large cohorts are fewer: about this many rows in all.
_ROWS_IN_ALL, _LEAST_COHORTS = 3_000_000, 3


def _build() -> str:
    """Changes with any file that could change a score."""
    files = [*Path(cg.__file__).parent.rglob("*"), *(ROOT / "benchmarks").rglob("*"), Path(_core.__file__)]
    digest = hashlib.sha256()
    for path in sorted(path for path in files if path.suffix in (".py", ".so", ".npz")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


# A run of the same build resumes, or extends to more cohorts; any other build starts afresh.
kept = joblib.Memory(UNCOMMITTED / "causalgp" / _build(), verbose=0).cache


@dataclass(frozen=True)
class Run:
    designs: Sequence[str] | None = None
    rows: Sequence[int] = ()
    risks: Sequence[float] = ()
    cohorts: int | None = None
    first_seed: int = SEED
    workers: int = -1
    peers: bool = True
    data: Path | None = None
    more_designs: Path | None = None
    options: Mapping[str, Any] = field(default_factory=dict)

    def chosen(self, *usual: str) -> list[str]:
        """The designs that were asked for, or else `usual`. A family's name stands for its members."""
        asked = usual if self.designs is None else self.designs
        return [name for each in asked for name in FAMILIES.get(each, [each])]

    def size(self, design: str) -> int:
        return self.rows[0] if self.rows else SCENARIOS[design].rows

    def seeds(self, usual: int, rows: int = 1) -> range:
        count = self.cohorts or min(usual, max(_ROWS_IN_ALL // rows, _LEAST_COHORTS))
        return range(self.first_seed, self.first_seed + count)

    def spaced(self, total: int) -> list[int]:
        """Which of a published benchmark's instances to run."""
        return np.unique(np.linspace(0, total - 1, self.cohorts or total).round().astype(int)).tolist()

    @property
    def folder(self) -> Path:
        if self.data is None:
            raise SystemExit("This table needs --data FOLDER.")
        return self.data

    def grid(self, function: Callable[..., Mapping[str, Any]], **axes: Iterable[Any]) -> pd.DataFrame:
        """A row for each combination of the axes: their values, and what `function` returns for them."""
        return self.each(function, [dict(zip(axes, key, strict=True)) for key in product(*axes.values())])

    def each(self, function: Callable[..., Mapping[str, Any]], cases: list[dict[str, Any]]) -> pd.DataFrame:
        tasks = (joblib.delayed(_named_on_failure)(function, case) for case in cases)
        with joblib.parallel_config("loky", inner_max_num_threads=1):
            rows = joblib.Parallel(self.workers, return_as="generator")(tasks)
            return pd.DataFrame(tqdm(rows, total=len(cases), unit="fit", leave=False, disable=None))


def _named_on_failure(function: Callable[..., Mapping[str, Any]], case: dict[str, Any]) -> dict[str, Any]:
    """A refused cohort is counted, since leaving it out unseen would flatter the rest."""
    try:
        return {**case, "refused": 0, **function(**case)}
    except cg.InputError as error:
        print(f"Refused {case}: {error}", flush=True)
        return {**case, "refused": 1}
    except Exception as error:
        error.add_note(f"While fitting {case}")
        raise


def refusals(results: pd.DataFrame) -> str:
    count = results.refused.sum()
    return f" {count} cohorts were refused, and are left out." if count else ""


def score(answer: Answer, truth: Sample) -> dict[str, Any]:
    scores: dict[str, Any] = {"seconds": answer.seconds, "average": answer.average}
    if answer.effects is not None:
        effect, lower, upper = answer.effects
        scores |= {"error": root_pehe(effect, truth.effect), "coverage": coverage(lower, upper, truth.effect)}
        if truth.effect_in_cluster is not None:
            own = effect if answer.in_cluster is None else answer.in_cluster
            scores["error_in_cluster"] = root_pehe(own, truth.effect_in_cluster)
    if answer.average is not None:
        scores["width"] = np.mean(answer.average[2] - answer.average[1])
    return scores


@kept
def our_scores(sample: Sample, options: Mapping[str, Any]) -> dict[str, Any]:
    return score(ours.answer(sample, SCORED_ROWS, **options), sample.take(SCORED_ROWS))


def peer_scores(peer: str, sample: Sample) -> dict[str, Any]:
    return score(peer_answer(peer, sample), sample)


def covers(bounds: np.ndarray, truth: float | np.ndarray) -> float:
    return float(np.mean((bounds[1] <= truth) & (truth <= bounds[2])))
