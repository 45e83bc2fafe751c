"""The parametric bootstrap of the likelihood ratio against Kingman's coalescent."""

import math
from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from exactgt.coalescent import Kingman
from exactgt.genetree import AnyGenetree, Genetree
from exactgt.inference.dataset import Dataset, derived_seed
from exactgt.inference.engines import Engines
from exactgt.inference.families import Family
from exactgt.inference.fitting.maximising import Search
from exactgt.jobs import Job
from exactgt.simulate import genetrees

_TARGET_SE = 0.03
_TIE = 1e-6


@dataclass(frozen=True)
class Bootstrap:
    p_value: float
    """(1 + the replicates whose ratio is at least the sample's) / (1 + all of them)."""
    ratios: tuple[float | None, ...] = field(repr=False)
    """None where the sampler was unreliable. That counts as extreme, so the p-value errs upwards."""

    @property
    def standard_error(self) -> float:
        return math.sqrt(self.p_value * (1 - self.p_value) / len(self.ratios))

    def to_dict(self) -> dict[str, Any]:
        return {
            "replicates": len(self.ratios),
            "p_value": self.p_value,
            "standard_error": self.standard_error,
            "likelihood_ratios": list(self.ratios),
        }


def likelihood_ratio(family: Family, height: float, kingman_height: float) -> float:
    """Twice the difference of the logs. Only noise can make it negative in a family that holds Kingman's."""
    ratio = 2 * (height - kingman_height)
    is_nested = family.at(family.low).is_kingman or family.at(family.high).is_kingman
    return max(ratio, 0.0) if is_nested else ratio


def bootstrap(
    job: Job, search: Search, family: Family, rate: float, observed: float, count: int
) -> Bootstrap:
    """Refit ``count`` datasets of the same sizes, simulated under Kingman's coalescent at its fitted rate."""
    design = Counter((tree.n, isinstance(tree, Genetree)) for tree in search.data.trees)
    replicate = partial(_simulated_ratio, design, rate, family, search.engines)
    tasks = {str(index): partial(replicate, derived_seed(job.seed, 2, index)) for index in range(count)}
    ratios = tuple(job.run(tasks, "Bootstrapping").values())
    extreme = sum(ratio is None or ratio >= observed - _TIE for ratio in ratios)
    return Bootstrap((1 + extreme) / (1 + count), ratios)


def _simulated_ratio(
    design: Counter[tuple[int, bool]], rate: float, family: Family, engines: Engines, seed: int
) -> float | None:
    trees: list[AnyGenetree] = []
    for index, ((n, is_rooted), loci) in enumerate(design.items()):
        if n > 1:
            drawn = genetrees(n, rate=rate, num_replicates=loci, random_seed=derived_seed(seed, 2, index))
            trees += (tree if is_rooted else tree.unrooted() for tree in drawn)
    search = Search(Dataset.of(trees), engines, _TARGET_SE)
    model, height, is_reliable = search.height(family, derived_seed(seed, 0))
    if model.is_kingman and is_reliable:
        return 0.0
    _, null, is_null_reliable = search.height(Family.of(Kingman), derived_seed(seed, 1))
    return round(likelihood_ratio(family, height, null), 8) if is_reliable and is_null_reliable else None
