"""``exactgt glass infer``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from exactgt.cli.options import Json, TimeLimit
from exactgt.cli.output import check_outputs, print_result


def infer(
    trees: Annotated[
        list[Path],
        Argument(
            metavar="LOCI...",
            help="Gene trees, alignments or PHYLIP distance matrices; - is standard input.",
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
            "--clock/--no-clock",
            help="Assume a molecular clock and cluster, or join neighbours.  [default: as the loci suggest]",
        ),
    ] = None,
    outgroup: Annotated[
        str | None, Option(metavar="NAME[,NAME]", help="Root a tree without a clock at these species.")
    ] = None,
    distance: Annotated[
        str | None,
        Option(metavar="NAME", help="For alignments: jc (Jukes-Cantor) or k2p (Kimura).  [default: jc]"),
    ] = None,
    min_overlap: Annotated[
        str | None,
        Option(
            metavar="SHARE",
            help="Leave out pairs of sequences that overlap in less of their locus.  [default: 0.25]",
        ),
    ] = None,
    near_zero: Annotated[
        str | None,
        Option(metavar="T", help="Times or half-distances up to T count as zero.  [default: 1e-5]"),
    ] = None,
    skip_near_zero: Annotated[
        bool, Option("--skip-near-zero", help="For each pair, leave out the loci where it is near zero.")
    ] = False,
    pairs: Annotated[
        bool, Option("--pairs", help="List each pair's minimum, and the locus that has it.")
    ] = False,
    compare: Annotated[
        bool, Option("--compare", help="Add the trees of majority vote and of shallowest divergence.")
    ] = False,
    species_tree: Annotated[
        str | None,
        Option(metavar="TREE", help="Check the result and Mossel and Roch's conditions against this tree."),
    ] = None,
    noise: Annotated[
        str | None,
        Option(metavar="D", help="With --species-tree, also check for times that are off by up to D."),
    ] = None,
    mutation_rate: Annotated[
        str | None,
        Option(metavar="R", help="Multiply the lengths of --species-tree to match those of the loci."),
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the tree with its support, as PNG, SVG or PDF.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Save the tree as Newick.")
    ] = None,
    max_time: TimeLimit = None,
    json: Json = False,
) -> None:
    """Infer a species tree from the least times or distances over all loci, and say how far to trust it."""
    from exactgt import glass
    from exactgt.formats.text.saving import saved_text
    from exactgt.formats.trees.files import is_newick_text
    from exactgt.plot.canvas import check_format

    tree_file = None if species_tree is None or is_newick_text(species_tree) else Path(species_tree)
    check_format(plot)
    check_outputs([output, plot], [*trees, species_map, tree_file])
    result = glass.infer(
        trees,
        species_map,
        partial_map=partial_map,
        allow_unshared=allow_unshared,
        clock=clock,
        outgroup=outgroup,
        distance=distance,
        min_overlap=min_overlap,
        near_zero=near_zero,
        skip_near_zero=skip_near_zero,
        species_tree=species_tree,
        noise=noise,
        mutation_rate=mutation_rate,
        compare=compare,
        pairs=pairs,
    )
    if output:
        with saved_text(output) as file:
            print(result.newick() if result.glass else result.internode_tree.newick(lengths=False), file=file)
    if plot:
        result.plot(plot)
    print_result(result, json)
