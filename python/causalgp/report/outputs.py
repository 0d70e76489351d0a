"""The four files of an analysis."""

import json
import math
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from causalgp import __version__
from causalgp.estimate import Estimate
from causalgp.files.output import OUTPUT_NAMES, csv_bytes, replaced_together
from causalgp.report import page, wording
from causalgp.report.analysis import Analysis
from causalgp.report.effects import estimate_row, labelled


def write_outputs(analysis: Analysis, folder: Path) -> None:
    with (
        replaced_together([folder / name for name in OUTPUT_NAMES]) as (report, effects, figures, model),
        TemporaryDirectory() as scratch,
    ):
        report.write(page.render(analysis).encode(errors="replace"))
        effects.write(csv_bytes(labelled(analysis.effects, analysis.identifiers)))
        text = json.dumps(summary(analysis), indent=2, ensure_ascii=False, allow_nan=False)
        figures.write(f"{text}\n".encode(errors="replace"))
        analysis.model.save(saved := Path(scratch) / "model.cgp")
        with saved.open("rb") as stream:
            shutil.copyfileobj(stream, model)


def summary(analysis: Analysis) -> dict[str, Any]:
    """Every finding but the individual effects, as JSON's types. What is not finite becomes null."""
    cohort, check = analysis.model.cohort_, analysis.heterogeneity
    content = {
        "causalgp": __version__,
        "title": analysis.title,
        "answer": wording.answer(analysis),
        "cautions": wording.cautions(analysis),
        "treatment": cohort.treatment_name,
        "control": cohort.levels[0],
        "treated": cohort.levels[1],
        "outcome": cohort.outcome_name,
        "binary_outcome": cohort.binary,
        "covariates": list(analysis.covariates),
        "squares": analysis.squares,
        "left_out": analysis.left_out,
        "alpha": analysis.alpha,
        "better": analysis.better,
        "seed": analysis.random_state,
        "counts": analysis.counts["rows"],
        "average_effect": analysis.average,
        "risk_ratio": analysis.risk_ratio,
        "averages": analysis.averages,
        "overlap": analysis.overlap,
        "balance": analysis.balance,
        "spread": analysis.spread,
        "drivers": analysis.drivers["share"],
        "subgroups": analysis.subgroups,
        "heterogeneity": check and vars(check),
        "e_values": None if analysis.e_values is None else analysis.e_values["e_value"],
        "placebo": analysis.placebo,
        "skipped": analysis.skipped,
        "notes": analysis.notes,
    }
    return _plain(content, analysis.alpha)


def _plain(value: Any, alpha: float) -> Any:
    match value:
        case Estimate():
            return _plain(estimate_row(value, alpha), alpha)
        case pd.DataFrame():
            return _plain(value.reset_index(drop=value.index.name is None).to_dict("records"), alpha)
        case dict() | pd.Series():
            return {str(key): _plain(item, alpha) for key, item in value.items()}
        case list():
            return [_plain(item, alpha) for item in value]
        case np.generic():
            return _plain(value.item(), alpha)
        case float() if not math.isfinite(value):
            return None
    return value
