"""How every command reads its options."""

import dataclasses
import functools
import inspect
from collections import Counter
from collections.abc import Callable
from typing import Any

from exactgt.cli.help import CommandWithHeadings
from exactgt.errors import InputError
from exactgt.runtime.deadline import deadline


class StrictCommand(CommandWithHeadings):
    """A command that refuses a second value for an option, where typer would silently keep the last."""

    def parse_args(self, context: Any, arguments: list[str]) -> list[str]:
        _, _, given = self.make_parser(context).parse_args(list(arguments))
        for option, times in Counter(given).items():
            is_plain_flag = getattr(option, "is_flag", False) and not option.secondary_opts
            if times > 1 and not option.multiple and not is_plain_flag:
                name = " or ".join([option.opts[0], *option.secondary_opts])
                raise InputError(f"{name} is given {times} times, but this command uses one; give it once")
        return super().parse_args(context, arguments)


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Present each parameter whose type is a dataclass as its fields, and obey ``--max-time``.

    If the dataclass has a ``heading``, the help lists its fields under that.
    """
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
    regrouped.headings = {  # type: ignore[attr-defined]
        field.name: group.heading
        for group in groups.values()
        if hasattr(group, "heading")
        for field in dataclasses.fields(group)
    }
    return regrouped
