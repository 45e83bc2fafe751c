"""The comments in which DnaSP says how often each haplotype was sampled."""

import re
from collections.abc import Iterable, Sequence

from exactgt.formats.metadata import name_finder

DNASP_ROW = re.compile(r"\s*(?:(?i:hap#\s+freq)|([^\s:]\S*?)(?:\s*(:)\s*|\s+)([0-9]{1,12})(?![^\s\[\]]))")
"""The inside of the heading ``[Hap#  Freq. Sequences]``, or of a comment such as ``[Hap_1:  34    1-34]``."""


def dnasp_counts(comments: Iterable[str], names: Sequence[str]) -> dict[str, int]:
    """Without DnaSP's heading, such comments count only if every haplotype has one, with a colon."""
    rows = [row for comment in comments for row in map(DNASP_ROW.match, comment.split("\n")) if row]
    has_heading, find = any(not row[1] for row in rows), name_finder(names)
    counts = {
        name: int(row[3]) for row in rows if row[1] and (has_heading or row[2]) and (name := find(row[1]))
    }
    return counts if has_heading or len(counts) == len(names) else {}
