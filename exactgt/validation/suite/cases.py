"""The cases of the suite, smallest first.

Each is small enough that even the Griffiths–Tavaré sampler has light tails on it, so a fault in an estimator
gives a clear failure and a correct one a clear pass.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple, Unpack

from exactgt.coalescent.model import Model
from exactgt.coalescent.sizes import SizeOptions
from exactgt.engines import is_impossible
from exactgt.formats.samples.paths import parse_paths
from exactgt.genetree import AnyGenetree

# Each row has a tree, its model and θ, and what the case is the first to need.
_CASES = (
    ("2 : 0", "kingman", "3", "the rate r is θ/2, and one pair merges at rate 1"),
    ("1 : 0 | 1 : 1 0", "kingman", "1.5", "a lineage loses its mutation and joins a sampled type"),
    ("3 : 0", "beta:1.5", "2", "a triple merger, and the total rate of mergers"),
    ("1 : 1 0 | 1 : 2 0", "kingman", "2.5", "two equivalent types, and a root that is not sampled"),
    ("2 : 0 | 1 : 1 0", "beta:1.5", "1", "a merger within one of several types"),
    ("1 : 0 | 1 : 1 0 | 1 : 2 1 0", "kingman", "2", "a lone sequence whose mutation another carries too"),
    ("1 : 0 | 1 : 4 3 2 1 0", "kingman", "40", "several mutations on one edge, and a large θ"),
    ("1 : 0 | 1 : 1 0 | 2 : 2 0", "dirac:0.5", "0.3", "a small θ, and a point mass"),
    ("1 : 1 3 0 | 1 : 0 | 1 : 2 3 0", "beta:1.2", "3", "a fork that is not sampled, and labels in no order"),
    ("6 : 0", "dirac:0.7", "4", "mergers of up to six lineages, and of the whole sample"),
    ("2 : 1 0 | 2 : 2 0 | 1 : 0", "dirac:0.3", "1.5", "two types that can merge at the same time"),
    ("1 : 0 | 1 : 1 0 | 1 : 2 0 | 1 : 3 0 | 1 : 4 0", "beta:1", "2", "a star of equivalent types, and α = 1"),
    ("5 : 1 0 | 3 : 0", "beta:1.1", "1", "a large merger away from the root"),
    ("2 : 2 1 0 | 1 : 3 1 0 | 3 : 0 | 2 : 5 4 0", "kingman", "4", "nested clades, as in real data"),
    ("11 : 0 | 3 : 1 0 | 1 : 2 0", "beta:1.2", "1", "mergers of five or more in a larger sample"),
    ("23 : 0 | 1 : 1 0", "dirac:0.7", "1", "mergers of over ten, and factorials past 64 bits"),
)


class SuiteCase(NamedTuple):
    name: str
    tree: AnyGenetree
    model: Model
    purpose: str


def suite_cases(model: Any = None, *, rooted: bool = True, **sizes: Unpack[SizeOptions]) -> list[SuiteCase]:
    """Each tree under its own model, or else under each of the models that are given."""
    given = list(model) if isinstance(model, Iterable) and not isinstance(model, str) else [model]
    found = []
    for paths, own, theta, purpose in _CASES:
        tree = parse_paths(paths) if rooted else parse_paths(paths).unrooted()
        found += [
            SuiteCase("", tree, Model.of(each or own, theta=theta, **sizes), purpose)
            for each in given or [None]
        ]
    possible = (case for case in found if not is_impossible(case.tree, case.model))
    return [case._replace(name=f"case{number:02}") for number, case in enumerate(possible, 1)]
