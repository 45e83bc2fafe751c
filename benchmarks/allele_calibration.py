"""The allele sampler's errors against exact values, on seeded samples that often misfit the model.

Run ``python -m benchmarks.allele_calibration COUNT`` for another number of cases.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import exactgt as gt
from benchmarks.harness import Measurement

MODELS = ["kingman", "beta:1.8", "beta:1.4", "beta:1", "beta:0.4", "eldon-wakeley:1,20,0.7"]
MODELS += [f"dirac:{psi}" for psi in (0.05, 0.3, 0.7, 0.99)]
HISTORIES = ("", "", "", "+growth:2", "+growth:50", "+epochs:0.2:0.05,0.3:2")
MATRICES = (
    None,
    None,
    None,
    [[0.5, 0.3, 0.2]] * 3,
    [[0, 0.75, 0.25], [0.5, 0.25, 0.25], [0.1, 0.9, 0]],
    [[0, 1, 0], [0.5, 0, 0.5], [0, 1, 0]],
)


def z_score(seed: int) -> tuple[float | None, str]:
    """The error of one estimate in its own standard errors, or None if it is not reliable; and the case."""
    random = np.random.default_rng(seed)
    truth, model = random.choice(MODELS, 2)
    history, matrix = random.choice(HISTORIES), MATRICES[random.integers(len(MATRICES))]
    n = int(random.integers(6, (16 if matrix else 30) if history else 70))
    true_rate, rate = np.exp(random.uniform(-1.2, 2, 2)).round(2).tolist()
    (counts,) = gt.simulate.alleles(n, str(truth), rate=true_rate, matrix=matrix, random_seed=seed)
    options = {"model": f"{model}{history}", "rate": rate, "matrix": matrix}
    found = gt.allele_estimate(counts, target_se=0.03, random_seed=seed, **options)
    error = found.log_likelihood - gt.allele_likelihood(counts, **options).log_likelihood
    z = None if found.standard_error is None else error / max(found.standard_error, 1e-7)
    return z, f"{counts} {options}: {found.value}, off by {error:.2g}"


def cases(peers: dict[str, Path], count: int = 300) -> Iterator[Measurement]:
    results = [z_score(seed) for seed in range(count)]
    reliable = [(z, case) for z, case in results if z is not None]
    worst, case = max((abs(z), case) for z, case in reliable)
    yield Measurement(
        f"allele estimates that are reliable, of {count}", 100 * len(reliable) / count, "%", 90, True
    )
    yield Measurement("the standard deviation of their z", float(np.std([z for z, _ in reliable])), "", 1.15)
    yield Measurement("the largest |z|", worst, "", 4.5, beside=case)


if __name__ == "__main__":
    print(*cases({}, int(sys.argv[1])), sep="\n")
