"""The exact probabilities of the ≈ classes that are common enough to be tested one by one."""

import itertools
import math
from collections.abc import Mapping
from typing import NamedTuple

from exactgt.coalescent.model import Model
from exactgt.exact.class_lists import MAX_SITES, MAX_SIZE, ClassList
from exactgt.exact.likelihood import likelihood
from exactgt.formats.samples.paths import parse_paths
from exactgt.genetree import AnyGenetree, Genetree
from exactgt.genetree.enumeration import class_counts
from exactgt.runtime.limits import Limits
from exactgt.runtime.progress import progress

# A list with this many states, weighted by their moves, is made in well under a second.
_MOST_LISTED_STATES = 10_000


class KnownClass(NamedTuple):
    tree: AnyGenetree
    probability: float
    observed: int


def known_classes(
    counts: Mapping[AnyGenetree, int], model: Model, least_expected: float, limits: Limits
) -> list[KnownClass]:
    """Every class that is expected at least this often, and any rarer one that was seen and is at hand.

    All classes with few sites are listed, so one that a simulator never makes is noticed and named. Of those
    with more sites, a class is computed if it was seen. A class that is expected E times is seen at least
    E − 4√E times, and at least 3, in all but 3 runs of 1,000; otherwise it joins the rare ones.
    """
    sample, total = next(iter(counts)), sum(counts.values())
    rooted, max_sites = isinstance(sample, Genetree), _listed_sites(sample, model)
    known = []
    if max_sites >= 0:
        listed = ClassList([sample.n], max_sites, rooted)
        seen = {
            listed.classes.index(tree.reference): count
            for tree, count in counts.items()
            if tree.sites <= max_sites
        }
        for place, (text, probability) in enumerate(
            zip(listed.classes.texts(), listed.probabilities(model), strict=True)
        ):
            observed = seen.get(place, 0)
            # One sighting shows nothing, unless the class is impossible.
            if probability * total >= least_expected or observed > (1 if probability else 0):
                tree: AnyGenetree = parse_paths(text)
                known.append(KnownClass(tree if rooted else tree.unrooted(), float(probability), observed))
    least_seen = max(least_expected - 4 * math.sqrt(least_expected), 3)
    frequent = [tree for tree, count in counts.items() if tree.sites > max_sites and count >= least_seen]
    with progress("Computing the common classes", len(frequent)) as advance:
        for tree in frequent:
            exact = likelihood(tree, model, convention="unordered", **limits.keywords)
            known.append(KnownClass(tree, float(exact.probability), counts[tree]))
            advance(1)
    return known


def _listed_sites(sample: AnyGenetree, model: Model) -> int:
    """The most sites up to which all classes are listed, or −1 if none are."""
    if sample.n > MAX_SIZE or sample.is_dated:
        return -1
    weight = 1 + model.measure.largest_merger(sample.n) / 12  # Twelve sizes of merger double the work.
    states = itertools.accumulate(map(sum, itertools.islice(class_counts(sample.n), MAX_SITES + 1)))
    return (
        sum(1 for _ in itertools.takewhile(lambda count: count * weight <= _MOST_LISTED_STATES, states)) - 1
    )
