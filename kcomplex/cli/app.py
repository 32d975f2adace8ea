"""The `kcomplex` command, and how it ends when something goes wrong."""

import gc
import importlib
import logging
import os
import sys
from typing import Annotated

import typer

from kcomplex.cli.interrupts import enforce_interrupts
from kcomplex.cli.terminal import describe_error, notice
from kcomplex.runtime.notices import LOGGER
from kcomplex.runtime.version import VERSION

# Each is the function of that name in the module of that name. Those modules import the library
# inside the function, so that --help is quick.
COMMANDS = ("estimate", "structure", "select", "distance", "study")


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        notice(record.getMessage())


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"kcomplex {VERSION}")
        raise typer.Exit


def _options(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version and exit.")
    ] = False,
) -> None:
    """Kolmogorov complexity in practice: every bound is the length of a code for the data."""


def run(arguments: list[str] | None = None) -> int:
    """Run one command; return 0, 1 after bad input, or 2 after bad usage.

    On Windows, Typer expands `*.txt` only in arguments that it takes from the process itself.
    """
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_options)
    for name in (
        set(sys.argv[1:2] if arguments is None else arguments[:1]) & set(COMMANDS) or COMMANDS
    ):
        app.command()(getattr(importlib.import_module(f"kcomplex.cli.{name}"), name))
    try:
        app(arguments, prog_name="kcomplex")
    except SystemExit as stop:
        return int(stop.code or 0)
    except (ValueError, TypeError, OSError, MemoryError) as error:
        notice(f"error: {describe_error(error)}")
    return 1


def main() -> None:
    """The entry point."""
    # Collections while Numba is imported would be a tenth of a short run.
    gc.set_threshold(200_000)
    # The commands spread their own work, and idle BLAS threads would spin beside it.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if sys.stdout is None:
        sys.exit("kcomplex: error: standard output is closed")
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    enforce_interrupts()
    LOGGER.addHandler(_Notices())
    LOGGER.setLevel(logging.INFO)
    status = run()
    try:
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    gc.freeze()  # And those at exit another tenth.
    sys.exit(status)
