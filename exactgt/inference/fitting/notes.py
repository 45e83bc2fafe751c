"""What a reader of a fit must be told."""

import math
from collections.abc import Iterator, Mapping, Sequence

from exactgt.genetree import AnyGenetree
from exactgt.inference.fitting.axes import SEARCH_LIMIT
from exactgt.inference.fitting.bootstrap import Bootstrap, likelihood_ratio
from exactgt.inference.fitting.goodness import Goodness
from exactgt.inference.fitting.maximum import Maximum

_REJECTING_RATIO = 2.71
"""The 5% point of 2ΔlogL for one parameter whose null value is on a boundary."""
_CLEAR_PULL = 1.96
"""The 5% point of the test of a given clock rate."""
_UNEVEN = "the sampler's weights are too uneven for any Monte Carlo error to be claimed"


def on_reliability(best: Maximum, null: Maximum | None) -> Iterator[str]:
    if not best.log_likelihood.reliable:
        yield f"This fit is unreliable: {_UNEVEN}. Try a smaller --target-se, or a subsample."
    if null and not null.log_likelihood.reliable:
        yield f"The fit of Kingman's coalescent, and so 2ΔlogL, is unreliable: {_UNEVEN}."


def on_other_genetrees(best: Maximum, others: Sequence[Mapping[str, float]]) -> Iterator[str]:
    if others:
        spans = {
            name: [value or 0.0, *(each[name] for each in others)]
            for name, value in best.values.items()
            if name not in best.unreported
        }
        moves = ", and ".join(
            f"{name} from {min(span):.3g} to {max(span):.3g}" for name, span in spans.items()
        )
        yield f"Over {len(others) + 1} equally parsimonious genetrees, the estimates move: {moves}."


def on_goodness(goodness: Goodness | None) -> Iterator[str]:
    if goodness and goodness.is_poor:
        yield f"The model fits poorly. It does not reproduce these: {goodness.misfits}."


def on_the_maximum(best: Maximum) -> Iterator[str]:
    if not best.values["theta"]:
        unknown = f", and {' and '.join(best.space.ranges)} cannot be estimated" if best.space.ranges else ""
        yield f"There are no segregating sites, so the maximum is on the boundary theta = 0{unknown}."
        return
    for name in best.space.ranges:
        if name != best.space.free_clock:
            yield from _on_a_parameter(best, name)
    yield from on_the_search(best)


def on_the_clock(best: Maximum, trees: Sequence[AnyGenetree]) -> Iterator[str]:
    if not (clock := best.space.template.clock):
        return
    period = next(tree.ages.unit for tree in trees if tree.ages).removesuffix("s")
    if clock.rate:
        yield f"The clock rate is taken as known: {clock.rate:g} substitutions a site a {period}."
    elif clock.length:
        yield f"The clock rate counts substitutions a site a {period}, on {clock.length:,.10g} bases."
    else:
        yield (
            f"The number of bases is unknown, so the clock rate counts substitutions a {period} in the whole "
            "locus; --length gives it for each site."
        )
    if best.lacks_signal:
        yield (
            "The dates carry no signal: the interval of the clock rate includes 0. So no rate and no date is "
            "given. --clock-rate takes a rate from elsewhere."
        )
    if abs(best.clock_pull) > _CLEAR_PULL:
        yield (
            f"The dates point to a {'faster' if best.clock_pull > 0 else 'slower'} clock than the one given. "
            "Leave out --clock-rate to estimate it."
        )


def on_the_search(best: Maximum) -> Iterator[str]:
    for name in (name for name in best.space.ranges if best.values[name] == SEARCH_LIMIT):
        yield (
            f"The likelihood still rises at {name} = {SEARCH_LIMIT:g}, where the search ends. So only the "
            f"lower ends of {name} and theta mean anything."
        )
    for values, fall in best.rival_peaks:
        place = " and ".join(
            f"{name} = {value:.3g}" for name, value in values.items() if name not in best.unreported
        )
        yield f"Another peak is at {place}, lower by {fall:.2g}."
    if best.pieces > 1:
        yield f"The confidence region has {best.pieces} separate parts, and the intervals span them all."


def _on_a_parameter(best: Maximum, name: str) -> Iterator[str]:
    span, value, interval = best.space.ranges[name], best.values[name] or 0.0, best.estimates[name].interval
    if value in (span.low, span.high):
        if name in best.model.sizes.ranges:
            meaning = ", which is a constant size" * best.model.sizes.is_constant
        else:
            meaning = ", which is Kingman's coalescent" * best.model.measure.is_kingman
        yield f"The maximum is on the boundary {name} = {value:g}{meaning}."
    if interval == (span.low, span.high) and best.pieces == 1:
        yield f"The data rule out no value of {name}."
    elif interval[1] == math.inf and value < SEARCH_LIMIT:
        yield f"The data set no upper end to {name}, nor to theta, which rises with it."
    if name == "alpha" and value < 1:
        yield "Schweinsberg's population model gives only 1 <= alpha <= 2; --bounds 1:2 keeps to that range."


def on_the_test(best: Maximum, null: Maximum | None, bootstrap: Bootstrap | None) -> Iterator[str]:
    """Growth and multiple mergers both make star-like trees, so a test of one cannot tell which it is."""
    if null is None or null.space.template.sizes.free:
        return
    if (bootstrap and bootstrap.p_value <= 0.05) or likelihood_ratio(best, null) > _REJECTING_RATIO:
        sizes = "at a constant size" if null.model.sizes.is_constant else "with these sizes"
        yield (
            f"Kingman's coalescent {sizes} fits these data less well. That does not show the cause: growth "
            "and multiple mergers both make star-like trees. `exactgt compare` weighs one against the other."
        )
