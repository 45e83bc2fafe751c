"""Species trees: Newick or NEXUS, with a population size and a mutation rate for each branch."""

import math
import re
import statistics
from collections.abc import Mapping
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from typing import Any

from exactgt.errors import InputError
from exactgt.formats.text.statements import comments_in, unmask
from exactgt.formats.trees.files import is_newick_text, only_tree, parse_statements
from exactgt.glass.trees.species import SpeciesTree, exact_number
from exactgt.glass.trees.tree import Tree
from exactgt.runtime.opening import naming

_MOST_LEAVES = 20_000
_LONGEST_BRANCH = 10**9
# A leaf without a length gets this many coalescent units, so many that its branch loosens no bound.
_UNMEASURED_LENGTH = "100"
# Where the median branch is below 0.1 coalescent units, nearly every gene tree is discordant. Species trees
# are seldom so, but lengths in substitutions per site usually are. They are also below one generation.
_SUSPECT_COALESCENT_LENGTH = Fraction(1, 10)
_SUSPECT_POPULATION_SIZE = 10
_SUSPECT_GENERATIONS = 500  # Lineages have all sorted after a few coalescent units.
_SETTING = re.compile(r"(?<![^\[&,:\s])(N|Ne|rate)\s*=\s*([^,:\s]*)", re.IGNORECASE)


def as_plain_tree(source: SpeciesTree | Tree | str | Path, mutation_rate: Any = None) -> Tree:
    """One tree of any shape, with lengths multiplied by the mutation rates. Missing lengths are NaN."""
    if not isinstance(source, SpeciesTree | Tree):
        return _WrittenTree(source).plain_tree(mutation_rate)
    rate = 1.0 if mutation_rate is None else float(exact_number(mutation_rate, "rate", positive=True))
    tree = source if isinstance(source, Tree) else source.tree
    rates = (Fraction(1),) * len(tree.parents) if isinstance(source, Tree) else source.rates
    lengths = (length * rate * float(own) for length, own in zip(tree.lengths, rates, strict=True))
    return Tree(tree.names, tree.parents, tuple(lengths))


def as_species_tree(
    source: str | Path | SpeciesTree, *, population_sizes: Any = None, mutation_rates: Any = None
) -> SpeciesTree:
    """Read a species tree from Newick text or from a file.

    Lengths are in coalescent units unless population sizes are given. Then they are generations, and a
    branch of N diploid individuals lasts length / 2N coalescent units. Sizes and rates are each one number,
    or a mapping from the label of the node below a branch, where ``"root"`` names the root. A comment such
    as ``[&N=5000,rate=1e-8]`` on a node overrides them.

    >>> as_species_tree("((A:400,B:400)[&N=50]:200,C:600);", population_sizes=100).coalescent_lengths
    (Fraction(2, 1), Fraction(2, 1), Fraction(3, 1), Fraction(2, 1))
    """
    if isinstance(source, SpeciesTree):
        if population_sizes is not None or mutation_rates is not None:
            raise InputError("this species tree already has its population sizes and mutation rates")
        return source
    written = _WrittenTree(source)
    with naming(written.origin):
        return written.species_tree(population_sizes, mutation_rates)


class _WrittenTree:
    """One parsed tree. Its lists hold the leaves by name, then the inner nodes after their children."""

    def __init__(self, source: str | Path) -> None:
        statement, name = only_tree(source, "species tree", lambda comment: _SETTING.search(comment[0]))
        self.origin = name if is_newick_text(source) else f"{name}, line {statement.line}"
        nodes = parse_statements([statement], name)
        if not 2 <= (count := nodes.is_leaf.sum()) <= _MOST_LEAVES:
            raise InputError(
                f"{self.origin}: a species tree needs 2 to {_MOST_LEAVES:,} species, not {count:,}"
            )
        labels = [unmask(token.decode()) for token in nodes.labels]
        leaves = {
            leaf: statement.translation.get(labels[leaf], labels[leaf])
            for leaf in nodes.is_leaf.nonzero()[0].tolist()
        }
        self.shape, numbers = Tree.from_labels(nodes.parents.tolist(), leaves)
        if not self.shape.names[0]:
            raise InputError(f"{self.origin}: a leaf has no name")
        if twice := [first for first, second in pairwise(self.shape.names) if first == second]:
            raise InputError(f"{self.origin}: species {twice[0]} occurs twice")

        order = [*range(count), *(node for node in reversed(self.shape.preorder) if node >= count)]
        place, written = {node: index for index, node in enumerate(order)}, [numbers[node] for node in order]
        self.children = tuple(tuple(place[child] for child in self.shape.children[node]) for node in order)
        self.labels = [leaves.get(node, labels[node]) for node in written]
        self.lengths = [unmask(token.decode()) for token in nodes.lengths[written[:-1]]]
        self.settings = [_settings((nodes.labels[node] + nodes.lengths[node]).decode()) for node in written]
        self.notes: list[str] = []

    def plain_tree(self, mutation_rate: Any) -> Tree:
        above = {child: node for node, below in enumerate(self.children) for child in below}
        parents = tuple(above.get(node, -1) for node in range(len(self.children)))
        try:
            rates = self._rates(mutation_rate) or (Fraction(1),) * len(parents)
            lengths = [
                float(text or math.nan) * float(rate) for text, rate in zip(self.lengths, rates, strict=False)
            ]
        except ValueError as error:
            raise InputError(f"{self.origin}: {error}") from None
        return Tree(self.shape.names, parents, (*lengths, 0.0))

    def species_tree(self, population_sizes: Any, mutation_rates: Any) -> SpeciesTree:
        for node, below in enumerate(self.children):
            if len(below) not in (0, 2):
                raise InputError(
                    f"a species tree must be rooted and binary, but {self._describe(node)} "
                    f"has {len(below)} {'child' if len(below) == 1 else 'children'}"
                )
        missing = [node for node, text in enumerate(self.lengths) if not text]
        if inner := [node for node in missing if self.children[node]]:
            raise InputError(f"the branch above {self._describe(inner[0])} has no length")
        if missing:
            self.notes.append(
                "Some leaves have no length, as in ASTRAL's trees; with one allele none is needed. "
                "The root is taken as written, although ASTRAL's own is arbitrary."
            )
        diploids, rates = self._values("N", population_sizes), self._rates(mutation_rates)
        lengths = [exact_number(text or _UNMEASURED_LENGTH, "a branch length") for text in self.lengths]
        self._question_units([x for x, text in zip(lengths, self.lengths, strict=True) if text], diploids)
        ones = (Fraction(1),) * len(self.children)
        tree = SpeciesTree(
            self.shape.names,
            self.children,
            (*lengths, Fraction()),
            tuple(2 * size for size in diploids) or ones,
            rates or ones,
            frozenset(missing),
            tuple(self.notes),
        )
        if diploids or rates:
            tree.require_times("giving sizes or rates")
        if max(tree.coalescent_lengths) > _LONGEST_BRANCH:
            raise InputError("a branch is longer than 1e9 coalescent units; give the population size")
        return tree

    def _question_units(self, lengths: list[Fraction], diploids: tuple[Fraction, ...]) -> None:
        if lengths and not diploids and statistics.median(lengths) > _SUSPECT_GENERATIONS:
            self.notes.append(
                "The branch lengths look like generations or years, but are taken as coalescent units. If "
                "they are generations, give --population-size."
            )
        if not lengths or max(lengths) >= 1:
            return
        if diploids and min(diploids) >= _SUSPECT_POPULATION_SIZE:
            taken = "generations"
        elif not diploids and statistics.median(lengths) < _SUSPECT_COALESCENT_LENGTH:
            taken = "coalescent units"
        else:
            return
        self.notes.append(
            f"The branch lengths look like substitutions per site, but are taken as {taken}. If they are "
            "substitutions, give θ/4 as --population-size, where θ = 4Nμ per site."
        )

    def _rates(self, given: Any) -> tuple[Fraction, ...]:
        """BEAST writes a rate on every branch of a dated tree but none at the root. Those are passed over."""
        *branches, root = ("rate" in own for own in self.settings)
        if given is None and all(branches) and not root:
            self.notes.append(
                "The rates on the branches are not used, since the root has none, as in BEAST's dated trees. "
                "To use them, give the root's too (--mutation-rate)."
            )
            return ()
        return self._values("rate", given)

    def _describe(self, node: int) -> str:
        ends = []
        for end in self.children[node][:2] or [node]:
            while self.children[end]:
                end = self.children[end][0]
            ends.append(self.labels[end])
        return f"the ancestor of {' and '.join(ends)}" if self.children[node] else ends[0]

    def _values(self, key: str, given: Any) -> tuple[Fraction, ...]:
        """One setting for every branch, or nothing if no branch has it."""
        defaults = [given] * len(self.labels)
        if isinstance(given, Mapping):
            if unknown := sorted(map(str, given.keys() - {*self.labels, "root"})):
                raise InputError(f"{key} is given for {', '.join(unknown)}, but no node has that label")
            defaults = [*map(given.get, self.labels[:-1]), given.get(self.labels[-1], given.get("root"))]
        values = [own.get(key, default) for own, default in zip(self.settings, defaults, strict=True)]
        if all(value is None for value in values):
            return ()
        if None in values:
            raise InputError(
                f"{key} is given for some branches, but not above {self._describe(values.index(None))}"
            )
        return tuple(exact_number(value, key, positive=True) for value in values)


def _settings(token: str) -> dict[str, str]:
    found = (setting for comment in comments_in(token) for setting in _SETTING.findall(comment))
    return {"rate" if key.lower() == "rate" else "N": value for key, value in found}
