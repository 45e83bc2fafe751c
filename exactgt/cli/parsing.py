"""How every command reads its options."""

import dataclasses
import difflib
import functools
import inspect
from collections import Counter
from collections.abc import Callable
from typing import Any

from typer import BadParameter

from exactgt.cli.help import CommandWithHeadings
from exactgt.errors import InputError
from exactgt.runtime.deadline import deadline

_UsageError: Any = BadParameter.__base__
"""The class of all the parser's complaints, which typer does not export."""
_INSTEAD = {
    "--growth": ("--model", "with growth in it, such as kingman+growth"),
    "--clock-rate": (
        "--time-scale",
        "for a dated sample: the years in a coalescent unit, θ/(2 × the locus's rate)",
    ),
}
"""For an option that a command may lack: the one that does its job there, and how."""


class StrictCommand(CommandWithHeadings):
    """A command that reports a wrong argument as it does any other wrong input."""

    def parse_args(self, context: Any, arguments: list[str]) -> list[str]:
        try:
            self._refuse_repeats(context, arguments)
            return super().parse_args(context, arguments)
        except _UsageError as error:
            is_unknown = hasattr(error, "possibilities")
            cause = self._unknown_option(error.option_name) if is_unknown else error.format_message()
            raise InputError(f"{cause.rstrip('.')}. See '{context.command_path} --help'.") from None

    def _unknown_option(self, option: str) -> str:
        known = [name for each in self.params for name in (*each.opts, *each.secondary_opts)]
        cause = f"{self.name} has no option {option}"
        if option in _INSTEAD and _INSTEAD[option][0] in known:
            return f"{cause}; give {' '.join(_INSTEAD[option])}"
        # Only a slip of the keys earns a suggestion, since --rate is not what --clock-rate means.
        nearly = difflib.get_close_matches(option, known, 1, cutoff=0.8)
        return f"{cause}, but it has {nearly[0]}" if nearly else cause

    def _refuse_repeats(self, context: Any, arguments: list[str]) -> None:
        """typer would silently keep the last of an option's values."""
        _, _, given = self.make_parser(context).parse_args(list(arguments))
        for option, times in Counter(given).items():
            is_plain_flag = getattr(option, "is_flag", False) and not option.secondary_opts
            if times > 1 and not option.multiple and not is_plain_flag:
                name = " or ".join([option.opts[0], *option.secondary_opts])
                raise InputError(f"{name} is given {times} times, but this command uses one; give it once")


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
