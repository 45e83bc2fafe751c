"""Algorithm 1 of Birkner and Blath (2008): a sample grown from its root in one pass."""

from typing import Any

import numpy as np

from exactgt.coalescent.size_kernels import time_at
from exactgt.genetree import Genetree
from exactgt.runtime.jit import kernel
from exactgt.simulate.chains import ChainTables, merger_size, pick
from exactgt.simulate.samples import Batch, shuffle, with_room


@kernel()
def _history(generator: Any, n: int, chain: ChainTables) -> tuple[np.ndarray, np.ndarray]:
    """The size of each merger from the sample back to the root, and the number of mutations below it.

    Read from the end, this is a path of the reversed chain of Proposition 1.
    """
    mergers, mutations = np.empty(n, np.int32), np.zeros(n, np.int64)
    size, step, elapsed, time, piece = n, 0, 0.0, 0.0, 0
    while size > 1:
        if chain.pieces.shape[1]:
            elapsed += generator.standard_exponential() / chain.totals[size]
            end, piece = time_at(chain.pieces, piece, elapsed)
            mutations[step] += generator.poisson(chain.rate * size * max(end - time, 0.0))
            time = end
        else:
            while generator.random() < chain.mutating[size]:
                mutations[step] += 1
        merging = merger_size(generator, chain, size, size)
        if merging > 1:
            mergers[step], size, step = merging, size - merging + 1, step + 1
    return mergers[:step], mutations[:step]


@kernel()
def grow(generator: Any, n: int, chain: ChainTables) -> tuple[np.ndarray, np.ndarray]:
    """For each mutation, return the next older one, and how many sequences have it as their youngest.

    Mutations are numbered by age, and 0 is the root.
    """
    splits, mutations = _history(generator, n, chain)
    youngest, older = np.zeros(n, np.int32), np.zeros(mutations.sum() + 1, np.int32)
    size, sites = 1, 0
    for step in range(len(splits) - 1, -1, -1):
        copied = youngest[int(generator.random() * size)]
        for _ in range(splits[step] - 1):
            youngest[size] = copied
            size += 1
        for _ in range(mutations[step]):
            lineage, sites = int(generator.random() * size), sites + 1
            older[sites], youngest[lineage] = youngest[lineage], sites
    counts = np.zeros(sites + 1, np.int32)
    for mutation in youngest:
        counts[mutation] += 1
    return older, counts


@kernel()
def _write_genetree(generator: Any, older: np.ndarray, counts: np.ndarray, record: np.ndarray) -> int:
    """Order the types and label the sites at random, and number the vertices as ``Genetree`` does.

    The record holds the numbers of types and sites, the types' vertices, the labels edge by edge, and
    then (parent, count, end of its labels) for each vertex. Return its length.
    """
    sites, types = len(older) - 1, 0
    work = np.zeros((5, sites + 1), np.int32)
    first_child, last_child, next_sibling, queue, vertex_of = work[0], work[1], work[2], work[3], work[4]
    for mutation in range(sites + 1):
        if counts[mutation]:
            record[2 + types] = mutation
            types += 1
    record[0], record[1] = types, sites
    for site in range(sites):
        record[2 + types + site] = site + 1
    shuffle(generator, record[2 : 2 + types])
    shuffle(generator, record[2 + types : 2 + types + sites])

    for place in range(2, 2 + types):  # Children go in the order of the first type below them.
        mutation = record[place]
        while mutation and not vertex_of[mutation]:
            parent, vertex_of[mutation] = older[mutation], -1
            if first_child[parent]:
                next_sibling[last_child[parent]] = mutation
            else:
                first_child[parent] = mutation
            last_child[parent], mutation = mutation, parent

    vertex, queued, labels_end, place = 0, 1, 2 + types, 2 + types + sites
    while vertex < queued:
        mutation = queue[vertex]
        record[place] = vertex_of[older[mutation]] if vertex else -1
        labels_end += 1 if vertex else 0
        while not counts[mutation] and first_child[mutation] == last_child[mutation]:
            mutation, labels_end = first_child[mutation], labels_end + 1
        vertex_of[mutation], record[place + 1], record[place + 2] = vertex, counts[mutation], labels_end
        child = first_child[mutation]
        while child:
            queue[queued] = child
            child, queued = next_sibling[child], queued + 1
        vertex, place = vertex + 1, place + 3
    for slot in range(2, 2 + types):
        record[slot] = vertex_of[record[slot]]
    return place


@kernel()
def draw_genetrees(generator: Any, count: int, n: int, chain: ChainTables) -> Batch:
    records, starts = np.empty(64 * count, np.int32), np.zeros(count + 1, np.int64)
    for replicate in range(count):
        older, counts = grow(generator, n, chain)
        start = starts[replicate]
        records = with_room(records, start + 5 * len(older) + 2)
        starts[replicate + 1] = start + _write_genetree(generator, older, counts, records[start:])
    return records[: starts[count]].copy(), starts


def read_genetree(array: np.ndarray) -> Genetree:
    record = tuple(array.tolist())
    labels = 2 + record[0]
    vertices = labels + record[1]
    ends = record[vertices + 2 :: 3]
    mutations = tuple([record[start:end] for start, end in zip((labels, *ends), ends, strict=False)])
    return Genetree(record[vertices::3], mutations, record[vertices + 1 :: 3], record[2:labels])


def type_counts(array: np.ndarray) -> np.ndarray:
    """The multiplicities in a genetree's record. Under infinite alleles, each type is an allele."""
    counts = array[3 + array[0] + array[1] :: 3]
    return counts[counts > 0]


@kernel()
def draw_allele_counts(generator: Any, count: int, n: int, chain: ChainTables, matrix: np.ndarray) -> Batch:
    """Finite alleles: each mutation takes a step of the matrix, whose extra last row gives the root."""
    width, steps = matrix.shape[1], matrix.ravel()
    records = np.zeros(count * width, np.int32)
    for replicate in range(count):
        older, counts = grow(generator, n, chain)
        alleles = np.empty(len(older), np.int32)
        for mutation in range(len(older)):
            row = alleles[older[mutation]] if mutation else width
            alleles[mutation] = pick(generator, steps, row * width)
            records[replicate * width + alleles[mutation]] += counts[mutation]
    return records, np.arange(0, (count + 1) * width, width)
