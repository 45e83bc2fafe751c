"""Which format a file has, from its content alone."""

import itertools
import re

from exactgt.formats.samples.paths import TYPE_ROW
from exactgt.formats.text.sources import Source, is_title

PHYLIP_HEADER = re.compile(r"[1-9][0-9]{0,9}\s+[1-9][0-9]{0,9}(?:\s+[A-Za-z]{1,2})?")
COMMENT = re.compile(r"#(?!\w)")
"""This starts a comment in formats whose names may start with #, as in ``#12``."""

# Binary formats are known by their first bytes, and most others by a keyword at the start of a row.
_MAGIC = {b"\x89KAS": "tskit", b"BCF\2": "vcf"}
_UNREAD = {
    "CLUSTAL": r"(clustal|muscle)\b.*alignment",
    "Stockholm": r"# stockholm [0-9]",
    "GenBank": r"locus\s.*\sbp\s",
}
# These have no keyword, and are known by the shape of a few consecutive lines.
_UNREAD_LAYOUTS = {
    "Migrate": r"\A([a-z] +)?\d+[ \t]+\d+.*\n[\d \t(),bns]+\n\d+[ \t]+.*\n.{2,}[acgt]{8}",
    "IMa": r"^\d+\n\S+([ \t]+\d+){2,}[ \t]+[ihsj]\w?\b.*\n.*[acgt]{4}",
    "FASTQ": r"\A@.*\n[acgtn]+\n\+",
    "Genepop": r"^pop\n.*,\s*\d{2,6}\b",
}
_OPENINGS = {
    "nexus": r"#nexus|begin\s+(data|taxa|characters)\s*;",
    "vcf": r"##fileformat=vcf|#chrom\s+pos\s+id\b",
    "mega": r"#mega\b",
    "arlequin": r"\[\s*profile\s*\]",
    "fasta": r">",
    "ptree": r"/\*",
    "ms": r"segsites\s*:|\S*ms\s+[0-9]+\s+[0-9]+\s+-",
}
_ROWS_EXAMINED = 200
"""This many rows reach past the titles and comments of any ordinary file."""


def detect(source: Source) -> str:
    """The name of the reader. A file that shows no other format is taken for a table."""
    for magic, name in _MAGIC.items():
        if source.data.startswith(magic):
            return name
    head = [row[:2000] for row in source.first_rows(_ROWS_EXAMINED)]
    for name, opening in _UNREAD.items():
        if re.match(opening, head[0], re.IGNORECASE) and not any(row[0] == ">" for row in head):
            raise source.error(f"the {name} format is not read; export the alignment as FASTA")
    for row in head:
        for name, opening in _OPENINGS.items():
            if re.match(opening, row, re.IGNORECASE):
                return name
    starts = "\n".join(row[:200] for row in head if row[0] != "#")
    for name, layout in _UNREAD_LAYOUTS.items():
        if re.search(layout, starts, re.IGNORECASE | re.MULTILINE):
            raise source.error(f"the {name} format is not read; export the sequences, aligned, as FASTA")
    named = [row for row in head if not COMMENT.match(row)]
    for above, row in itertools.pairwise(named):
        if PHYLIP_HEADER.fullmatch(above) and _is_phylip_record(row, int(above.split()[1])):
            return "phylip"
        if above[0] != "#" and not is_title(above):
            break
    rows = [text for row in head if (text := row.partition("#")[0].strip(" \t,;"))]
    if any(map(TYPE_ROW.search, rows[-2:])):
        return "tree"
    if "//" in rows:  # Long lists of trees can come before the first segsites.
        return "ms"
    if rows and re.match(r"(\[&\w\]\s*)?\(.*[,:(]", rows[0]):
        raise source.error("this is Newick, which holds no mutations; give the sequences instead")
    return "ptree" if _looks_like_ptree(list(itertools.dropwhile(is_title, rows))) else "table"


def _is_phylip_record(row: str, sites: int) -> bool:
    """Whether a row has letters, or else a number for a name and then that many alleles."""
    if re.fullmatch(r"[0-9]+\s+[01]{3,}", row):
        return len(row.split()[1]) == sites
    return bool(re.search(r"[^\W\d]", row.partition(" #")[0]))


def _looks_like_ptree(rows: list[str]) -> bool:
    """Whether the rows read ``mutations 0 count``. Those that fit a 0/1 matrix mean the same in both."""
    cells = [re.split(r"[\s,;]+", row.partition("/*")[0].strip()) for row in rows]
    fitting = [row for row in cells if row[-2:-1] == ["0"] and all(cell[:1] > "0" for cell in row[:-2])]
    if not fitting or any(re.search(r"[^\W\d]", "".join(row)) for row in fitting):
        return False
    if len(fitting) == len(cells):
        ragged = len(set(map(len, cells))) > 1
        return ragged or len(cells) == 1 or any(len(row[-1]) > 1 or set(row[:-2]) - {"1"} for row in cells)
    labelled = sum(any(cell != "1" for cell in row[:-2]) for row in fitting)
    return 2 * len(fitting) >= len(cells) and labelled > 0 and len(set(map(len, cells[1:]))) > 1
