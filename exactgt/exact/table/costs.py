"""What a table costs to build and to fill, in each arithmetic."""

import math
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from exactgt.arithmetic import DEFAULT_DIGITS, Balls, Floats, Parameter, is_symbolic
from exactgt.arithmetic.contexts import Rationals
from exactgt.coalescent import Beta, Coalescent, Dirac, Kingman
from exactgt.coalescent.model import Model
from exactgt.coalescent.steps import MOST_EXACT_RATES, MOST_RATES, rate_count, step_weights
from exactgt.coalescent.timing import ORDER, VaryingTiming
from exactgt.coalescent.timing.mesh import COARSEST_LEVEL
from exactgt.engines import Task
from exactgt.errors import InputError
from exactgt.exact.table.blocks import needs_blocks
from exactgt.exact.table.cut import Cut
from exactgt.exact.table.residues import common_denominator, is_for_lanes, most_losses
from exactgt.runtime.costs import Work

# With shared coalescences the values span about 2^n, which passes the range of floats near this many.
_LINEAGES_FOR_WIDE_FLOATS = 1800
# With m shared mutations they span up to m!.
_SHARED_MUTATIONS_FOR_WIDE_FLOATS = 150
# The rates of a point mass fall exponentially with the lineages, and leave that range near this many.
_LINEAGES_FOR_TINY_RATES = 400
# Floats that carry their own exponents take about this many times as long as plain ones.
_WIDE_SLOWDOWN = 4
# In them a panel's operator has no vector lanes, and takes as long as this many visits to a cell.
_CELLS_A_WIDE_OPERATOR = 15
# The denominator is measured on a sample of the first size, and panels of time on at most the second.
_PROBE_SIZE, _LARGEST_FOR_PANELS = 16, 1000
# Laying out the panels takes time too, so a job that is very quick or hopeless makes do with a guess.
_QUICK_SECONDS, _HOPELESS_SECONDS = 0.1, 1e5
# Starting on a row or a column takes as long as this many vector operations, which shows beside a long edge.
_OPERATIONS_A_VISIT = 25
# The bits of a typical prime in vector lanes and in integers, and the decimal digits in a word of 64 bits.
_BITS_IN_A_LANE, _BITS_IN_AN_INTEGER, _DIGITS_A_LIMB = 24, 29, 19
# The bytes of a rate while its table is made, and of one of flint's balls, fractions and polynomials.
_RATE_BYTES, _BALL_BYTES, _FRACTION_BYTES, _POLYNOMIAL_BYTES = 40, 90, 150, 600
# An exact rate takes about this many products and sums.
_TERMS_A_RATE = 4


class FillCost(NamedTuple):
    """The cost of one likelihood, once the table is built."""

    bytes_a_cell: float
    other_bytes: float
    work: Work
    in_fractions: bool = False
    """Whether the table is filled modulo primes, which can also be the quicker way to many digits."""


class FillCosts:
    """The cost of one of a task's likelihoods, for any cut of its tree."""

    def __init__(self, task: Task) -> None:
        self._task, self._measure, self._n = task, task.model.measure, task.tree.n
        self._rates, self._in_blocks = (
            rate_count(self._measure, self._n),
            needs_blocks(self._measure, self._n),
        )
        self._made_rates = self._rates / 2 if self._in_blocks else self._rates  # Blocks omit the zero half.
        self._digits = task.digits or DEFAULT_DIGITS

    def of(self, cut: Cut) -> FillCost:
        rough = self.roughly(cut)
        if self._task.model.sizes.is_constant or not _QUICK_SECONDS < rough.work.seconds < _HOPELESS_SECONDS:
            return rough
        return self._in_time(cut, self._panels())

    def roughly(self, cut: Cut) -> FillCost:
        """The same, but with a guess at the panels of time. That is enough to compare cuts."""
        task = self._task
        if not task.model.sizes.is_constant:
            return self._in_time(cut, None)
        if task.arithmetic == "float":
            return self._in_floats(cut)
        if task.arithmetic == "rational":
            return self._in_fractions(cut)
        if task.arithmetic == "symbolic":
            return self._in_symbols(cut)
        ways = [self._in_balls(cut), *([self._in_fractions(cut)] if self._has_fractions else [])]
        return min(ways, key=lambda cost: cost.work.seconds)

    def _in_floats(self, cut: Cut) -> FillCost:
        slowdown = self._slowdown(cut)
        work = cut.fill_work * slowdown + Work(
            row_operation=_OPERATIONS_A_VISIT * cut.extra_visits, log_rate=self._made_rates, table_fill=1
        )
        size = 16 if slowdown > 1 else 8
        return FillCost(size, self._float_rate_bytes + self._in_blocks * size * cut.cells, work)

    def _slowdown(self, cut: Cut) -> float:
        if cut.branches.shares_coalescences:
            return _WIDE_SLOWDOWN if self._n > _LINEAGES_FOR_WIDE_FLOATS else 1
        if sum(cut.claims) > _SHARED_MUTATIONS_FOR_WIDE_FLOATS:
            return _WIDE_SLOWDOWN
        has_tiny_rates = not self._measure.is_kingman and self._n > _LINEAGES_FOR_TINY_RATES
        has_tiny_rates &= all(isinstance(term, Dirac | Kingman) for _, term in self._measure.terms)
        return _WIDE_SLOWDOWN if has_tiny_rates else 1

    @property
    def _float_rate_bytes(self) -> float:
        return (2 * MOST_RATES if self._in_blocks else self._rates) * _RATE_BYTES

    def _in_time(self, cut: Cut, panels: np.ndarray | None) -> FillCost:
        """A cell holds a number for each point of a panel, and one more is carried from panel to panel."""
        task, n = self._task, self._n
        if panels is None:
            count = tables = rate_tables = whole_panels(task.model, task.tree.sites)
            matrices = count * n
        else:
            count, tables, matrices = len(panels), float(cut.shares_up_to(panels).sum()), int(panels.sum())
            rate_tables = float(((panels / n) ** (1 if self._measure.is_kingman else 2)).sum())
        rates = self._rates * rate_tables
        if task.arithmetic == "float":
            order, slowdown = ORDER, self._slowdown(cut)
            size = 16.0 if slowdown > 1 else 8.0
            work = cut.vector_work * (tables * slowdown) + Work(
                vector_cell=cut.visits * tables * _CELLS_A_WIDE_OPERATOR * (slowdown > 1),
                table_fill=count,
                array_term=rates * order * slowdown,
                log_rate=self._made_rates * (1 + rate_tables * self._in_blocks),
                time_matrix=matrices,
            )
            rate_bytes = self._float_rate_bytes + 2 * size * order * self._rates * (not self._in_blocks)
        else:
            order, size = self._ball_order, self._ball_bytes
            products = order * (tables * (cut.moves + cut.visits * order) + rates) + matrices * order**3 / 10
            # Many digits take a third grid as often as not, and most of their products are in numpy's loops.
            products *= 1.7
            work = _interpreted_work(cut) * tables + self._ball_work(products)
            rate_bytes = 3 * size * self._held(self._rates * order)
        passes = n if cut.branches.shares_coalescences else 1 + sum(cut.claims)
        kept = cut.cells * (passes + order * self._in_blocks)
        # Killings all take one grid, where a likelihood takes two.
        work *= 0.5 if task.needs_killing else 1
        return FillCost(size * order, size * (kept + matrices * order**2) + rate_bytes, work)

    def _panels(self) -> np.ndarray:
        """The most lineages in each panel of the first two grids, on which most likelihoods settle."""
        model, size = self._task.model, self._n
        if not self._measure.is_kingman:
            size = min(size, _LARGEST_FOR_PANELS)
        timing = VaryingTiming(model.measure, model.rate, model.sizes, max(size, 2))
        numbers = Floats() if self._task.arithmetic == "float" else Balls(0, self._digits)
        levels = (COARSEST_LEVEL, COARSEST_LEVEL + 1)
        lineages = np.concatenate([timing.lineages(self._task.tree.sites, each, numbers) for each in levels])
        return np.where(lineages == size, self._n, lineages)

    @property
    def _ball_order(self) -> int:
        return max(ORDER, self._digits + 4)

    @property
    def _ball_bytes(self) -> float:
        return _BALL_BYTES + 8 * self._limbs

    @property
    def _limbs(self) -> float:
        return self._digits / _DIGITS_A_LIMB + 1

    def _held(self, steps: float) -> float:
        """How many of these steps in balls are in memory at once."""
        return steps if self._measure.is_kingman else min(steps, 2 * MOST_EXACT_RATES)

    def _ball_work(self, products: float) -> Work:
        return Work(ball_term=products, ball_limb=products * self._limbs**1.5)

    def _in_balls(self, cut: Cut) -> FillCost:
        work = _interpreted_work(cut) + self._ball_work(cut.moves + _TERMS_A_RATE * self._rates)
        return FillCost(self._ball_bytes, self._held(self._rates) * self._ball_bytes, work)

    @cached_property
    def _has_fractions(self) -> bool:
        try:
            return self._bits > 0
        except InputError:
            return False

    @cached_property
    def _factors(self) -> np.ndarray:
        """How often each total rate r_m divides the result."""
        return most_losses(self._task.tree) + 1.0

    @cached_property
    def _bits(self) -> float:
        return _denominator_bits(self._task, self._factors)

    @property
    def _exact_rate_bytes(self) -> float:
        return self._rates * (_FRACTION_BYTES + self._bits / float(self._factors.sum()))

    def _in_fractions(self, cut: Cut) -> FillCost:
        if is_for_lanes(cut.live_cells):
            primes = self._bits / _BITS_IN_A_LANE + ORDER / 2
            work = cut.vector_work * (primes / ORDER)
        else:
            primes = self._bits / _BITS_IN_AN_INTEGER
            work = cut.fill_work * (2 * primes)  # Vector lanes multiply integers at half the speed of floats.
        work += Work(
            reduced_step=self._rates * primes,
            reduced_byte=self._exact_rate_bytes * primes,
            fraction_term=_TERMS_A_RATE * self._rates,
            table_fill=primes / ORDER,
        )
        return FillCost(8, self._exact_rate_bytes + 10 * self._bits, work, in_fractions=True)

    def _in_symbols(self, cut: Cut) -> FillCost:
        """The sizes here are fitted to measurements of flint's polynomials and of sympy's expressions."""
        terms = _numerator_terms(self._task, self._factors)
        result_bytes = terms * (16 + self._bits / 8)
        size = _POLYNOMIAL_BYTES + result_bytes * 0.6 / math.log10(cut.cells + 10)  # A typical state's share.
        # A large merger's term lacks many of the sum's factors, and is multiplied by all of them.
        growth = max(cut.moves / cut.visits / 8, 1) * (2.7 if _symbol_count(self._measure) else 1)
        work = _interpreted_work(cut) + Work(
            polynomial_term=cut.moves + cut.visits,
            polynomial_byte=cut.moves * size * growth,
            sympy_term=terms,
        )
        return FillCost(size, self._exact_rate_bytes + 5e6 + 50 * result_bytes + 2500 * terms, work)


def whole_panels(model: Model, sites: int) -> float:
    """A guess at how many whole tables the panels of a likelihood's two grids fill."""
    return 2 + math.sqrt(sites) / 2 + 4 * len(model.sizes.breakpoints)


def _interpreted_work(cut: Cut) -> Work:
    """The interpreter takes a step of Python for each vector operation, and for each term outside them."""
    shared_steps = cut.visits * cut.has_passes
    return Work(interpreted_row_operation=cut.row_operations, interpreted_cell=cut.visits + shared_steps)


def _symbol_count(measure: Coalescent) -> int:
    return len({symbol for value in measure.parameters for symbol in getattr(value, "free_symbols", ())})


def _denominator_bits(task: Task, factors: np.ndarray) -> float:
    """The size of the histories' common denominator, scaled up from a small sample's.

    Symbolic coefficients are about as long as that, with simple numbers in place of the symbols.
    """
    measure, rate, n = task.model.measure, task.model.rate, task.tree.n
    if task.arithmetic == "symbolic":
        rate = rate if type(rate) is Fraction else Fraction(1)
        if any(type(value) is not Fraction for value in measure.parameters):
            measure = Beta(Fraction(2) if measure.is_kingman else Fraction(11, 8))
    size = min(n, _PROBE_SIZE)
    mergers, mutation = _bits_in_a_small_sample(measure, rate, size)
    # The r_m of Kingman's coalescent share many factors, so their lcm understates their product.
    losses = min((factors.mean() - 1) * (1.6 if measure.is_kingman else 1), task.tree.sites)
    return float((mergers + mutation * losses + 1) * (n / size) ** (1.05 if measure.is_kingman else 2))


@lru_cache(16, typed=True)
def _bits_in_a_small_sample(measure: Coalescent, rate: Parameter, n: int) -> tuple[int, int]:
    """The bits that all mergers bring to the common denominator, and those that each mutation does."""
    steps = step_weights(measure, rate, n, Rationals())
    mergers = common_denominator(steps, 0).bit_length()
    return mergers, common_denominator(steps, 1).bit_length() - mergers


def _numerator_terms(task: Task, factors: np.ndarray) -> float:
    """Each factor r_m has degree 1 in the mutation rate, and m − 2 in a parameter of the measure."""
    measure = task.model.measure
    in_rate = factors.sum() - len(factors) * measure.is_kingman + 1
    in_measure = factors @ np.arange(-2, len(factors) - 2).clip(1)
    degrees = [float(in_rate)] * is_symbolic(task.model.rate) + [float(in_measure)] * _symbol_count(measure)
    return math.prod(degrees) / max(len(degrees), 1)
