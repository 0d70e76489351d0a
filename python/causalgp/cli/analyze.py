"""`causalgp analyze`: from a table to effects, a saved model and a report."""

import argparse
from pathlib import Path

from causalgp.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="a CSV, TSV, Excel, Parquet or Stata file")
    options.add_roles(parser)
    options.add_folder(parser, "causalgp-results")
    parser.add_argument("--seed", type=int, default=0, help="default: %(default)s")
    options.add_effects(parser)
    methods = parser.add_argument_group("methods")
    methods.add_argument("--kernel", default="auto", help="of the Gaussian process (default: %(default)s)")
    methods.add_argument("--jobs", type=int, metavar="N", help="its threads (default: one a core)")
    options.add_list(methods, "--squares", "add these covariates' squares to the propensity methods")
    options.add_list(methods, "--subgroups", "split the effect by these (default: its main drivers)")
    methods.add_argument(
        "--network", action="store_true", help="also fit the balancing network (needs torch)"
    )
    words = parser.add_argument_group("the report's wording")
    words.add_argument("--title", metavar="TEXT", help="the heading")
    words.add_argument("--treatment-name", metavar="TEXT", help="such as 'quitting smoking'")
    words.add_argument("--outcome-name", metavar="TEXT", help="such as 'weight gain'")
    words.add_argument("--unit", metavar="TEXT", help="of the outcome, such as kg")
    options.add_reading(parser)


def run(args: argparse.Namespace) -> None:
    from causalgp.cli.terminal import publish
    from causalgp.files import ReadOptions, Roles, read_study
    from causalgp.files.output import OUTPUT_NAMES, check_writable
    from causalgp.gp import CMGP
    from causalgp.report import Captions, analyze
    from causalgp.report.notes import collected_notes

    outputs = [args.out / name for name in OUTPUT_NAMES]
    options.refuse_overwriting([args.file], outputs)
    check_writable(outputs)
    with collected_notes() as reading_notes:
        study = read_study(args.file, options.gather(Roles, args), options.gather(ReadOptions, args))
    analysis = analyze(
        study.data,
        treatment=study.treatment,
        outcome=study.outcome,
        covariates=study.covariates,
        treated=study.treated,
        identifiers=study.identifiers,
        squares=[study.covariate(name) for name in args.squares],
        subgroups=[study.covariate(name) for name in args.subgroups],
        better=args.better,
        alpha=args.alpha,
        model=CMGP(kernel=args.kernel, n_jobs=args.jobs, random_state=args.seed),
        network=args.network,
        captions=options.gather(Captions, args),
        left_out=study.left_out,
        notes=reading_notes,
        random_state=args.seed,
    )
    publish(analysis, args.out)
