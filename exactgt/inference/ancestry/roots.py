"""An unrooted tree's roots and ancestral bases, in the terms in which the data can tell them apart."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from exactgt.errors import listing
from exactgt.genetree import AnyGenetree, Genetree, Label
from exactgt.inference.ancestry.quantities import Chance
from exactgt.inference.ancestry.sites import sites_by_edge


class RootPlace(NamedTuple):
    """A vertex, or all the roots inside one branch, whose sites are in no known order."""

    roots: list[Label]
    description: str
    chance: Chance


def root_places(tree: AnyGenetree, chances: Mapping[Label, Chance]) -> list[RootPlace]:
    """The likeliest comes first."""
    places = [
        RootPlace(roots, description, _combined([chances[root] for root in roots]))
        for roots, description in _places(tree)
        if roots
    ]
    best, *others = sorted(places, key=lambda place: -place.chance.probability)
    if others and best.chance.probability > 0.5:  # Its error is that of all the others together.
        best = best._replace(chance=_combined([place.chance for place in others], best.chance.probability))
    return [best, *others]


def bases_by_column(tree: AnyGenetree, ancestral: Mapping[Label, Chance]) -> dict[Label, tuple[str, Chance]]:
    """The likeliest base of the root in each column, which may have mutated several times."""
    columns, names = defaultdict(list), {str(site): site for site in ancestral}
    for site in (site for edge in tree.reference.mutations for site in edge):  # The oldest come first.
        first = names.get(str(site).rpartition("_")[0]) if tree.origin.bases else None
        columns[site if first is None else first].append(site)
    likeliest = {}
    for column in (site for site in ancestral if site in columns):
        changes = [(*tree.origin.bases.get(s, ("0", "1")), ancestral[s]) for s in columns[column]]
        # A root below a mutation has the base after it, in place of the one before.
        shares = defaultdict(float, {changes[0][0]: 1.0})
        for before, after, above in changes:
            shares[before] -= 1 - above.probability
            shares[after] += 1 - above.probability
        base = max(shares, key=shares.__getitem__)
        likeliest[column] = base, _combined([above for *_, above in changes], shares[base])
    return likeliest


def _places(tree: AnyGenetree) -> Iterator[tuple[list[Label], str]]:
    reference, labels, vertices = tree.reference, tree.reference.labels, {}
    for vertex, edge in enumerate(reference.mutations):
        if reference.counts[vertex] or len(reference.children[vertex]) + bool(vertex) > 2:
            vertices[edge[-1] if edge else 0] = vertex
    for root, vertex in vertices.items():
        count = reference.counts[vertex]
        yield [root], f"the haplotype of {_sequences(reference, [vertex])}" if count else "an unsampled fork"
    for indices in sites_by_edge(tree):
        sites = [labels[index] for index in indices]
        ends = [vertices[site] for site in sites if site in vertices]
        # An edge has two lower ends if the reference's own root lies inside it.
        inside = [site for site in sites if site not in vertices] + [0] * (len(ends) == 2)
        if inside:
            yield inside, f"the branch between {_smaller_side(reference, ends[0])} and the rest"


def _smaller_side(tree: Genetree, vertex: int) -> str:
    below = [vertex]
    for each in below:
        below += tree.children[each]
    is_smaller = 2 * tree.clade_sizes[vertex] <= tree.n
    return _sequences(tree, below if is_smaller else set(range(len(tree.parents))) - set(below))


def _sequences(tree: Genetree, vertices: Iterable[int]) -> str:
    named, count = dict(zip(tree.types, tree.names, strict=False)), sum(tree.counts[v] for v in vertices)
    names = [name for vertex in vertices for name in named.get(vertex, ())]
    if count == 1:
        return names[0] if names else "1 sequence"
    return f"{count:,} sequences" + (f" ({listing(names, 1)})" if names else "")


def _combined(chances: list[Chance], probability: float | None = None) -> Chance:
    """The sum, unless another probability is given. The errors are taken as independent."""
    errors = [chance.standard_error for chance in chances]
    error = None if None in errors else math.hypot(*filter(None, errors))
    total = sum(chance.probability for chance in chances) if probability is None else probability
    return Chance(min(total, 1.0), chances[0].method, error)
