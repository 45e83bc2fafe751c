"""Samples under infinite sites."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from exactgt.coalescent import Coalescent
from exactgt.coalescent.model import Model
from exactgt.coalescent.sizes import SizeOptions
from exactgt.genetree import Genetree
from exactgt.runtime.deadline import obeys_max_time
from exactgt.runtime.limits import Limits
from exactgt.simulate.backward import draw_genealogies
from exactgt.simulate.genealogy import Genealogy
from exactgt.simulate.samples import Drawing, Replicate, Samples, Simulation
from exactgt.simulate.schedule import SamplingTimes, listed_ages
from exactgt.simulate.urn import draw_genetrees, read_genetree


@obeys_max_time
def genetrees(
    size: int | None = None,
    model: Model | Coalescent | str | None = None,
    *,
    theta: Any = None,
    rate: Any = None,
    ages: Any = None,
    num_replicates: int = 1,
    random_seed: int | None = None,
    max_memory: float | str | None = None,
    max_time: float | str | None = None,
    **sizes: Unpack[SizeOptions],
) -> Samples[Genetree]:
    """Draw genetrees of ``size`` sequences by Algorithm 1 of Birkner and Blath (2008).

    ``ages`` takes the sequences at different times before the present, in coalescent units. It is one age for
    each sequence, a dict from age to count, or text such as ``"10@0,5@0.5"``. ``size`` may then be left out.

    >>> [tree.n for tree in genetrees(10, "beta:1.5", rate=1, num_replicates=2, random_seed=1)]
    [10, 10]
    """
    model = Model.of(model, theta=theta, rate=rate, **sizes)
    listed = listed_ages(size, ages)
    simulation = Simulation.of(
        len(listed), model, num_replicates, random_seed, Limits.of(max_memory, max_time)
    )
    return genetree_drawing(simulation, listed).kept()


@obeys_max_time
def genealogies(
    size: int | None = None,
    model: Model | Coalescent | str | None = None,
    *,
    theta: Any = None,
    rate: Any = None,
    ages: Any = None,
    num_replicates: int = 1,
    random_seed: int | None = None,
    max_memory: float | str | None = None,
    max_time: float | str | None = None,
    **sizes: Unpack[SizeOptions],
) -> Samples[Genealogy]:
    """Draw coalescent trees with branch lengths, and put mutations on them if a rate is given (section 3).

    ``ages`` is as for ``genetrees``.

    >>> genealogies(10, "beta:1.5", rate=1, random_seed=1)[0].genetree().n
    10
    """
    model, listed = Model.template(model, theta=theta, rate=rate, **sizes), listed_ages(size, ages)
    simulation = Simulation.of(
        len(listed), model, num_replicates, random_seed, Limits.of(max_memory, max_time)
    )
    return genealogy_drawing(simulation, listed).kept()


def genetree_drawing(simulation: Simulation, ages: np.ndarray) -> Drawing[Genetree]:
    if ages.any():
        return _with_times(simulation, ages, lambda record: Genealogy.from_record(record).genetree())
    n, sites = simulation.n, simulation.chain.mean_sites
    record_bytes = 30 + 4 * sites + 16 * min(sites, n)
    return Drawing(simulation, draw_genetrees, (), read_genetree, n + 2 * sites, record_bytes)


def genealogy_drawing(simulation: Simulation, ages: np.ndarray) -> Drawing[Genealogy]:
    """The model needs no mutation rate."""
    model = Model.of(simulation.model, rate=simulation.model.rate or 0)
    return _with_times(replace(simulation, model=model), ages, Genealogy.from_record)


def _with_times(
    simulation: Simulation, ages: np.ndarray, decode: Callable[[np.ndarray], Replicate]
) -> Drawing[Replicate]:
    """Different ages lengthen the tree by their span, and by at most two units for each sequence."""
    n, chain, schedule = simulation.n, simulation.chain, SamplingTimes.of(ages, simulation.model.sizes)
    sites = chain.mean_sites + chain.rate * (np.ptp(ages) + np.minimum(ages.max() - ages, 2).sum())
    return Drawing(
        simulation, draw_genealogies, (schedule,), decode, events=4 * n + sites, record_bytes=48 * n
    )
