"""A genetree drawn in text."""

import textwrap

from exactgt.errors import listing
from exactgt.genetree import AnyGenetree

# Twelve levels indent a line by 36 of its 100 characters, which leaves room for its sites and names.
_MAX_DEPTH = 12
_MAX_NAMES = 12
_WIDTH = 100


def outline(tree: AnyGenetree) -> str:
    """One line for each vertex: the sites that mutate on the way to it, its count, and its names.

    A branch that lies too deep continues in a numbered part below, so the width stays bounded.

    >>> from exactgt import Genetree
    >>> print(outline(Genetree.from_paths([(1, 0), (3, 2, 0)], [2, 1], names=[["a", "b"], ["c"]])))
    root
    ├─ [2 3] ×1 c
    └─ [1] ×2 a, b
    """
    drawn = tree.reference
    names = dict(zip(drawn.types, drawn.names, strict=False))

    def sampled(vertex: int) -> str:
        if not drawn.counts[vertex]:
            return ""
        counts = [f"×{count} @ {age:.4g}" for age, count in drawn.counts_by_age[vertex]]
        count = listing(counts, _MAX_NAMES) if drawn.is_dated else f"×{drawn.counts[vertex]}"
        return f" {count} {listing(names.get(vertex, ()), _MAX_NAMES)}"

    lines: list[str] = []
    parts = [0]
    for number, top in enumerate(parts, 1):
        heading = f"part {number}" if top else ("root" if drawn is tree else "start") + sampled(0)
        pending = [(top, heading, "", "")]
        while pending:
            vertex, text, lead, indent = pending.pop()
            children = sorted(drawn.children[vertex], key=drawn.clade_sizes.__getitem__, reverse=True)
            if children and len(indent) >= 3 * _MAX_DEPTH:
                parts.append(vertex)
                text, children = f"{text.rstrip()} → part {len(parts)}", []
            hanging = indent + ("│ " if children else "  ")
            lines += textwrap.wrap(
                text, _WIDTH, initial_indent=lead, subsequent_indent=hanging, break_on_hyphens=False
            )
            for rank, child in enumerate(children):  # The largest comes off the stack last.
                sites = " ".join(map(str, drawn.mutations[child]))
                branch, below = ("├─ ", "│  ") if rank else ("└─ ", "   ")
                pending.append((child, f"[{sites}]{sampled(child)}", indent + branch, indent + below))
    return "\n".join(lines)
