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
    options.add_list(parser, "--id", "copy these to the output (default: those named like identifiers)")
    options.add_effects(parser)
    options.add_reading(parser)


def run(args: argparse.Namespace) -> None:
    from causalgp.files import ReadOptions, read_new_rows
    from causalgp.files.output import csv_bytes, replaced_together
    from causalgp.gp import CMGP
    from causalgp.report.effects import effect_rows, labelled
    from causalgp.storage import load

    options.refuse_overwriting([args.model, args.file], [args.out] if args.out else [])
    model = load(args.model)
    if not isinstance(model, CMGP):
        raise InputError(f"predict needs a saved CMGP, but {args.model.name} holds {type(model).__name__}.")
    covariates, identifiers = read_new_rows(
        args.file, model.cohort_.encoding.columns, args.id, options.gather(ReadOptions, args)
    )
    content = csv_bytes(labelled(effect_rows(model, covariates, args.alpha, args.better), identifiers))
    if args.out is None:
        sys.stdout.buffer.write(content)
        return
    with replaced_together([args.out]) as (stream,):
        stream.write(content)
    print(f"Wrote the effects of {len(covariates):,} rows to {args.out}")
