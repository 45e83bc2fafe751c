"""From files to loci."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from exactgt.alignment.relatives import RootRecords
from exactgt.alignment.reports import ColumnReport
from exactgt.errors import DeadlineError, InputError, TooLargeError, listing, plural
from exactgt.formats.samples.choosing import group_counts, with_groups_merged
from exactgt.formats.samples.dispatch import READERS, is_tree_sequence, open_sample, read_parts
from exactgt.formats.samples.haplotype_lists import haplotype_list_notes
from exactgt.formats.samples.options import ReadOptions, as_list
from exactgt.formats.text.opening import naming
from exactgt.formats.text.sources import Source
from exactgt.genetree import AnyGenetree, Genetree, UnrootedGenetree
from exactgt.genetree.origin import Origin
from exactgt.runtime.choices import choose

if TYPE_CHECKING:
    from exactgt.alignment.building import GenetreeBuilder
    from exactgt.alignment.phylogenies import GivenTree
    from exactgt.alignment.sequences import Alignment

# These formats cannot hold a list of haplotypes without counts, nor codes for heterozygotes.
_WHOLE_SAMPLES = ("tree", "ptree", "vcf", "tskit", "ms")
_FAR_FROM_THE_MODEL = "Such data are far from infinite sites; use a shorter region or fewer sequences."

Paths: TypeAlias = str | Path | Iterable[str | Path]
Groups: TypeAlias = Mapping[str, Mapping[str, int]]


@dataclass(frozen=True)
class Locus:
    """One genetree, where it came from, and what was left out or inferred on the way."""

    name: str
    tree: AnyGenetree
    format: str = "tree"
    report: ColumnReport | None = None
    """What happened to the columns; None for the path formats."""

    @classmethod
    def of(
        cls,
        name: str,
        tree: AnyGenetree,
        format: str,
        report: ColumnReport | None,
        remarks: Sequence[str],
        groups: Groups,
    ) -> "Locus":
        """Give the tree its origin. ``remarks`` say what the reader passed over or assumed."""
        notes = [*(report.notes if report else ()), *remarks, *tree.origin.notes]
        if format not in _WHOLE_SAMPLES:
            notes[:0] = haplotype_list_notes(tree)
        sizes: Counter[str] = Counter()
        for copies in groups.values():
            sizes.update({group: count for group, count in copies.items() if group})
        if len(sizes) > 1:
            named = listing([f"{group} {size:,}" for group, size in sizes.items()], 8)
            notes.append(f"Treated {len(sizes)} groups as one population ({named}); --population chooses.")
        if fixed := list(tree.fixed_sites) if isinstance(tree, Genetree) else []:
            sites = f"{plural(len(fixed), 'site')} ({listing(fixed)})"
            notes.append(f"Not segregating, as the whole sample differs from the root: {sites}.")
        record = {
            "locus": name,
            "format": format,
            **(report.to_dict() if report else {}),
            "fixed_sites": fixed,
            **({"groups": dict(sizes)} if sizes else {}),
        }
        if isinstance(tree, UnrootedGenetree) and tree.outgroup_roots:
            record["allowed_roots"] = list(tree.allowed_roots)
        origin = replace(
            tree.origin,
            name=name,
            notes=tuple(notes),
            groups=groups,
            record=record | {"length": tree.origin.length},
        )
        return cls(name, tree.with_origin(origin), format, report)

    @property
    def notes(self) -> list[str]:
        """Sentences that a command prints before its result."""
        return list(self.tree.origin.notes)

    def to_dict(self) -> dict[str, object]:
        """The JSON keys that describe the input."""
        return dict(self.tree.origin.record)


@dataclass(frozen=True)
class Sample:
    """One locus as read, which may still break infinite sites."""

    name: str
    format: str
    content: "AnyGenetree | Alignment"
    remarks: tuple[str, ...]
    options: ReadOptions
    phylogeny: "GivenTree | None"
    groups: Groups

    def builder(self) -> "GenetreeBuilder":
        from exactgt.alignment.building import GenetreeBuilder, TreeOptions

        assert not isinstance(self.content, AnyGenetree)
        given = self.options
        options = TreeOptions(
            given.parsimony, given.drop_missing, given.drop_conflicts, self.phylogeny, given.force
        )
        return GenetreeBuilder(self.content, options)

    def locus(self) -> Locus:
        if isinstance(self.content, AnyGenetree):
            return Locus.of(self.name, self.content, self.format, None, self.remarks, self.groups)
        try:
            tree, report = self.builder().build()
        except InputError as error:
            raise type(error)(f"{self.name}: {error}") from None
        except DeadlineError:
            raise
        except TooLargeError as error:
            raise TooLargeError(f"{self.name}: {error}. {_FAR_FROM_THE_MODEL}") from None
        return Locus.of(self.name, tree, self.format, report, self.remarks, self.groups)


def read_samples(paths: Any, options: ReadOptions) -> Iterator[Sample]:
    paths = [paths] if isinstance(paths, str | os.PathLike) or is_tree_sequence(paths) else list(paths)
    if sum(isinstance(path, str | os.PathLike) and str(path) == "-" for path in paths) > 1:
        raise InputError("standard input ('-') can be read only once")
    if options.format is not None:
        options = replace(options, format=choose("format", options.format, READERS))
    if options.tree and (options.drop_conflicts or not options.parsimony):
        raise InputError(
            "--tree places mutations by parsimony; leave out --no-parsimony and --drop-conflicts"
        )
    trees, lengths = _for_each(paths, options.tree, "--tree"), _for_each(paths, options.length, "--length")
    choice = options.choice  # Its files are read now, so that their faults are not laid on a sample.
    relatives = RootRecords(as_list(options.ancestor), as_list(options.outgroup), len(paths))
    for index, (path, tree, length) in enumerate(zip(paths, trees, lengths, strict=True)):
        if length is not None and not (isinstance(length, Integral) and int(length) > 0):
            raise InputError(f"--length is a positive whole number of bases, not {length!r}")
        source = open_sample(path)
        samples = _samples(
            source, options, relatives, index, _phylogeny(tree) if tree else None, length and int(length)
        )
        if index == len(paths) - 1:
            with naming(source.name):
                choice.check_names(
                    () if isinstance(first := samples[0].content, AnyGenetree) else first.names or ()
                )
        yield from samples
    relatives.require_all_found()


def _for_each(paths: Sequence[object], given: object, name: str) -> list[Any]:
    """An option's value for each file, from one value for all or one for each."""
    values = as_list(given) or [None]
    if len(values) not in (1, len(paths)):
        raise InputError(f"give {name} once, or once for each of the {plural(len(paths), 'file')}")
    return values * (len(paths) // len(values))


def _samples(
    source: Source,
    options: ReadOptions,
    relatives: RootRecords,
    index: int,
    phylogeny: "GivenTree | None",
    length: int | None,
) -> list[Sample]:
    format, parts = read_parts(source, options)
    samples = []
    content: AnyGenetree | Alignment
    groups: Groups
    notes: Sequence[str]
    for name, part in parts.items():
        if isinstance(part, AnyGenetree):
            asking: dict[str, object] = {"--tree": phylogeny, "--metadata": options.metadata}
            if relatives.are_for_one_file:
                asking |= {"--ancestor": options.ancestor, "--outgroup": options.outgroup}
            if option := next((option for option, given in asking.items() if given), None):
                raise source.error(f"{option} names a record, but paths have no names and end in their root")
            content = (part.unrooted() if options.unrooted else part).with_origin(Origin(length=length))
            notes, groups = (), {}
        else:
            with naming(name):
                content, groups = _chosen(part, options, relatives, index, length)
                if format not in _WHOLE_SAMPLES and options.ploidy != 1:
                    from exactgt.formats.samples.diploids import refuse_unphased_diploids

                    refuse_unphased_diploids(content)
            notes = content.notes
        remarks = tuple(dict.fromkeys([*source.notes, *notes]))
        samples.append(Sample(name, format, content, remarks, options, phylogeny, groups))
    return samples


def _phylogeny(source: str | Path) -> "GivenTree":
    from exactgt.alignment.phylogenies import GivenTree
    from exactgt.formats.trees.files import is_newick_text, read_tree

    tree = read_tree(source)
    leaves = {node: label for node, label in enumerate(tree.labels) if tree.is_leaf[node]}
    return GivenTree(
        "the given tree" if is_newick_text(source) else f"the tree {source}", tree.parents, leaves
    )


def _chosen(
    alignment: "Alignment", options: ReadOptions, relatives: RootRecords, index: int, length: int | None
) -> "tuple[Alignment, Groups]":
    """The sample alone, with its root or its outgroup set apart; and the groups of its sequences."""
    from exactgt.alignment.columns import holds_only_variants

    if length is not None and length < len(alignment.sites):
        raise InputError(f"--length is {length:,} bases, but the file has {len(alignment.sites):,} columns")
    alignment = replace(
        alignment, lists_variants=holds_only_variants(alignment), length=length or alignment.length
    )
    alignment = options.choice.apply(relatives.take_from(alignment, index))
    if alignment.counts and (unsampled := [row for row, count in enumerate(alignment.counts) if not count]):
        alignment = alignment.without(unsampled).noting(
            f"Left out {plural(len(unsampled), 'row')} with a count of 0."
        )
    if not len(alignment.codes):
        raise InputError("no sequence is left in the sample")
    if options.unrooted:
        alignment = replace(alignment, root=None, outgroup=None)
    elif alignment.root is None and alignment.outgroup is None and alignment.names:
        note = "No ancestor is known, so the tree is unrooted; --outgroup or --ancestor roots it."
        alignment = alignment.noting(note)
    return with_groups_merged(alignment), group_counts(alignment)


def read_loci(
    paths: Paths,
    *,
    format: str | None = None,
    ancestor: str | Sequence[str] | None = None,
    outgroup: str | Sequence[str] | None = None,
    unrooted: bool = False,
    tree: str | Path | Sequence[str | Path] | None = None,
    parsimony: bool = True,
    drop_missing: bool = False,
    drop_conflicts: bool = False,
    force: bool = False,
    length: int | Sequence[int] | None = None,
    counts: str | None = None,
    ploidy: int | None = None,
    contigs: str | None = None,
    exclude: str | Path | Sequence[str] | None = None,
    population: str | Sequence[str] | None = None,
    metadata: str | Path | None = None,
    group_by: str | None = None,
) -> list[Locus]:
    """Read independent loci: one from each file, or from each replicate in it. ``-`` is standard input.

    A tskit ``TreeSequence``, or a genetree's text such as ``2 : 1 0 | 1 : 0``, may stand for a file.

    :param format: One of ``READERS``; by default the content decides.
    :param ancestor: The record that is the root, or several of which each file has one. It leaves the sample.
    :param outgroup: Relatives that root the tree and leave the sample. Each file uses those that it has.
    :param unrooted: Forget the root, even if the file has one.
    :param tree: A phylogeny to place the mutations on, as a file or Newick text; or one for each file.
    :param parsimony: If False, refuse conflicts, and leave out the columns with missing calls.
    :param drop_missing: Leave out the columns with missing calls.
    :param drop_conflicts: Leave those out, and a smallest set of sites so that the rest fit infinite sites.
    :param force: Go on despite recombination, saturation or mostly missing sequences.
    :param length: The bases sequenced, for a file of variable sites only; or a number for each file.
    :param counts: A table's counts: ``first``, ``last``, ``none``, or the titles of one or more columns.
    :param ploidy: 1 says that samples are haploid, whatever their calls. 2 counts both copies in a VCF.
    :param contigs: Contigs are ``linked``, ``independent`` or, with those of the header, ``declared``.
    :param exclude: The names of sequences to leave out, or a file that lists them. ``*`` matches any text.
    :param population: The groups to keep, from the file itself or from any column of the metadata.
    :param metadata: A table with a row for each sequence.
    :param group_by: The column of the metadata that holds the groups.
    """
    options = ReadOptions(**{name: value for name, value in locals().items() if name != "paths"})
    return [sample.locus() for sample in read_samples(paths, options)]


def read(path: str | Path, **options: Any) -> AnyGenetree:
    """Read one genetree, unrooted if the file gives no root. The options are those of ``read_loci``."""
    loci = read_loci([path], **options)
    if len(loci) > 1:
        raise InputError(
            f"{loci[0].name.rpartition('#')[0]} holds {len(loci)} loci; read_loci reads them all"
        )
    return loci[0].tree
