import itertools
import random

import numpy as np
import pytest
from scipy.optimize import LinearConstraint, milp

import exactgt as gt
from exactgt.alignment import conflicts, cover
from exactgt.alignment.conflicts import ConflictGraph


def naive_pairs(matrix, rooted):
    rows = matrix.tolist() + [[0] * matrix.shape[1]] * rooted
    pairs = itertools.combinations(range(matrix.shape[1]), 2)
    return [(i, j) for i, j in pairs if len({(row[i], row[j]) for row in rows}) == 4]


def lightest_cover(edges, weights):
    """By integer programming."""
    touches = np.zeros((len(edges) + 1, len(weights)))
    for row, edge in enumerate(edges):
        touches[row, list(edge)] = 1
    constraint = LinearConstraint(touches, lb=touches.any(axis=1))
    return round(milp(weights, constraints=constraint, integrality=1, options={"mip_rel_gap": 0}).fun)


@pytest.mark.parametrize("rooted", [True, False])
@pytest.mark.parametrize("sparse", [True, False])
def test_the_graph_and_its_cover_match_naive_ones_in_any_order_of_rows(rooted, sparse):
    generator = np.random.default_rng(1)
    for _ in range(30):
        shape = generator.integers(3, 12), generator.integers(2, 24)
        matrix = generator.random(shape) < generator.uniform(0.1, 0.8)
        graph, pairs = ConflictGraph.of(matrix, rooted=rooted, sparse=sparse), naive_pairs(matrix, rooted)
        assert (list(graph.pairs()), graph.pair_count) == (pairs, len(pairs))
        dropped = graph.smallest_cover()
        assert all(i in dropped or j in dropped for i, j in pairs)
        assert len(dropped) == lightest_cover(pairs, np.ones(shape[1]))
        shuffled = generator.permutation(np.vstack([matrix, matrix[:2]]))
        shuffled ^= shuffled[0] & (not rooted)
        assert ConflictGraph.of(shuffled, rooted=rooted).smallest_cover() == dropped


def test_more_splits_than_one_block_match_naive_ones():
    matrix = np.random.default_rng(2).random((14, 4200)) < 0.2
    ones, zeros = matrix.astype(np.float32), (~matrix).astype(np.float32)
    both, one = ones.T @ ones > 0, ones.T @ zeros > 0
    assert ConflictGraph.of(matrix, rooted=True).pair_count == (both & one & one.T).sum() // 2


@pytest.mark.parametrize("steps", [cover.MAX_STEPS, 1], ids=["search", "programme"])
def test_weighted_covers_are_lightest(steps):
    generator = random.Random(2)
    for _ in range(25):
        size, density = generator.randint(5, 30), generator.choice([0.08, 0.15, 0.3, 0.6])
        edges = [pair for pair in itertools.combinations(range(size), 2) if generator.random() < density]
        weights = generator.choices([1, 1, 2, 5], k=size)
        neighbours = [sum(1 << (i + j - v) for i, j in edges if v in (i, j)) for v in range(size)]
        found = cover.minimum_vertex_cover(neighbours, weights, steps)
        assert all(i in found or j in found for i, j in edges)
        assert sum(weights[vertex] for vertex in found) == lightest_cover(edges, weights)


FASTA = ">a\nAAAAA\n>b\nGAAAC\n>c\nGGAAT\n>d\nAGGAA\n>e\nAAGGA\n"


def test_conflicts_stop_a_command_without_parsimony_unless_they_are_dropped(run, saved):
    path = saved(FASTA)
    stopped = run("convert", path, "--no-parsimony")
    assert stopped.status == 2
    assert "sites 1 and 2, 2 and 3" in stopped.err
    assert "three alleles or more: 5" in stopped.err
    assert "Dropped 2 sites to fit infinite sites: 2, 5." in run("convert", path, "--drop-conflicts").err
    shown = run("show", path, "--json").json
    assert (shown["fits_infinite_sites"], shown["conflicting_pairs"]) == (False, [[1, 2], [2, 3]])


def test_the_root_takes_part_in_conflicts(locus):
    with pytest.raises(gt.InputError, match="sites 1 and 2"):
        locus("01\n10\n11\n", parsimony=False)
    assert locus("01\n10\n11\n", unrooted=True).tree.sites == 2
    with pytest.raises(gt.InputError, match="three alleles or more: 1"):
        locus(">root\nA\n>x\nC\n>y\nG\n", ancestor="root", parsimony=False)


@pytest.mark.parametrize(("module", "limit"), [(cover, "MAX_STEPS"), (conflicts, "MAX_SPLITS")])
def test_out_of_reach_is_refused_but_still_shown(run, saved, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 1)
    monkeypatch.setattr(cover, "MAX_PROGRAMME_EDGES", 0)
    path = saved(FASTA)
    assert run("convert", path, "--no-parsimony").status == 2
    refused = run("convert", path, "--drop-conflicts")
    assert (refused.status, "shorter region" in refused.err) == (3, True)
    shown = run("show", path, "--no-parsimony")
    assert (shown.status, "1 and 2" in shown.out, "No tree" in shown.out) == (0, True, True)
