"""From the records of a VCF, as htslib reads them, to the calls at each substituted base."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np

from exactgt.alignment.sequences import BASES, MISSING
from exactgt.errors import plural
from exactgt.formats.samples.vcf.text import VcfText
from exactgt.formats.text.sources import Source

ABSENT = 0
"""The code of a copy that a sample with fewer copies than others does not have."""

# htslib's numbers for a missing allele, and for one beyond a sample's ploidy.
_NO_CALL, _NO_COPY = -1, -2
_NUMBERED_CODES = (1, 2, 4, 8)


@dataclass(frozen=True)
class VcfSite:
    contig: str
    position: int
    line: int
    reference: int
    ancestral: int
    alleles: np.ndarray
    """The codes, as samples by copies."""
    phased: np.ndarray
    phase_sets: np.ndarray | None

    def merged(self, other: "VcfSite") -> "VcfSite":
        """Join two records of one site. Each writes the other's allele as the reference, or as missing."""
        if self.alleles.shape != other.alleles.shape:
            return replace(self, alleles=np.where(self.alleles == ABSENT, ABSENT, MISSING))
        own, others = (~np.isin(site.alleles, (self.reference, MISSING, ABSENT)) for site in (self, other))
        alleles = np.where(self.alleles == other.alleles, self.alleles, MISSING)
        alleles = np.where(own & ~others, self.alleles, np.where(others & ~own, other.alleles, alleles))
        return replace(self, alleles=alleles, phased=self.phased & other.phased)


@dataclass
class VcfContent:
    """A caller's records at one position are one site. A simulator's are distinct, as it rounds positions."""

    sites: dict[tuple[str, int, int], VcfSite] = field(default_factory=dict)
    copies: dict[str, np.ndarray] = field(default_factory=dict)
    """For each contig with a record, each sample's ploidy there. It is 0 for a sample that has no call."""
    has_bases: bool = True

    @classmethod
    def of(cls, source: Source, text: VcfText, reader: Any) -> "VcfContent":
        content, skipped = cls(), Counter[tuple[str, str]]()
        missing_calls, has_reference_call = 0, False
        for line, record, genotypes in _records(source, reader, text.lines):
            alleles = [allele.upper() for allele in (record.REF, *record.ALT)]
            numbers, phased = np.maximum(genotypes[:, :-1], _NO_COPY), genotypes[:, -1].astype(bool)
            by_copy = numbers.T.copy()  # numpy reduces long rows much faster than short ones.
            highest = by_copy.max(axis=0)
            if (last_allele := highest.max()) >= len(alleles):
                raise source.error(
                    f"a genotype at position {record.POS} names an allele that ALT lacks", line
                )
            if last_allele >= len(_NUMBERED_CODES) and all(map(str.isdecimal, alleles)):
                raise source.error(
                    f"position {record.POS} has over {len(_NUMBERED_CODES)} numbered alleles, which one site "
                    "cannot hold; give the tree sequence, or simulate on a continuous genome",
                    line,
                )
            # A missing call is often written with any number of copies, so only real calls show the ploidy.
            copies = (by_copy > _NO_COPY).sum(axis=0) * (highest > _NO_CALL)
            content.copies[record.CHROM] = np.maximum(content.copies.get(record.CHROM, 0), copies)
            if not has_reference_call:
                has_reference_call = bool((highest == 0).any())
                missing_calls += int((highest < 0).sum())
            if record.FILTER and record.FILTER.upper() != "PASS":
                skipped["record", "that failed a FILTER"] += 1
                continue
            if "FT" in record.FORMAT:
                failed = ~np.isin(np.char.upper(record.format("FT")), ("PASS", ".", "")) & (
                    highest > _NO_CALL
                )
                numbers[failed] = np.minimum(numbers[failed], _NO_CALL)
                skipped["call", "that failed a sample's filter (FT)"] += int(failed.sum())
            if not content._add(record, alleles, numbers, phased, line, text.is_simulated):
                is_invariant = set(alleles[1:]) <= {"<NON_REF>", "<*>"}
                skipped["record", "with no ALT allele" if is_invariant else "of insertions or deletions"] += 1
        if missing_calls > 1 and not has_reference_call and len(reader.samples) > 1:
            raise source.error(
                f"{missing_calls:,} calls are missing and none is the reference, so './.' seems to stand for "
                "the reference, as when files of single samples are merged. Call the samples together; or, "
                "if they cover every site, merge them with bcftools merge --missing-to-ref"
            )
        source.notes += [
            f"Left out {plural(count, noun)} {why}." for (noun, why), count in skipped.items() if count
        ]
        return content

    def _add(
        self,
        record: Any,
        alleles: list[str],
        numbers: np.ndarray,
        phased: np.ndarray,
        line: int,
        is_simulated: bool,
    ) -> bool:
        """Add a site for each base that the record substitutes, and say whether there is one."""
        ancestral = str(record.INFO.get("AA") or "").partition("|")[0].upper()
        if is_numbered := len(alleles) > 1 and all(map(str.isdecimal, alleles)):
            # Simulators number the ancestral allele first. PLINK's 1 and 2 say nothing of the root.
            self.has_bases = False
            ancestral = ancestral or (alleles[0] if is_simulated or set(alleles) != {"1", "2"} else "")
            code_of = dict(zip(alleles, _NUMBERED_CODES, strict=False))
            columns = {0: [code_of.get(allele, MISSING) for allele in (*alleles, ancestral)]}
        else:
            columns = _substitutions(tuple(alleles), ancestral)
        is_apart = is_simulated or (is_numbered and alleles[0] == "0") or record.INFO.get("MID") is not None
        phase_sets = next((record.format(key) for key in ("PS", "PSL", "PID") if key in record.FORMAT), None)
        for offset, (*codes, root) in columns.items():
            called = np.array([*codes, ABSENT, MISSING], np.uint8)[numbers]
            site = VcfSite(
                record.CHROM, record.POS + offset, line, codes[0], root, called, phased, phase_sets
            )
            place = site.contig, site.position, len(self.sites) if is_apart else -1
            self.sites[place] = self.sites[place].merged(site) if place in self.sites else site
        return bool(columns)


@lru_cache(1024)  # Most records have one of a few pairs of bases.
def _substitutions(alleles: tuple[str, ...], ancestral: str) -> dict[int, list[int]]:
    """For each substituted offset, the code of every allele and then of the ancestral one."""
    length = len(alleles[0])
    substitutes = [allele for allele in alleles[1:] if len(allele) == length]
    return {
        offset: [
            BASES.get(a[offset], MISSING) if len(a) == length else MISSING for a in (*alleles, ancestral)
        ]
        for offset, base in enumerate(alleles[0])
        if any(allele[offset] != base for allele in substitutes)
    }


def _records(source: Source, reader: Any, lines: list[int]) -> Iterator[tuple[int, Any, np.ndarray]]:
    """Each record with its line and its genotypes: allele numbers and a phase flag for each sample."""
    for line in lines:
        try:
            record = next(reader)
            genotypes = record.genotype.array()
        except Exception:  # cyvcf2 raises no narrower class.
            raise source.error(
                "this record cannot be read; a genotype is written as 0, 0|1 or ./.", line
            ) from None
        yield line, record, genotypes
