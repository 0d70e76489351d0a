"""Options that several subcommands share."""

import argparse
from collections.abc import Iterable
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

from causalgp.errors import InputError


def add_list(parser: Any, flag: str, summary: str, metavar: str = "COLUMN") -> None:
    parser.add_argument(flag, nargs="+", action="extend", default=[], metavar=metavar, help=summary)


def add_folder(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument("--out", type=Path, default=default, metavar="FOLDER", help="default: %(default)s")


def add_roles(parser: argparse.ArgumentParser) -> None:
    """The options that fill `files.Roles`."""
    column = partial(parser.add_argument, metavar="COLUMN")
    value = partial(parser.add_argument, metavar="VALUE")
    column("--treatment", required=True, help="has two values, or up to 10 with --control")
    column("--outcome", required=True, help="a number or yes/no, or with --event a time")
    value("--treated", help="the treated value, unless evident (1, yes, true)")
    value("--control", help="the arm to compare the others with")
    value("--event-value", help="which of two values is the event, unless evident (1, yes, true)")
    column = partial(parser.add_argument_group("the study's design").add_argument, metavar="COLUMN")
    column("--event", help="whether the outcome's time ended in the event, and was not censored")
    column("--exposure", help="the time or size over which the outcome was counted")
    column("--clusters", help="groups of rows that are not independent, such as villages")
    column("--weights", help="sampling weights")
    column("--probability", type=_number_or_name, help="the known chance of treatment: a column or a number")
    group = parser.add_argument_group("covariates", "Use only what was measured before the treatment.")
    add_list(group, "--covariates", "adjust for these alone (default: all other columns)")
    add_list(group, "--exclude", "leave these out")
    add_list(group, "--id", "leave these out, and copy them to effects.csv")
    add_list(group, "--keep", "use these as they are, though they look like identifiers or hold stray values")
    add_list(group, "--categorical", "read these as labels, exactly as spelled")


def _number_or_name(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def add_reading(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading the file")
    group.add_argument("--sheet", metavar="NAME", help="the sheet, if several have the columns")
    group.add_argument("--encoding", default="utf-8-sig", help="of a text file (default: UTF-8)")
    group.add_argument("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark, . or ,")
    group.add_argument("--date-format", metavar="LAYOUT", help="such as %%d/%%m/%%Y")
    add_list(group, "--missing", "further values that mark a gap, in one column or all", "[COLUMN=]VALUE")
    add_list(group, "--zero", "read a dash in these as 0, as spreadsheets show it")


def add_effects(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--better",
        choices=["higher", "lower"],
        help="which outcomes are desirable, for each row's probability of benefit",
    )
    parser.add_argument("--alpha", type=float, default=0.05, help="the default, 0.05, gives 95%% intervals")


def add_horizon(group: argparse._ActionsContainer, default: str) -> None:
    group.add_argument(
        "--horizon",
        type=float,
        metavar="TIME",
        help=f"for a censored time, how far to look (default: {default})",
    )
    group.add_argument(
        "--measure",
        choices=["restricted_mean", "survival"],
        help="the mean time without the event up to the horizon, or the chance of reaching it",
    )


def gather[Options](options: type[Options], args: argparse.Namespace) -> Options:
    """Fill a dataclass from the options that have its fields' names."""
    names = {field.name for field in fields(options)}  # type: ignore[arg-type]
    return options(**{name: value for name, value in vars(args).items() if name in names})


def refuse_overwriting(inputs: Iterable[Path], outputs: Iterable[Path]) -> None:
    existing = [path for path in outputs if path.exists()]
    for source in inputs:
        if source.exists() and any(map(source.samefile, existing)):
            raise InputError(f"The output would replace the input {str(source)!r}. Choose another --out.")
