"""How the samplers name the sequences of a genetree, and how many lineages each can hold.

A *place* is a sequence, sampled or not, as an index of ``(0, *labels)``: 0 is the root of the reference
rooting, and a site's index names the sequence just below that site.
"""

import numpy as np

from exactgt.coalescent.model import Model
from exactgt.genetree import AnyGenetree, Genetree


def edge_places(reference: Genetree) -> list[list[int]]:
    """The sites on the edge above each vertex, oldest first."""
    index = {label: place for place, label in enumerate(reference.labels, 1)}
    return [[index[label] for label in edge] for edge in reference.mutations]


def vertex_places(reference: Genetree) -> list[int]:
    return [edge[-1] if edge else 0 for edge in edge_places(reference)]


def allowed_roots(tree: AnyGenetree) -> np.ndarray:
    """Whether each place may be the root."""
    allowed = {0} if isinstance(tree, Genetree) else set(tree.allowed_roots)
    return np.array([name in allowed for name in (0, *tree.reference.labels)])


def vertex_widths(tree: AnyGenetree) -> np.ndarray:
    """The most lineages that each vertex can hold, with the root wherever it may be."""
    reference = tree.reference
    widths = np.add(reference.counts, [len(children) for children in reference.children])
    widths[1:] += reference is not tree
    return widths


def largest_merger(tree: AnyGenetree, model: Model) -> int:
    """The largest that both the tree and the model allow."""
    return min(model.measure.largest_merger(tree.n), int(vertex_widths(tree).max()))
