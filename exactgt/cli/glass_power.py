"""``exactgt glass power`` and ``exactgt glass simulate``."""

import sys
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from exactgt.cli.options import Json, Seed, whole_numbers
from exactgt.cli.output import check_outputs, print_fields, print_json, print_table
from exactgt.errors import InputError

if TYPE_CHECKING:
    from exactgt.glass import Power, SpeciesTree

# A row's JSON keys, with their titles in a list and in a table.
_TITLES = {
    "loci": ("loci", "loci"),
    "simulated": ("simulated", "simulated"),
    "standard_error": ("standard error", "s.e."),
    "exact": ("exact", "exact"),
    "lower_bound": ("lower bound (Proposition 2)", "lower"),
    "inner_branch_bound": ("inner-branch bound", "inner"),
    "proposition_3_bound": ("lower bound (Proposition 3)", "prop. 3"),
    "proposition_6_bound": ("lower bound (Proposition 6)", "prop. 6"),
    "upper_bound": ("upper bound (Proposition 4)", "upper"),
    "saturation_constant": ("its constant q", None),
    "star_siblings": ("(★) held for sibling clades", "★ siblings"),
    "star_all_pairs": ("(★) held for all clades", "★ all"),
}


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
        str | None, Option(metavar="R", help="Mutation rate; [&rate=...] on a node overrides it.")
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
    noise: Annotated[str, Option(metavar="D", help="Every time is off by up to D, uniformly.")] = "0",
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
            metavar="TIME", help="The limit for exact values [default: 20s] and simulation [default: 30min]."
        ),
    ] = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw the table, as PNG, SVG or PDF.")] = None,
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
    if json:
        print_json(result.to_dict())
    else:
        _print_power(result)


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
) -> None:
    """Simulate gene trees under the multispecies coalescent, as Newick."""
    from exactgt import glass
    from exactgt.glass.reading.species_maps import write_species_map
    from exactgt.runtime.choices import chosen_seed

    tree, alleles = species.load([output, map_output])
    used_seed = chosen_seed(seed)
    gene_trees = glass.simulate_gene_trees(tree, loci, alleles=alleles, random_seed=used_seed)
    if seed is None:
        print(f"seed {used_seed}", file=sys.stderr)
    if map_output:
        write_species_map(glass.allele_species(tree, alleles), map_output)
    with output.open("w", encoding="utf-8") if output else nullcontext(sys.stdout) as file:
        file.writelines(gene_tree.newick() + "\n" for gene_tree in gene_trees)


def _print_power(result: "Power") -> None:
    def text(value: Any, digits: int) -> str:
        return "-" if value is None else f"{value:.{digits}g}" if isinstance(value, float) else str(value)

    rows = [row.to_dict(result.digits) for row in result.rows]
    titles = dict(_TITLES)
    if result.noise:
        titles["lower_bound"] = ("lower bound (Proposition 2 with μΛ)", "lower")
    del titles["proposition_3_bound" if result.noise else "proposition_6_bound"]
    fields: dict[str, Any] = {}
    if result.is_range and rows:
        columns = {key: short for key, (_, short) in titles.items() if short}
        print_table(columns.values(), ([text(row[key], 6) for key in columns] for row in rows))
        print()
    elif rows:
        fields = {
            title: text(rows[0][key], 12 if key == "exact" else 6) for key, (title, _) in titles.items()
        }
    if needed := result.loci_needed:
        fields |= {
            "ε": needed.epsilon,
            f"loci needed, by Proposition {6 if result.noise else 3}": text(needed.by_bound, 0),
            "loci needed, by the inner-branch bound": text(needed.by_inner_branch_bound, 0),
            "loci needed, exactly": text(needed.exact, 0),
            "loci needed, estimated by simulation": needed.simulated,
        }
    print_fields(fields | {"replicates": result.replicates, "seed": result.seed})
    for note in result.notes:
        print(f"\nnote: {note}")
