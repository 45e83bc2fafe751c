"""VCF and BCF: the records, read by htslib, as columns of alleles."""

import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from exactgt.alignment.sequences import BASES, MISSING, ONE, ZERO, Alignment
from exactgt.errors import listing, plural
from exactgt.formats.samples.records import site_labels
from exactgt.formats.samples.vcf.genotypes import ABSENT, Calls, haplotypes
from exactgt.formats.text.sources import ReadOptions, Source, excerpt
from exactgt.runtime.choices import choose
from exactgt.runtime.extras import import_extra

_CODES = {**BASES, "0": ZERO, "1": ONE}  # Simulators write the alleles 0 and 1.


@dataclass
class _Site:
    reference: int
    ancestral: int
    calls: Calls


_Sites = dict[tuple[str, int, int], _Site]
"""By contig, position, and a number that keeps a simulator's sites at one position apart."""


def read_vcf(source: Source, options: ReadOptions) -> list[Alignment]:
    cyvcf2 = import_extra("cyvcf2", "vcf", "reading VCF")
    cyvcf2.cyvcf2.set_htslib_log_level(0)
    binary = source.data.startswith(b"BCF\2")
    content, lines = (source.data, []) if binary else _checked_text(source)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "variants")
        path.write_bytes(content)
        try:
            reader = cyvcf2.VCF(str(path))
            samples = list(reader.samples)
        except Exception:  # cyvcf2 raises no narrower class.
            raise source.error("the VCF header is damaged, or names a sample twice") from None
        sites = _sites(source, _records(source, reader, lines))
        reader.close()

    contigs = list(dict.fromkeys(contig for contig, *_ in sites))
    linkage = options.contigs and choose("--contigs", options.contigs, ("linked", "independent"))
    if len(contigs) > 1 and not linkage:
        raise source.error(
            f"the sites lie on {len(contigs)} contigs ({listing(contigs, 4)}); give --contigs linked if they "
            "share one genealogy, or --contigs independent if each is a locus"
        )
    qualified = len(contigs) > 1 and linkage == "linked"
    labels = [f"{contig}:{position}" if qualified else str(position) for contig, position, _ in sites]
    at_reference = "ref" in options.root_names and "REF" not in map(str.upper, samples)
    names, codes = haplotypes(source, samples, [site.calls for site in sites.values()], options)
    root = np.array([site.ancestral for site in sites.values()], np.uint8)
    if at_reference:
        names, codes = (
            [*names, "REF"],
            np.vstack([codes, np.array([s.reference for s in sites.values()], np.uint8)]),
        )
    rooted = (root != MISSING).any()

    columns: dict[str, list[int]] = {} if sites else {"": []}
    for column, (contig, *_) in enumerate(sites):
        columns.setdefault(contig if linkage == "independent" else "", []).append(column)
    return [
        Alignment(
            codes[:, own],
            site_labels(labels[column] for column in own),
            names,
            root=root[own] if rooted else None,
            part=contig,
            lists_variants=True,
        )
        for contig, own in columns.items()
    ]


def _checked_text(source: Source) -> tuple[bytes, list[int]]:
    """The text as htslib wants it, and the line of each record, which its errors do not name."""
    rows = list(source.rows())
    header = next((index for index, (_, row) in enumerate(rows) if row[:6].upper() == "#CHROM"), None)
    if header is None:
        raise source.error("the #CHROM line is missing; the VCF may be truncated")
    source.skip_title(rows[:header])
    separator = "\t" if "\t" in rows[header][1] else None
    titles = rows[header][1].split(separator)
    if len(titles) < 10:
        raise source.error("the VCF has no samples, so it holds no genotypes", rows[header][0])
    # Without the header's definitions htslib reads every other field as text, so none can be malformed.
    text = ["##fileformat=VCFv4.2", "\t".join([*map(str.upper, titles[:9]), *titles[9:]])]
    records = [(number, row) for number, row in rows[header + 1 :] if row[0] != "#"]
    for number, row in records:
        fields = row.split(separator)
        if len(fields) != len(titles):
            cause = f"this record has {len(fields)} columns and the header {len(titles)}"
            raise source.error(f"{cause}; the file is ragged or truncated", number)
        if not re.fullmatch("[0-9]{1,18}", fields[1]):
            raise source.error(f"the position {excerpt(fields[1])} is no whole number", number)
        if fields[8].partition(":")[0] != "GT":
            raise source.error("FORMAT does not start with GT, so the record has no genotypes", number)
        if "" in fields or "\t:" in row:  # An empty genotype crashes htslib.
            raise source.error("this record has an empty field; a missing value is written '.'", number)
        text.append(row if separator else "\t".join(fields))
    if len(records) > 1 and not source.data.endswith((b"\n", b"\r")):
        before, last = (re.split("[|/]", row.split()[-1].partition(":")[0]) for _, row in records[-2:])
        if len(last) < len(before) and last != ["."]:
            raise source.error("the file ends within a genotype, so it is truncated", records[-1][0])
    return "\n".join([*text, ""]).encode(), [number for number, _ in records]


def _records(source: Source, reader: Any, lines: list[int]) -> Iterator[tuple[int | None, Any, np.ndarray]]:
    """Each record with its line and its genotypes: allele numbers and a phase flag for each sample."""
    numbers = iter(lines)
    while True:
        line = next(numbers, None)
        try:
            record = next(reader, None)
            if record is None:
                return
            genotypes = record.genotype.array()
        except Exception:
            raise source.error("this record is damaged, or its genotypes cannot be read", line) from None
        yield line, record, genotypes


def _sites(source: Source, records: Iterator[tuple[int | None, Any, np.ndarray]]) -> _Sites:
    """One site for each base that some record substitutes.

    A variant caller's records at one position are merged. A simulator's are distinct sites, whose positions
    it has rounded.
    """
    sites: _Sites = {}
    from_tskit = b"##source=tskit" in source.data[:1000]
    skipped: Counter[str] = Counter()
    for line, record, genotypes in records:
        alleles = [allele.upper() for allele in (record.REF, *record.ALT)]
        numbers, phased = genotypes[:, :-1], genotypes[:, -1].astype(bool)
        if numbers.max() >= len(alleles):
            raise source.error(f"a genotype at position {record.POS} names an allele that ALT lacks", line)
        substitutes = [allele for allele in alleles[1:] if len(allele) == len(alleles[0])]
        if record.FILTER and record.FILTER.upper() != "PASS":
            skipped["that failed a FILTER"] += 1
            continue
        if not substitutes:
            skipped["of insertions or deletions" if record.ALT else "with no ALT allele"] += 1
            continue
        ancestral = str(record.INFO.get("AA") or "").partition("|")[0].upper()
        if alleles == ["0", "1"]:
            ancestral = ancestral or "0"
        for offset, base in enumerate(alleles[0]):
            if len(alleles[0]) > 1 and all(allele[offset] == base for allele in substitutes):
                continue
            *codes, root = (
                _CODES.get(allele[offset], MISSING) if len(allele) == len(alleles[0]) else MISSING
                for allele in (*alleles, ancestral)
            )
            # htslib numbers a missing allele −1, and one beyond a sample's ploidy −2.
            called = np.array([*codes, ABSENT, MISSING], np.uint8)[np.maximum(numbers, -2)]
            blocks = record.format("PS") if "PS" in record.FORMAT else None
            calls = Calls(record.POS + offset, line, called, phased, blocks)
            place = record.CHROM, calls.position, len(sites) if from_tskit or alleles[0] == "0" else 0
            site = sites.setdefault(place, _Site(codes[0], root, calls))
            if site.calls is not calls:
                site.calls = site.calls.merged(calls, site.reference)
    source.notes += [f"Left out {plural(count, 'record')} {why}." for why, count in skipped.items()]
    return sites
