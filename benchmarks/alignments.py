"""How well parsimony, outgroups and the stopping rules do on simulated DNA, and how fast.

``python -m benchmarks alignments`` measures the targets. ``python -m benchmarks.alignments N`` does so with N
replicates a row, and ``python -m benchmarks.alignments N rules`` gives the figures behind the stopping rules.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import exactgt as gt
from benchmarks.harness import Measurement, run_command
from benchmarks.sequences import SimulatedLocus, Truth, simulate

REPLICATES = 100
CONTROL_REGION = SimulatedLocus()
FEW_REPEATS = SimulatedLocus(bases=1000, shape=None)

# The Monte Carlo error that this leaves in an estimate of θ is about 0.2%.
_LOOSE: dict[str, Any] = {"method": "monte-carlo", "target_se": 0.1, "random_seed": 1}


def _replicates(locus: SimulatedLocus, count: int) -> Iterator[tuple[Path, Truth]]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "locus.fasta")
        for seed in range(count):
            yield path, simulate(locus, seed, path)


def _passing(path: Path, **options: Any) -> gt.Genetree | gt.UnrootedGenetree | None:
    """The genetree at the default settings, or None if the run stops."""
    tree = gt.read(path, force=True, **options)
    return None if tree.origin.record["stops"] else tree


def _theta(tree: gt.Genetree | gt.UnrootedGenetree) -> tuple[float, float, float]:
    estimate = gt.fit(tree, **_LOOSE).estimates["theta"]
    return estimate.value, *estimate.interval


def accuracy(name: str, locus: SimulatedLocus, count: int, within: float | None) -> Iterator[Measurement]:
    trees = [(_passing(path), truth.tree) for path, truth in _replicates(locus, count)]
    fits = np.array([(*_theta(tree), *_theta(true.unrooted())) for tree, true in trees if tree and true])
    ratio = fits[:, 0].mean() / fits[:, 3].mean()
    covers = [
        100 * np.mean((low <= locus.theta) & (locus.theta <= high)) for low, high in (fits.T[1:3], fits.T[4:])
    ]
    beside = f"mean θ̂ is {ratio:.3f} of that from the true genetree"
    yield Measurement(f"{name}: error of mean θ̂", 100 * abs(ratio - 1), "%", within, beside=beside)
    beside = f"{covers[1]:.0f}% with the true genetree"
    yield Measurement(f"{name}: coverage", covers[0], "%", within and 85, True, beside)
    yield Measurement(f"{name}: stopped", 100 * (1 - len(fits) / count), "%", within and 10)


def _covers_tmrca(tree: gt.Genetree | gt.UnrootedGenetree, theta: float | None, truth: Truth) -> bool:
    ages = gt.ancestry(tree, theta=theta, ages=False, **_LOOSE | {"target_se": 0.05}).tmrca.quantiles
    return ages[0.025] <= truth.tmrca <= ages[0.975]


def outgroup(name: str, locus: SimulatedLocus, count: int) -> Iterator[Measurement]:
    """Each sample is analysed with and without its outgroup."""
    covered, shares = [], []
    for path, truth in _replicates(locus, count):
        if rooted := _passing(path, outgroup="out"):
            shares.append(len(getattr(rooted, "allowed_roots", [0])) / (rooted.sites + 1))
            for tree in (rooted, gt.read(path, outgroup="out", unrooted=True)):
                _, low, high = _theta(tree)
                ages = (_covers_tmrca(tree, given, truth) for given in (locus.theta, None))
                covered.append((low <= locus.theta <= high, *ages))
    with_it, without = (100 * np.mean(covered[start::2], axis=0) for start in (0, 1))
    beside = f"the target is that with no outgroup; {np.mean(shares):.0%} of the roots are allowed"
    for index, quantity in enumerate(("θ", "the TMRCA, given θ", "the TMRCA, with θ fitted")):
        yield Measurement(
            f"{name}: coverage of {quantity}", with_it[index], "%", without[index], True, beside
        )


def recombination(name: str, locus: SimulatedLocus, count: int) -> Iterator[Measurement]:
    """Kingman's coalescent is rejected if the 95% interval for α leaves out 2."""
    trees = [tree for path, _ in _replicates(locus, count) if (tree := _passing(path))]
    rejections = sum(gt.fit(tree, "beta", **_LOOSE).estimates["alpha"].interval[1] < 2 for tree in trees)
    beside = f"{1 - len(trees) / count:.0%} of runs stop"
    yield Measurement(f"{name}: Kingman falsely rejected", 100 * rejections / count, "%", 10, beside=beside)


def speed() -> Iterator[Measurement]:
    seconds = []
    for times in (1, 10):
        locus = SimulatedLocus(n=700, bases=4000 * times, theta=100 * times, missing=0.01)
        for path, _ in _replicates(locus, 1):
            seconds.append(run_command("convert", path).seconds)
            record = gt.read(path).origin.record
            beside = f"{record['variable_sites']:,} variable sites, {record['repeat_mutations']} repeats"
            yield Measurement("700 sequences to a genetree", seconds[-1], target=5 * times, beside=beside)
    yield Measurement("ten times the sites", seconds[1] / seconds[0], "×", 12)


def study(count: int) -> Iterator[Measurement]:
    yield from accuracy("n = 50, shape 0.26", CONTROL_REGION, count, within=10)
    yield from accuracy("n = 100, 5% missing", FEW_REPEATS._replace(n=100, missing=0.05), count, within=4)
    yield from outgroup("outgroup, shape 0.26", CONTROL_REGION._replace(outgroup=10), count)
    yield from outgroup("outgroup, equal rates", FEW_REPEATS._replace(outgroup=10), count)
    for rho in (10, 20):
        yield from recombination(f"ρ = {rho}, shape 0.26", CONTROL_REGION._replace(rho=rho), count)
        yield from recombination(f"ρ = {rho}, equal rates", FEW_REPEATS._replace(rho=rho), count)


def rules(count: int) -> Iterator[Measurement]:
    """θ̂ over that from the true genetree, with no stop, as sites saturate and as calls go missing."""
    loci = [
        CONTROL_REGION._replace(n=n, shape=shape) for n in (25, 50, 100) for shape in (0.26, 0.08, 0.04, 0.02)
    ]
    for locus in loci + [FEW_REPEATS._replace(missing=share) for share in (0.1, 0.2, 0.3, 0.5)]:
        pairs = [(gt.read(path, force=True), truth.tree) for path, truth in _replicates(locus, count)]
        found, true = np.mean(
            [(_theta(tree)[0], _theta(true.unrooted())[0]) for tree, true in pairs if true], axis=0
        )
        repeats = np.mean([tree.sites / tree.origin.record["variable_sites"] - 1 for tree, _ in pairs])
        saturation = repeats / np.sum(1 / np.arange(1, locus.n))
        case = f"n = {locus.n}, shape {locus.shape}, {locus.missing:.0%} missing"
        yield Measurement(case, found / true, "", beside=f"saturation {saturation:.2f}")


def cases(peers: dict[str, Path]) -> Iterator[Measurement]:
    yield from speed()
    yield from study(REPLICATES)


if __name__ == "__main__":
    for row in (rules if sys.argv[2:] == ["rules"] else study)(
        int(sys.argv[1]) if sys.argv[1:] else REPLICATES
    ):
        target = "" if row.target is None else f", target {row.target:.3g}"
        print(f"{row.case}: {row.value:.3g}{row.unit}{target} ({row.beside})", flush=True)
