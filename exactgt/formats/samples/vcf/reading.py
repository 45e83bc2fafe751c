"""A VCF or BCF file as one locus, or as one for each contig."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from exactgt.alignment.sequences import MISSING, Alignment
from exactgt.errors import listing, plural
from exactgt.formats.samples.options import ReadOptions
from exactgt.formats.samples.records import site_labels
from exactgt.formats.samples.vcf.genotypes import Genotypes
from exactgt.formats.samples.vcf.sites import VcfContent, VcfSite
from exactgt.formats.samples.vcf.text import VcfText
from exactgt.formats.text.sources import Source
from exactgt.runtime.choices import choose
from exactgt.runtime.extras import import_extra
from exactgt.runtime.opening import naming


def read_vcf(source: Source, options: ReadOptions) -> list[Alignment]:
    if source.data.startswith(b"BCF\2"):
        with _opened(source, source.data) as reader:
            try:
                source = replace(source, data="".join([reader.raw_header, *map(str, reader)]).encode())
            except Exception:  # cyvcf2 raises no narrower class.
                raise source.error("the BCF file is truncated or damaged") from None
    text = VcfText.of(source)
    with _opened(source, text.content) as reader:
        samples, content = list(reader.samples), VcfContent.of(source, text, reader)

    # The samples are chosen first, so that those left out need no phase.
    everyone = Alignment(np.empty((len(samples), 0), np.uint8), (), samples)
    with naming(source.name):
        chosen = options.choice.apply(everyone, options.root_names, noun="sample")
    source.notes += chosen.notes
    is_chosen, is_root = np.isin(samples, chosen.names or []), np.zeros(len(samples), bool)
    is_root[list(everyone.rows_named_any(options.root_names))] = True

    loci = _loci(source, samples, content, text.contigs, options)
    _check_ploidy(source, list(loci.values()), is_chosen & ~is_root, options.ploidy)
    is_rooted = any(site.ancestral != MISSING for site in content.sites.values())
    alignments = []
    for contig, genotypes in loci.items():
        if len(loci) > 1 and not genotypes.copies[is_chosen & ~is_root].any():
            source.notes.append(f"Left out the contig {contig}, where no sample has a call.")
            continue
        alignment = _alignment(genotypes, is_chosen, is_root, options)
        root = np.array([site.ancestral for site in genotypes.sites], np.uint8) if is_rooted else None
        alignments.append(replace(alignment, root=root, part=contig, has_bases=content.has_bases))
    if not alignments:
        raise source.error("no sample has a call")
    return alignments


@contextmanager
def _opened(source: Source, content: bytes) -> Iterator[Any]:
    """htslib's reader, which needs a file."""
    cyvcf2 = import_extra("cyvcf2", "vcf", "reading VCF")
    cyvcf2.cyvcf2.set_htslib_log_level(0)
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "variants")).write_bytes(content)
        try:
            reader = cyvcf2.VCF(str(path))
        except Exception:
            raise source.error("the VCF header is damaged") from None
        with closing(reader):
            yield reader


def _loci(
    source: Source, samples: Sequence[str], content: VcfContent, declared: Sequence[str], options: ReadOptions
) -> dict[str, Genotypes]:
    """A contig with records but no substitution is a locus too. Leaving it out would inflate θ."""
    if not content.copies:
        raise source.error("the VCF has no records, so the ploidy is unknown")
    linkage = options.contigs and choose("--contigs", options.contigs, ("linked", "independent", "declared"))
    if len(content.copies) > 1 and not linkage:
        raise source.error(
            f"the sites lie on {len(content.copies)} contigs ({listing(list(content.copies), 4)}); "
            "give --contigs linked if they share one genealogy, or --contigs independent if each is a locus"
        )
    anywhere: np.ndarray = np.maximum.reduce(list(content.copies.values()))
    if linkage in (None, "", "linked"):
        return {"": Genotypes(samples, list(content.sites.values()), anywhere)}
    copies = content.copies
    if linkage == "declared":
        copies = {**dict.fromkeys(declared, anywhere), **copies}
    elif unused := [contig for contig in declared if contig not in copies]:
        source.notes.append(
            f"Left out {plural(len(unused), 'contig')} that only the header names ({listing(unused, 4)}). If "
            "they were sequenced and do not vary, θ is too high; --contigs declared counts them."
        )
    sites: dict[str, list[VcfSite]] = {contig: [] for contig in copies}
    for site in content.sites.values():
        sites[site.contig].append(site)
    return {contig: Genotypes(samples, own, copies[contig]) for contig, own in sites.items()}


def _check_ploidy(
    source: Source, loci: Sequence[Genotypes], in_sample: np.ndarray, ploidy: int | None
) -> None:
    heterozygotes = sum(int(locus.is_heterozygous[:, in_sample].sum()) for locus in loci)
    if ploidy == 1:
        if heterozygotes:
            source.notes.append(f"Read {plural(heterozygotes, 'heterozygous call')} as ambiguous.")
        return
    for locus in loci:
        locus.check_phase(source, in_sample)
    if ploidy is None and not heterozygotes and any((locus.copies[in_sample] > 1).any() for locus in loci):
        raise source.error(
            "every genotype is homozygous, as when a haploid organism is written as diploid; give "
            "--ploidy 1 to count each sample once, or --ploidy 2 to count it twice"
        )


def _alignment(
    genotypes: Genotypes, is_chosen: np.ndarray, is_root: np.ndarray, options: ReadOptions
) -> Alignment:
    """A sample with no call at all lacks the locus, as a female lacks the Y chromosome."""
    samples, sites = genotypes.samples, genotypes.sites
    is_absent = is_chosen & ~is_root & (genotypes.copies == 0)
    kept = np.flatnonzero(is_chosen & ~is_absent).tolist()
    names, owners, codes = genotypes.haplotypes(kept, is_root | (options.ploidy == 1))
    if "REF" in map(str.upper, options.root_names) and "REF" not in map(str.upper, samples):
        names, owners = [*names, "REF"], [*owners, "REF"]
        codes = np.vstack([codes, np.array([site.reference for site in sites], np.uint8)])
    is_joined = len({site.contig for site in sites}) > 1
    labels = site_labels(
        f"{site.contig}:{site.position}" if is_joined else str(site.position) for site in sites
    )
    alignment = Alignment(codes, labels, names, titles=owners, lists_variants=True)
    if absent := [samples[sample] for sample in np.flatnonzero(is_absent).tolist()]:
        return alignment.noting(
            f"Left out {plural(len(absent), 'sample')} with no call ({listing(absent, 8)})."
        )
    return alignment
