"""The sign that a file lists each haplotype once, and has lost their counts."""

from exactgt.genetree import AnyGenetree

# At this size at most 3% of simulated Kingman samples look like a list by chance, and fewer in larger ones.
_SMALLEST_LIST = 8


def haplotype_list_notes(tree: AnyGenetree) -> list[str]:
    """Haplotypes that lie one mutation apart are young, so a true sample would hold some of them twice."""
    rooted = tree.reference
    if tree.n < _SMALLEST_LIST or max(tree.multiplicities) > 1:
        return []
    close: set[int] = set()
    for vertex, parent in enumerate(rooted.parents[1:], 1):
        if rooted.lengths[vertex] == 1 and rooted.counts[vertex] and rooted.counts[parent]:
            close |= {vertex, parent}
    if 2 * len(close) <= tree.n:
        return []
    return [
        f"The file looks like a list of haplotypes: all {tree.n} sequences are distinct, although "
        f"{len(close)} are one mutation from another. Without their counts, any sample looks like multiple "
        "mergers; give every individual, or a table with counts."
    ]
