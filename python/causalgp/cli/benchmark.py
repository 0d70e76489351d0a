"""`causalgp benchmark`: compare estimators on replications whose true effects are known."""

import argparse
import sys
from pathlib import Path

from causalgp.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", choices=["ihdp"], help="the benchmark")
    parser.add_argument("--replications", type=int, default=100, metavar="N", help="default: %(default)s")
    parser.add_argument(
        "--slow-replications",
        type=int,
        default=100,
        metavar="N",
        help="the most for any method but cmgp and knn (default: %(default)s)",
    )
    parser.add_argument("--methods", nargs="+", metavar="NAME", help="default: all that are installed")
    parser.add_argument(
        "--data",
        type=Path,
        metavar="FOLDER",
        help="score on the published replications and splits in FOLDER/ihdp100.npz, not on fresh draws",
    )
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("causalgp-benchmark"),
        metavar="FOLDER",
        help="where finished fits are kept; the same command resumes from them (default: %(default)s)",
    )
    parser.add_argument("--refit", action="store_true", help="replace the kept fits of the chosen methods")
    parser.add_argument("--jobs", type=int, default=-1, metavar="N", help="processes (default: one a core)")


def run(args: argparse.Namespace) -> None:
    from causalgp.experiments import METHODS, summarise
    from causalgp.experiments.ihdp import PAPER_ROOT_PEHE, run_ihdp

    if unknown := [name for name in args.methods or () if name not in METHODS]:
        raise InputError(f"Unknown method {', '.join(unknown)}. Choose from: {', '.join(METHODS)}.")
    if args.jobs == 0:
        raise InputError("--jobs cannot be 0.")
    methods = []
    for name in args.methods or METHODS:
        try:
            METHODS[name].import_requirements()
        except ImportError as error:
            if args.methods:
                raise
            print(f"Leaving out {name}. {error}", file=sys.stderr)
        else:
            methods.append(METHODS[name])

    rows = run_ihdp(
        methods,
        args.replications,
        args.out,
        slow_replications=args.slow_replications,
        data=args.data,
        n_jobs=args.jobs,
        refit=args.refit,
        progress=sys.stderr.isatty(),
    )
    table = summarise(rows).drop(columns="dataset")
    if args.data is None:
        table["paper"] = table["method"].map(PAPER_ROOT_PEHE)
    table["settings"] = table.pop("settings").replace("{}", "")
    rows.to_csv(args.out / "rows.csv", index=False)
    table.to_csv(args.out / "table.csv", index=False)
    print(table.to_string(index=False, na_rep="-", float_format="{:.3f}".format))
