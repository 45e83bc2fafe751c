"""A fitted model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from exactgt.coalescent import Coalescent
from exactgt.coalescent.model import Model
from exactgt.errors import InputError
from exactgt.genetree.descriptions import sample_notes, sample_record, sample_text
from exactgt.inference.dataset import Dataset
from exactgt.inference.fitting import notes, profiles
from exactgt.inference.fitting.ancestor import Ancestor
from exactgt.inference.fitting.axes import SEARCH_LIMIT
from exactgt.inference.fitting.bootstrap import Bootstrap, likelihood_ratio
from exactgt.inference.fitting.forecast import Scope
from exactgt.inference.fitting.goodness import Goodness
from exactgt.inference.fitting.maximum import Maximum, ParameterEstimate
from exactgt.inference.fitting.objective import Objective
from exactgt.inference.fitting.search import SPARE_SECONDS, Search
from exactgt.inference.surfaces.ranges import axis_values
from exactgt.inference.surfaces.result import Surface
from exactgt.inference.surfaces.surface import surface_on
from exactgt.report import EXACT, Columns, Fields, Report, Result, interval_text
from exactgt.runtime.choices import choose

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_SURFACE_SE = 0.05


@dataclass(frozen=True, repr=False)
class Fit(Result):
    """Each estimate is also an attribute by its own name, such as ``alpha``, ``growth`` or ``theta``."""

    maximum: Maximum
    _null: Maximum | None
    _search: Search
    seed: int | None
    """None if none was given and nothing was random."""
    alternatives: tuple[Mapping[str, float], ...] = ()
    """The estimates on other genetrees that are equally parsimonious."""
    goodness: Goodness | None = None
    bootstrap: Bootstrap | None = None
    ancestor: Ancestor | None = None
    """For one locus with ages in years or generations, unless its dates carry no signal."""

    @property
    def data(self) -> Dataset:
        return self._search.data

    @property
    def confidence(self) -> float:
        return self._search.confidence

    @property
    def level(self) -> float:
        """The log-likelihood at which the intervals end."""
        return self.log_likelihood - self.maximum.drop

    @property
    def family(self) -> str:
        return self.maximum.space.name

    @property
    def fitted(self) -> Model:
        """The fitted model, with its θ."""
        return self.maximum.model

    @property
    def model(self) -> Coalescent | Model:
        """The fitted measure, or under a size history a model of both. It leaves θ out."""
        return self.fitted.without_rate

    @property
    def parameter(self) -> str | None:
        """The first free parameter besides θ."""
        return next(iter(self.maximum.space.ranges), None)

    @property
    def estimates(self) -> dict[str, ParameterEstimate]:
        """The free parameters and what follows from θ, each with its interval and Monte Carlo errors."""
        theta, length = self.maximum.estimates["theta"], self.data.length
        per_site = {"theta_per_site": theta.times(1 / length)} if length else {}
        return {**self.maximum.estimates, "rate": theta.times(0.5), **per_site}

    @property
    def intervals(self) -> dict[str, tuple[float, float]]:
        return {name: estimate.interval for name, estimate in self.estimates.items()}

    @property
    def theta(self) -> float:
        return self.maximum.values["theta"] or 0.0

    @property
    def rate(self) -> float:
        return self.theta / 2

    @property
    def theta_per_site(self) -> float | None:
        return self.theta / self.data.length if self.data.length else None

    @property
    def clock_rate(self) -> float | None:
        """Substitutions a site a year, as given or estimated. None if the data do not tell it."""
        clock = self.fitted.clock
        return clock.rate if clock and clock.length and not self.maximum.lacks_signal else None

    @property
    def log_likelihood(self) -> float:
        return self.maximum.log_likelihood.estimate

    @property
    def standard_error(self) -> float | None:
        """The log-likelihood's Monte Carlo error: 0 when exact, and None when it is not reliable."""
        return self.maximum.log_likelihood.error

    @property
    def aic(self) -> float:
        return 2 * len(self.maximum.estimates) - 2 * self.log_likelihood

    @property
    def reliable(self) -> bool:
        return all(each.log_likelihood.reliable for each in (self.maximum, self._null) if each)

    @property
    def method(self) -> str:
        return self.maximum.log_likelihood.method

    @property
    def on_boundary(self) -> bool:
        values, ranges = self.maximum.values, self.maximum.space.ranges.items()
        return not self.theta or any(
            values[name] in (span.low, span.high, SEARCH_LIMIT) for name, span in ranges
        )

    @property
    def kingman(self) -> "Fit | None":
        """The fit of Kingman's coalescent that this one is set against."""
        return type(self)(self._null, None, self._search, self.seed) if self._null else None

    @property
    def likelihood_ratio(self) -> float | None:
        """2ΔlogL, twice the lead of the log-likelihood over that of ``kingman``."""
        return likelihood_ratio(self.maximum, self._null) if self._null else None

    @property
    def p_value(self) -> float | None:
        return self.bootstrap.p_value if self.bootstrap else None

    @property
    def notes(self) -> list[str]:
        return [
            *sample_notes(self.data.trees),
            *notes.on_the_clock(self.maximum, self.data.trees),
            *notes.on_other_genetrees(self.maximum, self.alternatives),
            *self.maximum.space.template.notes,
            *notes.on_reliability(self.maximum, self._null),
            *(self.bootstrap.notes if self.bootstrap else ()),
            *notes.on_goodness(self.goodness),
            *notes.on_the_maximum(self.maximum),
            *notes.on_the_test(self.maximum, self._null, self.bootstrap),
        ]

    def __getattr__(self, name: str) -> float | None:
        if "maximum" not in vars(self) or name not in self.maximum.estimates:
            raise AttributeError(f"this fit has no attribute {name!r}")
        return self.maximum.values[name]

    def __repr__(self) -> str:
        numbers = f"theta={self.theta:.6g}, log_likelihood={self.log_likelihood:.6g}"
        return f"Fit({self.model}, {numbers}, {self.method}{'' if self.reliable else ', unreliable'})"

    def numbers(self) -> dict[str, Any]:
        """The JSON keys of the maximum itself."""
        estimates = (self.estimates | (self.ancestor.estimates if self.ancestor else {})).items()
        of_dates = {
            "clock_rate": self.clock_rate,
            "temporal_signal": not self.maximum.lacks_signal if self.maximum.space.free_clock else None,
            "ancestor_age": None,
            "ancestor_date": None,
        }
        return {
            **self.fitted.record,
            "family": self.family,
            "theta_per_site": None,
            **(of_dates if self.fitted.clock else {}),
            **{name: estimate.value for name, estimate in estimates},
            "log_likelihood": self.log_likelihood,
            "standard_error": self.standard_error,
            "aic": self.aic,
            "method": self.method,
            "intervals": {name: list(estimate.interval) for name, estimate in estimates},
            "monte_carlo_errors": {name: estimate.error for name, estimate in estimates},
            "interval_errors": {name: e.interval_errors and list(e.interval_errors) for name, e in estimates},
            "on_boundary": self.on_boundary,
        }

    def report(self) -> Report:
        null, ratio = self.kingman, self.likelihood_ratio
        record = sample_record(self.data.trees) | {
            **self.numbers(),
            "confidence": self.confidence,
            "reliable": self.reliable,
            "kingman": null and null.numbers(),
            "likelihood_ratio": ratio,
            "p_value": self.p_value,
            "bootstrap": self.bootstrap and self.bootstrap.to_dict(),
            "goodness_of_fit": self.goodness and self.goodness.to_dict(),
            "alternative_fits": [dict(values) for values in self.alternatives],
            "convention": self.data.convention,
            "seed": self.seed,
        }
        fields: dict[str, Any] = {
            "common ancestor": self.ancestor,
            "log-likelihood": self.maximum.log_likelihood.text(8),
            "model": self.family,
            "method": self.method,
            "sample": sample_text(self.data.trees),
        }
        if null:
            fields |= {null.family: null._summary(), "2ΔlogL": f"{ratio:.4g}, against {null.family}"}
        fields |= {"seed": self.seed, "p-value": self.bootstrap}
        blocks = self._table(), self.goodness.table() if self.goodness else None, Fields(fields)
        return Report(self.notes, record, blocks)

    def profile(self, name: str, values: Any) -> np.ndarray:
        """The log-likelihood at each value of one parameter, maximised over the others.

        The climbs go outwards from the fit, so they follow its ridge. An unreliable value is NaN.
        """
        name = choose("parameter", name, list(self.maximum.estimates))
        wanted, span = axis_values(values, name).tolist(), self.maximum.space.ranges.get(name)
        if self.maximum.top is None:
            raise InputError("a sample with no segregating sites has no profile; its maximum is at theta = 0")
        if not all(span.low <= value <= span.high if span else value > 0 for value in wanted):
            raise InputError(f"the profile of {name} needs values in the range that was searched")
        return profiles.profile(self.objective(), self.maximum.top, name, wanted)

    def surface(self, points: int | None = None) -> Surface:
        """The likelihood on a grid around the confidence region: 17 points a side, or 7 for three sides."""
        points = points or (17 if len(self.maximum.estimates) < 3 else 7)
        objective, space = self.objective(), self.maximum.space
        axes = {
            name: profiles.window(self.maximum, objective, name, points) for name in self.maximum.estimates
        }
        rates = axes.pop("theta") / 2
        return surface_on(
            self.data, space, axes, rates, self._search.chooser, _SURFACE_SE, random_seed=self.seed
        )

    def plot(self, path: str | Path | None = None, *, ax: "Axes | Sequence[Axes] | None" = None) -> "Figure":
        """Draw the likelihood around the fit, beside Kingman's. One ``ax`` gets only the panel with θ."""
        from exactgt.plot.fits import fit_figure

        return fit_figure(self, path, ax)

    def objective(self) -> Objective:
        """The function that was maximised. A fit that has been pickled builds it again."""
        return self.maximum.objective or self._search.objective(
            self.maximum.space, self.seed or 0, Scope.INTERVALS, SPARE_SECONDS
        )

    def _table(self) -> Columns:
        is_exact = self.method == EXACT
        header = ["parameter", "estimate", f"{100 * self.confidence:g}% interval"]
        titles = {"rate": "rate (θ/2)"} if self.fitted.clock else {}  # It is not to be taken for the clock's.
        rows = [
            [titles.get(name, name), _number(each.value, 6 if is_exact else 4), interval_text(*each.interval)]
            + ([] if is_exact else [_number(each.error, 2)])
            for name, each in self.estimates.items()
        ]
        return Columns(header if is_exact else [*header, "Monte Carlo error"], rows)

    def _summary(self) -> str:
        digits = 6 if self.method == EXACT else 4
        values = ", ".join(
            f"{name} = {_number(value, digits)}" for name, value in self.maximum.values.items()
        )
        return f"{values}, log-likelihood {self.maximum.log_likelihood.text(8)}, {self.method}"


def _number(value: float | None, digits: int) -> str:
    return "unknown" if value is None else f"{value:.{digits}g}"
