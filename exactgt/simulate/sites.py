"""Samples under infinite sites."""

from typing import Any

from exactgt.arithmetic import Floats, mutation_rate
from exactgt.coalescent import Coalescent
from exactgt.coalescent.problem import Problem
from exactgt.genetree import Genetree
from exactgt.simulate.backward import draw_genealogies
from exactgt.simulate.genealogy import Genealogy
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
    problem = Problem.of(size, model, max_memory=max_memory, max_time=max_time)
    r = Floats().number(mutation_rate(theta, rate))
    plan = Plan(problem, num_replicates, random_seed)
    sites = r * plan.chain.mean_length
    return plan.draw(
        draw_genetrees,
        (plan.chain.mutation_chances(r),),
        read_genetree,
        events=problem.n + 2 * sites,
        size=30 + 4 * sites + 16 * min(sites, problem.n),
    )


def genealogies(
    size: int,
    model: Coalescent | str | None = None,
    *,
    theta: Any = None,
    rate: Any = None,
    num_replicates: int = 1,
    random_seed: int | None = None,
    max_memory: float | str | None = None,
    max_time: float | str | None = None,
) -> Samples[Genealogy]:
    """Draw coalescent trees with branch lengths, and put mutations on them if a rate is given (section 3).

    >>> genealogies(10, "beta:1.5", rate=1, random_seed=1)[0].genetree().n
    10
    """
    problem = Problem.of(size, model, max_memory=max_memory, max_time=max_time)
    r = 0.0 if theta is None and rate is None else Floats().number(mutation_rate(theta, rate))
    plan = Plan(problem, num_replicates, random_seed)
    events = 4 * problem.n + r * plan.chain.mean_length
    return plan.draw(draw_genealogies, (r,), Genealogy.from_record, events=events, size=48 * problem.n)
