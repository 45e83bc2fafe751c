"""Which engine answers a question, and at what cost."""

import dataclasses
import math
from contextlib import suppress
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from exactgt.arithmetic import DEFAULT_DIGITS, Parameter, is_symbolic
from exactgt.arithmetic.contexts import Rationals
from exactgt.coalescent import Beta, Coalescent
from exactgt.coalescent.steps import step_weights
from exactgt.errors import InputError
from exactgt.exact import bolthausen_sznitman
from exactgt.exact.table.cut import Cut, best_cut
from exactgt.exact.table.modular_sweep import common_denominator, most_losses
from exactgt.exact.table.product_table import Table
from exactgt.genetree import AnyGenetree, UnrootedGenetree
from exactgt.runtime.costs import Cost
from exactgt.runtime.limits import PROCESS_BYTES, Limits
from exactgt.runtime.threads import thread_count

TABLE, POOL = "product-table", "kingman-pool"

_NEGLIGIBLE_SECONDS = 0.002
_POOL_NEEDS_WIDE_FLOATS = 1200
_PROBE_SIZE = 16
_LOOSEST_BOUND = 100
_SECONDS_TO_COUNT = 0.8
_SECONDS_A_FRESH_BYTE = 5e-10


class Question(NamedTuple):
    model: Coalescent
    rate: Parameter
    arithmetic: str = "float"
    digits: int | None = None


class Plan(NamedTuple):
    cost: Cost
    cut: Cut | None
    """None for the Bolthausen–Sznitman engine, which needs no table."""
    bytes_a_cell: float
    in_fractions: bool = False
    """Whether the sweep runs in fractions, which can be the quicker way to many digits."""


class Planner:
    """The engines' costs for one tree. Cuts are kept, so that their tables can be."""

    def __init__(self, tree: AnyGenetree) -> None:
        self.tree = tree
        self._cuts: dict[tuple[bool, int], Cut] = {}

    def plan(self, question: Question, limits: Limits, *, needs_table: bool = False) -> Plan:
        """The quickest plan that fits the limits, or else the quickest."""
        model, largest = question.model, question.model.largest_merger(self.tree.n)
        plans = [_table_plan(self._cut(model.is_kingman, largest), self.tree, question)]
        if plans[0].cost.seconds > _NEGLIGIBLE_SECONDS:
            if model.is_kingman:
                plans.append(_table_plan(self._cut(False, largest), self.tree, question))
            if model.is_bolthausen_sznitman and question.arithmetic == "float" and not needs_table:
                plans.append(Plan(self._factorised_cost, None, 0))
            if question.arithmetic == "mp":
                with suppress(InputError):  # The parameters are not all fractions.
                    plans.append(self.plan(question._replace(arithmetic="rational"), limits))
        if len(plans) == 1:
            return plans[0]
        return min(plans, key=lambda plan: (limits.excess(plan.cost) is not None, plan.cost.seconds))

    def count_states(self, plan: Plan, limits: Limits) -> None:
        """Replace the bounds of a plan past the limits by true counts, if that is quick and might save it."""
        cut, cost = plan.cut, plan.cost
        if cut is None or cut.counted or cut.graph_seconds > _SECONDS_TO_COUNT:
            return
        memory = max(cost.memory / _LOOSEST_BOUND, cut.graph_bytes, PROCESS_BYTES)
        if not limits.excess(Cost(cost.method, cost.states, memory, cost.seconds / _LOOSEST_BOUND)):
            table = Table.of(cut)
            counted = dataclasses.replace(cut, counted=(table.cells, table.cells_in_memory))
            self._cuts[cut.branches.pooled, cut.branches.largest_merger] = counted

    def _cut(self, pooled: bool, largest_merger: int) -> Cut:
        if (pooled, largest_merger) not in self._cuts:
            self._cuts[pooled, largest_merger] = best_cut(self.tree, pooled, largest_merger)
        return self._cuts[pooled, largest_merger]

    @cached_property
    def _factorised_cost(self) -> Cost:
        return bolthausen_sznitman.cost(self.tree)


def is_impossible(tree: AnyGenetree, model: Coalescent, rate: Parameter) -> bool:
    """Whether the sample has probability 0: it needs a mutation at rate 0, or two mergers of the star."""
    if rate == 0 and tree.sites:
        return True
    if not model.is_star:
        return False
    rooted = tree.reference if isinstance(tree, UnrootedGenetree) else tree
    merging = [count + len(below) > 1 for count, below in zip(rooted.counts, rooted.children, strict=True)]
    if rooted is tree:
        return any(merging[1:])
    return sum(merging[1:]) + (rooted.counts[0] + len(rooted.children[0]) > 2) > 1


def _table_plan(cut: Cut, tree: AnyGenetree, question: Question) -> Plan:
    """The constants are times measured on one core of an AMD EPYC, and sizes of flint's numbers."""
    threads, steps = thread_count(), (tree.n + 1.0) * (cut.branches.largest_merger + 1)
    interpreted = cut.row_operations * 4e-6 + cut.cells * cut.passes * 2e-6 * cut.branches.pooled
    if question.arithmetic == "float":
        wide = cut.branches.pooled and tree.n > _POOL_NEEDS_WIDE_FLOATS
        size, seconds = 8.0 * (1 + wide), cut.sweep_seconds * (1 + 2 * wide) / threads**0.8 + steps * 6e-8
        step_bytes, extra = 40.0, 0.0
    elif question.arithmetic == "mp":
        limbs = (question.digits or DEFAULT_DIGITS) / 19 + 1
        size, step_bytes, extra = 90 + 8 * limbs, 90 + 8 * limbs, 0.0
        seconds = interpreted + (cut.moves + 10 * steps) * (2e-7 + 4e-9 * limbs**1.5)
    else:
        factors = most_losses(tree) + 1.0  # How often each total rate r_m divides the result.
        bits = float(_denominator_bits(tree, factors, question))
        step_bytes = 150 + bits / float(factors.sum())
        if question.arithmetic == "rational":
            size, extra = 8.0 * threads, 10 * bits
            a_prime = 1.5 * cut.sweep_seconds / threads + steps * step_bytes * 2.5e-10 + tree.n * 2e-6
            seconds = bits / 28 * a_prime
        else:
            terms = _numerator_terms(factors, question)
            whole = terms * (16 + bits / 8)  # The result's bytes. A typical state has a share of them.
            size = 600 + whole * 0.6 / math.log10(cut.cells + 10)
            extra = 5e6 + 50 * whole + 2500 * terms
            a_byte = 4e-9 if _symbols(question.model) else 1.5e-9
            seconds = interpreted + cut.moves * (1e-5 + size * a_byte) + terms * 3e-4
    memory = cut.live_cells * size + cut.graph_bytes + steps * step_bytes + extra
    method = POOL if cut.branches.pooled else TABLE
    return Plan(
        Cost(method, cut.cells, memory, cut.graph_seconds + seconds + memory * _SECONDS_A_FRESH_BYTE),
        cut,
        size,
        question.arithmetic == "rational",
    )


def _symbols(model: Coalescent) -> int:
    return len({symbol for value in model.parameters for symbol in getattr(value, "free_symbols", ())})


def _denominator_bits(tree: AnyGenetree, factors: np.ndarray, question: Question) -> float:
    """The size of the histories' common denominator, scaled up from a small sample's.

    Symbolic coefficients are about as long as that, with simple numbers in place of the symbols.
    """
    model, rate, n = question.model, question.rate, tree.n
    if question.arithmetic == "symbolic":
        rate = rate if type(rate) is Fraction else Fraction(1)
        if any(type(value) is not Fraction for value in model.parameters):
            model = Beta(Fraction(2) if model.is_kingman else Fraction(11, 8))
    size = min(n, _PROBE_SIZE)
    steps = step_weights(model, rate, size, Rationals())
    mergers = common_denominator(steps, 0).bit_length()
    mutation = common_denominator(steps, 1).bit_length() - mergers
    # The r_m of Kingman's coalescent share many factors, so their lcm understates their product.
    losses = min((factors.mean() - 1) * (2 if model.is_kingman else 1.2), tree.sites)
    return (mergers + mutation * losses + 1) * (n / size) ** (1.2 if model.is_kingman else 2)


def _numerator_terms(factors: np.ndarray, question: Question) -> float:
    """Each factor r_m has degree 1 in the mutation rate, and m − 2 in a parameter of the model."""
    in_rate = factors.sum() - len(factors) * question.model.is_kingman + 1
    in_model = factors @ np.arange(-2, len(factors) - 2).clip(1)
    degrees = [float(in_rate)] * is_symbolic(question.rate) + [float(in_model)] * _symbols(question.model)
    return math.prod(degrees) / max(len(degrees), 1)
