"""A NEXUS file as commands, each of which knows its block."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from exactgt.formats.text.sources import Source
from exactgt.formats.text.statements import KeepComment, comments_in, statements, unmask, without_comments

_SETTING = re.compile(r"(\w++)(?:\s*=\s*(\S+))?")
_BEGIN = re.compile(r"\bbegin\s+(\w+)\s*$", re.IGNORECASE)


class NexusCommand(NamedTuple):
    block: str
    word: str
    """The first word, in lower case like the block's name."""
    text: str
    """The rest, masked."""
    line: int

    @property
    def words(self) -> list[str]:
        return list(map(unmask, self.text.split()))


class NexusFile:
    def __init__(self, source: Source, keep: KeepComment) -> None:
        *complete, (_, unfinished) = statements(source.stream(), source.name, keep)
        if re.match(r"\s*matrix\b", without_comments(unfinished), re.IGNORECASE):
            raise source.error("the MATRIX never ends with ';', so the file is truncated", len(source.lines))
        self.comments = comments_in(unfinished)
        self._commands, block = [], ""
        for line, text in complete:
            self.comments += comments_in(text)
            text = without_comments(text)
            first = re.search(r"\w+", text)
            if first and first[0].lower() != "matrix" and (begin := _BEGIN.search(text)):
                block = begin[1].lower()
            elif first:
                line += text.count("\n", 0, first.start())
                self._commands.append(NexusCommand(block, first[0].lower(), text[first.end() :], line))

    def commands(self, words: Iterable[str], blocks: Iterable[str] = ()) -> list[NexusCommand]:
        """The commands that start with one of these words, in these blocks or in any."""
        return [c for c in self._commands if c.word in words and (not blocks or c.block in blocks)]

    def settings(self, blocks: Iterable[str]) -> dict[str, str]:
        """What DIMENSIONS and FORMAT say. A key that stands alone has the value "yes"."""
        commands = self.commands(("dimensions", "format"), blocks)
        found = (setting for command in commands for setting in _SETTING.findall(command.text))
        return {key.lower(): unmask(value) or "yes" for key, value in found}


def is_on(settings: dict[str, str], key: str, default: bool = False) -> bool:
    """Programs switch a setting off as ``KEY=NO`` or as ``NOKEY``."""
    if key not in settings:
        return default and f"no{key}" not in settings
    return settings[key].lower() not in ("no", "false")
