"""`causalgp demo`: the whole analysis on the NHEFS study of quitting smoking."""

import argparse
from typing import Any

from causalgp.cli import options
from causalgp.cli.flags import with_flags

# With these, the propensity model is that of Hernán and Robins, "Causal Inference: What If", program 12.2.
_TEXTBOOK_SQUARES = ("age", "smokeintensity", "smokeyrs", "wt71")
# The options of `analyze`, then what quitting may change, the outcome's name and its unit.
_OUTCOMES: dict[str, tuple[dict[str, Any], str, str, str | None]] = {
    "weight": ({"outcome": "wt82_71"}, "weight", "weight in 1982", "kg"),
    "death": ({"outcome": "death"}, "the risk of death", "death by 1992", None),
    "survival": (
        {"outcome": "months", "event": "death", "horizon": 120},
        "how long people live",
        "death",
        "months",
    ),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_folder(parser, "causalgp-demo")
    parser.add_argument("--outcome", choices=_OUTCOMES, default="weight", help="default: %(default)s")


def run(args: argparse.Namespace) -> None:
    from causalgp.cli.terminal import publish
    from causalgp.datasets import NHEFS_COVARIATES, load_nhefs, load_nhefs_survival
    from causalgp.files.output import check_writable
    from causalgp.report import Captions, analyze
    from causalgp.report.outputs import output_paths

    check_writable(output_paths(args.out))
    question, changed, outcome_name, unit = _OUTCOMES[args.outcome]
    study = load_nhefs_survival() if "event" in question else load_nhefs()
    analysis = analyze(
        study.reset_index(),
        treatment="qsmk",
        covariates=NHEFS_COVARIATES,
        identifiers=["seqn"],
        squares=_TEXTBOOK_SQUARES,
        captions=Captions(f"Does quitting smoking change {changed}?", "quitting smoking", outcome_name, unit),
        reword=with_flags,
        **question,
    )
    publish(analysis, args.out)
