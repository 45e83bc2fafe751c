"""Gene trees with branch lengths, from Newick or NEXUS, a batch at a time."""

import math
import re
from collections.abc import Iterator
from typing import TextIO

import numpy as np

from exactgt.errors import InputError
from exactgt.formats.text.statements import comments_in, unmask
from exactgt.formats.trees.files import TreeStatement, parse_statements, tree_statements
from exactgt.glass.loci.forests import Forest

_BATCH_CHARACTERS = 1 << 17
_LONGEST_BRANCH = 1e200
_NEGLIGIBLE = 1e-6  # Of a tree's longest branch. Subtracting equal heights can leave a tiny negative length.
_STEM_RATE = re.compile(r"\[\s*[-+]?[0-9.]+(?:[eE][-+]?[0-9]+)?\s*\]\s*(?:\[&[RU]\]\s*)?\(")


def read_forests(file: TextIO, source: str) -> Iterator[Forest]:
    """STEM's ``[rate]`` before a Newick tree divides its lengths."""
    batch: list[TreeStatement] = []
    characters = 0
    for statement in tree_statements(
        file, source, lambda found: _STEM_RATE.match(found.string, found.start())
    ):
        if batch and (characters > _BATCH_CHARACTERS or statement.translation is not batch[0].translation):
            yield _Batch(batch, source).forest()
            batch, characters = [], 0
        batch.append(statement)
        characters += len(statement.text)
    if not batch:
        raise InputError(f"{source}: found no gene trees")
    yield _Batch(batch, source).forest()


class _Batch:
    def __init__(self, statements: list[TreeStatement], source: str) -> None:
        self.statements, self.nodes = statements, parse_statements(statements, source)
        self.origins = [
            f"{source}, line {statement.line}" + (f", tree {statement.name}" if statement.name else "")
            for statement in statements
        ]

    def forest(self) -> Forest:
        nodes = self.nodes
        leaves = np.flatnonzero(nodes.is_leaf)
        alleles, names = self._alleles(leaves)
        rates = np.repeat(list(map(self._rate, self.statements, self.origins)), np.diff(nodes.starts))
        shape = nodes.starts, nodes.parents, nodes.depths
        return Forest(self.origins, *shape, self._lengths() / rates, leaves, alleles, names, any(rates != 1))

    def _error(self, node: int, cause: str) -> InputError:
        return InputError(f"{self.origins[np.searchsorted(self.nodes.starts, node, 'right') - 1]}: {cause}")

    def _name(self, token: bytes) -> str:
        label = unmask(token.decode())
        return self.statements[0].translation.get(label, label)

    def _alleles(self, leaves: np.ndarray) -> tuple[np.ndarray, list[str]]:
        tokens = self.nodes.labels[leaves].tolist()
        numbers: dict[str, int] = {}
        number_of = {
            token: numbers.setdefault(self._name(token), len(numbers)) for token in dict.fromkeys(tokens)
        }
        alleles, names = np.fromiter(map(number_of.get, tokens), np.int64, len(tokens)), list(numbers)
        translation = self.statements[0].translation
        unknown = {name for name in names if translation and name.isdecimal()}.difference(
            translation.values()
        )
        for name, number in numbers.items():
            if name in unknown:
                raise self._error(leaves[np.argmax(alleles == number)], f"the translate table lacks {name}")
            if not name or "\n" in name:
                cause = f"a line ends inside the name {name!r}" if name else "a leaf has no name"
                raise self._error(leaves[np.argmax(alleles == number)], cause)
        keys = np.sort((np.searchsorted(self.nodes.starts, leaves, "right") - 1) * len(names) + alleles)
        if len(twice := keys[1:][np.diff(keys) == 0]):
            tree, allele = divmod(twice[0], len(names))
            raise self._error(self.nodes.starts[tree], f"two leaves are named {names[allele]}")
        return alleles, names

    def _lengths(self) -> np.ndarray:
        tokens = self.nodes.lengths.copy()
        roots = self.nodes.starts[:-1]
        tokens[roots] = [token or b"0" for token in tokens[roots]]
        try:
            lengths = np.fromiter(map(float, tokens), float, len(tokens))
        except ValueError:
            lengths = np.array([_number(unmask(token.decode())) for token in tokens])
        longest = np.repeat(np.maximum.reduceat(lengths, roots), np.diff(self.nodes.starts))
        lengths[(lengths < 0) & (lengths > -_NEGLIGIBLE * longest)] = 0
        if len(faulty := np.flatnonzero(~((lengths >= 0) & (lengths < _LONGEST_BRANCH)))):
            raise self._length_error(faulty[0])
        return lengths

    def _length_error(self, node: int) -> InputError:
        nodes, text = self.nodes, unmask(self.nodes.lengths[node].decode())
        tree = np.searchsorted(nodes.starts, node, "right")
        if not any(nodes.lengths[nodes.starts[tree - 1] + 1 : nodes.starts[tree]]):
            return self._error(node, "the tree has no branch lengths, and GLASS needs them to find times")
        leaf = self._name(nodes.labels[node + np.argmax(nodes.is_leaf[node:])])
        branch = f"the branch to {leaf}" if nodes.is_leaf[node] else f"a branch above {leaf}"
        if not text:
            return self._error(node, f"{branch} has no length")
        kind = "negative length" if _number(text) < 0 else "length that is no finite number"
        return self._error(node, f"{branch} has a {kind}: {text[:40]!r}")

    @staticmethod
    def _rate(statement: TreeStatement, origin: str) -> float:
        comments = comments_in(statement.prefix)
        if comments and not 1e-100 < _number(comments[-1]) < 1e100:
            raise InputError(f"{origin}: the rate before a tree must be positive, not [{comments[-1]}]")
        return _number(comments[-1]) if comments else 1.0


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
