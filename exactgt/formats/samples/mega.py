"""MEGA's format for sequences, sequential or interleaved, with the groups that follow the names."""

import re
from dataclasses import replace

from exactgt.alignment.sequences import Alignment
from exactgt.errors import listing
from exactgt.formats.metadata import GROUP_TITLES
from exactgt.formats.samples.dnasp import dnasp_counts
from exactgt.formats.samples.options import ReadOptions
from exactgt.formats.samples.records import Record, align, counted_once
from exactgt.formats.samples.title_counts import with_title_counts
from exactgt.formats.text.sources import Source, blank_out, excerpt
from exactgt.formats.text.statements import mask, unmask

# Titles and descriptions are free text. The first version of the format put comments in double quotes.
_PROSE = re.compile(r'(?i)\n#mega\b|\n[ \t]*!?title\b(?:[^;\n]*;|.*)|!description\b[^;]*;|"[^"]*"')
_COMMENT = re.compile(r"\[([^\[\]]*)")
_COMMAND = re.compile(r"!(\w+[^;]*);")
_SETTING = re.compile(r"(\w+)\s*=\s*(\S+)")
_NAME = re.compile(r"#\s*([^\s{]+?)(?:[_ \t]*\{([^}]*)\}|(?!\S))(.*)")
_SYMBOLS = {"missing": "?", "indel": "-", "identical": ".", "matchchar": "."}


def read_mega(source: Source, options: ReadOptions) -> list[Alignment]:
    text, unclosed = mask(_PROSE.sub(blank_out, "\n" + source.text)[1:], lambda comment: False)
    if unclosed:
        raise source.error("a comment or a quote is never closed", text.count("\n") + 1)
    commands = [
        (key.lower(), value) for found in _COMMAND.findall(text) for key, value in _SETTING.findall(found)
    ]
    settings = dict(commands)
    if not re.match("(?i)nuc|dna|rna", settings.get("datatype", "dna")):
        raise source.error(f"the DataType is {excerpt(settings['datatype'])}; only DNA is read")
    if len(genes := list(dict.fromkeys(value for key, value in commands if key == "gene"))) > 1:
        source.notes.append(f"Joined the genes {listing(genes, 8)} into one locus.")

    pieces: dict[str, list[str]] = {}
    lines: dict[str, int] = {}
    groups: dict[str, str] = {}
    name = None
    for line, row in enumerate(_COMMAND.sub(blank_out, text).split("\n"), 1):
        if named := _NAME.match(row.lstrip()):
            name, row = unmask(named[1]), named[3]
            lines.setdefault(name, line)
            groups[name] = groups.get(name) or _group(named[2] or "")
        if name is not None:  # Text above the first name is a description.
            pieces.setdefault(name, []).append("".join(row.split()))
    spelling = {
        ord(settings[key]): plain for key, plain in _SYMBOLS.items() if len(settings.get(key, "")) == 1
    }
    records = [Record(name, "".join(own).translate(spelling), lines[name]) for name, own in pieces.items()]
    alignment = align(source, records)
    for key, found in ("nseqs", len(records)), ("ntaxa", len(records)), ("nsites", len(alignment.sites)):
        if settings.get(key, str(found)) != str(found):
            raise source.error(f"!Format gives {key}={settings[key]}, but the file holds {found:,}")
    titles = [f"{name}_{{{group}}}" if group else name for name, group in groups.items()]
    alignment = replace(alignment, groups=list(groups.values()), titles=titles)
    if counts := dnasp_counts(_COMMENT.findall(source.text), list(pieces)):
        source.notes.append("Read the counts that DnaSP keeps in the file.")
        alignment = replace(alignment, counts=[counts.get(name, 1) for name in pieces])
        uncounted = [row for row, name in enumerate(pieces) if name not in counts]
        alignment = counted_once(alignment, uncounted, options.root_names)
    return [with_title_counts(alignment, options.root_names)]


def _group(braces: str) -> str:
    """The braces hold a group's name, or fields such as ``population=north|year=2020``."""
    if "=" not in braces:
        return braces.strip()
    fields = {key.lower(): value for key, value in re.findall(r"(\w+)=([^|]*)", braces)}
    return next((fields[title] for title in GROUP_TITLES if title in fields), "")
