"""Options that several subcommands share."""

import argparse
from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

from causalgp.errors import InputError

Options = TypeVar("Options")


def add_list(parser: Any, flag: str, summary: str, metavar: str = "COLUMN") -> None:
    parser.add_argument(flag, nargs="+", action="extend", default=[], metavar=metavar, help=summary)


def add_folder(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument("--out", type=Path, default=default, metavar="FOLDER", help="default: %(default)s")


def add_reading(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading the file")
    group.add_argument("--sheet", metavar="NAME", help="the sheet, if several have the columns")
    group.add_argument("--encoding", default="utf-8-sig", help="of a text file (default: UTF-8)")
    group.add_argument("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark, . or ,")
    group.add_argument("--date-format", metavar="LAYOUT", help="such as %%d/%%m/%%Y")
    add_list(group, "--missing", "further spellings of a missing value", "VALUE")


def add_effects(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--better",
        choices=["higher", "lower"],
        help="which outcomes are desirable, for each row's probability of benefit",
    )
    parser.add_argument("--alpha", type=float, default=0.05, help="the default, 0.05, gives 95%% intervals")


def gather(options: type[Options], args: argparse.Namespace) -> Options:
    """Fill a dataclass from the options that have its fields' names."""
    return options(**{field.name: getattr(args, field.name) for field in fields(options)})  # type: ignore[arg-type]


def refuse_overwriting(inputs: Iterable[Path], outputs: Iterable[Path]) -> None:
    existing = [path for path in outputs if path.exists()]
    for source in inputs:
        if source.exists() and any(map(source.samefile, existing)):
            raise InputError(f"The output would replace the input {str(source)!r}. Choose another --out.")
