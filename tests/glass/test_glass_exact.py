import math

import mpmath
import pytest

import exactgt as gt
from exactgt.arithmetic import Floats
from exactgt.glass.theory.cluster_chain import ClusterChain
from exactgt.glass.theory.three_species import ThreeSpecies
from tests.glass import naive_glass as naive

THREE = "((A:0.2,B:0.2):0.1,C:0.3);"
FOUR = "(((A:1,B:1):0.1,C:1.1):0.1,D:1.2);"
FIVE = "((((A:1,B:1):0.1,C:1.1):0.1,D:1.2):0.1,E:1.3);"
SIX = "((((A:1,B:1):0.1,C:1.1):0.1,(D:1,E:1):0.2):0.1,F:1.3);"
exact = gt.glass.exact_probability


@pytest.mark.parametrize("arithmetic", ["float", "mp"])
@pytest.mark.parametrize(
    ("tree", "loci", "alleles", "expected"),
    [
        (FOUR, 1, 1, 0.10370036286891668),
        (FOUR, 5, 1, 0.39924154893089314),
        (FIVE, 10, 1, 0.6297127610414883),
        ("((A:1,B:1):0.15,(C:1.05,D:1.05):0.1);", 3, 1, 0.2364454407491492),
        (THREE, 2, 3, 0.7790630155270971),
        ("(A:1,B:1);", 3, 2, 1),
        ("((A:500,B:500):0,C:500);", 3, 2, 1 / 3),
    ],
)
def test_reference_values(tree, loci, alleles, expected, arithmetic):
    assert float(exact(tree, loci, alleles=alleles, arithmetic=arithmetic)) == pytest.approx(
        expected, rel=1e-13
    )


@pytest.mark.parametrize("loci", [1, 7, 300, 10**6])
def test_three_species_to_sixty_digits(loci):
    with mpmath.workdps(70):
        expected = 1 - mpmath.exp(-mpmath.mpf(loci) / 10) * 2 / 3
        assert abs(exact(THREE, loci, arithmetic="mp", digits=60) - expected) < 1e-60


@pytest.mark.parametrize(
    ("tree", "loci", "alleles"),
    [
        (THREE, 2, {"A": 2, "C": 2}),
        ("((A:0.3,B:0.3):0.2,(C:0.1,D:0.1):0.4);", 2, {"A": 2}),
        ("(((A:0.3,B:0.3):0.2,C:0.5):0.1,(D:0.4,E:0.4):0.2);", 2, {}),
        ("(((A:0.3,B:0.3):0.2,C:0.5):0.1,D:0.6);", 1, {"A": 2, "B": 2, "C": 2, "D": 3}),
        *((naive.random_species_tree(seed, 6), 1, {}) for seed in range(3)),
    ],
)
def test_against_the_chain_of_all_lineages(tree, loci, alleles):
    expected = naive.success_probability(tree, loci, alleles)
    assert exact(tree, loci, alleles=alleles) == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize(("loci", "alleles"), [(3, (5, 5, 2)), (1, (9, 1, 6)), (12, (1, 2, 2))])
@pytest.mark.parametrize("newick", [THREE, "(A:0.1,(B:0.02,C:0.3):0.05);"])
def test_the_two_engines_agree(newick, loci, alleles):
    job = gt.glass.species_tree(newick), loci, alleles, 70
    assert ClusterChain(*job).probability(Floats()) == pytest.approx(
        ThreeSpecies(*job).probability(Floats()), 1e-12
    )


def test_more_digits_extend_fewer():
    short, long = (exact(SIX, 3, arithmetic="mp", digits=digits) for digits in (25, 50))
    assert abs(short - long) < 1e-25
    assert exact(SIX, 3) == pytest.approx(float(long), rel=1e-13)


def test_only_coalescent_lengths_matter():
    sized = gt.glass.species_tree(
        "(((A:10,B:10)[&N=25]:5,C:15)x:20,D:35);",
        population_sizes={"A": 1, "B": 1, "C": 2, "D": 3, "x": 100, "root": 7},
    )
    assert exact(sized, 5) == pytest.approx(exact(FOUR, 5), rel=1e-14)
    assert exact("(((A:3,B:1):0.1,C:7):0.1,D:0.5);", 5) == pytest.approx(exact(FOUR, 5), rel=1e-14)


def test_a_branch_too_long_to_step_through():
    near, far = (f"(((A:1,B:1):0.1,C:1.1):{tau},D:9);" for tau in (38, 10**8))
    assert exact(far, 2, alleles=2) == pytest.approx(exact(near, 2, alleles=2), rel=1e-12)


def test_refusals():
    with pytest.raises(gt.TooLargeError, match="simulated"):
        exact(naive.random_species_tree(1, 20), 10, alleles=3)
    with pytest.raises(gt.TooLargeError, match="max-memory"):
        exact(SIX, 30, max_memory="1MB")
    with pytest.raises(gt.InputError, match="float or mp"):
        exact(THREE, 1, arithmetic="rational")
    with pytest.raises(gt.InputError, match="Z, which the species tree lacks"):
        exact(THREE, 1, alleles={"Z": 2})


def test_bounds_are_the_papers_formulas():
    plain, noisy = gt.glass.bounds(FIVE, 40), gt.glass.bounds(FIVE, 40, noise=0.01)
    assert plain.lower_bound == pytest.approx((1 - math.exp(-4)) ** 4)
    assert plain.inner_branch_bound == pytest.approx((1 - math.exp(-4)) ** 3)
    assert plain.proposition_3_bound == pytest.approx(1 - 4 * math.exp(-4))
    assert noisy.proposition_6_bound == pytest.approx(1 - 4 * math.exp(-4 * 0.8))
    assert noisy.lower_bound == pytest.approx((1 - math.exp(-4 * 0.8)) ** 4)
    assert noisy.proposition_3_bound is None
    outside = gt.glass.bounds(FIVE, 40, noise=0.05)
    assert outside.lower_bound is outside.proposition_6_bound is outside.inner_branch_bound is None


def test_bounds_in_arbitrary_precision():
    found = gt.glass.bounds(THREE, 2, arithmetic="mp", digits=50)
    with mpmath.workdps(70):

        def one_left(tenths):
            """Tavaré's series for infinitely many lineages."""
            return sum(
                (-1) ** j * (2 * j + 1) * mpmath.exp(-mpmath.mpf(j * (j + 1) * tenths) / 20)
                for j in range(99)
            )

        constant = one_left(2) ** 2 * one_left(3) * mpmath.exp(mpmath.mpf("-0.1")) * 2 / 3
        assert abs(found.saturation_constant / constant - 1) < 1e-50
        assert abs(found.lower_bound - (1 - mpmath.exp(mpmath.mpf("-0.2"))) ** 2) < 1e-50


@pytest.mark.parametrize("seed", range(8))
def test_exact_lies_between_the_bounds(seed):
    tree = naive.random_species_tree(seed, 3 + seed % 3, longest=1.5)
    for loci, alleles in [(1, 1), (1, 3), (2, 2), (6, 1)]:
        found = gt.glass.bounds(tree, loci)
        assert found.proposition_3_bound <= found.lower_bound <= found.inner_branch_bound
        assert found.inner_branch_bound < exact(tree, loci, alleles=alleles) < found.upper_bound


def test_alleles_saturate_and_loci_do_not():
    """Proposition 4."""
    tree = "((A:2,B:2):0.1,C:2.1);"
    by_alleles = [exact(tree, 2, alleles=alleles) for alleles in (1, 2, 4, 8, 12, 16)]
    assert by_alleles == sorted(by_alleles)
    assert by_alleles[-1] - by_alleles[-2] < (by_alleles[1] - by_alleles[0]) / 3
    many = gt.glass.power(tree, 2, alleles=300, num_replicates=4000, random_seed=1)
    assert by_alleles[-1] - 0.03 < many.simulated < 0.62 < many.rows[0].bounds.upper_bound < 0.99
    assert exact(tree, 60) > 0.998
