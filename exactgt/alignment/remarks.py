"""Notes on records and roots that a finished genetree calls for."""

from exactgt.alignment.mutations import MappedTree
from exactgt.alignment.sequences import Alignment
from exactgt.errors import plural
from exactgt.genetree import AnyGenetree, Genetree

_LEAST_TELLING_SITES = 5
"""Fewer mutations than this on one branch say little, however small the tree."""
_LEAST_SAMPLE = 4
"""In a smaller sample one sequence often carries most of the sites by chance."""


def dominant_record(sample: AnyGenetree) -> list[str]:
    """Name a single sequence that alone carries most of the mutations, as a distant reference does."""
    tree, is_rooted = sample.reference, isinstance(sample, Genetree)
    if not tree.names or tree.n < _LEAST_SAMPLE:
        return []
    own = {vertex: tree.lengths[vertex] for vertex in tree.types if not tree.children[vertex]}
    if not is_rooted and len(tree.children[0]) == 1:
        own[0] = tree.lengths[1]
    names = dict(zip(tree.types, tree.names, strict=False))
    return [
        f"The record {names[vertex][0]!r} alone carries {length:,} of the {tree.sites:,} sites. If it is a "
        "reference or another species, name it with --outgroup, or leave it out with --exclude."
        for vertex, length in own.items()
        if tree.counts[vertex] == 1 and length >= _LEAST_TELLING_SITES and 2 * length > tree.sites
    ]


def unlikely_ancestor(mapped: MappedTree, fixed_sites: int) -> list[str]:
    """Question an ancestor that is farther from the sample's root than the sample's own sequences are."""
    tree = mapped.tree.reference
    distance = fixed_sites + mapped.stem
    depth = sum(length * size for length, size in zip(tree.lengths, tree.clade_sizes, strict=True)) / tree.n
    if distance < _LEAST_TELLING_SITES or (distance < depth and not mapped.stem):
        return []
    return [
        f"The ancestor lies {distance:,} mutations from the root of the sample, so it looks like a relative "
        "and not the ancestral sequence. If so, name it with --outgroup: --ancestor trusts each of its bases."
    ]


def root_notes(alignment: Alignment, mapped: MappedTree) -> list[str]:
    """Say what is known about the root, unless the file or an ancestor has fixed it."""
    tree = mapped.tree
    if isinstance(tree, Genetree) or (alignment.outgroup is None and alignment.root is None):
        return []
    source = "ancestor" if alignment.outgroup is None else "outgroup"
    if tree.outgroup_roots is None:
        return [f"The {source} rules out no root, so the tree is unrooted."]
    return [
        f"The {source} leaves the root uncertain: results sum over {len(tree.outgroup_roots):,} of the "
        f"{plural(len(tree.roots), 'possible root')}."
    ]
