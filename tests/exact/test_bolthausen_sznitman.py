import math
import re
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest

import exactgt as gt
from exactgt.errors import ExactgtError
from exactgt.exact.bolthausen_sznitman import cost, log_likelihood
from exactgt.exact.bolthausen_sznitman.rows import build_rows, unit_chains
from exactgt.exact.bolthausen_sznitman.rules import merger_series
from exactgt.exact.node_chains import ChainList, NodeChain
from tests import naive, support

RATES = [1e-6, 0.7, 500]
REFERENCES = [row for row in support.reference_rows() if row["model"] == "beta:1"]


def close_to(expected):
    return pytest.approx(expected, abs=1e-9, rel=0)


def naive_log(tree, rate):
    exact = naive.p0(tree, naive.RATES["beta:1"], Fraction(rate))
    return math.log(exact.numerator) - math.log(exact.denominator)


def ladder(depth):
    return gt.Genetree.from_paths([(0,), range(depth, -1, -1)])


def star(centre, singletons):
    paths = [(site, 0) for site in range(1, singletons + 1)]
    return gt.Genetree.from_paths(paths + [(0,)] * centre)


def star_by_recursion(centre, singletons, rate):
    """Theorem 1 in logs. A star's state is its lineages at the centre and its singletons still out."""
    size = centre + singletons
    log_factorial = np.array([math.lgamma(m + 1) for m in range(size + 1)])
    fewer = np.full(size + 2, -np.inf)
    for out in range(singletons + 1):
        log_p = np.full(size + 2, -np.inf)
        for j in range(size - out + 1):
            n, k = j + out, np.arange(2, j + 1)
            if n <= 1:
                log_p[j] = 0 if j else -np.inf
                continue
            ways = log_factorial[j] - log_factorial[k] - log_factorial[j - k]
            rates = log_factorial[k - 2] + log_factorial[n - k] - log_factorial[n - 1]
            mutation = math.log(out * rate) + fewer[j + 1] if out else -np.inf
            steps = np.append(ways + rates + log_p[j - k + 1], mutation)
            log_p[j] = steps.max() + math.log(np.exp(steps - steps.max()).sum() / (n * rate + n - 1))
        fewer = log_p
    return fewer[centre] + log_factorial[size] - log_factorial[centre]


@pytest.mark.parametrize("seed", range(24))
def test_random_trees_match_the_paper(seed):
    tree, rate = support.random_tree(seed, 2 + seed % 7, seed % 8), RATES[seed % 3]
    assert log_likelihood(tree, rate) == close_to(naive_log(tree, rate))
    assert log_likelihood(tree.unrooted(), rate) == close_to(naive_log(tree.unrooted(), rate))


@pytest.mark.parametrize("row", REFERENCES, ids=lambda row: row["file"].split("/")[-1])
def test_reference_values(row, request):
    name = row["file"].split("/")[-1]
    if name.endswith(".tree"):
        tree = support.named_tree(name.removesuffix(".tree"))
    else:
        path = request.getfixturevalue("data") / "samples" / name
        tree = gt.read(path, ancestor=re.search(r"^>(node\S*)", path.read_text(), re.MULTILINE)[1])
    assert log_likelihood(tree, float(row["rate"])) == close_to(float(row["log_likelihood"]))


@pytest.mark.parametrize(
    "tree",
    [
        support.named_tree("n100_c"),
        # Equal subtrees, both as siblings and under different parents.
        gt.Genetree.from_paths(
            [(2, 1, 0), (1, 0), (4, 3, 0), (3, 0), (7, 6, 5, 0), (6, 5, 0), (5, 0)], [2, 1, 2, 1, 2, 1, 4]
        ),
    ],
)
def test_unrooted_is_the_sum_over_rootings_from_any_reference(tree):
    rootings = tree.unrooted().rootings()
    expected = np.logaddexp.reduce([log_likelihood(rooting, 2) for rooting in rootings])
    for rooting in rootings[::3]:
        assert log_likelihood(rooting.unrooted(), 2) == close_to(expected)


@pytest.mark.parametrize("rate", RATES)
def test_deep_ladder(rate):
    two_lineages = math.log(2 / (1 + 2 * rate)) + 2000 * math.log(rate / (1 + 2 * rate))
    assert log_likelihood(ladder(2000), rate) == close_to(two_lineages)


def test_unrooted_ladder_is_geometric():
    """Every rooting but the two ends is counted for both orders of the sequences."""
    assert log_likelihood(ladder(300).unrooted(), 3) == close_to(math.log(2 / 7) + 300 * math.log(6 / 7))


@pytest.mark.parametrize(
    ("centre", "singletons", "rate"),
    [(0, 200, 1e-6), (0, 200, 500), (2000, 0, 1e-6), (2000, 0, 500), (1500, 3, 0.7)],
)
def test_large_stars(centre, singletons, rate):
    expected = star_by_recursion(centre, singletons, rate)
    assert log_likelihood(star(centre, singletons), rate) == close_to(expected)


@pytest.mark.parametrize("rate", [1e-200, 1e60])
def test_absurd_rates(rate):
    tree = support.random_tree(1, 5, 4)
    assert log_likelihood(tree, rate) == close_to(naive_log(tree, rate))


def test_one_sequence_is_certain():
    assert log_likelihood(star(1, 0), 2) == 0
    assert cost(star(1, 0)).states == 1


def test_threads_change_no_digit(monkeypatch):
    tree = support.named_tree("n100_a").unrooted()
    monkeypatch.setenv("EXACTGT_THREADS", "1")
    alone = log_likelihood(tree, 2)
    monkeypatch.setenv("EXACTGT_THREADS", "3")
    assert log_likelihood(tree, 2, states_per_task=20) == alone


def test_an_unsettled_value_is_refused():
    with pytest.raises(ExactgtError, match="did not settle"):
        log_likelihood(ladder(2000), 1, most_meshes=2)


@pytest.mark.parametrize("most", [1, 7, 3000])
def test_merger_series(most):
    ratios, weights = merger_series(most)
    d = np.arange(1, most + 1)
    assert weights @ ratios[:, None] ** (d - 1) == pytest.approx(1 / (d * (d + 1)), rel=1e-10, abs=0)
    assert len(ratios) <= 40


@pytest.mark.parametrize("chain", [NodeChain(0, 2, (0, 1, 2), (3, 1, 5)), NodeChain(4, 1, (), ())])
def test_chain_sizes_are_those_of_its_blocks(chain):
    lineages = chain.blocks().lineages
    assert chain.block_count == len(lineages)
    assert chain.state_count == np.maximum(lineages, 1).sum() + chain.mutations


def test_chains_are_shared_and_need_no_recursion():
    assert len(set(ChainList().add_tree(star(0, 200)))) == 2
    caterpillar = gt.Genetree.from_ancestry({site + 1: site for site in range(3000)}, range(3001))
    assert len(set(ChainList().add_tree(caterpillar))) == 3001


@pytest.mark.parametrize("rooted", [True, False])
def test_cost_bounds_what_is_built(rooted):
    tree = support.named_tree("n100_a")
    states = build_rows(unit_chains(tree), rooted).first_state[-1]
    expected = cost(tree if rooted else tree.unrooted())
    assert expected.method == "bolthausen-sznitman"
    assert states <= expected.states <= 1.1 * states
    assert expected.memory > 128 * states


@pytest.mark.parametrize("children", [300, 1010, 1500])
def test_cost_of_many_different_children(children):
    tree = gt.Genetree.from_paths([(site, 0) for site in range(1, children + 1)], range(1, children + 1))
    for expected in cost(tree), cost(tree.unrooted()):
        assert min(expected.states, expected.memory, expected.seconds) > 1e80


def test_cost_does_not_load_numba():
    program = (
        "import sys, exactgt as gt; from exactgt.exact.bolthausen_sznitman import cost;"
        "cost(gt.Genetree.from_paths([(1, 0), (0,)])); sys.exit('numba' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
