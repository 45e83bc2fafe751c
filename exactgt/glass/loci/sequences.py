"""Distances between aligned sequences, by the formulas of Jukes and Cantor (1969) and Kimura (1980)."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from exactgt.alignment.sequences import BASES
from exactgt.errors import InputError, TooLargeError, plural
from exactgt.glass.compiling import form_for
from exactgt.glass.loci.heights import MAX_SPECIES, GrowingMatrices
from exactgt.glass.loci.matrices import AlleleMatrix, by_species
from exactgt.glass.trees.clocks import locus_fits_clock, means_fit_clock
from exactgt.runtime.costs import Work

DISTANCES = {"jc": "Jukes–Cantor", "k2p": "Kimura"}
_SPELLINGS = {"jc69": "jc", "jukes-cantor": "jc", "k80": "k2p", "kimura": "k2p"}

# A pair with a quarter of the sites has twice the standard error, and a minimum seeks out the largest errors.
DEFAULT_MIN_OVERLAP = 0.25
_WORDS_AT_ONCE = 1 << 16  # The arrays of this many words stay in the cache.

# Three bits say whether a call is a base, whether it is a pyrimidine, and which of its class it is.
_BITS = np.zeros(256, np.uint8)
_BITS[[BASES[base] for base in "AGCT"]] = 0b001, 0b101, 0b011, 0b111


@dataclass(frozen=True)
class SequenceMatrix(AlleleMatrix):
    """Distances that were estimated from sequences, and so have a known sampling error."""

    differing: np.ndarray
    """The share of their common sites at which two sequences differ."""
    sites: np.ndarray
    """The number of those sites, or 0 for a pair that is left out."""

    def spread(self, depth: float) -> float:
        """Nothing if sampling error explains the departure from a clock, and otherwise the whole depth."""
        fits = form_for(locus_fits_clock, Work(species_pair=4 * self.sites.size))
        return 0.0 if fits(self.differing, self.sites) else depth

    def shortest_branch(self, distances: np.ndarray) -> float:
        """Half a substitution."""
        return 0.5 / self.sites.max()


class SequenceDistances:
    """Turns alignments into matrices, and keeps count of what it had to leave out."""

    def __init__(self, distance: str | None, min_overlap: float | None) -> None:
        spelling = (distance or "jc").strip().lower()
        self.formula = _SPELLINGS.get(spelling, spelling)
        if self.formula not in DISTANCES:
            raise InputError(f"the distance must be {' or '.join(DISTANCES)}, not {distance!r}")
        self._min_overlap = DEFAULT_MIN_OVERLAP if min_overlap is None else min_overlap
        if self._min_overlap > 1:
            raise InputError(f"min_overlap is a share of the sites, so it is at most 1, not {min_overlap:g}")
        self.clear()

    def clear(self) -> None:
        self._counts, self._examples = Counter[str](), dict[str, str]()
        self._moments = GrowingMatrices(0.0, 0.0, 0.0)

    def matrix(self, origin: str, names: tuple[str, ...], codes: np.ndarray) -> SequenceMatrix:
        """Compare each pair at the sites where both have A, C, G or T."""
        if len(names) > MAX_SPECIES:
            raise TooLargeError(f"{origin} has {len(names):,} sequences, and the limit is {MAX_SPECIES:,}")
        sites, transitions, transversions = _count_sites(codes)
        self._counts["calls"] += codes.size
        self._counts["missing calls"] += codes.size - int(sites.trace())
        np.fill_diagonal(sites, 0)
        short = sites < max(self._min_overlap * sites.max(), 1)
        sites[short] = 0
        with np.errstate(divide="ignore", invalid="ignore"):
            p, q = transitions / sites, transversions / sites
            if self.formula == "jc":
                distances = jukes_cantor(p + q)
            else:
                distances = -np.log1p(-(2 * transitions + transversions) / sites) / 2 - np.log1p(-2 * q) / 4
        saturated = ~np.isfinite(distances) & ~short
        for cause, pairs in (("short", short), ("saturated", saturated)):
            if count := (np.count_nonzero(pairs) - np.count_nonzero(pairs.diagonal())) // 2:
                first, second = np.argwhere(np.triu(pairs, 1))[0]
                self._counts[cause] += int(count)
                self._examples.setdefault(cause, f"{names[first]} and {names[second]} in {origin}")
        heights = np.where(short | saturated, np.inf, distances / 2 + 0.0)  # Adding zero turns -0 into 0.
        return SequenceMatrix(origin, names, heights, np.where(short, 0, p + q), sites)

    def add_to_means(self, matrix: SequenceMatrix, species_of: np.ndarray) -> None:
        species, total = by_species(np.add, matrix.differing, species_of)
        pairs = by_species(np.add, np.sign(matrix.sites), species_of)[1]
        mean = total / np.maximum(pairs, 1)
        with self._moments.parts(species) as (sums, squares, loci):
            sums += mean
            squares += mean**2
            loci += pairs > 0

    def means_fit_clock(self) -> bool:
        moments = self._moments.matrices
        return not moments[0].size or form_for(means_fit_clock, Work(species_pair=4 * moments[0].size))(
            *moments
        )

    def notes(self) -> Iterator[str]:
        if missing := self._counts["missing calls"]:
            yield (
                f"{missing:,} of {self._counts['calls']:,} calls are gaps, missing or ambiguous. "
                "Each pair of sequences is compared at the sites that both have."
            )
        for cause, reason in (
            ("short", f"with under {self._min_overlap:.0%} of their locus's sites in common (--min-overlap)"),
            ("saturated", "too different for a finite distance (saturated)"),
        ):
            if count := self._counts[cause]:
                first = self._examples[cause]
                yield f"Left out {plural(count, 'pair')} of sequences {reason}, first {first}."


def jukes_cantor(differing: np.ndarray) -> np.ndarray:
    """Substitutions at each site, from the share of sites that differ. From 3/4 on it is not finite."""
    return -0.75 * np.log1p(-differing / 0.75)


def _count_sites(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For every two rows, the sites where both have a base, and the transitions and transversions there."""
    calls = np.zeros((len(codes), -(-codes.shape[1] // 64) * 64), np.uint8)
    calls[:, : codes.shape[1]] = _BITS.take(codes)
    planes = np.stack([np.packbits(calls & bit, axis=1).view(np.uint64).T for bit in (0b001, 0b010, 0b100)])
    counts, step = np.zeros((3, len(codes), len(codes))), max(1, _WORDS_AT_ONCE // len(codes) ** 2)
    for start in range(0, planes.shape[1], step):
        is_base, base_class, member = np.ascontiguousarray(planes[:, start : start + step])
        # If all rows have their bases at the same sites, one row serves for every pair.
        is_even = (is_base == is_base[:, :1]).all()
        both = is_base[:, :1, None] if is_even else is_base[:, :, None] & is_base[:, None]
        transversions = both & (base_class[:, :, None] ^ base_class[:, None])
        transitions = (both ^ transversions) & (member[:, :, None] ^ member[:, None])
        for count, marks in zip(counts, (both, transitions, transversions), strict=True):
            count += np.bitwise_count(marks).sum(axis=0, dtype=np.uint32)
    return counts[0], counts[1], counts[2]
