"""From the genotypes of a VCF to haplotypes: ploidy and phase."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from exactgt.alignment.sequences import MISSING
from exactgt.errors import plural
from exactgt.formats.text.sources import ReadOptions, Source

ABSENT = 0
"""The code of a copy that a sample with fewer copies than others does not have."""


@dataclass(frozen=True)
class Calls:
    """The genotypes at one site."""

    position: int
    line: int | None
    alleles: np.ndarray
    """Samples by copies."""
    phased: np.ndarray
    phase_sets: np.ndarray | None

    def merged(self, other: "Calls", reference: int) -> "Calls":
        """Join two records of one site, each of which writes the other's allele as the reference."""
        if self.alleles.shape != other.alleles.shape:
            return replace(self, alleles=np.where(self.alleles == ABSENT, ABSENT, MISSING))
        agreed = (other.alleles == reference) | (other.alleles == self.alleles)
        alleles = np.where(self.alleles == reference, other.alleles, np.where(agreed, self.alleles, MISSING))
        return replace(self, alleles=alleles, phased=self.phased & other.phased)


def haplotypes(
    source: Source, samples: Sequence[str], sites: Sequence[Calls], options: ReadOptions
) -> tuple[list[str], np.ndarray]:
    """The name and the alleles of every sequence. The ancestor's copies are folded into one."""
    if options.ploidy not in (None, 1, 2):
        raise source.error(f"--ploidy is 1 or 2, not {options.ploidy}")
    if not sites:
        raise source.error("no record is a substitution that passed the filters, so the ploidy is unknown")
    alleles = np.full(
        (max(site.alleles.shape[1] for site in sites), len(sites), len(samples)), ABSENT, np.uint8
    )
    for column, site in enumerate(sites):
        alleles[: site.alleles.shape[1], column] = site.alleles.T
    seen = np.bitwise_or.reduce(alleles, axis=0)
    mixed = np.bitwise_count(seen & (MISSING - 1)) > 1
    called = (seen & (MISSING - 1)) > 0
    # A missing call is often written with any number of copies, so only real calls show the ploidy.
    copies = np.maximum(((alleles != ABSENT) & called).any(axis=1).sum(axis=0), 1)

    in_sample = np.array([name.casefold() not in options.root_names for name in samples])
    if options.ploidy == 1:
        if mixed.any():
            source.notes.append(f"Read {plural(int(mixed.sum()), 'heterozygous call')} as missing.")
    else:
        _check_phase(source, samples, sites, mixed & in_sample)
        if options.ploidy is None and (copies[in_sample] > 1).any() and not mixed[:, in_sample].any():
            raise source.error(
                "every genotype is homozygous, as when a haploid organism is written as diploid; give "
                "--ploidy 1 to count each sample once, or --ploidy 2 to count it twice"
            )
    folded = np.where(np.bitwise_count(seen) == 1, seen, MISSING).astype(np.uint8)
    names, rows = [], []
    for sample, name in enumerate(samples):
        if options.ploidy == 1 or copies[sample] == 1 or not in_sample[sample]:
            names.append(name)
            rows.append(folded[:, sample])
        else:
            names += [f"{name}_{copy + 1}" for copy in range(copies[sample])]
            rows += list(alleles[: copies[sample], :, sample])
    codes = np.array(rows)
    codes[codes == ABSENT] = MISSING
    return names, codes


def _check_phase(source: Source, samples: Sequence[str], sites: Sequence[Calls], mixed: np.ndarray) -> None:
    """Every heterozygote must be phased, and within its sample's one phase set."""
    first_sets: dict[int, object] = {}
    for site, heterozygous in zip(sites, mixed, strict=True):
        if (unphased := np.flatnonzero(heterozygous & ~site.phased)).size:
            raise source.error(
                f"sample {samples[unphased[0]]} is an unphased heterozygote at site {site.position}, so its "
                "haplotypes are unknown. Phase the file; or, if the organism is haploid, give --ploidy 1 to "
                "count each sample once and leave out the sites with such calls",
                site.line,
            )
        if site.phase_sets is not None:
            for sample in np.flatnonzero(heterozygous).tolist():
                phase_set = site.phase_sets[sample].tolist()
                if first_sets.setdefault(sample, phase_set) != phase_set:
                    raise source.error(
                        f"sample {samples[sample]} starts a new phase set (PS) at site {site.position}, so "
                        "it is unphased against the earlier sites; keep the sites of one phase set",
                        site.line,
                    )
