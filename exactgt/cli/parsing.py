"""How every command reads its options, and how the commands are listed."""

import dataclasses
import functools
import inspect
from collections import Counter
from collections.abc import Callable
from typing import Any

from typer.core import TyperCommand, TyperGroup

from exactgt.errors import InputError
from exactgt.runtime.deadline import deadline


class StrictCommand(TyperCommand):
    """A command that refuses a second value for an option, where typer would silently keep the last."""

    def parse_args(self, context: Any, arguments: list[str]) -> list[str]:
        _, _, given = self.make_parser(context).parse_args(list(arguments))
        for option, times in Counter(given).items():
            is_plain_flag = getattr(option, "is_flag", False) and not option.secondary_opts
            if times > 1 and not option.multiple and not is_plain_flag:
                name = " or ".join([option.opts[0], *option.secondary_opts])
                raise InputError(f"{name} is given {times} times, but this command uses one; give it once")
        return super().parse_args(context, arguments)


class GroupByJob(TyperGroup):
    """A group whose help lists the commands under their headings, each with its whole summary."""

    def format_commands(self, context: Any, formatter: Any) -> None:
        width, headings = max(map(len, self.commands)), dict[str, list[tuple[str, str]]]()
        for name, command in self.commands.items():
            heading = getattr(command, "rich_help_panel", None)
            summary = " ".join(inspect.cleandoc(command.help or "").partition("\n\n")[0].split())
            rows = headings.setdefault(heading if isinstance(heading, str) else "Commands", [])
            rows.append((name.ljust(width), summary))
        for heading, rows in headings.items():
            with formatter.section(heading):
                formatter.write_dl(rows)


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Present each parameter whose type is a dataclass as its fields, and obey ``--max-time``."""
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
        with deadline(values.get("max_time")):
            gathered = {
                name: group(**{field.name: values.pop(field.name) for field in dataclasses.fields(group)})
                for name, group in groups.items()
            }
            command(**values, **gathered)

    regrouped.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    regrouped.__annotations__ = {p.name: p.annotation for p in flat}
    return regrouped
