"""What a table costs to build and to fill, in each arithmetic."""

import math
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from exactgt.arithmetic import DEFAULT_DIGITS, is_symbolic
from exactgt.arithmetic.contexts import Rationals
from exactgt.coalescent import Beta, Coalescent
from exactgt.coalescent.model import Model
from exactgt.coalescent.steps import step_weights
from exactgt.coalescent.timing import ORDER
from exactgt.engines import Task
from exactgt.errors import InputError
from exactgt.exact.table.cut import Cut
from exactgt.exact.table.floats import MOST_STEPS, needs_blocks
from exactgt.exact.table.residues import common_denominator, is_for_lanes, most_losses
from exactgt.runtime.costs import Work

# With shared coalescences the values span about 2^n, which passes the range of floats near this many.
_LINEAGES_FOR_WIDE_FLOATS = 1200
# The denominator is measured on a sample of this size, and scaled up.
_PROBE_SIZE = 16
# One panel of time, with its 16 points, takes about as long as this many fills at a constant size.
_PANEL_SLOWDOWN = 10
# Starting on a column takes as long as this many vector operations, which shows beside a long edge.
_OPERATIONS_A_VISIT = 16
# A typical prime of ``residues`` has this many bits, and a word of 64 bits holds this many decimal digits.
_BITS_A_PRIME, _DIGITS_A_LIMB = 28, 19
# The bytes of a rate while its table is made, and of one of flint's balls, fractions and polynomials.
_RATE_BYTES, _BALL_BYTES, _FRACTION_BYTES, _POLYNOMIAL_BYTES = 40, 90, 150, 600


class FillCost(NamedTuple):
    """The cost of one likelihood, once the table is built."""

    bytes_a_cell: float
    other_bytes: float
    work: Work
    in_fractions: bool = False
    """Whether the table is filled modulo primes, which can also be the quicker way to many digits."""


def fill_cost(cut: Cut, task: Task) -> FillCost:
    rates = (task.tree.n + 1.0) * (cut.branches.largest_merger + 1)
    if not task.model.sizes.is_constant:
        return _in_time(cut, task, rates)
    if task.arithmetic == "float" and needs_blocks(task.model.measure, task.tree.n):
        work = Work(wide_term=cut.moves + cut.row_operations, log_rate=rates)
        return FillCost(16, 16 * cut.cells + MOST_STEPS * 2 * _RATE_BYTES, work)
    if task.arithmetic == "float":
        wide = cut.branches.shares_coalescences and task.tree.n > _LINEAGES_FOR_WIDE_FLOATS
        # Wide floats take about three times as long.
        work = cut.fill_work * (3 if wide else 1) + Work(log_rate=rates, table_fill=1)
        work += Work(row_operation=_OPERATIONS_A_VISIT * cut.extra_visits)
        return FillCost(16 if wide else 8, rates * _RATE_BYTES, work)
    if task.arithmetic == "rational":
        return _in_fractions(cut, task, rates)
    if task.arithmetic == "symbolic":
        return _in_symbols(cut, task, rates)
    try:
        in_fractions = _in_fractions(cut, replace(task, arithmetic="rational"), rates)
    except InputError:  # The parameters are not all fractions.
        return _in_balls(cut, task, rates)
    return min(_in_balls(cut, task, rates), in_fractions, key=lambda cost: cost.work.seconds)


def fills_in_floats(task: Task) -> float:
    """About how many fills in floats at a constant size would take as long as the task's."""
    return task.points * (1 if task.model.sizes.is_constant else _whole_panels(task) * _PANEL_SLOWDOWN)


def whole_panels(model: Model, sites: int) -> float:
    """The panels in a likelihood's two grids of time, each counted by the share of a table that it fills.

    The figures are fitted to the benchmark trees. Late panels have few lineages, and so count for little.
    """
    return 4 + math.sqrt(sites) + 6 * len(model.sizes.breakpoints)


def _whole_panels(task: Task) -> float:
    """Killings all take one grid, where a likelihood takes two."""
    return whole_panels(task.model, task.tree.sites) / (2 if task.needs_killing else 1)


def _in_time(cut: Cut, task: Task, rates: float) -> FillCost:
    """A cell holds a number for each point of a panel, and one more is carried from panel to panel."""
    panels, matrices = _whole_panels(task), _whole_panels(task) * task.tree.n
    carried = cut.cells * (task.tree.n if cut.branches.shares_coalescences else 1)
    if task.arithmetic == "float":
        order, size = ORDER, 8.0
        a_panel = cut.fill_work * _PANEL_SLOWDOWN + Work(table_fill=3, array_term=rates * order)
        work = a_panel * panels + Work(log_rate=rates, time_matrix=matrices)
    else:
        order, once = max(ORDER, (task.digits or DEFAULT_DIGITS) + 4), _in_balls(cut, task, rates)
        size, limbs = once.bytes_a_cell, (task.digits or DEFAULT_DIGITS) / _DIGITS_A_LIMB + 1
        products = panels * order * (cut.moves + cut.cells * cut.passes * order) + matrices * order**3 / 10
        work = _interpreted_work(cut) * panels + Work(ball_term=products, ball_limb=products * limbs**1.5)
    other_bytes = size * (carried + 2 * rates * order + 4 * matrices * order**2) + rates * _RATE_BYTES
    return FillCost(size * order, other_bytes, work)


def _interpreted_work(cut: Cut) -> Work:
    shared_steps = cut.cells * cut.passes * cut.branches.shares_coalescences
    return Work(interpreted_row_operation=cut.row_operations + shared_steps / 2)


def _in_balls(cut: Cut, task: Task, rates: float) -> FillCost:
    limbs = (task.digits or DEFAULT_DIGITS) / _DIGITS_A_LIMB + 1
    size, products = _BALL_BYTES + 8 * limbs, cut.moves + 10 * rates
    work = _interpreted_work(cut) + Work(ball_term=products, ball_limb=products * limbs**1.5)
    return FillCost(size, rates * size, work)


def _in_fractions(cut: Cut, task: Task, rates: float) -> FillCost:
    factors = most_losses(task.tree) + 1.0  # How often each total rate r_m divides the result.
    bits = _denominator_bits(task, factors)
    rate_bytes = rates * (_FRACTION_BYTES + bits / float(factors.sum()))
    # Beside a fill in floats, a prime in a vector lane costs less, and a prime in integers more.
    fill = (cut.fill_work + Work(table_fill=3)) * (0.4 if is_for_lanes(cut.live_cells) else 1.5)
    a_prime = fill + Work(byte_modulo_prime=rate_bytes, inverse_modulo_prime=task.tree.n)
    return FillCost(8, rate_bytes + 10 * bits, a_prime * (bits / _BITS_A_PRIME), in_fractions=True)


def _in_symbols(cut: Cut, task: Task, rates: float) -> FillCost:
    """The sizes here are fitted to measurements of flint's polynomials and of sympy's expressions."""
    factors = most_losses(task.tree) + 1.0
    bits, terms = _denominator_bits(task, factors), _numerator_terms(task, factors)
    result_bytes = terms * (16 + bits / 8)
    size = _POLYNOMIAL_BYTES + result_bytes * 0.6 / math.log10(cut.cells + 10)  # A typical state's share.
    rate_bytes = rates * (_FRACTION_BYTES + bits / float(factors.sum()))
    work = _interpreted_work(cut) + Work(
        polynomial_term=cut.moves,
        polynomial_byte=cut.moves * size * (2.7 if _symbol_count(task.model.measure) else 1),
        sympy_term=terms,
    )
    return FillCost(size, rate_bytes + 5e6 + 50 * result_bytes + 2500 * terms, work)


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
    steps = step_weights(measure, rate, size, Rationals())
    mergers = common_denominator(steps, 0).bit_length()
    mutation = common_denominator(steps, 1).bit_length() - mergers
    # The r_m of Kingman's coalescent share many factors, so their lcm understates their product.
    losses = min((factors.mean() - 1) * (2 if measure.is_kingman else 1.2), task.tree.sites)
    return float((mergers + mutation * losses + 1) * (n / size) ** (1.2 if measure.is_kingman else 2))


def _numerator_terms(task: Task, factors: np.ndarray) -> float:
    """Each factor r_m has degree 1 in the mutation rate, and m − 2 in a parameter of the measure."""
    measure = task.model.measure
    in_rate = factors.sum() - len(factors) * measure.is_kingman + 1
    in_measure = factors @ np.arange(-2, len(factors) - 2).clip(1)
    degrees = [float(in_rate)] * is_symbolic(task.model.rate) + [float(in_measure)] * _symbol_count(measure)
    return math.prod(degrees) / max(len(degrees), 1)
