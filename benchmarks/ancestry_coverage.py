"""How often the interval of the TMRCA in years holds the truth, when θ is not known."""

from collections.abc import Iterator
from pathlib import Path

import exactgt as gt
from benchmarks.harness import Measurement
from exactgt.genetree.origin import Origin

REPLICATES, BASES, CLOCK_RATE = 200, 1000, 1e-7
DESIGNS = (("kingman", "kingman", 30, 5), ("beta:1.5", "beta", 20, 5))


def cases(peers: dict[str, Path]) -> Iterator[Measurement]:
    for truth, fitted, size, theta in DESIGNS:
        drawn = gt.simulate.genealogies(size, truth, theta=theta, num_replicates=REPLICATES, random_seed=1)
        covered = 0
        for seed, genealogy in enumerate(drawn):
            if genealogy.sites:  # A sample with no sites is refused, and counts as a miss.
                tree = genealogy.genetree().with_origin(Origin(length=BASES))
                found = gt.ancestry(
                    tree, fitted, clock_rate=CLOCK_RATE, ages=False, target_se=0.04, random_seed=seed
                )
                low, high = found.tmrca.years.interval
                covered += low <= genealogy.tmrca * theta / (2 * CLOCK_RATE * BASES) <= high
        case = f"{truth}, n = {size}, θ = {theta}, fitted as {fitted}: {REPLICATES} intervals cover"
        yield Measurement(case, 100 * covered / REPLICATES, "%", target=90, at_least=True)
