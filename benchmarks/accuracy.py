"""Prints tables of docs/accuracy.md, and with --write puts them there."""

import argparse
import json
import time
from pathlib import Path

from pages import SEED, table_parser, write_block
from tables import TABLES
from tables.run import Run

from causalgp.datasets import FAMILIES, SCENARIOS


def _parser() -> argparse.ArgumentParser:
    parser = table_parser(__doc__, TABLES, "+")
    add = parser.add_argument
    add(
        "--designs",
        nargs="*",
        choices=[*FAMILIES, *SCENARIOS],
        metavar="NAME",
        help="or families",
    )
    add(
        "--more-designs",
        type=Path,
        metavar="FILE",
        help="for `averages`: functions of seed and n that return Y, T, X and the effects",
    )
    add("--cohorts", type=int, metavar="N", help="for each design; or how many of a benchmark's instances")
    add("--rows", type=int, nargs="+", default=(), metavar="N", help="default: each design's own")
    add("--risks", type=float, nargs="+", default=(), metavar="P", help="for the rare outcomes")
    add("--first-seed", type=int, default=SEED, metavar="N", help="default: %(default)s")
    add("--workers", type=int, default=-1, metavar="N", help="processes (default: one a core)")
    add("--no-peers", dest="peers", action="store_false", help="fit causalgp alone")
    add("--options", type=json.loads, default={}, metavar="JSON", help="CMGP's options (default: none)")
    return parser


def main() -> None:
    parser = _parser()
    arguments = vars(parser.parse_args())
    names, write = arguments.pop("tables"), arguments.pop("write")
    run = Run(**arguments)
    if write and (run.first_seed < SEED or run.options):
        parser.error(f"the docs hold the default's figures, on seeds from {SEED}")
    for name in names:
        start, table = time.perf_counter(), TABLES[name](run)
        print(f"## {name} ({time.perf_counter() - start:.0f} s)\n\n{table}\n", flush=True)
        if write:
            write_block("accuracy.md", name, str(table))


if __name__ == "__main__":
    main()
