"""``exactgt glass power`` and ``exactgt glass simulate``."""

import sys
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from exactgt.cli.options import Json, Seed, TimeLimit, whole_numbers
from exactgt.cli.output import check_outputs, print_result
from exactgt.errors import InputError

if TYPE_CHECKING:
    from exactgt.glass import SpeciesTree


@dataclass(frozen=True)
class SpeciesOptions:
    species_tree: Annotated[
        str, Argument(metavar="SPECIES_TREE", help="A file or Newick text, with lengths in coalescent units.")
    ]
    alleles: Annotated[
        str, Option(metavar="A", help="Alleles from each species: one number, or a list such as A=3,B=2.")
    ] = "1"
    population_size: Annotated[
        str | None,
        Option(
            metavar="N",
            help="Diploid size, which makes lengths generations; [&N=...] on a node overrides it.",
        ),
    ] = None
    mutation_rate: Annotated[
        str | None,
        Option(
            metavar="R", help="Mutations per site per unit of length; [&rate=...] on a node overrides it."
        ),
    ] = None

    def load(self, outputs: list[Path | None]) -> "tuple[SpeciesTree, int | dict[str, int]]":
        from exactgt.formats.trees.files import is_newick_text
        from exactgt.glass.reading.species_trees import as_species_tree

        check_outputs(outputs, [] if is_newick_text(self.species_tree) else [Path(self.species_tree)])
        tree = as_species_tree(
            self.species_tree, population_sizes=self.population_size, mutation_rates=self.mutation_rate
        )
        entries = [entry.rpartition("=") for entry in self.alleles.split(",")]
        try:
            sizes = {name.strip(): int(size) for name, _, size in entries}
        except ValueError:
            sizes = {}
        if len(sizes) < len(entries) or ("" in sizes and len(sizes) > 1):
            raise InputError(f"cannot read --alleles {self.alleles!r}; write it like 3 or A=3,B=2")
        return tree, sizes.get("", sizes)


def power(
    species: SpeciesOptions,
    loci: Annotated[
        str | None,
        Option(metavar="K", help="A number of loci, a range such as 1:20 or 10:100:10, or a list."),
    ] = None,
    noise: Annotated[
        str, Option(metavar="D", help="Add a uniform error of up to D to each coalescence time.")
    ] = "0",
    sites: Annotated[
        int | None, Option(metavar="L", help="Infer from sequences of L sites, and not from the true times.")
    ] = None,
    clock: Annotated[
        bool | None,
        Option(
            "--clock/--no-clock",
            help="With --sites, assume a molecular clock or not.  [default: as the loci suggest]",
        ),
    ] = None,
    epsilon: Annotated[
        str | None, Option(metavar="E", help="Find the loci needed to be wrong with probability at most E.")
    ] = None,
    replicates: Annotated[int, Option(metavar="N", help="Simulated data sets.")] = 10_000,
    seed: Seed = None,
    arithmetic: Annotated[
        str, Option(metavar="NAME", help="float or mp, for exact values and bounds.")
    ] = "float",
    digits: Annotated[
        int | None, Option(metavar="N", help="Significant digits for mp.  [default: 30]")
    ] = None,
    max_memory: Annotated[
        str | None, Option(metavar="SIZE", help="Leave out exact values that need more.  [default: 2GB]")
    ] = None,
    max_time: Annotated[
        str | None,
        Option(
            metavar="TIME",
            help="Leave out exact values, and refuse or stop simulations, that take longer.  "
            "[default: 20s for exact values and for --epsilon, 30min to simulate]",
        ),
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the chance of failure, as PNG, SVG or PDF.")
    ] = None,
    json: Json = False,
) -> None:
    """Give the probability that GLASS is right: simulated, exact and bounded."""
    from exactgt import glass
    from exactgt.plot.canvas import check_format

    check_format(plot)
    tree, alleles = species.load([plot])
    result = glass.power(
        tree,
        None if loci is None else whole_numbers(loci, "--loci"),
        alleles=alleles,
        noise=noise,
        sites=sites,
        clock=clock,
        epsilon=epsilon,
        num_replicates=replicates,
        random_seed=seed,
        arithmetic=arithmetic,
        digits=digits,
        max_memory=max_memory,
        max_time=max_time,
    )
    if plot:
        result.plot(plot)
    print_result(result, json)


def simulate(
    species: SpeciesOptions,
    loci: Annotated[int, Option(metavar="K", help="The number of gene trees.")],
    seed: Seed = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Write the trees here instead of printing."),
    ] = None,
    map_output: Annotated[
        Path | None, Option(metavar="FILE", help="Write the species of each allele here, as CSV.")
    ] = None,
    max_time: TimeLimit = None,
) -> None:
    """Simulate gene trees under the multispecies coalescent, as Newick."""
    from exactgt import glass
    from exactgt.formats.text.saving import saved_text
    from exactgt.glass.reading.species_maps import write_species_map
    from exactgt.runtime.choices import chosen_seed

    tree, alleles = species.load([output, map_output])
    used_seed = chosen_seed(seed)
    gene_trees = glass.simulate_gene_trees(tree, loci, alleles=alleles, random_seed=used_seed)
    if seed is None:
        print(f"seed {used_seed}", file=sys.stderr)
    for note in tree.notes:
        print(f"Note: {note}", file=sys.stderr)
    with saved_text(output) if output else nullcontext(sys.stdout) as file:
        file.writelines(gene_tree.newick() + "\n" for gene_tree in gene_trees)
        if map_output:
            write_species_map(glass.allele_species(tree, alleles), map_output)
