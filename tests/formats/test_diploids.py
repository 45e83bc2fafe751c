"""Codes for two bases are heterozygotes in diploids, and uncertain calls when they are scattered."""

import msprime
import numpy as np
import pytest

from exactgt import InputError
from exactgt.alignment.sequences import Alignment
from exactgt.formats.samples.diploids import refuse_unphased_diploids


def haplotypes(n, seed, theta=8, length=600):
    ancestry = msprime.sim_ancestry(n, ploidy=1, sequence_length=length, random_seed=seed)
    sequence = msprime.sim_mutations(ancestry, rate=theta / 2 / length, random_seed=seed)
    codes = np.ones((n, length), np.uint8)
    codes[:, : sequence.num_sites] <<= sequence.genotype_matrix().T.astype(np.uint8)
    return codes


def with_errors(codes, rate, seed):
    generator = np.random.default_rng(seed)
    others = (1 << generator.integers(4, size=codes.shape)).astype(np.uint8)
    return codes | others * (generator.random(codes.shape) < rate)


def stops(codes):
    try:
        refuse_unphased_diploids(Alignment(codes, range(codes.shape[1])))
    except InputError:
        return True
    return False


@pytest.mark.parametrize("n", [10, 100])
def test_diploids_are_stopped(n):
    assert all(stops(np.bitwise_or(*np.split(haplotypes(2 * n, seed), 2))) for seed in range(1, 21))


@pytest.mark.parametrize(("n", "rate"), [(600, 3e-4), (100, 0.02)])
def test_scattered_errors_are_not(n, rate):
    assert not any(stops(with_errors(haplotypes(n, seed), rate, seed)) for seed in range(1, 21))
