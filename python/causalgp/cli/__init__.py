"""The `causalgp` command. Each subcommand's module imports what it needs only when it runs."""

import argparse
import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

from causalgp import __version__
from causalgp.cli import analyze, benchmark, demo, predict
from causalgp.cli.flags import with_flags
from causalgp.errors import InputError

_COMMANDS = {
    "demo": (demo, "analyse a real study: does quitting smoking change weight?"),
    "analyze": (analyze, "estimate effects from a table and write a report"),
    "predict": (predict, "score new rows with a saved model"),
    "benchmark": (benchmark, "compare estimators where the true effects are known"),
}
_INTERRUPTED = 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see {self.prog} --help)\n")


def _build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="causalgp", description="Individual treatment effects from observational data.")
    parser.add_argument("--version", action="version", version=f"causalgp {__version__}")
    parser.add_argument("--cmake-dir", action="store_true", help="print the folder for CMake's find_package")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, (module, summary) in _COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}")
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def _print_cmake_dir() -> None:
    # The extension's path is right in an editable install too; the package's is not.
    print(Path(str(import_module("causalgp._core").__file__)).parent / "lib/cmake/causalgp")


def _say(kind: str, message: object) -> None:
    print(f"causalgp: {kind}: {with_flags(' '.join(str(message).split()))}", file=sys.stderr)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    _say("note", message)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status: 1 for a fault in the input, 2 for usage, 130 for Ctrl-C."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    parser = _build_parser()
    args = parser.parse_args(argv)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            if args.cmake_dir:
                _print_cmake_dir()
            elif "run" in args:
                args.run(args)
            else:
                parser.print_help()
        sys.stdout.flush()
    except KeyboardInterrupt:
        _say("stopped", "interrupted")
        return _INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or the flush at exit fails again.
        return 1
    except OSError as error:
        _say("error", f"{error.filename}: {error.strerror}" if error.filename else error)
        return 1
    except (InputError, ImportError, MemoryError) as error:
        _say("error", str(error) or "out of memory")
        return 1
    return 0
