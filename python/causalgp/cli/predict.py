"""`causalgp predict`: score new rows with a saved model."""

import argparse
import sys
from pathlib import Path

from causalgp.cli import options
from causalgp.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, help="a model.cgp")
    parser.add_argument("file", type=Path, help="a table with the model's covariates")
    parser.add_argument("--out", type=Path, metavar="FILE", help="a CSV file (default: standard output)")
    options.add_list(parser, "--id", "copy these to the output")
    options.add_effects(parser)
    options.add_horizon(parser, "that of the analysis")
    options.add_reading(parser)


def run(args: argparse.Namespace) -> None:
    from causalgp.files import ReadOptions, read_new_rows
    from causalgp.files.output import csv_bytes, replaced_together
    from causalgp.gp import CMGP
    from causalgp.report.effects import effect_rows, labelled, side_by_side
    from causalgp.report.rule import recommended_arms
    from causalgp.storage import load

    options.refuse_overwriting([args.model, args.file], [args.out] if args.out else [])
    model = load(args.model)
    if not isinstance(model, CMGP):
        raise InputError(f"predict needs a saved CMGP, but {args.model.name} holds {type(model).__name__}.")
    if args.horizon is not None or args.measure is not None:
        model = model.at(args.horizon, args.measure or model.measure_ or "restricted_mean")
    covariates, identifiers = read_new_rows(
        args.file, model.cohort_.encoding.columns, args.id, options.gather(ReadOptions, args)
    )
    control, *others = model.arms_
    effects = side_by_side(
        {arm: effect_rows(model.compare(arm, control), covariates, args.alpha, args.better) for arm in others}
    )
    if (arms := recommended_arms(model, covariates, args.better)) is not None:
        effects["recommended"] = arms
    content = csv_bytes(labelled(effects, identifiers))
    if args.out is None:
        sys.stdout.buffer.write(content)
        return
    with replaced_together([args.out]) as (stream,):
        stream.write(content)
    print(f"Wrote the effects of {len(covariates):,} rows to {args.out}")
