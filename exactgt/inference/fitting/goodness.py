"""Goodness of fit: where a sample's summaries lie among those of samples simulated under a model."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from exactgt.coalescent.model import Model
from exactgt.errors import listing
from exactgt.genetree import AnyGenetree
from exactgt.inference.dataset import Design, LocusDesign, simulated_trees
from exactgt.inference.fitting.statistics import class_starts, is_folded, spectrum_of, tajimas_d
from exactgt.report import Columns
from exactgt.runtime.choices import derived_seed
from exactgt.runtime.costs import Work

POOR_FIT = 0.05
_USUAL_REPLICATES, _FEWEST_REPLICATES, _MOST_SEQUENCES = 999, 199, 500_000
"""A large dataset gets fewer replicates, so that they hold about this many sequences in all."""
_FEWEST_DRAWN, _DRAWN_A_LOCUS = 2000, 20
"""Replicates of many loci are resampled from this many simulated ones, which adds 5% to their variance."""
_NODES_A_TREE = 10
"""Making and summarising a simulated tree costs about this many nodes more than it has."""
_TITLES = {
    "spectrum": "frequency spectrum",
    "haplotypes": "number of haplotypes",
    "commonest_haplotype": "copies of the commonest haplotype",
    "tajimas_d": "Tajima's D",
}


class Placing(NamedTuple):
    """One summary of the sample, and the middle 95% of its simulated values."""

    observed: float
    low: float
    high: float
    p_value: float


@dataclass(frozen=True)
class Goodness:
    placings: dict[str, Placing]
    """With several loci, each is a mean over them. The spectrum's is its distance from the simulated mean."""
    p_value: float
    """How often a simulation's most extreme summary is as extreme as the sample's."""
    replicates: int

    @staticmethod
    def work(trees: Sequence[AnyGenetree]) -> Work:
        """The forecast for ``of``."""
        count, sites = _replicates(trees), sum(tree.sites for tree in trees) / len(trees)
        nodes = sum(
            _drawn(count, loci) * (_NODES_A_TREE + min(sites, kind.n) + kind.n * bool(kind.ages))
            for kind, loci in _design(trees).items()
        )
        return Work(summarised_node=nodes)

    @classmethod
    def of(cls, trees: Sequence[AnyGenetree], model: Model, seed: int) -> "Goodness":
        """The sample is ranked among the simulations as one of them, so no p-value is 0."""
        observed = _summaries([tree for tree in trees if tree.n > 1], trees).sum(axis=0)
        totals = np.vstack([observed, _simulated_summaries(trees, model, seed)])
        spectra, means = totals[:, :-3], totals[:, -3:] / sum(tree.n > 1 for tree in trees)
        # Hellinger's distance between the shares of sites gives rare and common classes an equal say.
        roots = np.sqrt(spectra / spectra.sum(axis=1, keepdims=True).clip(1))
        distances = np.linalg.norm(roots - np.sqrt(np.mean(roots**2, axis=0)), axis=1)
        columns = [distances, *means.T]
        tails = [_share_above(distances)]
        tails += [
            (2 * np.minimum(_share_above(each), _share_above(-each))).clip(max=1) for each in columns[1:]
        ]
        lows, highs = np.quantile(np.array(columns)[:, 1:], (0.025, 0.975), axis=1).tolist()
        placings = {
            name: Placing(float(values[0]), low, high, float(tail[0]))
            for name, values, low, high, tail in zip(_TITLES, columns, lows, highs, tails, strict=True)
        }
        return cls(placings, float(_share_above(-np.min(tails, axis=0))[0]), len(totals) - 1)

    @property
    def is_poor(self) -> bool:
        return self.p_value <= POOR_FIT

    @property
    def p_text(self) -> str:
        """Each summary can put one or two simulations at its extreme, so the p-value has a floor."""
        is_extreme = min(placing.p_value for placing in self.placings.values()) <= 2 / (self.replicates + 1)
        return f"{'≤ ' * is_extreme}{self.p_value:.2g}"

    @property
    def misfits(self) -> str:
        return listing([_TITLES[name] for name, each in self.placings.items() if each.p_value <= POOR_FIT])

    def table(self, caption: str = "Goodness of fit") -> Columns:
        rows = [
            [_TITLES[name], f"{observed:z.3g}", f"{low:z.3g} to {high:z.3g}", f"{p_value:.2g}"]
            for name, (observed, low, high, p_value) in self.placings.items()
        ]
        rows[0][0] += " (distance)"
        rows.append(["all four together", "", "", self.p_text])
        header = ["summary", "observed", "95% of simulations", "p-value"]
        return Columns(header, rows, f"{caption}, among {self.replicates} simulated samples:")

    def to_dict(self) -> dict[str, Any]:
        placings = {name: placing._asdict() for name, placing in self.placings.items()}
        return {"replicates": self.replicates, "p_value": self.p_value, **placings}


def spectrum_envelope(trees: Sequence[AnyGenetree], model: Model, seed: int) -> np.ndarray:
    """The ends of the middle 95% of the simulated numbers of sites, in each class of ``class_starts``."""
    return np.quantile(_simulated_summaries(trees, model, seed)[:, :-3], (0.025, 0.975), axis=0)


def _replicates(trees: Sequence[AnyGenetree]) -> int:
    return min(max(_MOST_SEQUENCES // sum(tree.n for tree in trees), _FEWEST_REPLICATES), _USUAL_REPLICATES)


def _design(trees: Sequence[AnyGenetree]) -> Design:
    """The summaries need no unrooted trees, since the spectrum is folded afterwards."""
    return Counter(LocusDesign.of(tree, True) for tree in trees if tree.n > 1)


def _drawn(replicates: int, loci: int) -> int:
    return min(replicates * loci, max(_FEWEST_DRAWN, _DRAWN_A_LOCUS * loci))


def _simulated_summaries(trees: Sequence[AnyGenetree], model: Model, seed: int) -> np.ndarray:
    """The rows of ``_summaries``, summed over the loci of each simulated dataset."""
    count, rng, totals = _replicates(trees), np.random.default_rng(seed), []
    for index, (kind, loci) in enumerate(_design(trees).items()):
        drawn = _drawn(count, loci)
        rows = _summaries(simulated_trees(kind, model, drawn, derived_seed(seed, 2, index)), trees)
        chosen = np.arange(drawn) if drawn == count * loci else rng.integers(drawn, size=count * loci)
        totals.append(rows[chosen.reshape(count, loci)].sum(axis=1))
    return np.sum(totals, axis=0)


def _summaries(loci: Iterable[AnyGenetree], data: Sequence[AnyGenetree]) -> np.ndarray:
    """For each locus, its sites in the classes of the data's spectrum, and then the three other summaries."""
    folded, largest, rows = is_folded(data), max(tree.n for tree in data), []
    starts = class_starts(largest // 2 if folded else largest - 1)
    for tree in loci:
        joined = np.add.reduceat(spectrum_of([tree], folded, largest), starts).tolist()
        rows.append([*joined, len(tree.multiplicities), max(tree.multiplicities), tajimas_d(tree)])
    return np.array(rows)


def _share_above(values: np.ndarray) -> np.ndarray:
    """For each value, the share of all that are at least as large, but for rounding."""
    return (len(values) - np.searchsorted(np.sort(values), values - 1e-12)) / len(values)
