"""`causalgp demo`: the whole analysis on the NHEFS study of quitting smoking."""

import argparse

from causalgp.cli import options

# With these, the propensity model is that of Hernán and Robins, "Causal Inference: What If", program 12.2.
_TEXTBOOK_SQUARES = ("age", "smokeintensity", "smokeyrs", "wt71")
_OUTCOMES = {
    "weight": ("wt82_71", "Does quitting smoking change weight?", "weight in 1982", "kg"),
    "death": ("death", "Does quitting smoking change the risk of death?", "death by 1992", None),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_folder(parser, "causalgp-demo")
    parser.add_argument("--outcome", choices=_OUTCOMES, default="weight", help="default: %(default)s")


def run(args: argparse.Namespace) -> None:
    from causalgp.cli.terminal import publish
    from causalgp.datasets import NHEFS_COVARIATES, load_nhefs
    from causalgp.files.output import OUTPUT_NAMES, check_writable
    from causalgp.report import Captions, analyze

    check_writable([args.out / name for name in OUTPUT_NAMES])
    outcome, title, outcome_name, unit = _OUTCOMES[args.outcome]
    analysis = analyze(
        load_nhefs().reset_index(),
        treatment="qsmk",
        outcome=outcome,
        covariates=NHEFS_COVARIATES,
        identifiers=["seqn"],
        squares=_TEXTBOOK_SQUARES,
        better="lower",
        captions=Captions(title, "quitting smoking", outcome_name, unit),
    )
    publish(analysis, args.out)
