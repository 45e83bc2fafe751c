"""``exactgt glass infer``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from exactgt.cli.options import Json
from exactgt.cli.output import check_outputs, print_fields, print_json, print_table

if TYPE_CHECKING:
    from exactgt.glass import GlassTree
    from exactgt.glass.inference.comparison import Comparison

_VOTES_SHOWN = 10


def infer(
    trees: Annotated[
        list[Path],
        Argument(
            metavar="TREES...",
            help="Gene trees with branch lengths, in Newick or NEXUS; - is standard input.",
        ),
    ],
    species_map: Annotated[
        Path | None,
        Option(
            "--map",
            metavar="FILE",
            help="Each allele's species: two columns, CSV with a header, ASTRAL's lists or STEM's settings.",
        ),
    ] = None,
    partial_map: Annotated[
        bool, Option("--partial-map", help="Take each leaf that the map lacks as a species.")
    ] = False,
    allow_unshared: Annotated[
        bool, Option("--allow-unshared", help="Place species that share no locus through the others.")
    ] = False,
    clock: Annotated[
        bool | None,
        Option(
            "--clock/--no-clock", help="Single linkage or neighbour joining.  [default: as the trees suggest]"
        ),
    ] = None,
    outgroup: Annotated[
        str | None, Option(metavar="A,B", help="Root a tree without a clock at these species.")
    ] = None,
    near_zero: Annotated[
        str | None,
        Option(metavar="T", help="Times or half-distances up to T count as zero.  [default: 1e-5]"),
    ] = None,
    skip_near_zero: Annotated[
        bool, Option("--skip-near-zero", help="For each pair, leave out the loci where it is near zero.")
    ] = False,
    compare: Annotated[
        bool, Option("--compare", help="Add collapsed gene trees, majority vote and shallowest divergence.")
    ] = False,
    species_tree: Annotated[
        str | None, Option(metavar="TREE", help="Test multilocus concordance with this file or Newick text.")
    ] = None,
    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Save the Newick.")] = None,
    json: Json = False,
) -> None:
    """Infer a species tree from the least coalescence times over all loci."""
    from exactgt import glass
    from exactgt.formats.trees.files import is_newick_text
    from exactgt.glass.reading.species_trees import as_topology

    tree_file = None if species_tree is None or is_newick_text(species_tree) else Path(species_tree)
    check_outputs([output], [*trees, species_map, tree_file])
    proposed = None if species_tree is None else as_topology(species_tree)
    result = glass.infer(
        trees,
        species_map,
        partial_map=partial_map,
        allow_unshared=allow_unshared,
        clock=clock,
        outgroup=outgroup,
        near_zero=near_zero,
        skip_near_zero=skip_near_zero,
        compare=compare,
    )
    concordant = proposed and result.is_concordant(proposed)
    if output:
        output.write_text(result.newick() + "\n", "utf-8")
    if json:
        print_json(result.to_dict() | ({"multilocus_concordant": concordant} if proposed else {}))
        return
    print(result.newick(), end="\n\n")
    print_fields(
        {
            "method": f"{result.method} on least {'times' if result.clock else 'distances'}",
            "tree": "rooted by the clock"
            if result.clock
            else "rooted by the outgroup"
            if result.rooted
            else "unrooted",
            "species": len(result.species),
            "loci": result.num_loci,
            "multilocus concordant": proposed and ("yes" if concordant else "no"),
        }
    )
    _print_minima(result)
    if result.comparison:
        _print_comparison(result.comparison)
    for note in result.notes:
        print(f"\nnote: {note}")


def _print_minima(result: "GlassTree") -> None:
    print()
    minima = result.splits or sorted(result.minima, key=lambda minimum: minimum.value)
    print_table(
        ["split time" if result.clock else "least distance", "between", "and", "locus", "found in"],
        (
            [f"{one.value:.10g}" + " (near zero)" * one.near_zero, *one.species, one.locus, one.origin]
            for one in minima
        ),
    )


def _print_comparison(comparison: "Comparison") -> None:
    print()
    print_fields(
        {
            "shallowest divergence": comparison.shallowest_divergence.newick(),
            "majority vote": comparison.majority_vote
            or ("a tie" if comparison.votes else "no locus has all species"),
            "loci that agree with GLASS": f"{comparison.concordant_loci} of {sum(comparison.votes.values())}",
        }
    )
    print()
    votes = [(count, topology) for topology, count in comparison.votes.items()]
    print_table(["loci", "collapsed gene tree"], votes[:_VOTES_SHOWN])
    if len(votes) > _VOTES_SHOWN:
        print(f"and {len(votes) - _VOTES_SHOWN:,} rarer trees, which --json lists")
