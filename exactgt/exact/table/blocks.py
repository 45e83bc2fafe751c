"""Filling a table some numbers of lineages at a time, so that the n² steps are never all in memory.

A state needs only states with no more lineages, so the blocks go upwards. The table must keep every row.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

import numpy as np

from exactgt.coalescent import Coalescent
from exactgt.coalescent.steps import MOST_RATES, lineage_blocks, log_event_rates, log_step_weights, rate_count
from exactgt.coalescent.timing import TimeGrid, TimePanel, Timing
from exactgt.exact.table.floats import Killing, log_of_wide, wide_weights
from exactgt.exact.table.operations import Weights
from exactgt.exact.table.product_table import Filling, ProductTable

# If steps and values both lie within e to this power, in either direction, no product leaves the floats.
_LOG_RANGE = 300.0


def needs_blocks(measure: Coalescent, n: int) -> bool:
    """Whether the steps for n lineages are too many to hold at once."""
    return rate_count(measure, n) > MOST_RATES and not measure.is_kingman


def weights_by_block(
    weights_of: Callable[[int, int], Weights],
    timing: Timing,
    most_steps: float,
    panels: Sequence[TimePanel] = (),
) -> Iterator[Weights]:
    """Yield ``weights_of(fewest, most)`` for each block, and under a changing size for each panel in turn."""
    if not panels:
        yield from (weights_of(*block) for block in lineage_blocks(timing.measure, timing.n, most_steps))
    latest = lru_cache(1)(weights_of)
    for panel in panels:
        for fewest, most in lineage_blocks(timing.measure, timing.n, most_steps):
            if fewest > panel.lineages:
                break
            # A step takes a number for each point of the panel, so the block is handed on in slices.
            height = math.ceil(min(most_steps / (len(panel.speeds) * most), most + 1))
            for first in range(fewest, min(most, panel.lineages) + 1, height):
                steps = latest(fewest, most).steps[first - fewest :][:height]
                part = latest(fewest, most)._replace(steps=steps, fewest=first)
                yield part.in_panel(panel.speeds, panel.operators)


def in_blocks(
    table: ProductTable,
    timing: Timing,
    killing: Killing,
    grid: TimeGrid | None = None,
    most_steps: float = MOST_RATES,
) -> np.ndarray:
    """log p0 of each sample, in plain floats if they are safe and otherwise in wide ones."""
    log_speed = 0.0 if grid is None else float(abs(np.log(grid.speeds)).max())

    def plain_weights(logs: np.ndarray) -> Weights:
        # If a step is out of range then no value counts as safe, which ends the fill at once.
        extent = max(-logs.min(where=logs > -math.inf, initial=0), logs.max()) + log_speed
        reach = _LOG_RANGE if extent < _LOG_RANGE else -_LOG_RANGE
        return Weights(np.exp(logs), np.array([0.0, 1.0]), np.exp([-reach, reach]))

    def all_weights(convert: Callable[[np.ndarray], Weights], rates: np.ndarray | float) -> Iterator[Weights]:
        def weights_of(fewest: int, most: int) -> Weights:
            if grid is None:
                logs = log_step_weights(timing.measure, timing.rate, most, rates, fewest)
            else:
                logs = log_event_rates(timing.measure, timing.rate, most, fewest)
            return convert(logs)._replace(fewest=fewest)

        panels = () if grid is None else (grid.killed(rates) if np.any(rates) else grid).panels
        return weights_by_block(weights_of, timing, most_steps, panels)

    def fill(convert: Callable[[np.ndarray], Weights]) -> np.ndarray | None:
        killed = all_weights(convert, killing.rates)
        fillings: Iterator[Filling] = map(Filling, killed)
        if killing.from_sites:
            pairs = zip(all_weights(convert, 0.0), killed, strict=True)
            fillings = (Filling(*pair, killing.from_sites) for pair in pairs)
        return table.fill(fillings, True, () if grid is None else grid.lineages.tolist())

    with np.errstate(all="ignore"):
        values = fill(plain_weights)
        return log_of_wide(fill(wide_weights)) if values is None else np.log(values)
