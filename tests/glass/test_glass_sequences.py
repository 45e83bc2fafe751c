"""Alignments and distance matrices as loci, and the simulation of finite sequences."""

import gzip
import itertools
import math

import msprime
import numpy as np
import pytest

import exactgt as gt
from exactgt.glass.simulation.judges import JoiningJudge, LinkageJudge
from exactgt.glass.simulation.sequences import least_differences
from exactgt.glass.simulation.simulator import GeneTreeSimulator
from exactgt.glass.trees.building import TreeBuilder
from exactgt.glass.trees.clustering import NEAR_ZERO, Resolution
from exactgt.runtime.costs import Work
from tests.glass import naive_glass as naive

infer = gt.glass.infer
GENERATIONS = "(((A:40000,B:40000):5000,C:45000):15000,D:60000);"
TREE = gt.glass.species_tree(GENERATIONS, population_sizes=10_000, mutation_rates=1e-7)


@pytest.fixture
def fasta(tmp_path):
    numbers = itertools.count()

    def save(**sequences):
        path = tmp_path / f"{next(numbers)}.fasta"
        path.write_text("".join(f">{name}\n{letters}\n" for name, letters in sequences.items()))
        return path

    return save


def evolved(newick, sites, generator):
    """Sequences by the transition probabilities of Jukes and Cantor."""
    bases = {None: generator.integers(4, size=sites)}
    for node in (tree := naive.read(newick)):
        redrawn = generator.random(sites) > math.exp(-4 / 3 * (node.edge.length or 0))
        bases[node] = np.where(redrawn, generator.integers(4, size=sites), bases[node.parent_node])
    return {leaf.taxon.label: "".join(np.array(list("ACGT"))[bases[leaf]]) for leaf in tree.leaf_node_iter()}


@pytest.mark.parametrize("distance", ["jc", "k2p"])
def test_distances_are_the_formulas_at_the_sites_that_both_have(distance, fasta):
    generator = np.random.default_rng(1)
    sequences = {
        name: "".join(
            generator.choice([letter, letter.lower(), "N", "-", "R"], p=[0.7, 0.15, 0.05, 0.05, 0.05])
            for letter in letters
        )
        for name, letters in evolved("((A:0.1,B:0.3):0.1,(C:0.05,D:0.2):0.1);", 200, generator).items()
    }
    result = infer(fasta(**sequences), distance=distance, clock=False)
    assert any("gaps, missing or ambiguous" in note for note in result.notes)
    for minimum in result.minima:
        columns = zip(*(sequences[name].upper() for name in minimum.species), strict=True)
        sites = [set(column) for column in columns if set(column) <= set("ACGT")]
        p = np.mean([site in ({"A", "G"}, {"C", "T"}) for site in sites])
        q = np.mean([len(site) == 2 for site in sites]) - p
        kimura = -math.log((1 - 2 * p - q) * math.sqrt(1 - 2 * q)) / 2
        assert minimum.value == pytest.approx(
            kimura if distance == "k2p" else -0.75 * math.log(1 - 4 * (p + q) / 3)
        )


def test_saturated_pairs_and_fragments_do_not_set_a_minimum(fasta):
    whole = fasta(A="AAAAAAAAAAAAAAAAAAAA", B="AAAAAAAAAAAAAAAAAAAC", C="AAAAAAAAAAAAAAAGGGGG")
    fragment = fasta(A="AAAAAAAAAAAAAAAAAAAA", B="AAAAAAAAAAAAAAAAAACC", C="AAA-----------------")
    saturated = fasta(A="AAAAAAAA", C="CCCCCCAA")
    result = infer([whole, fragment, saturated])
    assert result.newick() == infer(whole).newick()
    assert "Left out 2 pairs of sequences with under 25%" in " ".join(result.notes)
    assert f"(saturated), first A and C in {saturated}" in " ".join(result.notes)
    assert infer([whole, fragment], min_overlap=0).matrix[0, 2] == 0
    with pytest.raises(gt.InputError, match=r"never share a locus.*saturated"):
        infer(saturated)
    with pytest.raises(gt.InputError, match="are for alignments"):
        infer("(A:1,B:1);", distance="k2p")
    with pytest.raises(gt.InputError, match="one kind"):
        infer([whole, "(A:1,B:1);"])


@pytest.mark.parametrize(
    ("newick", "loci", "sites", "cause"),
    [
        ("((A:0.05,B:0.05):0.03,(C:0.06,D:0.06):0.02);", 20, 2000, None),
        ("((A:0.02,B:0.3):0.02,(C:0.02,D:0.3):0.02);", 1, 5000, "the worst is"),
        ("((A:0.03,B:0.08):0.03,(C:0.03,D:0.08):0.03);", 40, 500, "mean distances"),
    ],
)
def test_sequences_keep_the_clock_unless_they_reject_it(newick, loci, sites, cause, fasta):
    generator = np.random.default_rng(2)
    result = infer([fasta(**evolved(newick, sites, generator)) for _ in range(loci)])
    assert result.clock == (cause is None)
    assert cause is None or cause in " ".join(result.notes)
    assert result.is_concordant(newick)
    assert list(result.support.values()) == [1]


def test_identical_sequences_resolve_no_quartet(fasta):
    same, other = "ACGTACGTAC", "ACGTACGTTT"
    pairs = fasta(A=same, B=same, C=other, D=other)
    assert infer(pairs).to_dict()["support"] == [{"clade": ["A", "B"], "support": 1, "quartets": 1}]
    star = fasta(A="TAAAAAAAAA", B="ATAAAAAAAA", C="AATAAAAAAA", D="AAATAAAAAA")
    assert infer([pairs, star]).to_dict()["support"][0]["quartets"] == 1


@pytest.mark.parametrize(
    "text",
    [
        "    4\nA    0 2.2 0.6 2.4\nB    2.2 0 2.4 4.2\nC    0.6 2.4 0 2.2\nD    2.4 4.2 2.2 0\n",
        "4\nA 0 2.2\n 0.6 2.4\nB 2.2 0\n 2.4 4.2\nC 0.6 2.4\n 0 2.2\nD 2.4 4.2\n 2.2 0\n",
        "Distances at one locus\r\n\r\n4\r\nA\r\nB\t2.2\r\nC\t0.6\t2.4\r\nD\t2.4\t4.2\t2.2\r\n",
        "4;;;;\nA;0;;;\nB;2,2;0;;\nC;0,6;2,4;0;\nD;2,4;4,2;2,2;0\n",
        "4\nA 2.2 0.6 2.4\nB 2.4 4.2\nC 2.2\nD\n",
        "3\nA\nB 2.2\nC -1 2.4\n\n4\nD\nC 2.2\nB 4.2 NA\nA 2.4 0.6 9\n",
    ],
)
def test_ways_to_write_a_phylip_matrix(text, tmp_path):
    (tmp_path / "matrix.gz").write_bytes(gzip.compress(text.encode()))
    assert infer(tmp_path / "matrix.gz").newick() == "(A:0.2,B:2,(C:0.2,D:2):0.2);"


def test_names_in_a_matrix_may_hold_spaces_and_numbers(tmp_path):
    (tmp_path / "matrix").write_text("3\nStrain 1   0 2 4\nStrain 2   2 0 4\n3          4 4 0\n")
    assert infer(tmp_path / "matrix").newick() == "(3:2,('Strain 1':1,'Strain 2':1):1);"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("3\nA 0 1 2\nB 1 0 2\n", "line 3: the file ends after 2 of 3 rows"),
        ("3\nA 0 1 2\nB 1 0\nC 2 2 0\n", "line 3: the row of 'B' has 2 distances"),
        ("3\nA 0 1 2\nB 1 0 x\nC 2 2 0\n", "line 3: 'x' is no distance"),
        ("2\nA 0 1\nB 2 0\n", "line 1: the matrix is not symmetric"),
        ("2\nA 1 0.9\nB 0.9 1\n", "not at distance 0 from itself"),
        ("2\nA 0 1\nA 1 0\n", "two rows are named A"),
    ],
)
def test_faulty_matrices(text, message, tmp_path):
    (tmp_path / "matrix").write_text(text)
    with pytest.raises(gt.InputError, match=message):
        infer(tmp_path / "matrix")


def test_the_frogs(data):
    result = infer(data / "samples" / "bpp_frogs.phy", data / "gene_trees" / "bpp_frogs.Imap.txt")
    assert (result.species, result.num_loci) == (tuple("CHKL"), 5)
    assert result.notes[0].startswith("GLASS's tree is collapsed")


def test_simulated_differences_have_the_law_of_msprimes():
    sites, demography = 70, msprime.Demography.from_species_tree(GENERATIONS, initial_size=10_000)
    samples = [msprime.SampleSet(2 if name == "A" else 1, name, ploidy=1) for name in "ABCD"]
    theirs = []
    for seed, run in enumerate(
        msprime.sim_ancestry(
            samples, demography=demography, sequence_length=sites, num_replicates=500, random_seed=1
        ),
        1,
    ):
        bases = msprime.sim_mutations(run, 4e-6, random_seed=seed).genotype_matrix(alleles=tuple("ACGT"))
        differing = (bases[:, :, None] != bases[:, None]).sum(axis=0) / sites
        theirs.append([differing[:2, 2].min(), differing[:2, 3].min(), differing[2, 3], differing[3, 4]])

    def largest_z(rate):
        tree = gt.glass.species_tree(GENERATIONS, population_sizes=10_000, mutation_rates=rate)
        simulator, least = GeneTreeSimulator(tree, {"A": 2}), np.empty((20_000, 1, 4, 4))
        layout = *simulator.layout, simulator.species, simulator.levels[simulator.species]
        least_differences(
            *layout, sites, np.random.default_rng(1), np.array([1]), least, np.empty((20_000, 1), bool)
        )
        ours = least[:, 0, [0, 0, 1, 2], [1, 2, 2, 3]]
        moments = [np.hstack([x, (x - ours.mean(axis=0)) ** 2]) for x in (ours, np.array(theirs))]
        return (
            np.abs((moments[0].mean(axis=0) - moments[1].mean(axis=0)) / moments[0].std(axis=0)).max()
            * 500**0.5
        )

    assert largest_z(4e-6) < 3.5 < largest_z(4.4e-6)


@pytest.mark.parametrize("species", [4, 5, 7])
def test_the_judges_decide_as_the_trees_would_with_ties_and_zeros(species):
    tree, resolution = (
        gt.glass.species_tree(naive.random_species_tree(species, species)),
        Resolution(NEAR_ZERO),
    )
    simulator = GeneTreeSimulator(tree, 1)
    heights = gt.glass.simulate_minima(tree, 4, noise=0.35, num_replicates=250, random_seed=1).round(1)
    linkage, joining = (
        judge(simulator, resolution, Work(species_pair=1e9)) for judge in (LinkageJudge, JoiningJudge)
    )
    for clock, verdicts in ((True, linkage(heights, heights)[0]), (False, joining(heights))):
        truth = (tree.tree if clock else tree.tree.unrooted()).newick(lengths=False)
        built = (TreeBuilder(clock, resolution).build(tree.names, matrix) for matrix in heights)
        assert verdicts.tolist() == [one.newick(lengths=False) == truth for one in built]
        assert 0 < verdicts.mean() < 1


def test_no_number_of_short_loci_is_enough(run):
    options = "--population-size", 10_000, "--mutation-rate", 1e-7, "--epsilon", 0.05, "--seed", 1
    arguments = "glass", "power", GENERATIONS, *options, "--replicates", 150, "--json"
    ideal, real = run(*arguments).json, run(*arguments, "--sites", 1000).json
    assert ideal["loci_needed"]["exact"] == 11
    assert "assumes that the true coalescence times" in ideal["notes"][0]
    assert real["notes"][0].startswith("No number of loci is enough")
    assert (real["loci_needed"]["attainable"], real["exact"], real["lower_bound"]) == (False, None, None)
    assert 0.2 < real["loci_needed"]["best_success"] < 0.35


def test_long_loci_approach_true_times():
    result = gt.glass.power(TREE, 5, sites=200_000, num_replicates=400, random_seed=1)
    assert result.simulated == pytest.approx(
        gt.glass.exact_probability(TREE, 5), abs=4 * result.standard_error
    )


def test_loci_needed_where_no_bound_applies():
    three = "((A:1,B:1):0.1,C:1.1);"
    needed = gt.glass.power(three, noise=0.1, epsilon=0.1, num_replicates=2000, random_seed=1).loci_needed
    assert (needed.by_inner_branch_bound, needed.attainable) == (None, True)
    check = gt.glass.power(three, needed.simulated, noise=0.1, random_seed=2)
    assert check.simulated == pytest.approx(0.9, abs=0.025)
    for tree, noise in [(three, 2), ("((A:1,B:1):0,C:1);", 0)]:
        assert (
            gt.glass.power(
                tree, noise=noise, epsilon=0.1, num_replicates=500, random_seed=1
            ).loci_needed.attainable
            is False
        )


def test_units_are_questioned():
    substitutions = "((A:0.004,B:0.004):0.001,C:0.005);"
    for sizes in (None, 10_000):
        tree = gt.glass.species_tree(substitutions, population_sizes=sizes)
        assert "look like substitutions" in gt.glass.power(tree, 1, num_replicates=10).notes[0]
    assert not gt.glass.species_tree(substitutions, population_sizes=0.001).notes
    assert not gt.glass.species_tree("((A:0.2,B:0.2):0.1,C:0.3);").notes
    with pytest.raises(gt.InputError, match="--mutation-rate"):
        gt.glass.power(gt.glass.species_tree(GENERATIONS, population_sizes=10_000), 1, sites=100)
