"""Default fits of small and middling cohorts, beside the peers and beside each other."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import ours
import pandas as pd
import published
from matplotlib.figure import Figure
from pages import SEED, Table, geometric_mean
from peers import fit_peer
from sklearn.ensemble import HistGradientBoostingRegressor
from threadpoolctl import threadpool_limits

from causalgp.datasets import Sample, draw_scenario
from causalgp.metrics import root_pehe
from timings.clock import seconds, timed
from timings.cohorts import OUTCOMES, draw, fit_forest


def _boost_each_arm(sample: Sample) -> None:
    for arm in (0, 1):
        HistGradientBoostingRegressor(random_state=0).fit(
            sample.x[sample.t == arm], sample.y[sample.t == arm]
        )


def _plot(frame: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(7.6, 3.2), layout="constrained")
    for axes, (outcome, rows) in zip(
        figure.subplots(1, 2, sharey=True), frame.groupby("Outcome", sort=False), strict=True
    ):
        for column in ("causalgp (s)", "Boosting (s)"):
            axes.loglog(rows.Rows, rows[column], "o-", label=column.removesuffix(" (s)"), markersize=3)
        axes.set(title=outcome, xlabel="Rows", ylabel="Seconds to fit")
        axes.legend()
    return figure


def boosting(_: Path | None) -> Table:
    """The default fit beside two boosted regressions, from 500 to 100,000 rows"""
    rows = []
    for outcome in ("Continuous", "Binary"):
        for n in (500, 1500, 5000, 20_000, 100_000):
            sample = draw(OUTCOMES[outcome], n)
            own, theirs = seconds(ours.fit, sample), seconds(_boost_each_arm, sample)
            rows.append(
                {
                    "Outcome": outcome,
                    "Rows": n,
                    "causalgp (s)": own,
                    "Boosting (s)": theirs,
                    "Ratio": own / theirs,
                }
            )
    frame = pd.DataFrame(rows)
    return Table(frame, f"The ratio's geometric mean is **{geometric_mean(frame.Ratio):.2f}**.", _plot(frame))


def peers(data: Path | None) -> Table:
    """Fit and intervals on one thread, beside dbarts and grf's forests"""
    cases = [
        ("`grf_type1`, censored", "grf", draw_scenario("grf_type1", seed=SEED)),
        ("`cured_fraction`, censored", "grf", draw_scenario("cured_fraction", seed=SEED)),
        ("`doses`, four arms", "grf", draw_scenario("doses", seed=SEED)),
        ("`two_classes`, six arms", "grf", draw_scenario("two_classes", seed=SEED)),
        ("`within_clusters`", "grf", draw_scenario("within_clusters", seed=SEED)),
    ]
    if data:
        cases.insert(0, ("ACIC 2016's first instance", "BART", published.acic(data, 0)[0]))
    rows = []
    for name, peer, sample in cases:
        with threadpool_limits(1):
            own = min(ours.answer(sample).seconds for _ in range(2))
        theirs = fit_peer(peer, sample).seconds
        rows.append(
            {
                "Cohort": name,
                "Rows": len(sample.y),
                "Peer": peer,
                "causalgp (s)": own,
                "Peer (s)": theirs,
                "Times faster": theirs / own,
            }
        )
    return Table(pd.DataFrame(rows))


def with_sampling(sample: Sample) -> dict[str, Sample]:
    """The same rows in clusters of ten, with weights, and with a third of a confounder missing."""
    rng, n = np.random.default_rng(SEED), len(sample.y)
    clusters, gappy = rng.permutation(n) // 10, sample.x.copy()
    gappy[rng.random(n) < 1 / 3, 0] = np.nan
    return {
        "Clusters": replace(
            sample, y=sample.y + rng.normal(0, 0.5, n)[clusters], keywords={"clusters": clusters}
        ),
        "Weights": replace(sample, keywords={"sample_weight": rng.lognormal(0, 0.6, n)}),
        "Gaps": replace(sample, x=gappy),
    }


def sampling(_: Path | None) -> Table:
    """Clusters, weights and gaps over a plain fit"""

    def fit_and_average(sample: Sample) -> float:
        return seconds(lambda: ours.fit(sample).average_effect())

    rows = []
    for n in (1200, 100_000):
        sample = draw("thresholds", n)
        plain = fit_and_average(sample)
        ratios = {name: fit_and_average(other) / plain for name, other in with_sampling(sample).items()}
        rows.append({"Rows": n, "Plain (s)": plain, **ratios})
    return Table(pd.DataFrame(rows))


def shapes(_: Path | None) -> Table:
    """Tiny, lopsided and wide cohorts, beside EconML's forest"""
    rows = []
    for design, n, columns in (
        ("smooth", 100, 10),
        ("small_arm", 1500, 15),
        ("smooth", 2000, 50),
        ("smooth", 2000, 500),
    ):
        sample, row = draw(design, n, columns), {"Design": f"`{design}`", "Rows": n, "Columns": columns}
        for name, fit in (("causalgp", ours.fit), ("EconML", fit_forest)):
            row[f"{name} (s)"], model = timed(fit, sample)
            row[f"{name}'s √PEHE"] = root_pehe(model.effect(sample.x), sample.effect)
        rows.append(row)
    return Table(pd.DataFrame(rows))
