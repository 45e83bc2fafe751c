"""The sufficient conditions of Mossel and Roch (2010), checked on the user's loci against a species tree."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from exactgt.glass.inference.minima import LeastHeights
from exactgt.glass.names import first_few, name_key
from exactgt.glass.trees.clocks import CLOCK_TOLERANCE
from exactgt.glass.trees.tree import Tree
from exactgt.report import Block, Fields

STAR_MEANING = "(★) is the condition that two clades first coalesce within the branch above their ancestor."
_SUSPECT_SCALE = 10  # Trees whose depths differ by this factor are more likely in different units.
_TITLES = {
    "star_siblings": "(★) for sibling clades",
    "star_all_pairs": "(★) for all clades",
    "noisy_star_siblings": "noisy (★) for sibling clades",
    "noisy_star_all_pairs": "noisy (★) for all clades",
    "quarter_condition": "distances within m′/4",
}


class CladeTimes(NamedTuple):
    """One inner node of the species tree, and the minima of the pairs of species that it parts."""

    node: int
    split_time: float
    end_time: float
    """The time of the node's parent, which is infinite for the root."""
    earliest: float
    latest: float
    distance_error: float
    """The most by which a pair's least distance differs from its path in the species tree."""


class ConditionResult(NamedTuple):
    holds: bool
    fails_at: list[tuple[str, ...]]
    """The clades whose two halves break the condition."""


@dataclass(frozen=True)
class Conditions:
    """Each condition is enough for GLASS to find the species tree. None is needed for it."""

    species_tree: Tree
    clades: list[CladeTimes]
    has_times: bool
    """Whether the tree is binary with leaves equally far from the root, as (★) requires."""
    noise: float
    tolerance: float
    """A minimum may lie this far below its split, since lengths are rounded."""

    @cached_property
    def m_prime(self) -> float:
        """The shortest branch of the species tree."""
        return min(self.species_tree.lengths[node] for node in self.species_tree.preorder[1:])

    def _result(self, holds: Callable[[CladeTimes], bool]) -> ConditionResult:
        failing = [self.species_tree.clade(clade.node) for clade in self.clades if not holds(clade)]
        return ConditionResult(not failing, failing)

    def star(self, *, siblings: bool, noise: float = 0.0) -> ConditionResult | None:
        """(★), or with noise the condition of Proposition 5. Of all clades, two species do worst."""

        def holds(clade: CladeTimes) -> bool:
            in_time = (clade.earliest if siblings else clade.latest) < clade.end_time - 2 * noise
            return in_time and clade.earliest >= clade.split_time - self.tolerance

        return self._result(holds) if self.has_times else None

    @cached_property
    def results(self) -> dict[str, ConditionResult | None]:
        """Every condition by its JSON key. One that does not apply is None."""
        return {
            "star_siblings": self.star(siblings=True),
            "star_all_pairs": self.star(siblings=False),
            "noisy_star_siblings": self.star(siblings=True, noise=self.noise) if self.noise else None,
            "noisy_star_all_pairs": self.star(siblings=False, noise=self.noise) if self.noise else None,
            "quarter_condition": self._result(lambda clade: clade.distance_error < self.m_prime / 4),
        }

    @property
    def noise_tolerated(self) -> float | None:
        """The δ below which the noisy form holds for sibling clades, if (★) itself does."""
        if not (star := self.results["star_siblings"]) or not star.holds:
            return None
        return min(clade.end_time - clade.earliest for clade in self.clades) / 2

    @property
    def largest_distance_error(self) -> float:
        return max(clade.distance_error for clade in self.clades)

    def notes(self) -> Iterator[str]:
        top = self.clades[0]
        if not self.has_times:
            yield "(★) is not checked: it needs a rooted binary tree with leaves equally far from the root."
        if top.earliest and not 1 / _SUSPECT_SCALE < top.split_time / top.earliest < _SUSPECT_SCALE:
            yield (
                f"The given species tree is {top.split_time:.3g} deep and the loci {top.earliest:.3g}. The "
                "conditions need both in the same units; --mutation-rate multiplies the tree's lengths."
            )
        if self.has_times and self.noise >= self.m_prime / 2 > 0:
            yield f"The noise is outside Proposition 5, which needs δ < m/2 = {self.m_prime / 2:g}."

    def record(self) -> dict[str, Any]:
        return {
            **{
                key: result and {"holds": result.holds, "fails_at": list(map(list, result.fails_at))}
                for key, result in self.results.items()
            },
            "noise": self.noise,
            "noise_tolerated": self.noise_tolerated,
            "m_prime": self.m_prime,
            "largest_distance_error": self.largest_distance_error,
            "clades": [
                {
                    "clade": list(self.species_tree.clade(node)),
                    **dict(zip(CladeTimes._fields[1:], times, strict=True)),
                }
                for node, *times in self.clades
            ],
        }

    def block(self) -> Block:
        def text(result: ConditionResult) -> str:
            clades = (f"({first_few(clade, most=4)})" for clade in sorted(result.fails_at, key=len))
            return "holds" if result.holds else f"fails at {first_few(clades, most=3)}"

        fields = {_TITLES[key]: text(result) for key, result in self.results.items() if result}
        if (tolerated := self.noise_tolerated) is not None:
            fields["noise tolerated"] = f"errors below {tolerated:.4g}, by noisy (★) for sibling clades"
        fields["m′, the shortest branch"] = f"{self.m_prime:.4g}"
        fields["largest error of a distance"] = f"{self.largest_distance_error:.4g}"
        return (
            "Any one of Mossel and Roch's conditions is enough for GLASS to find the given tree.\n"
            f"{STAR_MEANING}\n{Fields(fields)}"
        )


def check_conditions(tree: Tree, minima: LeastHeights, noise: float) -> Conditions | None:
    """The tree's lengths are in the units of the loci. Without lengths there is nothing to check."""
    lengths = [tree.lengths[node] for node in tree.preorder[1:]]
    if not any(lengths) or any(map(math.isnan, lengths)):
        return None
    depths = tree.depths
    row_of = {name_key(name): row for row, name in enumerate(minima.names)}
    rows = np.array([row_of[name_key(tree.names[leaf])] for leaf in tree.leaf_order])
    leaf_depths = depths[tree.leaf_order]
    times = leaf_depths.max() - depths

    clades = []
    for node in (node for node in tree.preorder if len(tree.children[node]) > 1):
        heights, paths = [], []
        for child in tree.children[node][:-1]:  # Pair each child with all of its later siblings.
            own, later = slice(*tree.spans[child]), slice(tree.spans[child][1], tree.spans[node][1])
            heights.append(minima.heights[np.ix_(rows[own], rows[later])].ravel())
            paths.append(np.add.outer(leaf_depths[own], leaf_depths[later]).ravel() - 2 * depths[node])
        least, parent = np.concatenate(heights), tree.parents[node]
        error = np.abs(2 * least - np.concatenate(paths)).max()
        numbers = times[node], times[parent] if parent >= 0 else math.inf, least.min(), least.max(), error
        clades.append(CladeTimes(node, *map(float, numbers)))
    unevenness, depth = float(np.ptp(leaf_depths)), float(leaf_depths.max())
    has_times = unevenness <= CLOCK_TOLERANCE * depth and len(clades) == len(tree.names) - 1
    return Conditions(tree, clades, has_times, noise, minima.resolution.tie(depth) + unevenness)
