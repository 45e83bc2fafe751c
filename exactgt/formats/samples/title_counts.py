"""How often each haplotype was sampled, from its record's title."""

import re
from collections.abc import Sequence
from dataclasses import replace

from exactgt.alignment.sequences import MISSING, Alignment
from exactgt.formats.samples.records import counted_once

_DEREPLICATED = re.compile(r"""(?i)(?:(?:^|;)\s*size=|[;\s]count=|"count":)\s*([0-9]{1,12})\b;?""")
"""USEARCH and VSEARCH write ``;size=12``, and OBITools ``count=12`` or ``{"count":12}``."""
_BY_HAND = re.compile(
    r"(?i)(?<![a-z])(?<![a-z]{4}_)(size|count|freq|frequency|abundance|n) ?[=:] ?([0-9]{1,12})\b(?![.,][0-9])"
)


def without_count(title: str) -> str:
    return _DEREPLICATED.sub(" ", title).strip()


def with_title_counts(alignment: Alignment, root_names: Sequence[str]) -> Alignment:
    """Take the counts from the titles, unless the file has already given them in another way."""
    titles = alignment.titles or alignment.names or ()
    if alignment.counts or not re.search("[=:]", "".join(titles)):
        return alignment
    roots = alignment.rows_named_any(root_names)
    counts = {
        row: int(found[1]) for row, title in enumerate(titles) if (found := _DEREPLICATED.search(title))
    }
    if not (counts := counts or _counts_by_hand(alignment, titles, roots)):
        return alignment
    names = [without_count(name) or name for name in alignment.names or ()]
    alignment = replace(
        alignment,
        counts=[counts.get(row, 1) for row in range(len(titles))],
        names=names if len(set(names)) == len(names) else alignment.names,
        titles=titles,
    ).noting("Read the counts from the records' titles.")
    return counted_once(alignment, [row for row in range(len(titles)) if row not in counts], root_names)


def _counts_by_hand(alignment: Alignment, titles: Sequence[str], roots: set[int]) -> dict[int, int]:
    """A title such as ``H1 (n=12)`` or ``H1|size=12`` could also describe an individual, or give its length.

    So the numbers are counts only if the records are distinct, and each has one that is not its length.
    """
    found = {row: _BY_HAND.search(title) for row, title in enumerate(titles) if row not in roots}
    counts = {row: int(match[2]) for row, match in found.items() if match}
    if len(counts) < len(found) or len({alignment.codes[row].tobytes() for row in counts}) < len(counts):
        return {}
    are_lengths = all(count >= (alignment.codes[row] != MISSING).sum() for row, count in counts.items())
    return {} if are_lengths or len(set(counts.values())) == 1 else counts
