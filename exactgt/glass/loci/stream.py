"""Gene trees or matrices of times, as a stream of loci whose alleles are grouped into species."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import cache
from itertools import chain, islice
from typing import Any

import numpy as np

from exactgt import errors
from exactgt.errors import InputError
from exactgt.glass.loci.forests import Locus, require_few_species
from exactgt.glass.reading.species_maps import SpeciesMap, as_species_map
from exactgt.glass.reading.tree_sources import TreeSources


def listing(items: Iterable[str], separator: str = ", ") -> str:
    """Names are long, so a message gives only ten."""
    return errors.listing(list(items), 10, separator)


def name_key(name: str) -> str:
    """Newick writes a space as an underscore."""
    return name.replace(" ", "_")


class Species:
    """Numbers the species as their alleles turn up."""

    def __init__(self, species_map: SpeciesMap | None) -> None:
        self.names: list[str] = []
        self._numbers: dict[str, int] = {}
        given = {} if species_map is None else as_species_map(species_map)
        self._map = {name_key(allele): species for allele, species in given.items()}
        self._sizes = Counter(map(name_key, given.values()))
        self._source = str(species_map) if isinstance(species_map, str | os.PathLike) else "the species map"
        self._unlisted: set[str] = set()

    def number(self, allele: str) -> int:
        key = name_key(allele)
        tag = key.rpartition("^")[2]  # BPP writes name^allele.
        name = self._map.get(key) or self._map.get(tag) or allele
        if self._map and name_key(name) not in self._sizes:
            self._unlisted.add(name)
        number = self._numbers.setdefault(name_key(name), len(self.names))
        if number == len(self.names):
            self.names.append(name)
            require_few_species(len(self.names))
        self.names[number] = min(self.names[number], name)
        return number

    def check(self, partial_map: bool) -> list[str]:
        """Raise an error for a map that does not fit the alleles seen, or return notes on it."""
        unlisted, notes = listing(sorted(self._unlisted)), []
        absent = sorted({name for name in self._map.values() if name_key(name) not in self._numbers})
        if self._map and len(absent) >= len(self._sizes):
            raise InputError(
                f"{self._source}: none of its alleles ({listing(self._map)}) is a leaf "
                f"of the gene trees ({unlisted})"
            )
        if self._unlisted:
            lists_only_groups = min(self._sizes.values()) > 1 and len(self._unlisted) > len(self._sizes)
            if not partial_map and (absent or not lists_only_groups):
                raise InputError(
                    f"{self._source}: no species is given for {unlisted}. "
                    "If each is a species of its own, use --partial-map."
                )
            notes.append(f"Not in the map, so each is a species of its own: {unlisted}.")
        if absent:
            notes.append(f"In the map but in no gene tree: {listing(absent)}.")
        return notes


class Loci:
    """Loci that can be gone through more than once, while ``cleanup`` is open."""

    def __init__(
        self, data: Any, species_map: SpeciesMap | None, names: Sequence[str] | None, cleanup: ExitStack
    ) -> None:
        self.species, self.rescaled = Species(species_map), False
        is_one = isinstance(data, str) or _is_labelled(data) or not isinstance(data, Iterable)
        items: Iterator[Any] = iter([data] if is_one else data)
        first = list(islice(items, 1))
        if not first:
            raise InputError("there are no gene trees")
        self._trees: TreeSources | None = None
        if isinstance(first[0], np.ndarray | list | tuple) or _is_labelled(first[0]):
            self._matrices, self._names = [*first, *items], names
            if not _is_labelled(first[0]) and all(np.isscalar(cell) for cell in first[0]):
                self._matrices = [self._matrices]
        elif names is not None:
            raise InputError("names label the rows of matrices; gene trees carry their own")
        else:
            self._trees = TreeSources(chain(first, items), cleanup)

    def read(self, clock: bool) -> Iterator[Locus]:
        if self._trees is None:
            yield from self._read_matrices()
            return
        for forest in self._trees:
            self.rescaled |= forest.rescaled
            yield from forest.loci(np.array(list(map(self.species.number, forest.names))), clock)

    def _read_matrices(self) -> Iterator[Locus]:
        usual = range(1, len(self._matrices[0]) + 1) if self._names is None else self._names
        layout = cache(self._layout)
        for number, matrix in enumerate(self._matrices, 1):
            names = tuple(matrix.columns if self._names is None and _is_labelled(matrix) else usual)
            order, species, starts = layout(names)
            times = _checked_times(matrix, len(names), f"matrix {number}")
            depth = times[np.isfinite(times)].max(initial=0)
            for axis in (0, 1):
                times = np.minimum.reduceat(times.take(order, axis), starts, axis)
            present = np.isfinite(times).any(axis=0)
            yield Locus(f"matrix {number}", species[present], times[present][:, present], depth, 0.0)

    def _layout(self, names: tuple[Any, ...]) -> tuple[np.ndarray, ...]:
        """The order that sorts rows by species, those species, and where each begins."""
        if twice := [str(name) for name, count in Counter(names).items() if count > 1]:
            raise InputError(f"two rows are named {listing(twice)}")
        numbers = np.array([self.species.number(str(name)) for name in names])
        order = np.argsort(numbers, kind="stable")
        return order, *np.unique(numbers[order], return_index=True)


def _is_labelled(matrix: Any) -> bool:
    """Whether this is a data frame, whose columns name its alleles."""
    return hasattr(matrix, "columns")


def _checked_times(matrix: Any, size: int, origin: str) -> np.ndarray:
    try:
        times = np.array(matrix, float)
    except (TypeError, ValueError):
        raise InputError(f"{origin} is not a square of numbers") from None
    if times.shape != (size, size):
        raise InputError(f"{origin} has shape {times.shape}, but there are {size} names")
    np.fill_diagonal(times, np.inf)
    times[np.isnan(times)] = np.inf
    for cause, faulty in (
        ("is negative", times < 0),
        ("is not symmetric", ~np.isclose(times, times.T, 1e-9, 0)),
    ):
        if faulty.any():
            row, column = np.argwhere(faulty)[0] + 1
            raise InputError(f"{origin} {cause} at row {row}, column {column}")
    return np.minimum(times, times.T)
