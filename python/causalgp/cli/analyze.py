"""`causalgp analyze`: from a table to effects, a saved model and a report."""

import argparse
from pathlib import Path

from causalgp.cli import options
from causalgp.cli.flags import with_flags

_PASSED_ON = ("horizon", "measure", "estimand", "trim", "better", "cost", "alpha", "network")
_FROM_THE_STUDY = (
    "treatment", "outcome", "covariates", "treated", "control", "event", "exposure", "clusters", "weights",
    "probability", "identifiers", "left_out",
)  # fmt: skip


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", type=Path, help="a CSV (may be compressed), Excel, Parquet, Stata, SPSS or SAS file"
    )
    options.add_roles(parser)
    options.add_folder(parser, "causalgp-results")
    parser.add_argument("--keep-rows", action="store_true", help="keep the analysed rows in model.cgp")
    parser.add_argument("--seed", type=int, default=0, help="default: %(default)s")
    options.add_effects(parser)
    question = parser.add_argument_group("the question")
    question.add_argument(
        "--estimand",
        choices=["ate", "att", "atc"],
        default="ate",
        help="average over all rows, the treated or the controls (default: %(default)s)",
    )
    question.add_argument(
        "--trim", type=float, metavar="P", help="leave out rows whose chance of some arm is under P"
    )
    options.add_horizon(question, "a time that a tenth of each arm reaches")
    options.add_list(question, "--subgroups", "split the effect by these (default: its main drivers)")
    options.add_list(question, "--policy", "with --better, let the treatment rule use only these")
    question.add_argument(
        "--cost", type=float, default=0.0, help="of treating, in the effect's units, for the rule"
    )
    methods = parser.add_argument_group("methods")
    methods.add_argument(
        "--outcome-type",
        choices=["auto", "continuous", "binary", "count", "nonnegative"],
        default="auto",
        help="by default it is recognised from the data",
    )
    methods.add_argument("--kernel", default="auto", help="of the Gaussian process (default: %(default)s)")
    methods.add_argument("--jobs", type=int, metavar="N", help="its threads (default: one a core)")
    options.add_list(methods, "--squares", "add these covariates' squares to the propensity methods")
    methods.add_argument(
        "--network", action="store_true", help="also fit the balancing network (needs torch)"
    )
    words = parser.add_argument_group("the report's wording")
    words.add_argument("--title", metavar="TEXT", help="the heading")
    words.add_argument("--treatment-name", metavar="TEXT", help="such as 'quitting smoking'")
    words.add_argument(
        "--outcome-name", metavar="TEXT", help="such as 'weight gain', or with --event 'death'"
    )
    words.add_argument("--unit", metavar="TEXT", help="of the outcome, such as kg or days")
    options.add_reading(parser)


def run(args: argparse.Namespace) -> None:
    from causalgp.cli.terminal import publish
    from causalgp.files import ReadOptions, Roles, read_study
    from causalgp.files.output import check_writable
    from causalgp.gp import CMGP
    from causalgp.report import Captions, analyze
    from causalgp.report.notes import collected_notes
    from causalgp.report.outputs import output_paths

    options.refuse_overwriting([args.file], output_paths(args.out))
    check_writable(output_paths(args.out))
    with collected_notes() as reading_notes:
        study = read_study(args.file, options.gather(Roles, args), options.gather(ReadOptions, args))
    labels = dict(study.labels)
    if study.event_value is not None:  # The reader has coded the event as 1 already.
        coded = study.event or study.outcome
        labels[coded] = f"{labels.get(coded, coded)} = {study.event_value}"
    analysis = analyze(
        study.data,
        **{name: getattr(study, name) for name in _FROM_THE_STUDY},
        **{name: getattr(args, name) for name in _PASSED_ON},
        squares=list(map(study.covariate, args.squares)),
        subgroups=list(map(study.covariate, args.subgroups)),
        policy=list(map(study.covariate, args.policy)),
        model=CMGP(outcome=args.outcome_type, kernel=args.kernel, n_jobs=args.jobs, random_state=args.seed),
        captions=options.gather(Captions, args),
        labels=labels,
        notes=reading_notes,
        reword=with_flags,
        random_state=args.seed,
    )
    publish(analysis, args.out, keep_rows=args.keep_rows)
