"""The text of a VCF, checked line by line and respelled in the dialect that htslib reads rightly."""

import re
from dataclasses import dataclass

from exactgt.formats.text.sources import Source, excerpt

_FIXED_COLUMNS = 9
_REF, _ALT, _FORMAT = 3, 4, 8
_PARTLY_PHASED = re.compile(r"\|[0-9.]+/|/[0-9.]+\|")
_SIMULATOR = re.compile(r"##source=(tskit|slim)", re.IGNORECASE)
_CONTIG = re.compile(r"##contig=<(?:.*,)?ID=([^,>]+)", re.IGNORECASE)


@dataclass(frozen=True)
class VcfText:
    content: bytes
    lines: list[int]
    """The line of each record, which htslib's errors do not name."""
    contigs: list[str]
    """Those that the header declares."""
    is_simulated: bool

    @classmethod
    def of(cls, source: Source) -> "VcfText":
        rows = list(source.rows())
        header = next((index for index, (_, row) in enumerate(rows) if row[:6].upper() == "#CHROM"), None)
        if header is None:
            raise source.error("the #CHROM line is missing; the VCF may be truncated")
        source.skip_title(rows[:header])
        separator = "\t" if "\t" in rows[header][1] else None
        titles = rows[header][1].split(separator)
        if len(titles) <= _FIXED_COLUMNS:
            raise source.error("the VCF has no samples, so it holds no genotypes", rows[header][0])
        if len(set(samples := titles[_FIXED_COLUMNS:])) < len(samples):
            twice = next(name for name in samples if samples.count(name) > 1)
            raise source.error(f"two samples are named {excerpt(twice)}", rows[header][0])
        # Without the header's definitions htslib reads every other field as text, so none can be malformed.
        text = ["##fileformat=VCFv4.2", "\t".join([*map(str.upper, titles[:_FIXED_COLUMNS]), *samples])]
        records = [(number, row) for number, row in rows[header + 1 :] if row[0] != "#"]
        for number, row in records:
            text.append(_record(source, number, row if separator else "\t".join(row.split()), len(titles)))
        _check_ending(source, records)
        above = [row for _, row in rows[:header]]
        return cls(
            "\n".join([*text, ""]).encode(),
            [number for number, _ in records],
            [found[1] for found in map(_CONTIG.match, above) if found],
            any(map(_SIMULATOR.match, above)),
        )


def _record(source: Source, line: int, row: str, width: int) -> str:
    if (columns := row.count("\t") + 1) != width:
        cause = f"this record has {columns} columns and the header {width}"
        raise source.error(f"{cause}; the file is ragged or truncated", line)
    *fields, calls = row.split("\t", _FIXED_COLUMNS)
    if not re.fullmatch("[0-9]{1,18}", fields[1]):
        raise source.error(f"the position {excerpt(fields[1])} is no whole number", line)
    if "\t\t" in row or "\t:" in row:  # An empty genotype crashes htslib.
        raise source.error("this record has an empty field; a missing value is written '.'", line)
    if fields[_FORMAT].partition(":")[0] != "GT":
        if not re.fullmatch(r"(?:[A-Za-z*.?-](?:\t|$))+", calls):
            raise source.error("FORMAT does not start with GT, so the record has no genotypes", line)
        return _with_genotypes(fields, calls.upper().split("\t"))
    # Since version 4.4 a genotype may start with a mark of phase, which adds nothing to the later marks.
    calls = f"\t{calls}".replace("\t|", "\t").replace("\t/", "\t")
    calls = calls.replace("\t~", "\t.")  # SLiM writes ~ for a sample that lacks the chromosome.
    if "|" in calls and "/" in calls and _PARTLY_PHASED.search(calls):  # htslib reports only the first mark.
        calls = re.sub(r"\t[0-9.|]+/[0-9.|/]+", lambda genotype: genotype[0].replace("|", "/"), calls)
    return "\t".join(fields) + calls


def _with_genotypes(fields: list[str], bases: list[str]) -> str:
    """Gubbins writes each sample's base in place of a genotype."""
    alleles = list(dict.fromkeys([fields[_REF].upper(), *(base for base in bases if base in "ACGT")]))
    fields[_ALT], fields[_FORMAT] = ",".join(alleles[1:]) or ".", "GT"
    return "\t".join([*fields, *(str(alleles.index(base)) if base in alleles else "." for base in bases)])


def _check_ending(source: Source, records: list[tuple[int, str]]) -> None:
    """A file that stops within its last genotype would otherwise pass for one with a haploid call."""
    if len(records) > 1 and not source.data.endswith((b"\n", b"\r")):
        before, last = (row.split() for _, row in records[-2:])
        earlier, final = (re.split("[|/]", row[-1].partition(":")[0].lstrip("|/")) for row in (before, last))
        if before[0] == last[0] and len(final) < len(earlier) and final != ["."]:
            raise source.error("the file ends within a genotype, so it is truncated", records[-1][0])
