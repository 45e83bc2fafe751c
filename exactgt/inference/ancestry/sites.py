"""Sites that the data cannot tell apart."""

from collections.abc import Hashable, Sequence

from exactgt.genetree import AnyGenetree, Genetree


def first_alike(tree: Genetree) -> list[int]:
    """For each vertex, the first one that a symmetry of the tree maps it to."""
    firsts: dict[tuple[int, bytes], int] = {}
    alike = [0]
    for vertex, parent in enumerate(tree.parents[1:], 1):
        alike.append(firsts.setdefault((alike[parent], tree.shapes[vertex]), vertex))
    return alike


def sites_by_edge(tree: AnyGenetree) -> list[list[int]]:
    """The sites on each edge, as indices of ``labels``. Their order along the edge is unknown."""
    return _grouped(tree, range(len(tree.reference.parents)))


def alike_sites(tree: AnyGenetree) -> list[list[int]]:
    """Groups of sites whose ages have one distribution: those of an edge and of its mirror images."""
    return _grouped(tree, first_alike(tree.reference))


def _grouped(tree: AnyGenetree, keys: Sequence[int]) -> list[list[int]]:
    reference = tree.reference
    # Without a root, an unsampled reference root with two children is only a point inside one edge.
    inside_an_edge = reference is not tree and not reference.counts[0] and len(reference.children[0]) == 2
    index = {label: place for place, label in enumerate(reference.labels)}
    groups: dict[Hashable, list[int]] = {}
    for vertex, edge in enumerate(reference.mutations[1:], 1):
        key = 0 if inside_an_edge and not reference.parents[vertex] else keys[vertex]
        groups.setdefault(key, []).extend(index[label] for label in edge)
    return list(groups.values())
