"""Gene trees, alignments or matrices, as a stream of loci whose alleles are grouped into species."""

import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack

import numpy as np

from exactgt.errors import InputError
from exactgt.glass.loci.heights import LocusHeights, require_few_species
from exactgt.glass.loci.matrices import AlleleMatrix
from exactgt.glass.loci.sequences import SequenceDistances, SequenceMatrix
from exactgt.glass.loci.topologies import Topologies, TopologyFile
from exactgt.glass.names import first_few, name_key
from exactgt.glass.reading.inputs import GENE_TREES, LocusInputs
from exactgt.glass.reading.species_maps import AlleleMap
from exactgt.runtime.deadline import check_deadline

_TOPOLOGY_BYTES_IN_MEMORY = 1 << 17


class SpeciesNumbers:
    """Numbers the species as their alleles turn up."""

    def __init__(self, given: AlleleMap) -> None:
        self.names: list[str] = []
        self._numbers: dict[str, int] = {}
        self._of_allele: dict[str, int] = {}
        self._map = {name_key(allele): species for allele, species in given.species.items()}
        self._sizes = Counter(map(name_key, given.species.values()))
        self._source = given.source
        self._unlisted: set[str] = set()

    def of(self, alleles: tuple[str, ...]) -> np.ndarray:
        # Numbering each lot in the order of its names usually spares sorting the matrices later.
        for name, allele in sorted(
            (self._species(one), one) for one in {*alleles}.difference(self._of_allele)
        ):
            self._number(name, allele)
        return np.array([self._of_allele[allele] for allele in alleles])

    def _species(self, allele: str) -> str:
        key = name_key(allele)
        tag = key.rpartition("^")[2]  # BPP writes name^allele.
        return self._map.get(key) or self._map.get(tag) or allele

    def _number(self, name: str, allele: str) -> None:
        if self._map and name_key(name) not in self._sizes:
            self._unlisted.add(name)
        number = self._of_allele[allele] = self._numbers.setdefault(name_key(name), len(self.names))
        if number == len(self.names):
            self.names.append(name)
            require_few_species(len(self.names))
        self.names[number] = min(self.names[number], name)

    def check(self, partial_map: bool) -> list[str]:
        """Raise an error for a map that does not fit the alleles seen, or return notes on it."""
        unlisted, notes = first_few(sorted(self._unlisted)), []
        absent = sorted({name for name in self._map.values() if name_key(name) not in self._numbers})
        if self._map and len(absent) >= len(self._sizes):
            raise InputError(
                f"{self._source}: none of its alleles ({first_few(self._map)}) is in the loci ({unlisted})"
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
            notes.append(f"In the map but at no locus: {first_few(absent)}.")
        if len(self.names) < 2:
            raise InputError(f"a species tree needs two species or more, but there is only {self.names[0]}")
        return notes


class LocusStream:
    """Loci that can be gone through more than once, while ``cleanup`` is open.

    The first pass that reaches the end also counts the loci and keeps their topologies, without the
    inner branches of length up to ``near_zero``.
    """

    def __init__(
        self,
        inputs: LocusInputs,
        allele_map: AlleleMap,
        distances: SequenceDistances,
        near_zero: float,
        cleanup: ExitStack,
    ) -> None:
        self.inputs, self.distances, self.species = inputs, distances, SpeciesNumbers(allele_map)
        self.count, self.has_lengths = 0, True
        self._file_rates, self._near_zero, self._is_known = allele_map.file_rates, near_zero, False
        spool = tempfile.SpooledTemporaryFile(_TOPOLOGY_BYTES_IN_MEMORY)  # noqa: SIM115
        self._topologies = TopologyFile(cleanup.enter_context(spool))

    def read(self, clock: bool) -> Iterator[LocusHeights]:
        """The heights of each locus. Gene trees without lengths have none."""
        if not self._is_known:
            self.count = 0
            self._topologies.clear()
        yield from self._read_trees(clock) if self.inputs.kind == GENE_TREES else self._read_matrices(clock)
        self._is_known = True

    def _read_trees(self, clock: bool) -> Iterator[LocusHeights]:
        for forest in self.inputs.forests(self._file_rates):
            check_deadline()
            species_of, self.has_lengths = self.species.of(forest.names), forest.lengths is not None
            if not self._is_known:
                self.count += len(forest.origins)
                self._topologies.add(forest.topologies(species_of, self._near_zero))
            yield from forest.loci(species_of, clock)

    def _read_matrices(self, clock: bool) -> Iterator[LocusHeights]:
        self.distances.clear()
        for matrix in self.inputs.matrices(self.distances):
            check_deadline()
            species_of = self.species.of(_distinct_names(matrix))
            if not self._is_known:
                self.count += 1
                if topology := matrix.topology(species_of):
                    self._topologies.add(topology)
            if clock and isinstance(matrix, SequenceMatrix):
                self.distances.add_to_means(matrix, species_of)
            yield matrix.reduced(species_of, clock)

    def topologies(self) -> Iterator[Topologies]:
        """The gene trees in batches, with the species numbered in the order of their names."""
        names = self.species.names
        rank = np.argsort(sorted(range(len(names)), key=names.__getitem__))
        for batch in self._topologies.batches():
            check_deadline()
            yield batch._replace(species=rank[batch.species])


def _distinct_names(matrix: AlleleMatrix) -> tuple[str, ...]:
    if len(set(matrix.names)) < len(matrix.names):
        twice = (name for name, count in Counter(matrix.names).items() if count > 1)
        raise InputError(
            f"{matrix.origin}: two rows are named {first_few(twice)}; a locus holds each allele once"
        )
    return matrix.names
