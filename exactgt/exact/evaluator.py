"""The memoised evaluator: one tree's state graphs, built once and swept at many parameters."""

import dataclasses
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from exactgt.arithmetic import Floats, Numbers, Parameter, checked_arithmetic, evaluate, mutation_rate
from exactgt.arithmetic.contexts import Rationals
from exactgt.coalescent import Coalescent, as_model
from exactgt.coalescent.steps import log_step_weights, step_weights
from exactgt.exact import bolthausen_sznitman
from exactgt.exact.planning import Plan, Planner, Question, is_impossible
from exactgt.exact.result import Likelihood
from exactgt.exact.table.cut import Cut
from exactgt.exact.table.float_sweep import in_floats, in_wide_floats
from exactgt.exact.table.modular_sweep import in_residues, most_losses
from exactgt.exact.table.product_table import Table
from exactgt.genetree import AnyGenetree, checked_tree
from exactgt.genetree.conventions import checked_convention, convention_divisor
from exactgt.runtime.costs import Cost
from exactgt.runtime.jit import worth_compiling
from exactgt.runtime.limits import Limits

_SECONDS_A_TERM_IN_FRACTIONS = 6e-7


def question(model: Any, theta: Any, rate: Any, arithmetic: str, digits: int | None) -> Question:
    """Check the options that every exact function takes."""
    arithmetic = checked_arithmetic(arithmetic, digits)
    return Question(
        as_model(model), mutation_rate(theta, rate, symbolic=arithmetic == "symbolic"), arithmetic, digits
    )


def sweep_in(
    numbers: Numbers, table: Table, model: Coalescent, rate: Parameter, losses: np.ndarray | None = None
) -> list[Any]:
    """p0 of each of a table's samples, in any context but floats."""
    steps = step_weights(model, rate, max(table.n, 2), numbers)
    if numbers.name == "rational" and worth_compiling(table.work * _SECONDS_A_TERM_IN_FRACTIONS):
        return in_residues(table, steps, losses)
    values = table.sweep(steps, numbers.array((0, 1)), np.zeros(2), compiled=False)
    assert values is not None
    return list(values)


class Evaluator:
    """Exact likelihoods of one genetree, rooted or not, at many parameters.

    >>> from exactgt import Genetree
    >>> evaluator = Evaluator(Genetree.from_paths([(1, 0), (3, 2, 0)], [2, 1]))
    >>> [round(evaluator.log_likelihood(theta=theta), 4) for theta in (1, 2)]
    [-3.8498, -3.6407]
    """

    def __init__(
        self, tree: AnyGenetree, *, max_memory: float | str | None = None, max_time: float | str | None = None
    ) -> None:
        self.tree, self.limits = checked_tree(tree), Limits.of(max_memory, max_time)
        self._planner = Planner(tree)
        self._tables: dict[Cut, Table] = {}

    def likelihood(
        self,
        model: Coalescent | str | None = None,
        *,
        theta: Any = None,
        rate: Any = None,
        convention: str = "ordered",
        arithmetic: str = "float",
        digits: int | None = None,
    ) -> Likelihood:
        """See ``exactgt.likelihood``."""
        asked = question(model, theta, rate, arithmetic, digits)
        return joint_likelihood([self], asked, convention).loci[0]

    def log_likelihood(
        self,
        model: Coalescent | str | None = None,
        *,
        theta: Any = None,
        rate: Any = None,
        killing: np.ndarray | float | None = None,
    ) -> float:
        """Return log p0 as a float.

        ``killing`` (a number, or one for each number of lineages from 0 to n) is added to the total rates.
        That multiplies p0 by E[exp(−∫ killing dt) | data], whose derivatives give moments of times.
        """
        asked = question(model, theta, rate, "float", None)
        return self.log_p0(asked, self.affordable_plan(asked, needs_table=killing is not None), killing)

    def plan(self, asked: Question, *, needs_table: bool = False) -> Plan:
        plan = self._planner.plan(asked, self.limits, needs_table=needs_table)
        if is_impossible(self.tree, asked.model, asked.rate):
            return plan._replace(cost=Cost(plan.cost.method, 0, 0, 0))
        return plan

    def affordable_plan(self, asked: Question, *, needs_table: bool = False, repeats: int = 1) -> Plan:
        """The plan, or TooLargeError unless this many jobs like it fit the limits."""
        plan = self.plan(asked, needs_table=needs_table)
        if self.limits.excess(plan.cost):
            self._planner.count_states(plan, self.limits)
            plan = self.plan(asked, needs_table=needs_table)
        self._require(dataclasses.replace(plan.cost, work=plan.cost.work * repeats), asked)
        return plan

    def forget(self) -> None:
        """Free the state graphs. They are built again when needed."""
        self._tables.clear()

    def log_p0(
        self,
        asked: Question,
        plan: Plan,
        killing: np.ndarray | float | None = None,
        *,
        log_steps: np.ndarray | None = None,
    ) -> float:
        """``log_steps`` is ``log_step_weights`` for this many sequences or more, which loci can share."""
        model, rate = asked.model, asked.rate
        if is_impossible(self.tree, model, rate):
            return -math.inf
        if self.tree.n == 1 or (rate == 0 and killing is None):
            return 0.0
        if plan.cut is None:
            return bolthausen_sznitman.log_likelihood(
                self.tree, Floats().number(rate) / model.merger_rate(2, 2)
            )
        if log_steps is None:
            log_steps = log_step_weights(model, rate, self.tree.n, 0.0 if killing is None else killing)
        steps = log_steps[: self.tree.n + 1, : self.tree.n + 1]
        values = in_floats(self._table(plan, asked), steps)
        if values is None:
            values = in_wide_floats(self._table(plan._replace(bytes_a_cell=16), asked), steps)
        return float(values[0])

    def p0(self, asked: Question, plan: Plan, numbers: Numbers) -> Any:
        if is_impossible(self.tree, asked.model, asked.rate):
            return numbers.number(0)
        context = Rationals() if plan.in_fractions else numbers
        (value,) = sweep_in(
            context, self._table(plan, asked), asked.model, asked.rate, most_losses(self.tree)
        )
        return numbers.number(context.export(value)) if context.name != numbers.name else value

    def _table(self, plan: Plan, asked: Question) -> Table:
        """The plan's table, once its true size is known to fit."""
        assert plan.cut is not None
        if plan.cut not in self._tables:
            self._tables[plan.cut] = Table.of(plan.cut)
        table = self._tables[plan.cut]
        self._require(dataclasses.replace(plan.cost, memory=table.cells_in_memory * plan.bytes_a_cell), asked)
        return table

    def _require(self, cost: Cost, asked: Question) -> None:
        if self.limits.excess(cost):
            in_floats = self._planner.plan(asked._replace(arithmetic="float"), self.limits).cost
            floats_fit = asked.arithmetic != "float" and not self.limits.excess(in_floats)
            advice = (
                "Float arithmetic fits."
                if floats_fit
                else "`exactgt estimate` samples it, with a standard error."
            )
            self.limits.require(cost, advice)


def joint_likelihood(evaluators: list[Evaluator], asked: Question, convention: str) -> Likelihood:
    """The product over independent loci. None is started unless all are affordable."""
    convention = checked_convention(convention)
    loci = [
        (each, each.affordable_plan(asked), convention_divisor(each.tree, convention)) for each in evaluators
    ]

    if len(loci) > 1:
        states = sum(plan.cost.states for _, plan, _ in loci)
        together = Cost("", states, 0, sum(plan.cost.seconds for _, plan, _ in loci))
        evaluators[0].limits.require(together, "That is for all loci together.")

    def in_turn() -> Iterator[tuple[Evaluator, Plan, int]]:
        for each, plan, divisor in loci:
            yield each, plan, divisor
            if len(loci) > 1:  # The memory limit allows for one locus at a time.
                each.forget()

    def exact_values(numbers: Numbers) -> list[Any]:
        values = [each.p0(asked, plan, numbers) / divisor for each, plan, divisor in in_turn()]
        return [*values, math.prod(values)] if len(values) > 1 else values

    if asked.arithmetic == "float":
        values = [each.log_p0(asked, plan) - math.log(divisor) for each, plan, divisor in in_turn()]
        values.append(math.fsum(values))
    else:
        parameters = (asked.rate, *asked.model.parameters)
        values = evaluate(exact_values, asked.arithmetic, digits=asked.digits, parameters=parameters)
    parts = tuple(
        Likelihood.of(value, asked, convention, plan.cost.method, [each.tree])
        for value, (each, plan, _) in zip(values, loci, strict=False)
    )
    methods = "+".join(sorted({part.method for part in parts}))
    total = Likelihood.of(values[-1], asked, convention, methods, [each.tree for each in evaluators])
    return dataclasses.replace(total, loci=parts)
