"""What a fitted model is asked, beside EconML's causal forest where that can answer too."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import joblib
import ours
import pandas as pd
from pages import SEED, Table

import causalgp as cg
from causalgp.metrics import root_pehe
from timings.clock import seconds, timed
from timings.cohorts import OUTCOMES, draw, fit_forest

QUERIES = 20_000
MOST_EXACT_ROWS = 2000  # Where a named kernel changes its inference; the default should show no step.


def intervals(_: Path | None) -> Table:
    """20,000 intervals for each kind of outcome over EconML's"""
    sizes = (700, MOST_EXACT_ROWS, MOST_EXACT_ROWS + 1)
    queries = {design: draw(design, QUERIES, seed=SEED + 1) for design in OUTCOMES.values()}
    forests = {
        n: seconds(fit_forest(draw("smooth", n)).effect_interval, queries["smooth"].x) for n in sizes[:2]
    }
    rows = []
    for outcome, design in OUTCOMES.items():
        whole, new = draw(design, sizes[-1]), queries[design]
        for n in sizes:
            sample = whole.take(slice(n))
            fitting, model = timed(ours.fit, sample)
            # The first call counts, since it pays for whatever a model keeps for later ones.
            own = seconds(ours.intervals, model, sample, new.x, most_rounds=1) / (new.effect.size / QUERIES)
            error = root_pehe(ours.effects(model, sample, new.x[:2000])[0], new.effect[:2000])
            rows.append(
                {
                    "Outcome": outcome,
                    "Fitted rows": n,
                    "Fit (s)": fitting,
                    "Intervals (s)": own,
                    "Over the forest's": own / forests[min(n, MOST_EXACT_ROWS)],
                    "√PEHE": error,
                }
            )
    return Table(
        pd.DataFrame(rows),
        f"The forest takes {' and '.join(f'{each:.2f} s after {n:,} rows' for n, each in forests.items())}.",
    )


def round_trip(model: Any) -> None:
    with TemporaryDirectory() as folder:
        path = Path(folder) / "model"
        if hasattr(model, "save"):
            model.save(path)
            cg.load(path)
        else:
            joblib.dump(model, path)
            joblib.load(path)


_SHARED = {
    "One row's effect and interval": lambda model, x: (model.effect(x[:1]), model.effect_interval(x[:1])),
    "The average of 500 new rows": lambda model, x: model.ate_interval(x),
    "Save and load": lambda model, x: round_trip(model),
}
_OWN = {
    "`average_effect`": lambda model, x: model.average_effect(),
    "`contrast`": lambda model, x: model.contrast(model.cohort_.t, ~model.cohort_.t),
    "`drivers`": lambda model, x: model.drivers(),
    "1,000 draws at 500 rows": lambda model, x: model.effect_draws(x),
    "`linear_projection`": lambda model, x: model.linear_projection(model.cohort_.x[:, :3]),
    "`policy`, depth 2": lambda model, x: model.policy(),
}


def other_answers(_: Path | None) -> Table:
    """Every other answer, in milliseconds"""
    columns = {}
    for design, n in (("smooth", 1000), ("binary", 1000), ("smooth", 20_000)):
        sample, x = draw(design, n), draw(design, 500, seed=SEED + 1).x
        model = ours.fit(sample)
        columns[f"`{design}`, {n:,} rows"] = {
            k: seconds(ask, model, x) for k, ask in (_SHARED | _OWN).items()
        }
    forest = fit_forest(draw("smooth", 1000))
    columns["EconML, 1,000 rows"] = {name: seconds(ask, forest, x) for name, ask in _SHARED.items()}
    return Table((1000 * pd.DataFrame(columns)).rename_axis("Milliseconds for").reset_index())
