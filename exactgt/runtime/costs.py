"""What a job costs. Each part counts operations and bytes, and only this file turns them into seconds."""

import math
from collections import Counter
from dataclasses import dataclass

# The seconds that one operation of each kind adds to a job on two cores of an AMD EPYC, fitted to benchmarks.
# They are fixed, never measured at run time, so that every machine makes the same choices.
SECONDS_PER = {
    # Memory.
    "fresh_byte": 5e-10,
    # The exact engines.
    "hashed_move": 2e-7,  # Finding one move of a state graph.
    "interpreted_move": 1.5e-5,  # The same in the interpreter.
    "listed_state": 8e-6,  # Listing and hashing one state of a table that many classes share,
    "listed_row": 5e-6,  # and handing on one class's value.
    "table_fill": 1.5e-4,  # Starting to fill a table.
    "time_matrix": 1e-5,  # The operator for one number of lineages in one panel of time.
    "interpreted_term": 2e-7,  # One term of a cell's sum in the interpreter.
    "table_cell": 2e-9,  # Visiting one cell of a table in floats.
    "table_term": 2.5e-10,  # One term of a cell's sum, in a vector lane.
    "vector_cell": 2.5e-8,  # Visiting a cell that holds 16 numbers,
    "vector_term": 2.2e-9,  # and one term of its sum.
    "row_operation": 1.5e-9,  # Starting one vector operation on a run of cells.
    "interpreted_row_operation": 4e-6,  # The same in the interpreter.
    "interpreted_cell": 6e-6,  # Visiting one cell there.
    "log_rate": 6e-8,  # One entry of a table of merger rates in logarithms.
    "ball_term": 2e-7,  # A product and a sum of two balls,
    "ball_limb": 3e-9,  # and more for each unit of (64-bit words)^1.5.
    "reduced_step": 1e-8,  # Reducing one step modulo one prime,
    "reduced_byte": 2e-11,  # and more for each of its bytes.
    "polynomial_term": 1e-5,  # A product and a sum of two rational functions,
    "polynomial_byte": 2.5e-9,  # and more for each of their bytes.
    "sympy_term": 5e-4,  # Handing one term of a result to sympy.
    # Under Bolthausen–Sznitman: one vertex's chain, and in each panel of time a state, a term, a row, and
    # the matrix for one number of lineages.
    "vertex_chain": 6e-5,
    "panel_state": 1.3e-7,
    "panel_term": 6e-9,
    "panel_row": 6e-8,
    "panel_matrix": 1e-5,
    "dated_listed_move": 1.2e-7,  # Listing one move of a dated sample's states,
    "dated_move": 3.5e-8,  # and following it through one panel of time.
    # Block counting, alleles and simulation.
    "array_step": 1.5e-5,  # One turn of a Python loop around a few array operations.
    "array_term": 2e-9,  # A product and a sum of floats in numpy's own operations,
    "kernel_term": 1.2e-9,  # in a compiled loop,
    "vector_product_term": 4e-10,  # in the product of a vector and a matrix,
    "matrix_product_term": 1e-10,  # and in the product of two matrices.
    "log_term": 8e-9,  # The exponential and the logarithm that a sum of logarithms adds to a term.
    "array_ball_term": 4e-7,  # A term on balls in an array of objects,
    "fraction_term": 2e-6,  # or on fractions,
    "long_product": 2.3e-11,  # and more for each unit of bits^1.5.
    "exact_rate_factor": 2e-8,  # One factor of an exact merger rate.
    "monomial": 3e-7,  # One monomial in a term on rational functions,
    "monomial_bit": 2e-9,  # and more for each bit of its coefficient.
    "interpreted_allele_term": 6e-7,  # A term of an allele kernel in the interpreter.
    "particle_term": 2e-9,  # One merger that a particle of the allele sampler could take.
    "particle_allele": 1.2e-8,  # Weighing, drawing and copying one allele of a particle.
    "simulated_event": 3e-8,  # A merger or a mutation in a compiled simulator.
    "interpreted_simulated_event": 2e-6,  # The same in the interpreter.
    "written_item": 8e-7,  # Putting one number or line of a simulated sample into text,
    "written_letter": 6e-9,  # and one letter of its sequences.
    "tabulated_rate": 5e-6,  # One merger rate for a simulator's tables, computed in balls.
    # The samplers.
    "step_weight": 1.5e-8,  # One entry of a model's table of steps by (n, k).
    "markov_event": 2.5e-8,  # One event of a history from a Markov proposal.
    "variance_move": 6e-8,  # One move of a state graph, in the sum for a Markov proposal's exact variance.
    "interpreted_markov_event": 1e-5,  # The same in the interpreter.
    "clock_event": 8e-8,  # One event of a history from the clock method.
    "hub_step": 4.5e-7,  # One step in one try at a vertex whose children share mixed groups.
    "order_term": 1.5e-10,  # One term of the integral over the times that keep a history's order.
    "reach_cell": 1.3e-8,  # One state of a vertex at one time, in the clock method's table.
    "reach_term": 6e-11,  # One step into such a state.
    "mean_path": 3e-3,  # Fitting the clock method to some histories.
    "metropolis_move": 1.5e-7,  # One proposed change to a genealogy.
    "sampled_point": 5e-4,  # What else it takes to weigh a pool of histories under one more model.
    "dated_event": 2.5e-7,  # One event of a dated history.
    "dated_cell": 2e-8,  # One state of a vertex at one time, in the table for a dated sample.
    "weighed_wait": 1.5e-8,  # One wait of a stored dated history under one model.
    "weighed_event": 1.5e-9,  # One stored event under one model of constant size.
    "weighed_event_in_time": 6e-8,  # The same under a changing size.
    # Fits and ancestries.
    "timed_event": 4e-7,  # Drawing the time of one event of a history, and summarising it.
    "timed_event_in_time": 2e-6,  # The same under a changing size.
    "summarised_node": 5e-6,  # One node of a simulated tree, for the goodness of fit.
    # Alignments.
    "interpreted_regraft": 2e-4,  # A round of the parsimony search, for each unit of leaves² × words.
    "interpreted_node_site": 6e-6,  # Choosing one node's allele at one site.
    # GLASS.
    "simulated_allele": 3e-8,  # One allele of a gene tree. Seeded results depend on this and the next.
    "species_pair": 1e-9,  # One visit to a pair of species or alleles in a kernel.
    "kernel_array": 5e-8,  # Allocating a small array in a kernel.
    "chain_jump": 6e-8,  # Listing one jump of the chain for the exact probability.
    "polynomial_bit": 2e-8,  # One bit of one coefficient in a power of a polynomial of balls.
    # Tables and validation.
    "table_row": 6e-6,  # Spelling and writing one row of a reference table,
    "table_task": 1e-3,  # and starting on one combination of its parameters.
}


class Work:
    """Counts of operations, by the kinds in ``SECONDS_PER``. Work can be added, and multiplied by a number.

    >>> (2 * Work(fresh_byte=1e9) + Work(fresh_byte=2e9)).seconds
    2.0
    """

    def __init__(self, **counts: float) -> None:
        # Floats, since a count in numpy's integers would wrap round to a negative cost.
        self.counts = {kind: count_as_float(count) for kind, count in counts.items()}

    @property
    def seconds(self) -> float:
        """The forecast of wall-clock time on two cores."""
        return sum(count * SECONDS_PER[kind] for kind, count in self.counts.items())

    def __add__(self, other: "Work") -> "Work":
        total = Counter(self.counts)
        total.update(other.counts)
        return Work(**total)

    def __mul__(self, times: float) -> "Work":
        return Work(**{kind: count * count_as_float(times) for kind, count in self.counts.items() if times})

    __rmul__ = __mul__

    def __repr__(self) -> str:
        return f"Work({', '.join(f'{kind}={count:.3g}' for kind, count in self.counts.items())})"


def count_as_float(count: float) -> float:
    """A whole number of any size as a float, which is infinite if it is too large for one."""
    return float(count) if count < 1e300 else math.inf


@dataclass(frozen=True)
class Cost:
    """What a computation needs, estimated before it starts. Sizes past the range of floats are infinite."""

    method: str
    states: float
    memory: float
    """The most bytes that it holds at once."""
    work: Work

    @property
    def seconds(self) -> float:
        return self.work.seconds
