"""One sentence on what a dataset supports: Kingman's coalescent, growth or multiple mergers."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from exactgt.inference.fitting.bootstrap import Bootstrap
from exactgt.inference.fitting.result import Fit

CLEAR_LEAD = 4.0
"""A model this far behind in AIC has considerably less support (Burnham and Anderson 2002, section 2.6)."""
_SIGNIFICANT = 0.05

KINGMAN, GROWTH, MERGERS, BOTH, UNDECIDED = "kingman", "growth", "multiple mergers", "both", "undecided"


class Verdict(NamedTuple):
    supports: str
    """One of kingman, growth, multiple mergers, both and undecided."""
    sentence: str


def has_mergers(fit: Fit) -> bool:
    return not fit.maximum.space.is_kingman


def has_growth(fit: Fit) -> bool:
    return not fit.maximum.space.template.sizes.is_constant


def best_fit(fits: Sequence[Fit], is_wanted: Callable[[Fit], bool]) -> Fit | None:
    return min(filter(is_wanted, fits), key=lambda fit: fit.aic, default=None)


def rivals(fits: Sequence[Fit]) -> tuple[Fit | None, Fit | None]:
    """The best fit with multiple mergers alone, and the best with growth alone."""
    return (
        best_fit(fits, lambda fit: has_mergers(fit) and not has_growth(fit)),
        best_fit(fits, lambda fit: has_growth(fit) and not has_mergers(fit)),
    )


def verdict(fits: Sequence[Fit], tests: Mapping[str, Bootstrap]) -> Verdict:
    """``tests`` holds the bootstraps of the two ``rivals``, each under the name of its null."""
    if not fits[0].data.sites:
        return Verdict(UNDECIDED, "The data have no segregating sites, so they cannot tell the models apart.")
    if not all(fit.reliable for fit in fits):
        return Verdict(
            UNDECIDED, "Some fits are unreliable, so this comparison cannot tell the models apart."
        )
    supports, clause = _by_aic(fits)
    if supports != KINGMAN and tests and all(1 / (1 + len(t.ratios)) <= _SIGNIFICANT for t in tests.values()):
        supports, clause = _by_bootstrap(fits, tests)
    return Verdict(supports, f"{clause}{'; but no model fits them well' * fits_nothing(fits)}.")


def fits_nothing(fits: Sequence[Fit]) -> bool:
    return all(fit.goodness and fit.goodness.is_poor for fit in fits)


def _by_aic(fits: Sequence[Fit]) -> tuple[str, str]:
    """The data need a feature if the best model without it is clearly behind the best of all."""
    best = min(fits, key=lambda fit: fit.aic)
    plain = best_fit(fits, lambda fit: not has_mergers(fit) and not has_growth(fit))
    no_mergers = best_fit(fits, lambda fit: not has_mergers(fit))
    no_growth = best_fit(fits, lambda fit: not has_growth(fit))

    def lead(other: Fit | None) -> float:
        return math.inf if other is None else other.aic - best.aic

    def leads(lacks: Callable[[Fit], bool]) -> str:
        others = sorted(filter(lacks, fits), key=lead)
        return f"in AIC, {best.family} leads " + " and ".join(f"{f.family} by {lead(f):.1f}" for f in others)

    if lead(plain) < CLEAR_LEAD:
        return KINGMAN, "The data give no clear reason to leave Kingman's coalescent at a constant size"
    mergers_alone, growth_alone = rivals(fits)
    if not (no_mergers and no_growth and mergers_alone and growth_alone):
        missing = "growth alone" if mergers_alone else "multiple mergers alone"
        doubt = f"with no model of {missing} the data cannot tell why"
        return UNDECIDED, f"{best.family} has the best AIC, but {doubt}"
    needs_mergers, needs_growth = lead(no_mergers) >= CLEAR_LEAD, lead(no_growth) >= CLEAR_LEAD
    if needs_mergers and needs_growth:
        of_others = leads(lambda fit: has_mergers(fit) != has_growth(fit))
        return BOTH, f"The data support multiple mergers and growth together: {of_others}"
    if needs_mergers:
        return (
            MERGERS,
            f"The data support multiple mergers over growth: {leads(lambda f: not has_mergers(f))}",
        )
    if needs_growth:
        return GROWTH, f"The data support growth over multiple mergers: {leads(lambda f: not has_growth(f))}"
    rejected = "reject Kingman's coalescent at a constant size, but " * (plain is not None)
    return UNDECIDED, f"The data {rejected}cannot tell growth from multiple mergers"


def _by_bootstrap(fits: Sequence[Fit], tests: Mapping[str, Bootstrap]) -> tuple[str, str]:
    mergers, growth = (tests[fit.family] for fit in rivals(fits) if fit)
    values = f"bootstrap p {growth.p_text} for growth, and p {mergers.p_text} for multiple mergers"
    supports, clause = {
        (True, False): (MERGERS, "support multiple mergers over growth"),
        (False, True): (GROWTH, "support growth over multiple mergers"),
        (True, True): (BOTH, "reject growth alone, and multiple mergers alone"),
        (False, False): (UNDECIDED, "cannot tell growth from multiple mergers"),
    }[growth.p_value <= _SIGNIFICANT, mergers.p_value <= _SIGNIFICANT]
    return supports, f"The data {clause}: {values}"
