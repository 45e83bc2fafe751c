"""Species trees: Newick or NEXUS, with a population size and a mutation rate for each branch."""

import io
import os
import re
from collections.abc import Mapping
from fractions import Fraction
from itertools import islice
from pathlib import Path
from typing import Any

from exactgt.errors import InputError
from exactgt.formats.newick import comments_in, unmask
from exactgt.formats.newick_files import open_text, parse_statements, tree_statements
from exactgt.glass.species import SpeciesTree, exact_number
from exactgt.glass.trees import Tree

MAX_SPECIES = 20_000
_LONGEST_BRANCH = 10**9
_SETTING = re.compile(r"[&,:\s](N|Ne|rate)\s*=\s*([^,:\s]*)", re.IGNORECASE)


def species_tree(
    source: str | Path | SpeciesTree, *, population_sizes: Any = None, mutation_rates: Any = None
) -> SpeciesTree:
    """Read a species tree from Newick text or from a file.

    Lengths are in coalescent units unless population sizes are given. Then they are generations, and a
    branch of N diploid individuals lasts length / 2N coalescent units. Sizes and rates are each one number,
    or a mapping from the label of the node below a branch, where ``"root"`` names the root. A comment such
    as ``[&N=5000,rate=1e-8]`` on a node overrides them.

    >>> species_tree("((A:400,B:400)[&N=50]:200,C:600);", population_sizes=100).coalescent_lengths
    (Fraction(2, 1), Fraction(2, 1), Fraction(3, 1), Fraction(2, 1))
    """
    if isinstance(source, SpeciesTree):
        if population_sizes is not None or mutation_rates is not None:
            raise InputError("this species tree already has its population sizes and mutation rates")
        return source
    is_text = isinstance(source, str) and bool(re.search(r"[(;]", source)) and not os.path.exists(source)
    name = "the species tree" if is_text else str(source)
    with io.StringIO(str(source)) if is_text else open_text(source) as file:
        statements = list(islice(tree_statements(file, name, lambda comment: _SETTING.search(comment[0])), 2))
    if len(statements) != 1:
        raise InputError(
            f"{name}: expected one species tree, but found {'several' if statements else 'none'}"
        )
    nodes = parse_statements(statements, name)
    labels, lengths = ([token.decode() for token in tokens] for tokens in (nodes.labels, nodes.lengths))
    names = [statements[0].translation.get(label, label) for label in map(unmask, labels)]
    settings = [
        {
            "rate" if key.lower() == "rate" else "N": value
            for comment in comments_in(label + length)
            for key, value in _SETTING.findall(" " + comment)
        }
        for label, length in zip(labels, lengths, strict=True)
    ]
    try:
        branches = _Branches(nodes.parents.tolist(), names, nodes.is_leaf.tolist())
        return branches.species_tree(
            list(map(unmask, lengths)),
            branches.values("N", settings, population_sizes),
            branches.values("rate", settings, mutation_rates),
        )
    except InputError as error:
        raise InputError(f"{name}{'' if is_text else f', line {statements[0].line}'}: {error}") from None


class _Branches:
    """The nodes of a parsed tree, in an order that does not depend on how it was written."""

    def __init__(self, parents: list[int], labels: list[str], is_leaf: list[bool]) -> None:
        self.labels = labels
        leaves = sorted((node for node, leaf in enumerate(is_leaf) if leaf), key=labels.__getitem__)
        self.names = tuple(labels[leaf] for leaf in leaves)
        if not 2 <= len(leaves) <= MAX_SPECIES:
            raise InputError(f"a species tree needs 2 to {MAX_SPECIES:,} species, not {len(leaves):,}")
        if not self.names[0]:
            raise InputError("a leaf has no name")
        if twice := [a for a, b in zip(self.names, self.names[1:], strict=False) if a == b]:
            raise InputError(f"species {twice[0]} occurs twice")
        written = leaves + [node for node, leaf in enumerate(is_leaf) if not leaf]
        number = {node: index for index, node in enumerate(written)} | {-1: -1}
        shape = Tree(self.names, tuple(number[parents[node]] for node in written), ())
        order = [*range(len(leaves)), *(node for node in reversed(shape.preorder) if shape.children[node])]
        place = {node: index for index, node in enumerate(order)}
        self.nodes = [written[node] for node in order]
        self.children = tuple(tuple(place[child] for child in shape.children[node]) for node in order)
        for node, below in enumerate(self.children):
            if len(below) not in (0, 2):
                raise InputError(
                    f"a species tree must be rooted and binary, but {self._describe(node)} "
                    f"has {len(below)} {'child' if len(below) == 1 else 'children'}"
                )

    def _describe(self, node: int) -> str:
        ends = []
        for end in self.children[node][:2] or [node]:
            while self.children[end]:
                end = self.children[end][0]
            ends.append(self.names[end])
        return f"the ancestor of {' and '.join(ends)}" if self.children[node] else ends[0]

    def values(self, key: str, settings: list[dict[str, str]], given: Any) -> list[Fraction] | None:
        """One setting for every branch, or None if no branch has it."""
        labels = [self.labels[node] for node in self.nodes]
        defaults = [given] * len(labels)
        if isinstance(given, Mapping):
            if unknown := sorted(map(str, given.keys() - {*labels, "root"})):
                raise InputError(f"{key} is given for {', '.join(unknown)}, but no node has that label")
            defaults = [*map(given.get, labels[:-1]), given.get(labels[-1], given.get("root"))]
        values = [
            settings[node].get(key, default) for node, default in zip(self.nodes, defaults, strict=True)
        ]
        if all(value is None for value in values):
            return None
        if None in values:
            raise InputError(
                f"{key} is given for some branches but not above {self._describe(values.index(None))}"
            )
        return [exact_number(value, key, positive=True) for value in values]

    def species_tree(
        self, written: list[str], diploids: list[Fraction] | None, rates: list[Fraction] | None
    ) -> SpeciesTree:
        texts = [written[node] for node in self.nodes[:-1]]
        if "" in texts:
            raise InputError(f"the branch above {self._describe(texts.index(''))} has no length")
        ones = (Fraction(1),) * len(self.nodes)
        tree = SpeciesTree(
            self.names,
            self.children,
            (*(exact_number(text, "a branch length") for text in texts), Fraction()),
            tuple(2 * size for size in diploids) if diploids else ones,
            tuple(rates) if rates else ones,
        )
        if (diploids or rates) and not tree.is_ultrametric:
            raise InputError(
                "with sizes or rates, lengths are times, so all leaves must be equally far from the root"
            )
        if max(tree.coalescent_lengths) > _LONGEST_BRANCH:
            raise InputError("a branch is longer than 1e9 coalescent units; give the population size")
        return tree
