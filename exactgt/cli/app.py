"""The ``exactgt`` program: finds the command, runs it, and turns errors into messages."""

import dataclasses
import functools
import gc
import importlib
import inspect
import sys
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import typer

from exactgt import __version__
from exactgt.errors import ExactgtError
from exactgt.runtime.deadline import deadline
from exactgt.runtime.progress import show_progress

# Each module in this package defines ``command``: a function, or a dict of subcommands by name.
COMMANDS = (
    "likelihood",
    "show",
    "convert",
    "estimate",
    "validate",
    "fit",
    "surface",
    "ancestry",
    "plot",
    "alleles",
    "blocks",
    "simulate",
    "glass",
    "table",
)


def _with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Present each parameter whose type is a dataclass as that dataclass's fields."""
    parameters = inspect.signature(command, eval_str=True).parameters
    groups: dict[str, Any] = {
        name: p.annotation for name, p in parameters.items() if dataclasses.is_dataclass(p.annotation)
    }
    flat = [
        member.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, p in parameters.items()
        for member in (inspect.signature(groups[name]).parameters.values() if name in groups else [p])
    ]

    @functools.wraps(command)
    def regrouped(**values: Any) -> None:
        max_time = values.get("max_time")
        gathered = {
            name: group(**{field.name: values.pop(field.name) for field in dataclasses.fields(group)})
            for name, group in groups.items()
        }
        with deadline(max_time):
            command(**values, **gathered)

    regrouped.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    regrouped.__annotations__ = {p.name: p.annotation for p in flat}
    return regrouped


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
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
        **settings,
    )


def build_app(names: Sequence[str] = COMMANDS) -> typer.Typer:
    app = _new_group(callback=_top_level)
    for name in names:
        module = importlib.import_module(f"exactgt.cli.{name}")
        if isinstance(module.command, dict):
            group = _new_group(help=module.__doc__)
            for subname, subcommand in module.command.items():
                group.command(subname)(_with_option_groups(subcommand))
            app.add_typer(group, name=name)
        else:
            app.command(name)(_with_option_groups(module.command))
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    gc.set_threshold(50_000)  # Commands make many small objects and few cycles.
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    app = build_app([name for name in arguments[:1] if name in COMMANDS] or COMMANDS)
    try:
        with show_progress():
            app(arguments, prog_name="exactgt")
    except ExactgtError as error:
        print(f"exactgt: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        print(f"exactgt: {place}{error.strerror or error}", file=sys.stderr)
        sys.exit(2)
    except MemoryError:
        print("exactgt: the machine ran out of memory", file=sys.stderr)
        sys.exit(3)
