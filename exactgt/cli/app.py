"""The ``exactgt`` program: finds the command, runs it, and turns errors into messages."""

import atexit
import gc
import importlib
import io
import sys
from collections.abc import Sequence
from typing import Annotated, Any

import typer

from exactgt import __version__
from exactgt.cli.help import GroupByJob
from exactgt.cli.parsing import StrictCommand, with_option_groups
from exactgt.errors import ExactgtError
from exactgt.runtime.progress import show_progress

# Each module in this package defines ``command``: a function, or a dict of subcommands by name.
COMMANDS_BY_JOB = {
    "Read a sample": ("show", "convert", "plot"),
    "Compute a probability": ("likelihood", "estimate", "alleles", "blocks"),
    "Infer from data": ("fit", "compare", "surface", "ancestry"),
    "Check other programs": ("validate", "table", "simulate"),
    "Find a species tree": ("glass",),
}
COMMANDS = {name: job for job, names in COMMANDS_BY_JOB.items() for name in names}

# Commands make many small objects and few cycles. A small job makes fewer than this, so it never collects.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"exactgt {__version__}")
        raise typer.Exit


def _top_level(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Exact probabilities of genetrees under Kingman's coalescent or any Λ-coalescent."""


def _new_group(**settings: Any) -> typer.Typer:
    return typer.Typer(
        cls=GroupByJob,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
        **settings,
    )


def build_app(arguments: Sequence[str]) -> typer.Typer:
    """Building options takes time, so only a command that the arguments name gets them."""
    app = _new_group(callback=_top_level)
    for name in [name for name in arguments[:1] if name in COMMANDS] or COMMANDS:
        module = importlib.import_module(f"exactgt.cli.{name}")
        if name not in arguments:
            summary = (module if isinstance(module.command, dict) else module.command).__doc__
            app.command(name, help=summary, rich_help_panel=COMMANDS[name])(lambda: None)
        elif isinstance(module.command, dict):
            group = _new_group(help=module.__doc__)
            for subname, subcommand in module.command.items():
                group.command(subname, cls=StrictCommand)(with_option_groups(subcommand))
            app.add_typer(group, name=name, rich_help_panel=COMMANDS[name])
        else:
            app.command(name, cls=StrictCommand, rich_help_panel=COMMANDS[name])(
                with_option_groups(module.command)
            )
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # Looking for garbage as the process ends would take a tenth of a small job.
    for stream in (sys.stdout, sys.stderr):  # What is printed may become a file, and files are read as UTF-8.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    app = build_app(arguments)
    try:
        with show_progress():
            app(arguments, prog_name="exactgt")
    except ExactgtError as error:
        print(f"exactgt: {error}", *getattr(error, "__notes__", ()), sep="\n", file=sys.stderr)
        sys.exit(error.exit_status)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        print(f"exactgt: {place}{error.strerror or error}", file=sys.stderr)
        sys.exit(2)
    except MemoryError:
        print("exactgt: the job ran out of memory; give it more, or ask for less", file=sys.stderr)
        sys.exit(3)
