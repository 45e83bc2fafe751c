"""From files to loci."""

import importlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from exactgt.alignment.reports import ColumnReport
from exactgt.errors import InputError, TooLargeError, listing, plural
from exactgt.formats.samples.detection import detect
from exactgt.formats.text.sources import ReadOptions, Source
from exactgt.genetree import AnyGenetree, Genetree, UnrootedGenetree
from exactgt.genetree.origin import Origin
from exactgt.runtime.choices import choose

if TYPE_CHECKING:
    from exactgt.alignment.screening import Screening
    from exactgt.alignment.sequences import Alignment

# format: its module and function. Each is imported only when needed, as some load large libraries.
READERS = {
    "tree": ("paths", "read_tree"),
    "ptree": ("paths", "read_ptree"),
    "fasta": ("fasta", "read_fasta"),
    **dict.fromkeys(("phylip", "phylip-sequential", "phylip-interleaved"), ("phylip", "read_phylip")),
    "nexus": ("nexus", "read_nexus"),
    "vcf": ("vcf.reading", "read_vcf"),
    "tskit": ("tree_sequences", "read_tree_sequence"),
    "ms": ("ms", "read_ms"),
    **dict.fromkeys(("table", "matrix", "csv", "tsv"), ("tables.reading", "read_table")),
}

_FAR_FROM_THE_MODEL = "Such data are far from infinite sites; use a shorter region or fewer sequences."


@dataclass(frozen=True)
class Locus:
    """One genetree, where it came from, and what was left out on the way."""

    name: str
    tree: AnyGenetree
    format: str = "tree"
    report: ColumnReport | None = None
    """What happened to the columns; None for the path formats."""
    remarks: tuple[str, ...] = ()
    """What the reader passed over or assumed."""

    def __post_init__(self) -> None:
        origin = Origin(self.name, tuple(self.notes), self.to_dict())
        object.__setattr__(self, "tree", self.tree.with_origin(origin))

    @property
    def _fixed_sites(self) -> list[Any]:
        return list(self.tree.fixed_sites) if isinstance(self.tree, Genetree) else []

    @property
    def notes(self) -> list[str]:
        """Sentences that a command prints beside its result."""
        notes = [*self.remarks, *(self.report.notes if self.report else ())]
        if fixed := self._fixed_sites:
            sites = plural(len(fixed), "site")
            notes.append(
                f"Not segregating, as the whole sample differs from the root: {sites} ({listing(fixed)})."
            )
        return notes

    def to_dict(self) -> dict[str, object]:
        """The JSON keys that describe the input."""
        columns = self.report.to_dict() if self.report else {}
        return {"locus": self.name, "format": self.format, **columns, "fixed_sites": self._fixed_sites}


@dataclass(frozen=True)
class Sample:
    """One locus as read, which may still break infinite sites."""

    name: str
    format: str
    content: "AnyGenetree | Screening"
    remarks: tuple[str, ...]

    @property
    def report(self) -> ColumnReport | None:
        return None if isinstance(self.content, Genetree | UnrootedGenetree) else self.content.report

    def locus(self, drop_conflicts: bool) -> Locus:
        if isinstance(self.content, Genetree | UnrootedGenetree):
            return Locus(self.name, self.content, self.format, None, self.remarks)
        try:
            if not drop_conflicts and (violations := self.content.report.violations):
                patterns = "01, 10 and 11" if self.content.rooted else "00, 01, 10 and 11"
                advice = "--drop-conflicts removes a smallest set of sites, and exactgt show previews it."
                if self.content.report.pairs:
                    advice = f"Two sites conflict if they show all of the patterns {patterns}.\n  {advice}"
                raise InputError(
                    "\n  ".join(["the data break the infinite-sites rule.", *violations, advice])
                )
            tree, report = self.content.resolved()
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from None
        except TooLargeError as error:
            raise TooLargeError(f"{self.name}: {error}. {_FAR_FROM_THE_MODEL}") from None
        return Locus(self.name, tree, self.format, report, self.remarks)


def read_samples(paths: str | Path | Iterable[str | Path], options: ReadOptions) -> Iterator[Sample]:
    paths = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if sum(str(path) == "-" for path in paths) > 1:
        raise InputError("standard input ('-') can be read only once")
    if options.format is not None:
        options = replace(options, format=choose("format", options.format, READERS))
    for path in paths:
        yield from _samples(Source.open(path), options)


def _samples(source: Source, options: ReadOptions) -> list[Sample]:
    format = options.format or detect(source)
    module, function = READERS[format]
    parts = getattr(importlib.import_module(f"exactgt.formats.samples.{module}"), function)(source, options)
    samples = []
    content: AnyGenetree | Screening
    for number, part in enumerate(parts, 1):
        if isinstance(part, Genetree | UnrootedGenetree):
            if options.ancestor is not None:
                raise source.error("--ancestor names a record, but paths have no names and end in their root")
            content, suffix = part.unrooted() if options.unrooted else part, ""
        else:
            content, suffix = _screened(source, part, options), part.part
        name = f"{source.name}#{suffix or number}" if len(parts) > 1 else source.name
        samples.append(Sample(name, format, content, tuple(dict.fromkeys(source.notes))))
    return samples


def _screened(source: Source, alignment: "Alignment", options: ReadOptions) -> "Screening":
    from exactgt.alignment.screening import Screening
    from exactgt.alignment.sequences import is_certain

    if options.ancestor is not None:
        try:
            alignment = alignment.rooted_at(alignment.find(options.ancestor, "--ancestor"))
        except InputError as error:
            raise source.error(str(error)) from None
    source.notes += alignment.notes
    if alignment.counts and (unsampled := [row for row, count in enumerate(alignment.counts) if not count]):
        source.notes.append(f"Left out {plural(len(unsampled), 'row')} with a count of 0.")
        alignment = alignment.without(unsampled)
    if not len(alignment.codes):
        raise source.error("no sequence is left in the sample")
    if options.unrooted:
        alignment = replace(alignment, root=None)
    elif alignment.root is None and alignment.names:
        source.notes.append("No ancestor is known, so the tree is unrooted; --ancestor NAME roots it.")
    screening = Screening.of(alignment)
    if screening.columns.left_out == screening.columns.columns > 0:
        cause = "every column has a gap, N, ambiguity code or missing call, so no data are left"
        worst = alignment.name_of(int(is_certain(alignment.codes).sum(axis=1).argmin()))
        raise source.error(f"{cause}; remove the least complete sequences, first {worst}")
    return screening


def read_loci(
    paths: str | Path | Iterable[str | Path],
    *,
    format: str | None = None,
    ancestor: str | None = None,
    unrooted: bool = False,
    drop_conflicts: bool = False,
    counts: str | None = None,
    ploidy: int | None = None,
    contigs: str | None = None,
) -> list[Locus]:
    """Read independent loci: one from each file, or from each replicate in it. ``-`` is standard input.

    :param format: One of ``READERS``; by default the content decides.
    :param ancestor: The record that is the root. It is left out of the sample.
    :param unrooted: Forget the root, even if the file has one.
    :param drop_conflicts: Remove a smallest set of sites so that the rest fit infinite sites.
    :param counts: A table's column of counts: ``first``, ``last``, ``none`` or its title.
    :param ploidy: For a VCF, 1 counts each sample once, and 2 counts every copy even if none differ.
    :param contigs: Whether a VCF's contigs are ``linked`` in one locus or ``independent``.
    """
    options = ReadOptions(format, ancestor, unrooted, counts, ploidy, contigs)
    return [sample.locus(drop_conflicts) for sample in read_samples(paths, options)]


def read(path: str | Path, **options: Any) -> AnyGenetree:
    """Read one genetree, unrooted if the file gives no root. The options are those of ``read_loci``."""
    loci = read_loci([path], **options)
    if len(loci) > 1:
        raise InputError(f"{path} holds {len(loci)} loci; read_loci reads them all")
    return loci[0].tree
