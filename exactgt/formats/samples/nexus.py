"""The DATA or CHARACTERS block of a NEXUS file (Maddison, Swofford and Maddison 1997)."""

import io
import re

from exactgt.alignment.sequences import Alignment
from exactgt.formats.samples.records import Record, align
from exactgt.formats.text.sources import ReadOptions, Source, excerpt
from exactgt.formats.text.statements import statements, unmask

_ROW = re.compile(r"(\S+)(.*)")
_SETTING = re.compile(r"(\w++)(?:\s*=\s*(\S+))?")


def _commands(source: Source) -> list[tuple[int, str, str]]:
    """Each command's line, first word and remaining text, which is masked."""
    *complete, (_, unfinished) = statements(
        io.StringIO("\n".join(source.lines)), source.name, lambda _: False
    )
    if re.match(r"\s*matrix\b", unfinished, re.IGNORECASE):
        raise source.error("the MATRIX never ends with ';', so the file is truncated", len(source.lines))
    return [
        (line + text.count("\n", 0, first.start()), first[0].lower(), text[first.end() :])
        for line, text in complete
        if (first := re.search(r"\w+", text))
    ]


def read_nexus(source: Source, options: ReadOptions) -> list[Alignment]:
    settings: dict[str, str] = {}
    matrices, in_data = [], False
    for line, word, rest in _commands(source):
        if word == "matrix":
            matrices += [(line, rest)] if in_data else []
        elif word in ("dimensions", "format"):
            if not matrices:
                settings |= {key.lower(): unmask(value) for key, value in _SETTING.findall(rest)}
        elif block := re.search(r"\bbegin\s+(\w+)\s*$", f"{word} {rest}", re.IGNORECASE):
            in_data = block[1].lower() in ("data", "characters")
    if len(matrices) != 1:
        raise source.error(f"expected one DATA or CHARACTERS block with a MATRIX, and found {len(matrices)}")
    if settings.get("datatype", "dna").lower() not in ("dna", "rna", "nucleotide", "standard", "restriction"):
        raise source.error(f"the DATATYPE is {excerpt(settings['datatype'])}; only DNA and 0/1 data are read")
    if unread := {"transpose", "nolabels", "equate"} & settings.keys():
        raise source.error(f"FORMAT {min(unread).upper()} is not supported; export the alignment as FASTA")
    if not all(re.fullmatch("[0-9]{1,12}", settings.get(key, "")) for key in ("ntax", "nchar")):
        raise source.error("DIMENSIONS must give NTAX and NCHAR as whole numbers")

    records = _records(*matrices[0], settings)
    for name, letters, line in records:
        if len(letters) != int(settings["nchar"]):
            cause = f"record {excerpt(name)} has length {len(letters):,}, but NCHAR is {settings['nchar']}"
            raise source.error(f"{cause}; the file is ragged or truncated", line)
    if len(records) != int(settings["ntax"]):
        cause = f"NTAX is {settings['ntax']}, but the MATRIX holds {len(records)} sequences"
        raise source.error(cause, matrices[0][0])
    return [align(source, records, dots_match="matchchar" in settings)]


def _records(start: int, matrix: str, settings: dict[str, str]) -> list[Record]:
    interleaved = settings.get("interleave", "no").lower() not in ("no", "false")
    symbols = {"missing": "?", "gap": "-", "matchchar": "."}
    declared = {settings[key]: plain for key, plain in symbols.items() if len(settings.get(key, "")) == 1}
    spelling = str.maketrans({symbol: plain for symbol, plain in declared.items() if symbol != plain})
    entries: list[tuple[str, int, list[str]]] = []
    pieces_of: dict[str, list[str]] = {}
    lacking = 0
    for number, line in enumerate(matrix.split("\n"), start):
        if not (row := _ROW.search(line)):
            continue
        if interleaved or lacking <= 0:
            name, line = row.groups()
            name = unmask(name)
            if not interleaved or name not in pieces_of or len(entries) < int(settings["ntax"]):
                pieces_of[name] = []
                entries.append((name, number, pieces_of[name]))
            pieces, lacking = pieces_of[name], int(settings["nchar"])
        letters = "".join(line.split())
        if "(" in letters or "{" in letters:  # A set of states is one ambiguous site.
            letters = re.sub(r"[({][\w,]*[)}]", "?", letters)
        pieces.append(letters)
        lacking -= len(letters)
    return [Record(name, "".join(pieces).translate(spelling), number) for name, number, pieces in entries]
