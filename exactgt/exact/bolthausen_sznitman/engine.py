"""Exact likelihoods under the Bolthausen–Sznitman coalescent, whose subtrees are independent given time.

The work is a sum over the genetree's vertices, not a product. docs/methods/bolthausen-sznitman.md says why.
"""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from exactgt.arithmetic import Floats
from exactgt.coalescent.model import Model
from exactgt.engines import Plan, Prepared, Task
from exactgt.errors import ExactgtError
from exactgt.exact.bolthausen_sznitman.integrator import STATES_PER_TASK, RowIntegrator
from exactgt.exact.bolthausen_sznitman.rows import build_rows, unit_chains
from exactgt.exact.bolthausen_sznitman.rules import STAGES
from exactgt.genetree import AnyGenetree, Genetree
from exactgt.report import Value
from exactgt.runtime.costs import Cost, Work, count_as_float
from exactgt.runtime.progress import progress

METHOD = "bolthausen-sznitman"

AGREEMENT = 3e-10
"""How close the logs on two successive meshes must be. The finer is then closer still by many digits."""
# The last mesh has about 70 times the panels of the first.
MOST_MESHES = 10

_REFINEMENT = 1.6
"""Each mesh has this many times the panels of the one before, which divides the error by about 1.6³¹."""
_FIRST_EVENTS_PER_PANEL = 50
"""The first mesh is a little too coarse, since a panel is exact for up to 31 events in a row."""
_LOG_TAIL = 32.0
"""Histories that end after the last panel hold at most exp(−_LOG_TAIL) of the probability."""
_SPARE_EVENTS = 10
"""Even a sample with no mutations has functions that vary, about as much as with this many."""
_CHAINS_TO_START = 35
"""Setting up the meshes costs about as much as this many vertices' chains."""


class BolthausenSznitmanEngine:
    name, is_exact = METHOD, True

    def plan(self, task: Task) -> Plan | None:
        model = task.model
        is_plain = task.arithmetic == "float" and model.sizes.is_constant and not task.needs_killing
        if not (is_plain and model.measure.is_bolthausen_sznitman):
            return None
        once = cost(task.tree)
        total = dataclasses.replace(once, work=once.work * task.points)
        return Plan(self, task, total, lambda limits, seed: _PreparedIntegral(task.tree))


BOLTHAUSEN_SZNITMAN = BolthausenSznitmanEngine()


class _PreparedIntegral(Prepared):
    def __init__(self, tree: AnyGenetree) -> None:
        self._tree = tree

    def log_likelihoods(self, models: Sequence[Model]) -> list[Value]:
        """A multiple of the uniform measure only changes the unit of time."""
        rates = [Floats().number(model.rate) / model.measure.merger_rate(2, 2) for model in models]
        return [Value(log_likelihood(self._tree, rate)) for rate in rates]


def log_likelihood(
    tree: AnyGenetree, rate: float, *, most_meshes: int = MOST_MESHES, states_per_task: int = STATES_PER_TASK
) -> float:
    """log p0 for the uniform Λ of mass 1 and a positive mutation rate r, to within 1e-9.

    >>> tree = Genetree.from_paths([(1, 0), (0,)], [1, 1])
    >>> round(math.exp(log_likelihood(tree, 1.0)) * 9, 9)
    2.0
    """
    if tree.n == 1:
        return 0.0
    rows = build_rows(unit_chains(tree.reference), isinstance(tree, Genetree))
    integrator = RowIntegrator(rows, rate, states_per_task)
    constant = math.log(tree.n) + tree.sites * (math.log(rate) - math.log1p(rate))
    meshes = _GradedMeshes(tree, rate)
    coarser = math.nan
    with progress("Bolthausen–Sznitman", meshes.expected_panels) as advance:
        for panels in meshes.sizes[:most_meshes]:
            finer = integrator.log_integral(meshes.edges(panels), advance)
            if abs(finer - coarser) <= AGREEMENT + 4 * math.ulp(finer):
                return constant + finer
            coarser = finer
    raise ExactgtError(
        f"the Bolthausen–Sznitman integral at rate {rate:g} did not settle to 1e-9 on {panels:,} panels "
        "of time, so no value is given. Try --arithmetic mp, or exactgt estimate."
    )


def cost(tree: AnyGenetree) -> Cost:
    """The states, memory and time that ``log_likelihood`` needs at any rate. Nothing large is built."""
    rooted, chains = isinstance(tree, Genetree), unit_chains(tree.reference)
    rows = states = terms = state_terms = 0
    for chain in chains:
        # Without a root, each block comes again with the parent among its arrivals.
        for parent in range(1 if rooted or chain is chains[-1] else 2):
            own_states = chain.state_count + parent * chain.block_count
            arrivals = parent + sum(copies / (copies + 1) for copies in chain.copies)
            rows += chain.block_count
            states += own_states
            terms += chain.block_count * math.ceil(arrivals)
            state_terms += own_states * math.ceil(arrivals)
    widest = max(chain.width for chain in chains) + 1
    memory = 8 * STAGES * (states + (STAGES + 1) * widest) + 100 * rows + 50 * terms
    a_panel = Work(panel_state=states, panel_term=state_terms, panel_row=rows, panel_matrix=widest)
    work = (
        Work(vertex_chain=len(chains) + _CHAINS_TO_START) + a_panel * _GradedMeshes(tree, 0).expected_panels
    )
    return Cost(METHOD, count_as_float(states), count_as_float(memory), work)


class _GradedMeshes:
    """Ever finer meshes in the time τ = (1 + r) t.

    The functions to resolve change at a relative rate of at most about min(n, sites/τ), so panels are even
    at first and then grow geometrically.
    """

    def __init__(self, tree: AnyGenetree, rate: float) -> None:
        events = tree.sites + _SPARE_EVENTS
        self._early = events / tree.n
        self._span = math.log1p(_horizon(tree.n, tree.sites, rate) / self._early)
        first = max(3.0, events * self._span / _FIRST_EVENTS_PER_PANEL)
        self.sizes = [math.ceil(first * _REFINEMENT**mesh) for mesh in range(MOST_MESHES)]
        # Most trees settle on the second or third mesh. Events that must come in a row need finer ones.
        self.expected_panels = max(3.5 * self.sizes[0], _events_in_a_row(tree.reference))

    def edges(self, panels: int) -> np.ndarray:
        return self._early * np.expm1(np.linspace(0, self._span, panels + 1))


def _events_in_a_row(tree: Genetree) -> int:
    """The most events on the way from a tip to the root, or among the children of one vertex."""
    heights = [0]
    for parent, length in zip(tree.parents[1:], tree.lengths[1:], strict=True):
        heights.append(heights[parent] + length + 1)
    return max(
        *heights, *(2 * (len(below) - count) for below, count in zip(tree.children, tree.counts, strict=True))
    )


def _horizon(n: int, sites: int, rate: float) -> float:
    """Chernoff's bound for the slowest history: single mergers only, and every mutation on two lineages."""
    slowest = 1 + rate / (1 + rate)

    def bound(share: float) -> float:
        tilt = share * slowest
        mergers = math.lgamma(n - 1 + slowest) - math.lgamma(n - 1 + slowest - tilt)
        mergers += math.lgamma(slowest - tilt) - math.lgamma(slowest)
        return (_LOG_TAIL + mergers - sites * math.log1p(-share)) / tilt

    return min(map(bound, (0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 0.95)))
