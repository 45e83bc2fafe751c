"""The one lexer of NEXUS and Newick, whose statements end in semicolons (Maddison and others 1997).

Quoted names and comments may hold any punctuation. The lexer masks them: it writes them in hexadecimal
between two marks, so that readers can split a statement at spaces and brackets, and unmask the pieces.
"""

import math
import re
from collections.abc import Callable, Iterator
from typing import TextIO

from exactgt.runtime.opening import NOT_TEXT, input_error

KeepComment = Callable[[re.Match[str]], object]
"""Says whether a comment is kept. The match starts at its opening bracket."""

_QUOTED, _COMMENT = "\x01", "\x02"
# A quote opens a name only at the start of a word, so that O'Brien needs none. The last two alternatives
# set a group. They match a comment that nests deeply or is never closed, and a quote that is never closed.
_QUOTE_OR_COMMENT = re.compile(
    r"""
    \[ [^\[\]]*+ (?: \[ [^\[\]]*+ \] [^\[\]]*+ )*+ \]
  | ' (?<![^\s(),:;=\]]') (?: [^'\n] | '' )*+ '
  | " (?<![^\s(),:;=\]]") [^"\n]*+ "
  | \[ () | ' (?<![^\s(),:;=\]]') ()
    """,
    re.VERBOSE,
)
_BRACKET = re.compile(r"[\[\]]")
_KEPT_COMMENT = re.compile(_COMMENT + "([0-9a-f]*)" + _COMMENT)
_QUOTED_NAME = re.compile(_QUOTED + "([0-9a-f]*)" + _QUOTED)


def statements(
    file: TextIO, source: str, keep: KeepComment, longest: float = math.inf, chunk_characters: int = 1 << 18
) -> Iterator[tuple[int, str]]:
    """Yield the line where each statement starts, and its masked text without the semicolon.

    The last one is what follows the last semicolon, and is blank in a complete file. The file is read in
    chunks, which by default fit in a processor's cache.
    """
    line, masked, raw, ended = 1, "", "", False
    while not ended:
        chunk = file.read(max(chunk_characters, len(raw)))
        if any(character in chunk for character in ("\0", _QUOTED, _COMMENT)):
            raise input_error(source, NOT_TEXT)
        ended, raw = not chunk, raw + chunk
        cut = len(raw) if ended else raw.rfind(";") + 1
        more, unclosed = mask(raw[:cut], keep)
        raw = unclosed + raw[cut:]
        *complete, masked = (masked + more).split(";")
        for statement in complete:
            yield line, statement
            line += statement.count("\n")
        if unclosed and (ended or (unclosed[0] == "'" and "\n" in unclosed)):
            cause = f"a {'comment' if raw[0] == '[' else 'quote'} is never closed"
            raise input_error(source, cause, line + masked.count("\n"))
        if len(masked) + len(raw) > longest:
            raise input_error(source, f"no ';' ends a tree within {longest:,} characters", line)
    yield line, masked


def mask(text: str, keep: KeepComment) -> tuple[str, str]:
    """Hide the punctuation in quoted names, and drop comments unless ``keep`` wants them.

    Returns the masked text, which has the same lines, and the rest from any quote or comment left open.
    """
    if not any(opener in text for opener in "['\""):
        return text, ""
    pieces, done, search = [], 0, _QUOTE_OR_COMMENT.search
    while found := search(text, done):
        pieces.append(text[done : found.start()])
        token, done = found[0], found.end()
        if found.lastindex:
            if token != "[" or not (done := _end_of_nested_comment(text, done)):
                return "".join(pieces), text[found.start() :]
            token = text[found.start() : done]
        if token[0] != "[":
            name = token[1:-1].replace("''", "'") if token[0] == "'" else token[1:-1]
            pieces.append(_QUOTED + name.encode().hex() + _QUOTED)
            continue
        if keep(found):
            pieces.append(_COMMENT + token[1:-1].encode().hex() + _COMMENT)
        pieces.append("\n" * token.count("\n"))
    return "".join(pieces) + text[done:], ""


def _end_of_nested_comment(text: str, start: int) -> int:
    """The place after the closing bracket, or 0 if there is none."""
    depth = 1
    for bracket in _BRACKET.finditer(text, start):
        depth += 1 if bracket[0] == "[" else -1
        if not depth:
            return bracket.end()
    return 0


def unmask(token: str) -> str:
    """The name or number that a masked token stands for."""
    return _QUOTED_NAME.sub(lambda name: bytes.fromhex(name[1]).decode(), without_comments(token).strip())


def without_comments(masked: str) -> str:
    return _KEPT_COMMENT.sub("", masked) if _COMMENT in masked else masked


def comments_in(masked: str) -> list[str]:
    return [bytes.fromhex(comment).decode() for comment in masked.split(_COMMENT)[1::2]]
