"""`causalgp analyze`: from a table to effects, a saved model and a report."""

import argparse
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING

from causalgp.cli import options

if TYPE_CHECKING:
    from causalgp.report import Analysis


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="a CSV, TSV, Excel, Parquet or Stata file")
    parser.add_argument("--treatment", required=True, metavar="COLUMN", help="has two values")
    parser.add_argument("--outcome", required=True, metavar="COLUMN", help="a number, or yes/no")
    parser.add_argument("--treated", metavar="VALUE", help="the treated value, unless evident (1, yes, true)")
    parser.add_argument(
        "--out", type=Path, default=Path("causalgp-results"), metavar="FOLDER", help="default: %(default)s"
    )
    parser.add_argument("--title", help="the report's heading")
    parser.add_argument("--seed", type=int, default=0, help="default: %(default)s")
    options.add_effects(parser)
    columns = parser.add_argument_group("covariates", "Use only what was measured before the treatment.")
    options.add_list(columns, "--covariates", "adjust for these alone (default: all other columns)")
    options.add_list(columns, "--exclude", "leave these out")
    options.add_list(columns, "--id", "leave these out, and copy them to effects.csv")
    options.add_list(columns, "--keep", "adjust for these, though they look like identifiers")
    options.add_list(columns, "--categorical", "read these as labels, exactly as spelled")
    options.add_reading(parser)


def run(args: argparse.Namespace) -> None:
    from causalgp.errors import warn
    from causalgp.files import ReadOptions, Roles, read_study
    from causalgp.report import OUTPUTS, analyze
    from causalgp.report.notes import collected_notes
    from causalgp.report.outputs import check_writable

    outputs = [args.out / name for name in OUTPUTS]
    options.refuse_overwriting([args.file], outputs)
    check_writable(outputs)
    with collected_notes() as reading_notes:
        study = read_study(args.file, options.gather(Roles, args), options.gather(ReadOptions, args))
    analysis = analyze(
        study.data.set_axis(range(1, len(study.data) + 1)),
        treatment=study.treatment,
        outcome=study.outcome,
        covariates=study.covariates,
        identifiers=study.identifiers,
        treated=args.treated,
        better=args.better,
        alpha=args.alpha,
        title=args.title,
        left_out=study.left_out,
        notes=reading_notes,
        random_state=args.seed,
    )
    for note in analysis.notes:
        warn(note)
    publish(analysis, args.out)


def publish(analysis: "Analysis", folder: Path) -> None:
    """Write the outputs, then print the answer."""
    from causalgp.report.wording import answer, covariate_sentence

    analysis.write(folder)
    for paragraph in (analysis.title, *answer(analysis), covariate_sentence(analysis)):
        print(textwrap.fill(paragraph, 100), end="\n\n")
    print(f"Report: {folder / 'report.html'}\nBeside it: effects.csv, summary.json, model.cgp")
