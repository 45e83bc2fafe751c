"""Gene trees from Newick or NEXUS, a batch at a time."""

import math
import re
from collections.abc import Iterator, Mapping
from pathlib import PurePath, PureWindowsPath
from typing import TextIO

import numpy as np

from exactgt.errors import InputError
from exactgt.formats.text.statements import comments_in, unmask
from exactgt.formats.trees.files import TreeStatement, parse_statements, tree_statements
from exactgt.glass.loci.forests import GeneForest
from exactgt.glass.names import first_few

_BATCH_CHARACTERS = 1 << 17  # The arrays of a batch of this size stay in the cache.
_LONGEST_BRANCH = 1e200  # Sums of lengths below this cannot overflow.
_RATES = 1e-100, 1e100  # Nor can they once they are divided by a rate in this range.
# Subtracting equal heights can leave a negative length, of up to this share of the tree's longest branch.
_NEGLIGIBLE = 1e-6
_LARGEST_WHOLE_RATE = 20  # STEM's rates are relative to their mean, and so lie near 1.
_LEADING_NUMBER = re.compile(r"\[\s*[-+]?[0-9.]+(?:[eE][-+]?[0-9]+)?\s*\]\s*(?:\[&[RU]\]\s*)?\(")


class GeneTreeReader:
    """Reads the files of one analysis, whose trees must all have branch lengths or all have none.

    STEM's rate divides a tree's lengths. It stands in brackets before the tree, or for a whole file in the
    settings. ms writes the number of sites in the same place. Those are known by leaves named 1, 2 and so on,
    or by whole numbers that are too large for rates.
    """

    def __init__(self, file_rates: Mapping[str, float], notes: dict[str, None]) -> None:
        self._file_rates, self._notes = file_rates, notes
        self._examples: dict[bool, str] = {}  # The first tree with lengths, and the first without.

    def read(self, file: TextIO, source: str) -> Iterator[GeneForest]:
        from_ms = None
        for batch in _batches(file, source):
            if from_ms is None:
                from_ms = not self._file_rates and batch.looks_like_ms()
            lengths = None
            if self._has_lengths(batch):
                rates = [self._rate(batch, tree, source, from_ms) for tree in range(len(batch.origins))]
                lengths = batch.lengths() / np.repeat(rates, np.diff(batch.nodes.starts))
            yield GeneForest(batch.origins, batch.nodes, lengths, batch.alleles, batch.names)

    def _has_lengths(self, batch: "_TreeBatch") -> bool:
        starts, written = batch.nodes.starts[:-1], batch.nodes.lengths.astype(bool)
        written[starts] = False
        measured = np.logical_or.reduceat(written, starts)
        for kind in set(measured.tolist()):
            self._examples.setdefault(kind, batch.origins[np.argmax(measured == kind)])
        if len(self._examples) > 1:
            raise InputError(
                f"{self._examples[False]}: the tree has no branch lengths, although others have them "
                f"({self._examples[True]})"
            )
        return True in self._examples

    def _rate(self, batch: "_TreeBatch", tree: int, source: str, from_ms: bool) -> float:
        number, origin = batch.leading_numbers[tree], batch.origins[tree]
        if from_ms:
            self._notes[
                "The number before each tree is taken for the sites of a segment, as ms writes it, and not "
                "for STEM's rate. Each segment counts as a locus, although they are linked."
            ] = None
            return 1.0
        rate = self._file_rate(source) if number is None else _number(number)
        if not _RATES[0] < rate < _RATES[1]:
            where = "in the settings for a tree without its own" if number is None else "before a tree"
            raise InputError(f"{origin}: the rate {where} must be positive, not {rate:g}")
        if rate != 1:
            given = "its file's rate in the settings" if number is None else "the [rate] before it"
            self._notes[f"The branch lengths of each tree were divided by {given}."] = None
        return rate

    def _file_rate(self, source: str) -> float:
        """The rate of the listed file whose path ends most like this one's."""
        if set(self._file_rates.values()) <= {1}:
            return 1.0
        parts = PurePath(source.removesuffix(".gz")).parts[::-1]
        matches: dict[int, set[float]] = {0: set()}
        for name, rate in self._file_rates.items():
            listed = PureWindowsPath(name.removesuffix(".gz")).parts[::-1]  # This splits at either slash.
            common = sum(parts[:size] == listed[:size] for size in range(1, len(listed) + 1))
            matches.setdefault(common, set()).add(rate)
        if not (best := max(matches)) or len(matches[best]) > 1:
            files = first_few(self._file_rates)
            raise InputError(f"{source}: the settings give rates to {files}, but not one to this file")
        return matches[best].pop()


def _batches(file: TextIO, source: str) -> Iterator["_TreeBatch"]:
    batch: list[TreeStatement] = []
    characters = 0
    for statement in tree_statements(
        file, source, lambda found: _LEADING_NUMBER.match(found.string, found.start())
    ):
        if batch and (characters > _BATCH_CHARACTERS or statement.translation is not batch[0].translation):
            yield _TreeBatch(batch, source)
            batch, characters = [], 0
        batch.append(statement)
        characters += len(statement.text)
    if not batch:
        raise InputError(f"{source}: found no gene trees")
    yield _TreeBatch(batch, source)


class _TreeBatch:
    def __init__(self, statements: list[TreeStatement], source: str) -> None:
        self.statements, self.nodes = statements, parse_statements(statements, source)
        self.origins = [
            f"{source}, line {statement.line}" + (f", tree {statement.name}" if statement.name else "")
            for statement in statements
        ]
        self.leading_numbers = [next(reversed(comments_in(tree.prefix)), None) for tree in statements]
        self.alleles, self.names = self._alleles(np.flatnonzero(self.nodes.is_leaf))

    def looks_like_ms(self) -> bool:
        sites = [int(text) for text in self.leading_numbers if text and text.strip().isdecimal()]
        if len(sites) < len(self.leading_numbers):
            return False
        return max(sites) > _LARGEST_WHOLE_RATE or all(name.isdecimal() for name in self.names)

    def _error(self, node: int, cause: str) -> InputError:
        return InputError(f"{self.origins[np.searchsorted(self.nodes.starts, node, 'right') - 1]}: {cause}")

    def _name(self, token: bytes) -> str:
        label = unmask(token.decode())
        return self.statements[0].translation.get(label, label)

    def _alleles(self, leaves: np.ndarray) -> tuple[np.ndarray, tuple[str, ...]]:
        tokens = self.nodes.labels[leaves].tolist()
        numbers: dict[str, int] = {}
        number_of = {
            token: numbers.setdefault(self._name(token), len(numbers)) for token in dict.fromkeys(tokens)
        }
        alleles, names = np.fromiter(map(number_of.get, tokens), np.int64, len(tokens)), tuple(numbers)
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

    def lengths(self) -> np.ndarray:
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
        leaf = self._name(nodes.labels[node + np.argmax(nodes.is_leaf[node:])])
        branch = f"the branch to {leaf}" if nodes.is_leaf[node] else f"a branch above {leaf}"
        if not text:
            return self._error(node, f"{branch} has no length")
        kind = "negative length" if _number(text) < 0 else "length that is no finite number"
        return self._error(node, f"{branch} has a {kind}: {text[:40]!r}")


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
