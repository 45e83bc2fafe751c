"""The probabilities of whole lists of classes, from one state graph that they all share."""

import itertools
import math
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from exactgt.arithmetic import DEFAULT_DIGITS, Numbers, evaluate, from_log
from exactgt.arithmetic.contexts import Rationals
from exactgt.coalescent import Coalescent
from exactgt.coalescent.counting.chain import LineageChain
from exactgt.coalescent.counting.evaluation import Evaluation, RecursionSize
from exactgt.coalescent.model import Model
from exactgt.coalescent.steps import step_weights
from exactgt.coalescent.timing import ORDER
from exactgt.errors import InputError, TooLargeError
from exactgt.exact.table.branches import Branches, Sharing
from exactgt.exact.table.costs import whole_panels
from exactgt.exact.table.probabilities import log_probabilities, probabilities
from exactgt.exact.table.product_table import ProductTable
from exactgt.exact.table.residues import common_denominator
from exactgt.genetree.enumeration import TreeClasses, class_counts
from exactgt.runtime.costs import Cost, Work
from exactgt.runtime.limits import Limits

# Past these, merely counting the classes in order to cost their table would be slow.
MAX_SIZE, MAX_SITES = 1000, 100
# These were measured for ten sequences and eight sites.
_BYTES_A_STATE, _BYTES_A_MOVE, _BYTES_A_ROW = 700, 130, 300
# For one row, beyond filling the table: the numbers held, and the steps of Python taken to export its value.
_EXPORTS = {"rational": (4, 1), "mp": (12, 4), "symbolic": (10, 200)}
_BITS_OF_SHORT_FRACTIONS = 2000
"""Up to here, filling a table modulo some 70 primes is quicker than filling it once in balls."""


class ClassList:
    """Every class with these sample sizes and up to ``max_sites`` sites. Threads may share it."""

    def __init__(self, sizes: Sequence[int], max_sites: int, rooted: bool) -> None:
        self.classes = TreeClasses(sizes, max_sites, rooted=rooted)
        self._n = max(sizes)
        self._tables: dict[int, ProductTable] = {}
        self._building = threading.Lock()

    def probabilities(
        self,
        model: Model,
        convention: str = "unordered",
        arithmetic: str = "float",
        digits: int | None = None,
    ) -> list[Any]:
        """The probability of each of ``classes``."""
        table = self.states(model.measure)
        divisors = [1] * len(self.classes)
        if convention != "ordered":
            divisors = self._symmetries if convention == "unordered" else self.classes.labellings()
        if arithmetic == "float":
            logs, _ = log_probabilities(table, model)
            return list(map(from_log, (logs - np.fromiter(map(math.log, divisors), float)).tolist()))

        def algorithm(numbers: Numbers) -> list[Any]:
            values = _exact_values(table, model, numbers)
            return [value / divisor for value, divisor in zip(values, divisors, strict=True)]

        return evaluate(algorithm, arithmetic, digits=digits, parameters=model.parameters)

    @cached_property
    def _symmetries(self) -> list[int]:
        return self.classes.symmetries()

    def states(self, model: Coalescent) -> ProductTable:
        """The state graph, which is built once for all measures with the same largest merger."""
        largest_merger = model.largest_merger(self._n)
        with self._building:
            if largest_merger not in self._tables:
                branches = Branches(Sharing.NOTHING, not self.classes.rooted, largest_merger)
                for branch in self.classes.branches:  # They are all unlike, so they keep their numbers.
                    branches.add(*branch)
                tops = [branches.add(0, *root) for root in self.classes.roots]
                self._tables[largest_merger] = ProductTable.shared_by(branches, tops)
            return self._tables[largest_merger]


def _exact_values(table: ProductTable, model: Model, numbers: Numbers) -> list[Any]:
    """Short fractions have a compiled fill, so they are the quicker way to many digits."""
    if numbers.name == "mp" and model.sizes.is_constant:
        with suppress(InputError):  # The parameters are not all fractions.
            steps = step_weights(model.measure, model.rate, table.n, Rationals())
            if common_denominator(steps, int(table.sites.max())).bit_length() < _BITS_OF_SHORT_FRACTIONS:
                return [numbers.number(1) * value for value in probabilities(table, model, Rationals())]
    return probabilities(table, model, numbers)


def require_affordable(
    sizes: Sequence[int],
    max_sites: int,
    rooted: bool,
    models: Sequence[Model],
    limits: Limits,
    arithmetic: str = "float",
    digits: int | None = None,
) -> None:
    """Raise TooLargeError unless the table fits the limits. Classes are counted, and none is listed."""
    n, points = max(sizes), len(models)
    if n > MAX_SIZE:
        raise TooLargeError(f"a table of genetrees takes up to {MAX_SIZE:,} sequences")
    graphs = {model.measure.largest_merger(n) for model in models}
    changing = [model for model in models if not model.sizes.is_constant]
    classes = passed_over = states = moves = 0.0
    levels = zip(class_counts(n), class_counts(n, rooted=rooted), strict=True)
    for s, (all_rooted, wanted) in enumerate(itertools.islice(levels, max_sites + 1)):
        classes += sum(wanted[size] for size in sizes)
        # Unrooted classes are picked from among the rooted ones, so the others are listed too.
        passed_over += sum(all_rooted[size] - wanted[size] for size in sizes)
        states += sum(wanted)  # A history passes through the classes of smaller samples.
        moves += sum(wanted) * sum(3 + largest / 4 for largest in graphs)
        memory = states * _BYTES_A_STATE + moves * _BYTES_A_MOVE + classes * points * (_BYTES_A_ROW + n * s)
        memory += passed_over * _BYTES_A_STATE
        memory += states * 8 * 2 * ORDER * bool(changing)
        panels = sum(whole_panels(model, s) for model in changing)
        work = Work(listed_state=states * len(graphs), listed_row=classes * points + passed_over)
        work += Work(vector_term=2 * moves / len(graphs) * panels, vector_cell=states * panels)
        advice = f"Try --max-sites {s - 1}." if s else "Try fewer sequences."
        cost, unit = Cost("shared-table", classes, memory, work), f"classes with up to {s} sites"
        limits.require(cost, advice, purpose="for a table", unit=unit)
    if arithmetic != "float":
        held, steps = (classes * points * each for each in _EXPORTS[arithmetic])
        terms = moves / len(graphs) * points
        if changing:
            order = (digits or DEFAULT_DIGITS) + 4
            terms, states = terms + (moves / len(graphs) + states * order) * panels * order, states * order
        size = RecursionSize(states + held, terms, 2 * n * (max_sites + 1), steps)
        rate = max((model.rate for model in models), key=lambda rate: len(str(rate)))
        for measure in {model.measure for model in models}:
            chain = LineageChain(n, Model(measure, rate))
            Evaluation(arithmetic, digits, limits).run(lambda numbers: numbers.zeros(0), chain, size)
