"""The GLASS species tree of gene trees, alignments or matrices."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from threadpoolctl import ThreadpoolController

from exactgt.errors import InputError
from exactgt.glass.inference.comparison import compare_methods
from exactgt.glass.inference.conditions import check_conditions
from exactgt.glass.inference.internodes import internode_tree, mean_internode_distances
from exactgt.glass.inference.minima import LeastHeights, find_minima
from exactgt.glass.inference.quartets import BranchKey, BranchSupport, quartet_support
from exactgt.glass.inference.result import GlassTree
from exactgt.glass.inference.stream import LocusStream
from exactgt.glass.inference.trust import SupportedTree, cautions, cautions_for_three
from exactgt.glass.loci.sequences import DISTANCES, SequenceDistances
from exactgt.glass.names import first_few, name_key
from exactgt.glass.reading.inputs import ALIGNMENTS, LocusInputs
from exactgt.glass.reading.species_maps import SpeciesMap, as_allele_map
from exactgt.glass.reading.species_trees import as_plain_tree
from exactgt.glass.trees.building import TreeBuilder, require_connected, unmet_pairs
from exactgt.glass.trees.clustering import Link, groups_within, links
from exactgt.glass.trees.species import SpeciesTree, exact_number
from exactgt.glass.trees.tree import Tree
from exactgt.runtime.deadline import obeys_max_time

_THREAD_POOLS = ThreadpoolController()  # Finding the libraries takes longer than a small inference.
_NOTABLE_UNEVENNESS = 0.005  # Lengths written to three digits or more are rounded by less than this.


@obeys_max_time
def infer(
    gene_trees: Any,
    species_map: SpeciesMap | None = None,
    *,
    names: Sequence[str] | None = None,
    partial_map: bool = False,
    allow_unshared: bool = False,
    clock: bool | None = None,
    outgroup: str | Iterable[str] | None = None,
    distance: str | None = None,
    min_overlap: Any = None,
    near_zero: Any = None,
    skip_near_zero: bool = False,
    species_tree: SpeciesTree | Tree | str | Path | None = None,
    noise: Any = None,
    mutation_rate: Any = None,
    compare: bool = False,
    pairs: bool = False,
    max_time: float | str | None = None,
) -> GlassTree:
    """Cluster species by their least coalescence time or distance over all alleles and loci.

    :param gene_trees: Files of gene trees, of alignments or of PHYLIP distance matrices; Newick text or
        ``Tree`` objects; or arrays of times with NaN for missing alleles. Give one or an iterable.
    :param names: The rows of the arrays, unless they are data frames.
    :param allow_unshared: Place species that share no locus through the others, which needs a clock.
    :param clock: Single linkage if true, and neighbour joining if false. By default the loci decide.
    :param distance: For alignments, ``jc`` (the default) or ``k2p``.
    :param min_overlap: The share of their locus's sites that two sequences must have in common.
    :param near_zero: Minima up to this count as zero. ``skip_near_zero`` leaves them out, pair by pair.
    :param species_tree: Check concordance with this tree, and the paper's conditions for this ``noise``.
        ``mutation_rate`` turns its lengths into those of the loci.
    :param compare: Add majority vote and shallowest divergence.
    :param pairs: List every pair's minimum in the printed report.
    :param max_time: Stop after this long.

    >>> infer(["((A:3,C:3):1,B:4);", "((A:1,B:1):4,C:5);"]).newick()
    '((A:1,B:1):2,C:3);'
    """
    zero, delta = _optional(near_zero, "near_zero"), _optional(noise, "noise")
    if species_tree is None and (noise is not None or mutation_rate is not None):
        raise InputError("--noise and --mutation-rate serve the conditions, which need --species-tree")
    proposed = None if species_tree is None else as_plain_tree(species_tree, mutation_rate)
    distances = SequenceDistances(distance, _optional(min_overlap, "min_overlap"))
    # The products of matrices here are small, and on a busy machine their threads only wait for each other.
    with ExitStack() as cleanup, _THREAD_POOLS.limit(limits=1, user_api="blas"):
        inputs = LocusInputs(gene_trees, names, cleanup)
        if inputs.kind != ALIGNMENTS and (distance is not None or min_overlap is not None):
            raise InputError(f"--distance and --min-overlap are for alignments, and these are {inputs.kind}")
        loci = LocusStream(inputs, as_allele_map(species_map), distances, zero or 0.0, cleanup)
        minima = find_minima(loci, clock, zero, skip_near_zero)
        notes = [*loci.species.check(partial_map), *inputs.notes, *distances.notes()]
        builder = TreeBuilder(minima.clock, minima.resolution, _outgroup(outgroup, minima.names))
        if not loci.has_lengths:
            if proposed or compare or pairs or clock:
                raise InputError(
                    "the gene trees have no branch lengths, which GLASS needs for --species-tree, --compare, "
                    "--pairs and --clock. Without those options they give the internode tree."
                )
            return _from_topologies(loci, minima, builder.outgroup, allow_unshared, notes)
        steps = links(minima.heights)
        try:
            tree = builder.build(minima.names, minima.heights, steps)
            notes += _unshared(minima.names, minima.heights, allow_unshared)
        except InputError as error:  # The pairs that were left out may be why two species have no distance.
            raise InputError(" ".join([f"{error}.", *inputs.notes, *distances.notes()])) from None
        notes = [
            *_notes_on_minima(minima, steps, skip_near_zero),
            *notes,
            *_check_outgroup(tree, builder.outgroup, clock=minima.clock),
            *_notes_on_method(minima, inputs.kind),
        ]
        result = _with_support(loci, minima, steps, tree, builder, notes)
        comparison = compare_methods(loci, builder, tree, skip_near_zero) if compare else None
    result = replace(result, comparison=comparison, lists_pairs=pairs)
    return result if proposed is None else _with_conditions(result, proposed, minima, delta or 0.0)


def _optional(value: Any, name: str) -> float | None:
    return None if value is None else float(exact_number(value, name))


def _with_support(
    loci: LocusStream,
    minima: LeastHeights,
    steps: list[Link],
    tree: Tree,
    builder: TreeBuilder,
    notes: list[str],
) -> GlassTree:
    means = mean_internode_distances(loci.topologies(), len(minima.names))
    other, counted = internode_tree(minima.names, means, builder.outgroup), dict[BranchKey, BranchSupport]()
    del means  # Over thousands of species it is large.
    glass, internode = (
        SupportedTree(one, rooted, quartet_support(loci.topologies(), one, counted))
        for one, rooted in [
            (tree, minima.clock or bool(builder.outgroup)),
            (other, _is_rooted_at(other, builder.outgroup)),
        ]
    )
    found = list(cautions(glass, internode, loci.count))
    if minima.clock and len(minima.names) == 3:
        found += cautions_for_three(tree, minima.closest_pairs)
    is_doubtful, texts = any(one.is_doubt for one in found), tuple(one.text for one in found)
    formula = DISTANCES[loci.distances.formula] if loci.inputs.kind == ALIGNMENTS else None
    return GlassTree(glass, internode, is_doubtful, loci.count, formula, (*texts, *notes), minima, steps)


def _from_topologies(
    loci: LocusStream, minima: LeastHeights, outgroup: frozenset[str], allow_unshared: bool, notes: list[str]
) -> GlassTree:
    means = mean_internode_distances(loci.topologies(), len(minima.names))
    require_connected(minima.names, links(means))
    notes += _unshared(minima.names, means, allow_unshared)
    tree = internode_tree(minima.names, means, outgroup)
    _check_outgroup(tree, outgroup, clock=False)
    internode = SupportedTree(tree, bool(outgroup), quartet_support(loci.topologies(), tree))
    first = "The gene trees have no branch lengths, which GLASS needs, so only the internode tree is given."
    return GlassTree(None, internode, True, loci.count, None, (first, *notes), minima, [])


def _with_conditions(result: GlassTree, proposed: Tree, minima: LeastHeights, noise: float) -> GlassTree:
    concordant, conditions = result.is_concordant(proposed), check_conditions(proposed, minima, noise)
    notes = (
        conditions.notes() if conditions else ["The paper's conditions need every length of the given tree."]
    )
    return replace(
        result, multilocus_concordant=concordant, conditions=conditions, notes=(*result.notes, *notes)
    )


def _unshared(names: Sequence[str], heights: Any, allowed: bool) -> list[str]:
    if not (unmet := unmet_pairs(names, heights)):
        return []
    if not allowed:
        raise InputError(
            f"these species never share a locus: {unmet}. The loci cannot tell how close they are; "
            "--allow-unshared places them through the other species"
        )
    return [f"These species never share a locus, and are placed through others: {unmet}."]


def _outgroup(given: str | Iterable[str] | None, names: tuple[str, ...]) -> frozenset[str]:
    by_key = {name_key(name): name for name in names}
    if isinstance(given, str):
        given = [given] if name_key(given) in by_key else [name.strip() for name in given.split(",")]
    wanted = list(given or ())
    if unknown := [name for name in wanted if name_key(name) not in by_key]:
        raise InputError(f"the outgroup {first_few(unknown)} is not among the species: {first_few(names)}")
    outgroup = frozenset(by_key[name_key(name)] for name in wanted)
    if len(outgroup) == len(names):
        raise InputError("the outgroup holds every species")
    return outgroup


def _is_rooted_at(tree: Tree, outgroup: frozenset[str]) -> bool:
    rerooted = tree.rooted_at(outgroup) if outgroup else None
    return rerooted is not None and rerooted.newick(lengths=False) == tree.newick(lengths=False)


def _check_outgroup(tree: Tree, outgroup: frozenset[str], *, clock: bool) -> list[str]:
    if not outgroup or _is_rooted_at(tree, outgroup):
        return []
    named = first_few(sorted(outgroup))
    if clock:
        return [f"The clock puts the root elsewhere than at {named}. To root there, use --no-clock."]
    raise InputError(f"no branch parts the outgroup {named} from the other species; name one species instead")


def _notes_on_minima(minima: LeastHeights, steps: list[Link], skipped: bool) -> Iterator[str]:
    if sets := [group for group in groups_within(minima.resolution.near_zero, steps) if group[1:]]:
        clades = (first_few((minima.names[row] for row in group), most=6) for group in sets)
        named = first_few((f"({clade})" for clade in clades), most=4)
        where = "every locus that they share" if skipped else "some locus"
        yield f"These species are at a distance near zero at {where}, so they meet at one node: {named}."
    if skipped:
        yield "Minima near zero were skipped, which leaves the tree to the next most extreme loci."


def _notes_on_method(minima: LeastHeights, kind: str) -> Iterator[str]:
    if minima.off_clock:
        outcome = "node heights are only rough" if minima.clock else "distances take the place of times"
        yield f"The {kind} do not fit a molecular clock ({minima.off_clock}), so {outcome}."
    if not minima.clock and len(minima.names) == 3:
        yield "Three species have only one unrooted tree. For the closest pair, use --clock or --outgroup."
    if minima.clock and minima.unevenness > _NOTABLE_UNEVENNESS:
        yield (
            f"Root-to-leaf paths differ by up to {minima.unevenness:.1%}, which is taken for rounding. "
            "If it is not, use --no-clock."
        )
    if kind == ALIGNMENTS and minima.clock and not minima.off_clock:
        yield "The alignments fit a molecular clock, so one is assumed; --no-clock allows unequal rates."
    if kind == ALIGNMENTS:
        yield (
            "The least of many estimated distances is too small, the more so with more loci. "
            "`glass power --sites` shows how often GLASS is then right."
        )
