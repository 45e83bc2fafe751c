"""Mossel and Roch (2010) as printed, on DendroPy's trees. Slow and plain, to test against."""

import itertools
import math
import random
from collections import defaultdict

import dendropy
import numpy as np
from scipy.linalg import expm


def read(newick):
    return dendropy.Tree.get(data=newick, schema="newick", preserve_underscores=True, rooting="force-rooted")


def below(node):
    return frozenset(leaf.taxon.label for leaf in node.leaf_iter())


def heights(newick):
    """The height of every clade, leaves included."""
    return {below(node): node.distance_from_tip() for node in read(newick)}


def clades(newick):
    return {clade for clade in heights(newick) if len(clade) > 1}


def splits(newick):
    """The inner branches of the unrooted tree, each as the side without the first name."""
    every = max(clades(newick), key=len)
    sides = (every - clade if min(every) in clade else clade for clade in clades(newick))
    return {side for side in sides if 1 < len(side) < len(every) - 1}


def half_distances(tree):
    distances, leaves = tree.phylogenetic_distance_matrix(), [leaf.taxon for leaf in tree.leaf_node_iter()]
    return {frozenset([a.label, b.label]): distances(a, b) / 2 for a, b in itertools.combinations(leaves, 2)}


def minima(trees, species_of=lambda allele: allele):
    least = defaultdict(lambda: math.inf)
    for tree in trees:
        for pair, time in half_distances(tree).items():
            if len(species := frozenset(map(species_of, pair))) == 2:
                least[species] = min(least[species], time)
    return least


def between(times, first, second):
    return min(times[frozenset([a, b])] for a in first for b in second)


def glass(times):
    """Figure 1: the height of every cluster made."""
    partition, made = {frozenset([name]) for pair in times for name in pair}, {}
    while len(partition) > 1:
        pair = min(itertools.combinations(partition, 2), key=lambda pair: between(times, *pair))
        made[pair[0] | pair[1]] = between(times, *pair)
        partition = partition - set(pair) | {pair[0] | pair[1]}
    return made


def star(species_heights, times, noise=0, siblings_only=False):
    """Condition (★), or with noise that of Proposition 5."""
    for first, second in itertools.combinations(species_heights, 2):
        if first & second or (siblings_only and first | second not in species_heights):
            continue
        above = sorted((clade for clade in species_heights if clade >= first | second), key=len)
        if len(above) > 1 and between(times, first, second) >= species_heights[above[1]] - 2 * noise:
            return False
    return True


def random_species_tree(seed, species, longest=0.6):
    generator, height = random.Random(seed), 0.1
    trees = [(chr(65 + number), 0.0) for number in range(species)]
    while len(trees) > 1:
        height += round(generator.uniform(0.05, longest), 2)
        pair = [trees.pop(generator.randrange(len(trees))) for _ in range(2)]
        trees.append(("(" + ",".join(f"{text}:{height - low:.2f}" for text, low in pair) + ")", height))
    return trees[0][0] + ";"


def success_probability(newick, loci, alleles):
    """Follow every lineage at every numbered locus through the epochs between speciations.

    A state is GLASS's clusters and, for each locus, one species below each lineage.
    """
    ages = heights(newick)
    names = sorted(max(ages, key=len))
    start = tuple(name for name in names for _ in range(alleles.get(name, 1)))
    masses = {(frozenset(frozenset([name]) for name in names), (start,) * loci): 1.0}
    epochs = sorted({round(age, 9) for age in ages.values()})

    def jumps(state, populations):
        clusters, genes = state
        for locus, lineages in enumerate(genes):
            for i, j in itertools.combinations(range(len(lineages)), 2):
                pair = {lineages[i], lineages[j]}
                if any(pair <= population for population in populations):
                    met = {cluster for cluster in clusters if cluster & pair}
                    joined = frozenset().union(*met)
                    after = (*genes[:locus], lineages[:j] + lineages[j + 1 :], *genes[locus + 1 :])
                    yield (clusters - met | {joined}, after) if joined in ages else "wrong"

    for begin, end in zip(epochs, [*epochs[1:], epochs[-1] + 50], strict=True):
        populations = [clade for clade, age in ages.items() if age < begin + 1e-9]
        states = list(masses)
        index, edges = {state: number for number, state in enumerate(states)}, []
        for state in states:
            for target in jumps(state, populations) if state != "wrong" else ():
                if index.setdefault(target, len(states)) == len(states):
                    states.append(target)
                edges.append((index[state], index[target]))
        generator = np.zeros((len(states), len(states)))
        for source, target in edges:
            generator[source, target] += 1
            generator[source, source] -= 1
        vector = np.array([masses.get(state, 0) for state in states]) @ expm(generator * (end - begin))
        masses = dict(zip(states, vector, strict=True))
    return 1 - masses["wrong"]


def sides(tree):
    """The leaves on one side of every branch."""
    return [below(node) for node in tree]


def quartet_counts(genes, ends, species_of=lambda allele: allele):
    """List the quartets around a branch, given the subtrees at its two ends. Count (agreeing, resolved)."""
    agreeing = resolved = 0
    for gene in genes:
        cuts = sides(gene)
        lower, upper = (
            [
                pair
                for subtrees in itertools.combinations(end, 2)
                for pair in itertools.product(
                    *([allele for allele in cuts[0] if species_of(allele) in subtree] for subtree in subtrees)
                )
            ]
            for end in ends
        )
        for first, second in itertools.product(lower, upper):
            halves = [cut & {*first, *second} for cut in cuts]
            agreeing += set(first) in halves or set(second) in halves
            resolved += any(len(half) == 2 for half in halves)
    return agreeing, resolved


def branch_ends(newick, clade):
    """The subtrees at both ends of the branch that parts this clade from the rest, in the unrooted tree."""
    every = max(clades(newick), key=len)
    subtrees = {side for cut in heights(newick) for side in (cut, every - cut) if side}
    inside = ([side for side in subtrees if side < end] for end in (clade, every - clade))
    return [[side for side in end if not any(side < other for other in end)] for end in inside]


def internode_distances(genes, species_of=lambda allele: allele):
    """Liu and Yu (2011): the nodes on the path between two species, averaged over alleles and then loci."""
    by_locus = defaultdict(list)
    for gene in genes:
        every, here = below(gene.seed_node), defaultdict(list)
        branches = {frozenset([cut, every - cut]) for cut in sides(gene) if 1 < len(cut) < len(every) - 1}
        for a, b in itertools.combinations(every, 2):
            nodes = 1 + sum(all((a in side) != (b in side) for side in branch) for branch in branches)
            here[frozenset([species_of(a), species_of(b)])].append(nodes)
        for pair, counts in here.items():
            by_locus[pair].append(np.mean(counts))
    return {pair: np.mean(means) for pair, means in by_locus.items() if len(pair) == 2}
