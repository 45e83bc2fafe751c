"""Fitting several models to each dataset."""

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from exactgt.coalescent.parsing import split_models
from exactgt.engines import Chooser
from exactgt.errors import InputError
from exactgt.genetree import AnyGenetree, as_loci
from exactgt.inference.clocks import require_dates
from exactgt.inference.comparing.result import Comparison, DatasetComparison
from exactgt.inference.comparing.verdicts import rivals
from exactgt.inference.dataset import Dataset
from exactgt.inference.families import ModelSpace
from exactgt.inference.fitting import bootstrap as resampling
from exactgt.inference.fitting.ancestor import Ancestor
from exactgt.inference.fitting.forecast import require_time
from exactgt.inference.fitting.goodness import Goodness
from exactgt.inference.fitting.objective import Objective
from exactgt.inference.fitting.result import Fit
from exactgt.inference.fitting.search import Search
from exactgt.jobs import Job, Workers
from exactgt.runtime.choices import derived_seed
from exactgt.runtime.costs import Work
from exactgt.runtime.deadline import obeys_max_time

DEFAULT_MODELS = ("kingman", "kingman+growth", "beta", "beta+growth")


@obeys_max_time
def compare(
    datasets: AnyGenetree | Iterable[Any] | Mapping[str, Any],
    models: Any = None,
    *,
    clock_rate: Any = None,
    confidence: float = 0.95,
    bootstrap: int = 0,
    method: str = "auto",
    target_se: float | None = None,
    convention: str = "ordered",
    random_seed: int | None = None,
    executor: Workers = None,
    checkpoint: str | Path | None = None,
    max_memory: float | str | None = None,
    max_time: float | str | None = None,
    before_bootstrap: Callable[[Comparison], None] | None = None,
) -> Comparison:
    """Fit each model to each dataset, check how well it fits, and say what the data support.

    ``datasets`` is one genetree, a list of datasets, or a mapping from their names. A dataset is a genetree,
    or a list of independent loci. ``models`` are Kingman's and Beta, each with and without growth, unless
    given. ``bootstrap`` replicates test multiple mergers against growth, and growth against multiple mergers.
    The other options are those of ``fit``.
    """
    spaces, chooser = _spaces(models), Chooser.of(method, max_memory, max_time)
    searches = {
        name: Search.of(Dataset.of(loci, convention, any_unit=True), chooser, target_se, confidence)
        for name, loci in _named(datasets).items()
    }
    require_dates([tree for search in searches.values() for tree in search.data.trees], clock_rate)
    own_spaces = {
        name: [space.for_ages_of(search.data.trees, clock_rate) for space in spaces]
        for name, search in searches.items()
    }
    kinds = {(space.is_kingman, space.template.sizes.is_constant) for space in spaces}
    if resampling.checked_replicates(bootstrap) and not kinds >= {(True, False), (False, True)}:
        raise InputError(
            "the bootstrap sets multiple mergers against growth; give a model of each, as by default"
        )
    n = max(search.data.largest_sample for search in searches.values())
    settings = {
        "datasets": [search.settings for search in searches.values()],
        "models": [[space.name, *space.identity(n).values()] for space in spaces],
        **({} if clock_rate is None else {"clock rate": str(clock_rate)}),
    }
    with Job(
        "comparison", settings, random_seed=random_seed, checkpoint=checkpoint, executor=executor
    ) as job:
        seeds = [derived_seed(job.seed, index) for index in range(len(searches))]
        objectives = [
            search.objectives(own_spaces[name], seed)
            for (name, search), seed in zip(searches.items(), seeds, strict=True)
        ]
        work = sum((_other_work(searches[name], own) for name, own in own_spaces.items()), Work())
        if bootstrap and chooser.limits.is_deadline:  # Without a limit, a bootstrap may run for days.
            left = max(2 * bootstrap - job.finished / len(searches), 0)
            for name, own in own_spaces.items():
                one_cause = [each for each in own if each.is_kingman != each.template.sizes.is_constant]
                work += left * resampling.replicate_work(searches[name], one_cause[:2])
        require_time(chooser.limits, itertools.chain(*objectives), work)
        parts = [
            DatasetComparison(name, _fits(search, own, seed))
            for (name, search), own, seed in zip(searches.items(), objectives, seeds, strict=True)
        ]
        if bootstrap:
            if before_bootstrap:
                before_bootstrap(Comparison(parts, job.seed, is_final=False))
            for index, search in enumerate(searches.values()):
                parts[index] = _tested(job, search, parts[index], bootstrap, index)
        return Comparison(parts, job.seed)


def dataset_names(paths: Sequence[str]) -> list[str]:
    """Each file goes by its bare name, if that tells it from the others."""
    stems = [Path(path.removesuffix(".gz")).stem for path in paths]
    return stems if len(set(stems)) == len(stems) else list(paths)


def _spaces(models: Any) -> list[ModelSpace]:
    given = DEFAULT_MODELS if models is None else models if isinstance(models, list | tuple) else [models]
    listed = [
        each for model in given for each in (split_models(model) if isinstance(model, str) else [model])
    ]
    spaces = [ModelSpace.of(model) for model in listed]
    names = [space.name for space in spaces]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"the model {twice[0]} is given twice")
    if len(spaces) < 2:
        raise InputError("a comparison needs two models or more; `fit` fits one")
    return spaces


def _named(datasets: Any) -> dict[str, list[AnyGenetree]]:
    """A dataset with no name of its own takes that of its first locus's file, or else its number."""
    if not isinstance(datasets, Mapping):
        is_several = isinstance(datasets, Iterable) and not isinstance(datasets, str)
        listed = [as_loci(each, any_unit=True) for each in (datasets if is_several else [datasets])]
        names = dataset_names([loci[0].origin.name for loci in listed])
        if not all(names) or len(set(names)) < len(names):
            names = [f"dataset {number}" for number in range(1, len(listed) + 1)]
        datasets = dict(zip(names, listed, strict=True))
    if not datasets:
        raise InputError("there is no dataset; give at least one")
    return {str(name): as_loci(loci, any_unit=True) for name, loci in datasets.items()}


def _other_work(search: Search, spaces: Sequence[ModelSpace]) -> Work:
    """What ``_fits`` does besides the searches."""
    return sum(
        (Ancestor.work(search, space) for space in spaces), len(spaces) * Goodness.work(search.data.trees)
    )


def _fits(search: Search, objectives: Sequence[Objective], seed: int) -> list[Fit]:
    fits = []
    for best in search.maxima(objectives, seed):
        goodness = Goodness.of(search.data.trees, best.model, derived_seed(seed, 4)) if best.top else None
        ancestor = Ancestor.of(search, best, derived_seed(seed, 5))
        fits.append(Fit(best, None, search, seed, goodness=goodness, ancestor=ancestor))
    return fits


def _tested(job: Job, search: Search, part: DatasetComparison, count: int, index: int) -> DatasetComparison:
    mergers, growth = rivals(part.fits)
    assert mergers and growth
    tests = {
        null.family: resampling.bootstrap(
            job,
            search,
            other.maximum,
            null.maximum,
            count,
            seed=derived_seed(job.seed, index, way),
            prefix=f"{index}.{way}.",
        )
        for way, (null, other) in enumerate(((growth, mergers), (mergers, growth)))
    }
    return replace(part, tests=tests)
