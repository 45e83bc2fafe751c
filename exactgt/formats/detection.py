"""Which format a file has, from its content alone."""

import itertools
import re

from exactgt.formats.paths import TYPE_ROW
from exactgt.formats.sources import Source, is_title

PHYLIP_HEADER = re.compile(r"[1-9][0-9]{0,9}\s+[1-9][0-9]{0,9}(?:\s+[ISis])?")

_MAGIC = {b"\x89KAS": "tskit", b"BCF\2": "vcf"}
_ARCHIVES = {b"PK\3\4": "a zip archive or a spreadsheet", b"BZh9": "bzip2 data", b"\xfd7zXZ": "xz data"}
_OPENINGS = {
    "nexus": r"#nexus|begin\s+(data|taxa|characters)\s*;",
    "vcf": r"##fileformat=vcf|#chrom\s+pos\s+id\b",
    "fasta": r">",
    "ptree": r"/\*",
    "ms": r"segsites\s*:|\S*ms\s+[0-9]+\s+[0-9]+\s+-",
}
_ROWS_EXAMINED = 200


def detect(source: Source) -> str:
    for magic, name in _MAGIC.items():
        if source.data.startswith(magic):
            return name
    for magic, what in _ARCHIVES.items():
        if source.data.startswith(magic):
            raise source.error(f"this is a binary file, {what}; unpack it, or save it as plain text or CSV")
    head = [row[:2000] for _, row in itertools.islice(source.rows(), _ROWS_EXAMINED)]
    if re.search("[\1-\10\16-\31]", "".join(head)):
        raise source.error("this is a binary file, not a sample in any known format")
    for row in head:
        for name, opening in _OPENINGS.items():
            if re.match(opening, row, re.IGNORECASE):
                return name
    rows = [text for row in head if (text := row.partition("#")[0].strip(" \t,;"))]
    if not rows or any(map(TYPE_ROW.search, rows[-2:])):
        return "tree"
    if "//" in rows:  # Long lists of trees can come before the first segsites.
        return "ms"
    if re.match(r"(\[&\w\]\s*)?\(.*[,:(]", rows[0]):
        raise source.error("this is Newick, which holds no mutations; give the sequences instead")
    for above, row in itertools.pairwise(rows):
        if PHYLIP_HEADER.fullmatch(above) and re.search(r"[^\W\d]", row):
            return "phylip"
        if not is_title(above):
            break
    return "ptree" if _looks_like_ptree(list(itertools.dropwhile(is_title, rows))) else "table"


def _looks_like_ptree(rows: list[str]) -> bool:
    """Rows of ``mutations 0 count``. Rows that a 0/1 matrix could hold too mean the same in both."""
    cells = [re.split(r"[\s,;]+", row.partition("/*")[0].strip()) for row in rows]
    fitting = [row for row in cells if row[-2:-1] == ["0"] and all(cell[:1] > "0" for cell in row[:-2])]
    if not fitting or any(re.search(r"[^\W\d]", "".join(row)) for row in fitting):
        return False
    if len(fitting) == len(cells):
        ragged = len(set(map(len, cells))) > 1
        return ragged or len(cells) == 1 or any(len(row[-1]) > 1 or set(row[:-2]) - {"1"} for row in cells)
    labelled = sum(any(cell != "1" for cell in row[:-2]) for row in fitting)
    return 2 * len(fitting) >= len(cells) and labelled > 0 and len(set(map(len, cells[1:]))) > 1
