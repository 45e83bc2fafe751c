import math
from collections import Counter
from fractions import Fraction
from functools import partial

import dendropy
import msprime
import numpy as np
import pytest
from scipy.special import chdtrc

import exactgt as gt
from exactgt.exact.alleles import allele_distribution
from exactgt.simulate import chains, samples
from tests import naive

GENERAL = [[0, "3/4", "1/4"], ["1/2", "1/4", "1/4"], ["1/10", "9/10", 0]]
INDEPENDENT = [[0.4, 0.4, 0.2], [0.1, 0.7, 0.2], [0.1, 0.4, 0.5]]
FITS, MISFITS = 1e-3, 1e-5
models = pytest.mark.parametrize("model", ["kingman", "beta:3/2", "eldon-wakeley:1,2,1/2", "star"])


def p_value(observed, probabilities):
    """Pearson's test, with the outcomes expected fewer than ten times, or not listed, in one cell."""
    size = observed.total()
    assert all(p > 0 for outcome, p in probabilities.items() if observed[outcome])
    cells = [(observed[outcome], size * float(p)) for outcome, p in probabilities.items() if size * p >= 10]
    seen, expected = map(sum, zip(*cells, strict=True))
    if size - expected > 1:
        cells.append((size - seen, size - expected))
    return chdtrc(len(cells) - 1, sum((count - mean) ** 2 / mean for count, mean in cells))


def genetree_p_value(trees, merger_rate, rate):
    """One cell for each genetree with at most four sites."""
    small, classes = Counter(), {}
    for tree in trees:
        if (layout := (tree.parents, tree.lengths, tree.counts)) not in classes:
            classes[layout] = tree.canonical() if tree.sites <= 4 else None
        small[classes[layout]] += 1
    chances = {tree: naive.p0(tree, merger_rate, rate) / tree.symmetries for tree in small if tree}
    return p_value(small, chances)


def by_urn(model, rate):
    return gt.simulate.genetrees(5, model, rate=rate, num_replicates=5000, random_seed=1)


def in_two_steps(model, rate):
    drawn = gt.simulate.genealogies(5, model, rate=rate, num_replicates=5000, random_seed=2)
    return [genealogy.genetree() for genealogy in drawn]


@models
@pytest.mark.parametrize("simulator", [by_urn, in_two_steps])
def test_genetrees_fit_their_exact_probabilities(simulator, model):
    assert genetree_p_value(simulator(model, 0.5), naive.RATES[model], 0.5) > FITS


@pytest.mark.parametrize("model, rate", [("beta:3/2", 0.6), ("beta:1.2", 0.5)])
def test_the_fit_catches_a_wrong_parameter(model, rate):
    assert genetree_p_value(by_urn(model, rate), naive.RATES["beta:3/2"], 0.5) < MISFITS


@models
@pytest.mark.parametrize(
    "matrix, method",
    [
        (None, "forward"),
        (None, "backward"),
        (GENERAL, "forward"),
        (INDEPENDENT, "forward"),
        (INDEPENDENT, "backward"),
    ],
)
def test_alleles_fit_their_exact_probabilities(model, matrix, method):
    observed = Counter(
        gt.simulate.alleles(
            6, model, rate=1, matrix=matrix, method=method, num_replicates=20_000, random_seed=3
        )
    )
    assert p_value(observed, allele_distribution(6, model, rate=1, matrix=matrix)) > FITS
    assert p_value(observed, allele_distribution(6, model, rate=1.2, matrix=matrix)) < MISFITS


@pytest.mark.parametrize("model", ["beta:3/2", "eldon-wakeley:1,2,1/2"])
def test_sizes_between_tabulated_ones_fit_too(model, monkeypatch):
    monkeypatch.setattr(chains.ChainTables, "of", partial(chains.ChainTables.of, all_sizes_up_to=2))
    for simulator in (by_urn, in_two_steps):
        assert genetree_p_value(simulator(model, 0.5), naive.RATES[model], 0.5) > FITS
    for method in ("forward", "backward"):
        drawn = gt.simulate.alleles(12, model, rate=1, method=method, num_replicates=50_000, random_seed=3)
        assert p_value(Counter(drawn), allele_distribution(12, model, rate=1)) > FITS


def test_a_large_sample_needs_little_memory():
    (tree,) = gt.simulate.genetrees(30_000, "beta:1.5", rate=1, random_seed=1, max_memory="50MB")
    assert tree.n == 30_000


def msprime_genetrees(model, size, rate, generations):
    """msprime's genealogies in coalescent time, with mutations on their branches."""
    generator = np.random.default_rng(4)
    options = {"ploidy": 1, "population_size": size, "model": model, "random_seed": 4}
    for sequence in msprime.sim_ancestry(4, num_replicates=2500, **options):
        parents, times = np.full(sequence.num_nodes, -1), sequence.nodes_time / generations
        parents[sequence.edges_child] = sequence.edges_parent
        mutations = generator.poisson(rate * (times[parents] - times))
        yield gt.simulate.Genealogy(tuple(parents), tuple(times), tuple(mutations)).genetree()


@pytest.mark.parametrize(
    "theirs",
    [msprime.StandardCoalescent(), msprime.BetaCoalescent(alpha=1.5), msprime.DiracCoalescent(psi=0.5, c=8)],
)
def test_msprime_fits_after_the_time_conversion(theirs):
    scale = gt.simulate.from_msprime(theirs, 1000, ploidy=1)
    rates = {(n, k): scale.model.merger_rate(n, k) for n in range(2, 5) for k in range(2, n + 1)}
    trees = list(msprime_genetrees(theirs, 1000, 0.5, scale.generations))
    assert genetree_p_value(trees, lambda n, k: rates[n, k], 0.5) > FITS
    assert genetree_p_value(trees, lambda n, k: rates[n, k], 0.65) < MISFITS


def test_msprime_models_that_are_no_lambda_coalescent():
    assert gt.simulate.from_msprime(None, 50, ploidy=2).generations == 100
    with pytest.raises(gt.InputError, match="ploidy=1"):
        gt.simulate.from_msprime(msprime.BetaCoalescent(alpha=1.5), 50, ploidy=2)
    with pytest.raises(gt.InputError, match="truncation"):
        gt.simulate.from_msprime(msprime.BetaCoalescent(alpha=1.5, truncation_point=10), 50, ploidy=1)


@pytest.mark.parametrize("model", ["beta:1.3", "dirac:0.9", "kingman"])
def test_means_at_a_large_size(model):
    blocks, options = gt.BlockCounting(400, model), {"rate": 0.1, "num_replicates": 1500, "random_seed": 5}
    drawn = gt.simulate.genealogies(400, model, **options)[:]
    for values, mean in [
        (
            [tree.sites for tree in gt.simulate.genetrees(400, model, **options)],
            blocks.mean_segregating_sites(rate=0.1),
        ),
        ([genealogy.tmrca for genealogy in drawn], blocks.mean_tmrca()),
        ([genealogy.total_length for genealogy in drawn], blocks.mean_tree_length()),
    ]:
        assert abs(np.mean(values) - mean) < 4 * np.std(values) / math.sqrt(len(values))


@pytest.mark.parametrize("size, rate", [(1, 2), (2, 0), (2, 100), (30, 3)])
def test_genetrees_are_those_that_their_paths_build(size, rate):
    for tree in gt.simulate.genetrees(size, "beta:1.4", rate=rate, num_replicates=100, random_seed=6):
        assert tree == gt.Genetree.from_paths(tree.paths, tree.multiplicities)
        assert (tree.n, tree.labels) == (size, tuple(range(1, tree.sites + 1)))


def test_newick_holds_the_branch_lengths():
    (genealogy,) = gt.simulate.genealogies(20, "beta:1.2", random_seed=7)
    tree = dendropy.Tree.get(data=genealogy.newick(), schema="newick")
    assert sorted(int(taxon.label) for taxon in tree.taxon_namespace) == list(range(1, 21))
    assert tree.length() == pytest.approx(genealogy.total_length)
    assert tree.calc_node_root_distances() == pytest.approx([genealogy.tmrca] * 20)


@pytest.mark.parametrize(
    "simulator, options",
    [
        (gt.simulate.genetrees, {}),
        (gt.simulate.genealogies, {}),
        (gt.simulate.alleles, {}),
        (gt.simulate.alleles, {"matrix": GENERAL}),
        (gt.simulate.alleles, {"matrix": INDEPENDENT}),
    ],
)
def test_a_seed_fixes_the_replicates(simulator, options, monkeypatch):
    def draw(threads, count, seed=8):
        monkeypatch.setenv("EXACTGT_THREADS", str(threads))
        return simulator(40, "beta:1.5", rate=Fraction(15), num_replicates=count, random_seed=seed, **options)

    many = draw(1, 4500)
    assert many == draw(3, 4500)
    assert many[:20] != many[-20:] == list(many)[-20:]
    monkeypatch.setattr(samples, "worth_compiling", lambda seconds: False)
    assert draw(1, 20) == many[:20] != draw(1, 20, seed=9)
    fresh = draw(1, 3, seed=None)
    assert fresh == draw(1, 3, seed=fresh.seed)


@pytest.mark.parametrize(
    "size, options, error",
    [
        (0, {"rate": 1}, gt.InputError),
        (5, {}, gt.InputError),
        (5, {"rate": 1, "num_replicates": 0}, gt.InputError),
        (5, {"rate": 1, "random_seed": -1}, gt.InputError),
        (5, {"rate": 1e300}, gt.TooLargeError),
        (10**7, {"rate": 1, "max_memory": "1GB"}, gt.TooLargeError),
        (100, {"rate": 1, "num_replicates": 10**10}, gt.TooLargeError),
    ],
)
def test_refusals(size, options, error):
    with pytest.raises(error):
        gt.simulate.genetrees(size, "beta:1.5", **options)


def test_the_backward_method_needs_parent_independence():
    with pytest.raises(gt.InputError, match="parent-independent"):
        gt.simulate.alleles(5, rate=1, matrix=GENERAL, method="backward")
