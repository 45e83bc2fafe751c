"""Samples under infinite sites."""

from typing import Any

from exactgt.arithmetic import Floats, mutation_rate
from exactgt.coalescent import Coalescent
from exactgt.coalescent.jobs import Job
from exactgt.genetree import Genetree
from exactgt.simulate.chains import Chain
from exactgt.simulate.samples import Plan, Samples
from exactgt.simulate.urn import draw_genetrees, read_genetree


def genetrees(
    size: int,
    model: Coalescent | str | None = None,
    *,
    theta: Any = None,
    rate: Any = None,
    num_replicates: int = 1,
    random_seed: int | None = None,
    max_memory: float | str | None = None,
    max_time: float | str | None = None,
) -> Samples[Genetree]:
    """Draw genetrees of ``size`` sequences by Algorithm 1 of Birkner and Blath (2008).

    >>> [tree.n for tree in genetrees(10, "beta:1.5", rate=1, num_replicates=2, random_seed=1)]
    [10, 10]
    """
    job = Job.of(size, model, max_memory=max_memory, max_time=max_time)
    r, plan, chain = (
        Floats().number(mutation_rate(theta, rate)),
        Plan.of(job, num_replicates, random_seed),
        Chain(job),
    )
    sites = r * chain.mean_length
    arguments = job.n, chain.splits(), chain.mutation_chances(r)
    return plan.draw(
        draw_genetrees,
        arguments,
        read_genetree,
        events=job.n + 2 * sites,
        size=30 + 4 * sites + 16 * min(sites, job.n),
    )
