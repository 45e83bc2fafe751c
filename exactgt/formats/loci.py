"""From files to loci."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from exactgt.alignment.relatives import RootRecords
from exactgt.alignment.reports import ColumnReport
from exactgt.errors import DeadlineError, InputError, TooLargeError, plural
from exactgt.formats.locus import WHOLE_SAMPLES, Groups, Locus
from exactgt.formats.samples.choosing import group_counts, with_groups_merged
from exactgt.formats.samples.dating import NamedAges, dated_sample, with_chosen_ages
from exactgt.formats.samples.dispatch import READERS, is_tree_sequence, open_sample, read_parts
from exactgt.formats.samples.options import ReadOptions, as_list
from exactgt.formats.text.sources import Source
from exactgt.genetree import AnyGenetree, Genetree
from exactgt.genetree.origin import Origin
from exactgt.runtime.choices import choose
from exactgt.runtime.opening import naming

if TYPE_CHECKING:
    from exactgt.alignment.building import GenetreeBuilder
    from exactgt.alignment.phylogenies import GivenTree
    from exactgt.alignment.sequences import Alignment

_FAR_FROM_THE_MODEL = "Such data are far from infinite sites; use a shorter region or fewer sequences."

Paths: TypeAlias = str | Path | Iterable[str | Path]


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
    ages: NamedAges | None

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
            return self._described(self.content, None)
        try:
            tree, report = self._simulated(self.content) or self.builder().build()
        except InputError as error:
            raise type(error)(f"{self.name}: {error}") from None
        except DeadlineError:
            raise
        except TooLargeError as error:
            raise TooLargeError(f"{self.name}: {error}. {_FAR_FROM_THE_MODEL}") from None
        return self._described(self.ages.given_to(tree) if self.ages else tree, report)

    def _simulated(self, alignment: "Alignment") -> tuple[AnyGenetree, ColumnReport] | None:
        """The genetree of a replicate of ms, if it has no conflict.

        Such a file has many small loci with no missing call, so the builder's checks would double the time.
        """
        from exactgt.alignment.sequences import ONE
        from exactgt.genetree.matrices import ConflictError

        if self.format != "ms" or alignment.root is None or self.phylogeny:
            return None
        try:
            tree = Genetree.from_matrix(alignment.codes == ONE, alignment.counts, sites=alignment.sites)
        except ConflictError:
            return None
        report = ColumnReport(columns=len(alignment.sites), variable_sites=tree.sites)
        return tree.with_origin(Origin(length=alignment.length)), report

    def _described(self, tree: AnyGenetree, report: ColumnReport | None) -> Locus:
        with naming(self.name):
            tree = with_chosen_ages(tree, self.options)
        return Locus.of(self.name, tree, self.format, report, self.remarks, self.groups)


def read_samples(paths: Any, options: ReadOptions) -> Iterator[Sample]:
    paths = [paths] if isinstance(paths, str | os.PathLike) or is_tree_sequence(paths) else list(paths)
    if sum(isinstance(path, str | os.PathLike) and str(path) == "-" for path in paths) > 1:
        raise InputError("standard input ('-') can be read only once")
    if options.ploidy not in (None, 1, 2):
        raise InputError(f"--ploidy is 1 or 2, not {options.ploidy}")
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
        phylogeny = _phylogeny(tree) if tree else None
        samples = _samples(source, options, relatives, index, phylogeny, int(length) if length else None)
        if index == len(paths) - 1:
            first = samples[0].content
            with naming(source.name):
                choice.check_names(() if isinstance(first, AnyGenetree) else first.names or ())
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
            asking: dict[str, object] = {"--tree": phylogeny, "--metadata": options.choice.metadata}
            if relatives.are_for_one_file:
                asking |= {"--ancestor": options.ancestor, "--outgroup": options.outgroup}
            if option := next((option for option, given in asking.items() if given), None):
                raise source.error(f"{option} names a record, but paths have no names and end in their root")
            content = (part.reference.unrooted() if options.unrooted else part).with_origin(
                Origin(length=length)
            )
            notes, groups, ages = (), {}, None
        else:
            with naming(name):
                content, groups, ages = _chosen(part, options, relatives, index, length)
                if format not in WHOLE_SAMPLES and options.ploidy != 1:
                    from exactgt.formats.samples.diploids import refuse_unphased_diploids

                    refuse_unphased_diploids(content)
            notes = content.notes
        remarks = tuple(dict.fromkeys([*source.notes, *notes]))
        samples.append(Sample(name, format, content, remarks, options, phylogeny, groups, ages))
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
) -> "tuple[Alignment, Groups, NamedAges | None]":
    """The sample alone, with its root or its outgroup set apart; and its groups and ages."""
    from exactgt.alignment.columns import holds_only_variants

    if length is not None and length < len(alignment.sites):
        raise InputError(f"--length is {length:,} bases, but the file has {len(alignment.sites):,} columns")
    if length or not alignment.lists_variants:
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
    groups = group_counts(alignment)
    alignment, ages = dated_sample(with_groups_merged(alignment), options)
    if ages:
        groups = {name: own for name, own in groups.items() if name in ages.ages}
    if options.unrooted:
        alignment = replace(alignment, root=None, outgroup=None)
    elif alignment.root is None and alignment.outgroup is None and alignment.names:
        note = "No ancestor is known, so the tree is unrooted; --outgroup or --ancestor roots it."
        alignment = alignment.noting(note)
    return alignment, groups, ages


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
    metadata: Any = None,
    group_by: str | None = None,
    ignore_dates: bool = False,
    date_order: str | None = None,
    time_scale: float | None = None,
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
    :param metadata: A file or data frame with a row for each sequence. Its column ``date`` dates them.
    :param group_by: The column of the metadata that holds the groups.
    :param ignore_dates: Treat the sequences as taken at one time, whatever their dates or ages.
    :param date_order: ``day-first`` or ``month-first``, for dates such as 01/02/2024.
    :param time_scale: The years or generations in one coalescent unit, to convert the ages.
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
