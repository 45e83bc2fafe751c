"""What a reader of a fit must be told."""

import math
from collections.abc import Iterator

from exactgt.inference.fitting.bootstrap import Bootstrap
from exactgt.inference.fitting.maximising import Maximum


def notes_on(best: Maximum, null: Maximum | None, bootstrap: Bootstrap | None) -> list[str]:
    return [*_on_reliability(best, null, bootstrap), *_on_the_maximum(best)]


def _on_reliability(best: Maximum, null: Maximum | None, bootstrap: Bootstrap | None) -> Iterator[str]:
    cause = "the sampler's weights are too uneven for any Monte Carlo error to be claimed"
    if best.standard_error is None:
        yield f"This fit is unreliable: {cause}. Try a smaller --target-se, or a subsample."
    if null and null.standard_error is None:
        yield f"The fit of Kingman's coalescent, and so the likelihood ratio, is unreliable: {cause}."
    if bootstrap and (failed := bootstrap.ratios.count(None)):
        yield f"{failed} bootstrap replicates were unreliable. They count as extreme in the p-value."


def _on_the_maximum(best: Maximum) -> Iterator[str]:
    family, name, value = best.family, best.family.parameter, best.parameter.value
    if not best.rate.value:
        unknown = f", and {name} cannot be estimated" if name else ""
        yield f"There are no segregating sites, so the maximum is on the boundary theta = 0{unknown}."
    if name is None or value is None:
        return
    if value in (family.low, family.high):
        meaning = ", which is Kingman's coalescent" if family.at(value).is_kingman else ""
        yield f"The maximum is on the boundary {name} = {value:g}{meaning}."
    if best.parameter.interval == (family.low, family.high) and best.pieces == 1:
        yield f"The data rule out no value of {name}."
    if name == "alpha" and value < 1:
        yield "Schweinsberg's population model gives only 1 <= alpha <= 2; --bounds 1:2 keeps to that range."
    for peak in best.rival_peaks:
        yield (
            f"Another peak is at {name} = {peak.value:.3g} and theta = {2 * math.exp(peak.log_rate):.3g}, "
            f"lower by {best.log_likelihood - peak.height:.2g}."
        )
    if best.pieces > 1:
        yield f"The confidence region has {best.pieces} separate parts, and the intervals span them all."
