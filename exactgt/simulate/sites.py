"""Samples under infinite sites."""

from typing import Any, Unpack

from exactgt.coalescent import Coalescent
from exactgt.coalescent.model import Model
from exactgt.coalescent.sizes import SizeOptions
from exactgt.genetree import Genetree
from exactgt.runtime.deadline import obeys_max_time
from exactgt.runtime.limits import Limits
from exactgt.simulate.backward import draw_genealogies
from exactgt.simulate.genealogy import Genealogy
from exactgt.simulate.samples import Samples, Simulation
from exactgt.simulate.urn import draw_genetrees, read_genetree


@obeys_max_time
def genetrees(
    size: int,
    model: Model | Coalescent | str | None = None,
    *,
    theta: Any = None,
    rate: Any = None,
    num_replicates: int = 1,
    random_seed: int | None = None,
    max_memory: float | str | None = None,
    max_time: float | str | None = None,
    **sizes: Unpack[SizeOptions],
) -> Samples[Genetree]:
    """Draw genetrees of ``size`` sequences by Algorithm 1 of Birkner and Blath (2008).

    >>> [tree.n for tree in genetrees(10, "beta:1.5", rate=1, num_replicates=2, random_seed=1)]
    [10, 10]
    """
    model = Model.of(model, theta=theta, rate=rate, **sizes)
    simulation = Simulation(size, model, num_replicates, random_seed, Limits.of(max_memory, max_time))
    n, sites = simulation.n, simulation.chain.mean_sites
    record_bytes = 30 + 4 * sites + 16 * min(sites, n)
    return simulation.draw(draw_genetrees, (), read_genetree, events=n + 2 * sites, size=record_bytes)


@obeys_max_time
def genealogies(
    size: int,
    model: Model | Coalescent | str | None = None,
    *,
    theta: Any = None,
    rate: Any = None,
    num_replicates: int = 1,
    random_seed: int | None = None,
    max_memory: float | str | None = None,
    max_time: float | str | None = None,
    **sizes: Unpack[SizeOptions],
) -> Samples[Genealogy]:
    """Draw coalescent trees with branch lengths, and put mutations on them if a rate is given (section 3).

    >>> genealogies(10, "beta:1.5", rate=1, random_seed=1)[0].genetree().n
    10
    """
    model = Model.template(model, theta=theta, rate=rate, **sizes)
    model = Model.of(model, rate=model.rate or 0)
    simulation = Simulation(size, model, num_replicates, random_seed, Limits.of(max_memory, max_time))
    n, sites = simulation.n, simulation.chain.mean_sites
    return simulation.draw(draw_genealogies, (), Genealogy.from_record, events=4 * n + sites, size=48 * n)
