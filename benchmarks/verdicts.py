"""How often ``compare`` blames multiple mergers for growth, and how often it finds real ones.

``python -m benchmarks.verdicts N [CHECKPOINT]`` simulates N datasets a design, each with 40 sites on average.
"""

import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import exactgt as gt
from benchmarks.harness import Measurement
from benchmarks.study import replicated, run_from_the_command_line
from exactgt.engines import Chooser
from exactgt.inference.comparing.compare import DEFAULT_MODELS
from exactgt.inference.comparing.verdicts import BOTH, CLEAR_LEAD, MERGERS
from exactgt.inference.dataset import Dataset
from exactgt.inference.families import ModelSpace
from exactgt.inference.fitting.search import Search, summit

REPLICATES, SITES = 100, 40
DESIGNS = {"kingman+growth:10": 40, "kingman+growth:100": 40, "kingman+growth:1000": 40, "beta:1.2": 60}
ROUGH_SE, CLOSE_CALL = 0.1, 0.75


def _rough_lead(tree: gt.Genetree, seed: int) -> float:
    """The lead in AIC of multiple mergers, from rough maxima. This spares the costly intervals."""
    search, aics, models = Search(Dataset.of(tree), Chooser.of("auto"), ROUGH_SE), {}, {}
    for name in DEFAULT_MODELS:
        objective = search.objective(space := ModelSpace.of(name), seed)
        place = summit(
            objective, models[min(aics, key=aics.__getitem__)] if len(space.ranges) > 1 else space.template
        )
        aics[name], models[name] = 2 * len(place) - 2 * objective.height(place), objective.model(place)
    return min(aics["kingman"], aics["kingman+growth"]) - min(aics["beta"], aics["beta+growth"])


def _blames_mergers(truth: str, seed: int) -> tuple[bool, float]:
    """``compare`` itself decides every close call."""
    rate = gt.BlockCounting(DESIGNS[truth], truth).watterson_rate(SITES)
    (tree,) = gt.simulate.genetrees(DESIGNS[truth], truth, rate=rate, random_seed=seed)
    if abs((lead := _rough_lead(tree, seed) if tree.sites else 0.0) - CLEAR_LEAD) > CLOSE_CALL:
        return lead > CLEAR_LEAD, lead
    (verdict,) = gt.compare(tree, random_seed=seed).verdicts.values()
    return verdict.supports in (MERGERS, BOTH), lead


def study(replicates: int, checkpoint: str | None = None) -> Iterator[Measurement]:
    designs = {truth: partial(_blames_mergers, truth) for truth in DESIGNS}
    for truth, results in replicated("verdicts", designs, replicates, checkpoint).items():
        share = sum(blames for blames, _ in results) / replicates
        beside = f"± {100 * math.sqrt(share * (1 - share) / replicates):.1f}, {replicates} datasets"
        case = f"{truth}, n = {DESIGNS[truth]}: the verdict is multiple mergers"
        yield Measurement(case, 100 * share, "%", 7 if "growth" in truth else None, beside=beside)


def cases(peers: dict[str, Path]) -> Iterator[Measurement]:
    return study(REPLICATES)


if __name__ == "__main__":
    run_from_the_command_line(study, REPLICATES)
