"""The layout of ``--help``: commands by their job, and a command's own options before the shared ones."""

import inspect
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from typer.core import TyperCommand, TyperGroup


class GroupByJob(TyperGroup):
    """A group whose help lists the commands under their headings, each with its whole summary."""

    def format_commands(self, context: Any, formatter: Any) -> None:
        width, sections = max(map(len, self.commands)), defaultdict(list)
        for name, command in self.commands.items():
            heading = getattr(command, "rich_help_panel", None)
            summary = " ".join(inspect.cleandoc(command.help or "").partition("\n\n")[0].split())
            sections[heading if isinstance(heading, str) else "Commands"].append((name.ljust(width), summary))
        _write_sections(formatter, sections)


class CommandWithHeadings(TyperCommand):
    """A command whose function has ``headings``, which gives the section of each shared option by name."""

    def collect_usage_pieces(self, context: Any) -> list[str]:
        arguments = {str(each.metavar): each for each in self.params if each.param_type_name == "argument"}
        return ["[OPTIONS]", *(name if each.required else f"[{name}]" for name, each in arguments.items())]

    def format_options(self, context: Any, formatter: Any) -> None:
        headings = getattr(self.callback, "headings", {})
        sections: dict[str, list[tuple[str, str]]] = defaultdict(list, {"Arguments": [], "Options": []})
        parameters: list[Any] = self.get_params(context)
        for each in parameters:
            if each.param_type_name == "argument":
                sections["Arguments"].append((each.metavar, each.help))
            else:
                sections[headings.get(each.name, "Options")].append(_option_row(each))
        _write_sections(formatter, sections)


def _option_row(option: Any) -> tuple[str, str]:
    names = " / ".join([", ".join(sorted(option.opts, key=len)), *option.secondary_opts])
    if option.is_flag:
        return names, option.help
    remark = "  [required]" if option.required else f"  [default: {option.default}]" if option.default else ""
    return f"{names} {option.metavar}", option.help + remark


def _write_sections(formatter: Any, sections: Mapping[str, list[tuple[str, str]]]) -> None:
    for heading, rows in sections.items():
        if rows:
            with formatter.section(heading):
                formatter.write_dl(rows)
