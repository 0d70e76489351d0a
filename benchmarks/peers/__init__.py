"""Other libraries' answers for a `Sample`, on one thread.

They are kept in .benchmarks/peers under a hash of the data. Delete a peer's folder there after upgrading it
or changing its settings.
"""

import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import joblib
import numpy as np
import pandas as pd
from pages import UNCOMMITTED
from threadpoolctl import threadpool_limits

from causalgp.datasets import Sample
from causalgp.experiments.methods import METHODS, from_draws, sample_bcf
from peers.aipw import cross_fitted_aipw
from peers.answer import Answer
from peers.r_session import fit_in_r

CACHE = UNCOMMITTED / "peers"


def as_numbers(x: np.ndarray | pd.DataFrame) -> np.ndarray:
    """Categories become indicators. A date becomes its day, its day of the year and its day of the week."""
    table = pd.DataFrame(x)
    dates = table.select_dtypes("datetime")
    parts = [pd.get_dummies(table.drop(columns=dates.columns))]
    for _, date in dates.items():
        parts += [(date - date.min()).dt.days, date.dt.day_of_year, date.dt.day_of_week]
    return np.column_stack([part.to_numpy(float) for part in parts])


def _for_peers(sample: Sample) -> Sample:
    """No peer takes an exposure, so they get each row's rate, weighted by its exposure where they can be."""
    sample = replace(sample, x=as_numbers(sample.x), y=np.asarray(sample.y, float))
    if (exposure := sample.keywords.get("exposure")) is None:
        return sample
    return replace(sample, y=sample.y / exposure, keywords={"sample_weight": exposure})


def _from_experiments(method: str, sample: Sample) -> Answer:
    effect, interval = METHODS[method].predict(sample.y, sample.t.astype(float), sample.x, sample.x, 0)
    return Answer(np.array([effect, *interval]))


def _bcf_with_random_effects(sample: Sample) -> Answer:
    groups = sample.keywords["clusters"].astype(np.int32)
    mixed = pd.Series(sample.t).groupby(groups).nunique().max() > 1
    effects = {"model_spec": "intercept_plus_treatment" if mixed else "intercept_only"}
    model = sample_bcf(
        sample.y, sample.t, sample.x, 0, rfx_group_ids_train=groups, random_effects_params=effects
    )
    own = model.predict(sample.x, np.ones(len(groups)), rfx_group_ids=groups, terms="cate").squeeze()
    # The random slopes may share a level with the forest, so a new cluster gets their mean.
    forest = model.tau_hat_train.squeeze()
    effect, interval = from_draws(forest + (own - forest).mean(axis=0))
    return Answer(np.array([effect, *interval]), in_cluster=own.mean(axis=1))


PEERS: dict[str, Callable[[Sample], Answer]] = {
    "BART": partial(fit_in_r, "bart"),
    "BCF": partial(_from_experiments, "bcf"),
    "EconML": partial(_from_experiments, "causal-forest"),
    "grf": partial(fit_in_r, "grf"),
    "stochtree": _bcf_with_random_effects,
    "AIPW": cross_fitted_aipw,
}


def fit_peer(name: str, sample: Sample) -> Answer:
    """Fits now, whatever is kept."""
    sample = _for_peers(sample)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        start = time.process_time()
        answer = PEERS[name](sample)
    return answer if answer.seconds is not None else replace(answer, seconds=time.process_time() - start)


def peer_answer(name: str, sample: Sample) -> Answer:
    seen = _for_peers(sample)
    # Single precision keeps the key the same where libraries differ in the last digit.
    data = [
        np.asarray(part, np.float32, order="C") for part in (seen.y, seen.t, seen.x, *seen.keywords.values())
    ]
    path = CACHE / name / f"{joblib.hash(([part.tobytes() for part in data], seen.horizon))}.npz"
    if not path.exists():
        fields = {key: value for key, value in vars(fit_peer(name, sample)).items() if value is not None}
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez(partial_file := path.with_suffix(".part.npz"), **fields)
        partial_file.replace(path)
    with np.load(path) as fields:
        return Answer(**{key: value[()] for key, value in fields.items()})
