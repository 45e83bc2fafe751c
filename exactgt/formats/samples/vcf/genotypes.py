"""From the genotypes of a VCF to haplotypes: ploidy and phase."""

from collections.abc import Sequence

import numpy as np

from exactgt.alignment.sequences import MISSING
from exactgt.formats.samples.vcf.sites import ABSENT, VcfSite
from exactgt.formats.text.sources import Source


class Genotypes:
    """The calls of all samples at the sites of one locus."""

    def __init__(self, samples: Sequence[str], sites: Sequence[VcfSite], copies: np.ndarray) -> None:
        self.samples, self.sites, self.copies = samples, sites, copies
        most = max([copies.max(), 1, *(site.alleles.shape[1] for site in sites)])
        self._alleles = np.full((most, len(sites), len(samples)), ABSENT, np.uint8)
        for column, site in enumerate(sites):
            self._alleles[: site.alleles.shape[1], column] = site.alleles.T
        self._seen = np.bitwise_or.reduce(self._alleles, axis=0)
        self.is_heterozygous = np.bitwise_count(self._seen & (MISSING - 1)) > 1
        """Sites by samples."""

    def haplotypes(self, kept: Sequence[int], single: np.ndarray) -> tuple[list[str], list[str], np.ndarray]:
        """The name, the sample and the codes of each sequence.

        A sample marked as ``single`` gives one sequence, in which a heterozygous call allows both alleles.
        """
        names, owners, rows = [], [], []
        for sample in kept:
            name, copies = self.samples[sample], 1 if single[sample] else max(int(self.copies[sample]), 1)
            names += [name] if copies == 1 else [f"{name}_{copy + 1}" for copy in range(copies)]
            owners += [name] * copies
            rows += [self._seen[:, sample]] if copies == 1 else list(self._alleles[:copies, :, sample])
        codes = np.array(rows, np.uint8).reshape(len(rows), len(self.sites))
        codes[(codes == ABSENT) | (codes > MISSING)] = MISSING
        return names, owners, codes

    def check_phase(self, source: Source, in_sample: np.ndarray) -> None:
        """Every heterozygote must be phased, and within its sample's one phase set."""
        first_sets: dict[int, object] = {}
        for site, heterozygous in zip(self.sites, self.is_heterozygous & in_sample, strict=True):
            if (unphased := np.flatnonzero(heterozygous & ~site.phased)).size:
                raise source.error(
                    f"sample {self.samples[unphased[0]]} is an unphased heterozygote at site "
                    f"{site.position}, so its haplotypes are unknown. Phase the file; or, if the organism is "
                    "haploid, give --ploidy 1 to count each sample once and read such calls as uncertain",
                    site.line,
                )
            if site.phase_sets is not None:
                for sample in np.flatnonzero(heterozygous).tolist():
                    phase_set = site.phase_sets[sample].tolist()
                    if first_sets.setdefault(sample, phase_set) != phase_set:
                        raise source.error(
                            f"sample {self.samples[sample]} starts a new phase set (PS) at site "
                            f"{site.position}, so it is unphased against the earlier sites; keep the sites "
                            "of one phase set",
                            site.line,
                        )
