"""The verdict on a simulator's replicates."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Unpack

from exactgt.coalescent.counting.blocks import BlockCounting
from exactgt.coalescent.model import Model
from exactgt.coalescent.sizes import SizeOptions
from exactgt.errors import DeadlineError, InputError, TooLargeError
from exactgt.exact.alleles import allele_number_distribution
from exactgt.formats import Locus, read_loci
from exactgt.genetree import AnyGenetree, Genetree, checked_tree
from exactgt.genetree.descriptions import tree_line
from exactgt.runtime.deadline import check_deadline, obeys_max_time
from exactgt.runtime.limits import Limits
from exactgt.validation.simulators.classes import KnownClass, known_classes
from exactgt.validation.simulators.frequencies import (
    LEVEL_OF_A_TEST,
    Frequency,
    FrequencyTest,
    grouped_ranges,
)
from exactgt.validation.simulators.result import SimulatorValidation

_LEAST_EXPECTED = 10  # With fewer in a group, the far tail of Pearson's statistic is not that of chi-square.
_MOST_GROUPS = 500  # More groups would only blunt the test.
_COARSEST_RESOLUTION = 0.25  # A test that could miss a quarter of the samples being wrong shows nothing.
_SHOWN_NOTES = 5
_NO_COMMON_CLASS = (
    "No genetree is common enough to be tested by itself, so wrong shapes could pass. Simulate more "
    "replicates, fewer sequences or a smaller theta, such as 10,000 of 6 sequences with theta = 2."
)


@obeys_max_time
def validate_simulator(
    samples: str | os.PathLike[str] | Iterable[Any],
    model: Any = None,
    *,
    theta: Any = None,
    rate: Any = None,
    max_memory: float | str | None = None,
    max_time: float | str | None = None,
    **sizes: Unpack[SizeOptions],
) -> SimulatorValidation:
    """Test whether independent replicates of one sample size have the model's frequencies of ≈ classes.

    ``samples`` is a file of replicates such as ms writes, or any iterable of files, genetrees, loci or
    tree sequences. A correct simulator fails about once in 1,000 runs.

    >>> from exactgt import simulate
    >>> trees = simulate.genetrees(4, theta=1, num_replicates=2000, random_seed=1)
    >>> validate_simulator(trees, theta=1).verdict, validate_simulator(trees, theta=1.5).verdict
    ('pass', 'fail')
    """
    full, limits = Model.of(model, theta=theta, rate=rate, **sizes), Limits.of(max_memory, max_time)
    counts, notes = _counted(samples)
    sample, total = next(iter(counts)), counts.total()
    least = max(_LEAST_EXPECTED / total, 1 / _MOST_GROUPS)
    sites, haplotypes = Counter[int](), Counter[int]()
    for tree, count in counts.items():
        sites[tree.sites] += count
        haplotypes[len(tree.multiplicities)] += count

    tests, site_chances, theta_from_sites = [], [], None
    if not sample.is_dated:
        blocks = BlockCounting(sample.n, full, **limits.keywords)
        site_chances = list(map(float, blocks.segregating_sites(max(sites), rate=full.rate)))
        theta_from_sites = 2 * float(blocks.watterson_rate(sum(sites.elements()) / total))
        tests.append(_test_numbers("sites", sites, site_chances, least))
        try:  # Under infinite sites, each haplotype is an allele of the infinite-alleles model.
            chances = allele_number_distribution(sample.n, full, **limits.keywords)
            tests.append(_test_numbers("haplotypes", haplotypes, [0.0, *map(float, chances.values())], least))
        except DeadlineError:
            raise
        except TooLargeError:
            notes.append(
                "The numbers of haplotypes were not tested, since their distribution is out of reach."
            )
    known = known_classes(counts, full, least * total, limits)
    class_test, common, off = _test_classes(known, sites, site_chances, least)
    notes += [] if common else [_NO_COMMON_CLASS]
    tests.insert(0, class_test)
    is_sharp = class_test.resolution <= _COARSEST_RESOLUTION
    verdict = "fail" if off or any(test.rejects for test in tests) else "pass" if is_sharp else "inconclusive"
    return SimulatorValidation(
        verdict=verdict,
        model=full,
        n=sample.n,
        rooted=isinstance(sample, Genetree),
        replicates=total,
        tests=tuple(tests),
        off=off,
        common=common,
        theta_from_sites=theta_from_sites,
        notes=(*notes, *full.notes),
    )


def replicate_trees(samples: Any, **options: Any) -> Iterator[AnyGenetree]:
    """The genetrees among the samples, and those that ``read_loci`` reads from the others."""
    # A replicate that breaks infinite sites is the simulator's fault, and must not be mended.
    options["parsimony"] = False
    is_many = isinstance(samples, Iterable) and not isinstance(samples, str)
    for sample in samples if is_many else [samples]:
        if isinstance(sample, AnyGenetree | Locus):
            yield sample.tree if isinstance(sample, Locus) else sample
            continue
        try:
            loci = read_loci([sample], **options)
        except InputError as error:
            advice = "Simulate infinite sites without recombination; in msprime, with discrete_genome=False."
            raise InputError(re.sub("Without --no-parsimony.*", advice, str(error))) from None
        yield from (locus.tree for locus in loci)


def _design(tree: AnyGenetree) -> tuple[Any, ...]:
    return tree.n, type(tree), tree.ages and tree.ages.totals


def _counted(samples: Any) -> tuple[Counter[AnyGenetree], list[str]]:
    """How often each class occurs, by its first tree, and what the readers noted."""
    firsts: dict[str, AnyGenetree] = {}
    counts, notes = Counter[str](), Counter[str]()
    for number, tree in enumerate(replicate_trees(samples), 1):
        check_deadline()
        first = next(iter(firsts.values()), checked_tree(tree, dated=True))
        if _design(tree) != _design(first) or tree.n < 2:
            raise InputError(
                f"{tree.origin.name or f'replicate {number}'}: the replicates must be alike "
                "in size, root and ages, and have "
                f"at least 2 sequences, but this is {tree!r} and the first is {first!r}"
            )
        firsts.setdefault(digest := tree.digest, tree)
        counts[digest] += 1
        notes.update(tree.origin.notes)
    if counts.total() < 2:
        raise InputError(f"a simulator is judged by many replicates, but the input has {counts.total()}")
    commonest = [f"In {count:,} of the replicates: {note}" for note, count in notes.most_common(_SHOWN_NOTES)]
    more = [f"The reader made {len(notes) - _SHOWN_NOTES:,} other notes."] * (len(notes) > _SHOWN_NOTES)
    return Counter({firsts[digest]: count for digest, count in counts.items()}), commonest + more


def _test_classes(
    known: Sequence[KnownClass], sites: Counter[int], site_chances: Sequence[float], least: float
) -> tuple[FrequencyTest, tuple[Frequency, ...], tuple[Frequency, ...]]:
    """The test, its common classes, and what is off. The rare classes are grouped by their sites."""
    total = sites.total()
    common = sorted((each for each in known if each.probability >= least), key=lambda each: -each.probability)
    while common and 1 - sum(each.probability for each in common) < least:
        common.pop()  # Otherwise the group of all other classes would be too small.
    rest, rest_chances = sites.copy(), Counter(dict(enumerate(site_chances)))
    for tree, probability, observed in common:
        rest[tree.sites] -= observed
        rest_chances[tree.sites] -= probability  # type: ignore[assignment]
    left = 1 - sum(each.probability for each in common)
    groups = [(tree_line(tree), observed, probability) for tree, probability, observed in common]
    groups += _groups(
        "other classes with {} sites", rest, [rest_chances[s] for s in range(len(site_chances))], left, least
    )
    # Half of the level is shared equally among the groups. The other half is shared among all classes by
    # their probabilities, which sum to 1, so any class may be tested once it has been seen.
    frequencies = [Frequency.of(*group, total, LEVEL_OF_A_TEST / 2 / len(groups)) for group in groups]
    rare = [
        Frequency.of(tree_line(tree), observed, probability, total, LEVEL_OF_A_TEST / 2 * probability)
        for tree, probability, observed in known
        if probability < least
    ]
    off = sorted((each for each in (*frequencies, *rare) if each.is_off), key=lambda each: -abs(each.z_score))
    return (
        FrequencyTest.of("classes", frequencies, LEVEL_OF_A_TEST),
        tuple(frequencies[: len(common)]),
        tuple(off),
    )


def _test_numbers(name: str, counts: Counter[int], chances: Sequence[float], least: float) -> FrequencyTest:
    groups = _groups(f"{{}} {name}", counts, chances, 1.0, least)
    frequencies = [Frequency.of(*group, counts.total(), LEVEL_OF_A_TEST / len(groups)) for group in groups]
    return FrequencyTest.of(f"numbers of {name}", frequencies, LEVEL_OF_A_TEST)


def _groups(
    label: str, counts: Counter[int], chances: Sequence[float], total: float, least: float
) -> list[tuple[str, int, float]]:
    """The label, the count and the probability of each range of numbers."""
    groups = []
    for first, last, probability in grouped_ranges(chances, total, least):
        span = f"{first} or more" if last is None else first if first == last else f"{first} to {last}"
        numbers = range(first, (max(counts) if last is None else last) + 1)
        groups.append((label.format(span), sum(map(counts.__getitem__, numbers)), probability))
    return groups
