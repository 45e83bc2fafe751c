"""A fitted model."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from exactgt.coalescent import Coalescent, Kingman
from exactgt.inference.dataset import Dataset
from exactgt.inference.engines import SAMPLED, Engines
from exactgt.inference.fitting.bootstrap import Bootstrap, likelihood_ratio
from exactgt.inference.fitting.maximising import Estimate, Maximum
from exactgt.inference.fitting.notes import notes_on
from exactgt.inference.surfaces.result import Surface
from exactgt.inference.surfaces.surface import surface

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SHOWN_FALL = 6.0
_PICTURE_SE = 0.05


@dataclass(frozen=True, repr=False)
class Fit:
    """The family's parameter is also an attribute by its own name: ``alpha``, ``psi`` or ``sweeps``."""

    _best: Maximum
    _null: Maximum | None
    bootstrap: Bootstrap | None
    confidence: float
    seed: int | None
    """None if none was given and nothing was random."""
    data: Dataset
    _engines: Engines

    @property
    def model(self) -> Coalescent:
        """The fitted model. With no segregating sites a whole family ties, and this is Kingman's."""
        family, value = self._best.family, self._best.parameter.value
        return Kingman() if family.parameter and value is None else family.at(value or 0.0)

    @property
    def parameter(self) -> str | None:
        return self._best.family.parameter

    @property
    def estimates(self) -> dict[str, Estimate]:
        """The family's parameter, theta and rate, each with its interval and Monte Carlo errors."""
        rates = {"theta": self._best.rate.times(2), "rate": self._best.rate}
        return ({self.parameter: self._best.parameter} if self.parameter else {}) | rates

    @property
    def intervals(self) -> dict[str, tuple[float, float]]:
        return {name: estimate.interval for name, estimate in self.estimates.items()}

    @property
    def rate(self) -> float:
        return self._best.rate.value or 0.0

    @property
    def theta(self) -> float:
        return 2 * self.rate

    @property
    def log_likelihood(self) -> float:
        return self._best.log_likelihood

    @property
    def standard_error(self) -> float | None:
        """Of the log-likelihood: 0 when exact, and None when the sampler was not reliable."""
        return self._best.standard_error

    @property
    def reliable(self) -> bool:
        return all(each.standard_error is not None for each in (self._best, self._null) if each)

    @property
    def method(self) -> str:
        return self._best.method

    @property
    def on_boundary(self) -> bool:
        family = self._best.family
        return not self.rate or bool(
            self.parameter and self._best.parameter.value in (family.low, family.high)
        )

    @property
    def kingman(self) -> "Fit | None":
        """The fit of Kingman's coalescent to the same data, unless this is it."""
        return replace(self, _best=self._null, _null=None, bootstrap=None) if self._null else None

    @property
    def likelihood_ratio(self) -> float | None:
        """Twice the lead of the log-likelihood over that of Kingman's coalescent."""
        if self._null is None:
            return None
        return likelihood_ratio(self._best.family, self.log_likelihood, self._null.log_likelihood)

    @property
    def p_value(self) -> float | None:
        return self.bootstrap.p_value if self.bootstrap else None

    @property
    def notes(self) -> list[str]:
        return notes_on(self._best, self._null, self.bootstrap)

    def __getattr__(self, name: str) -> float | None:
        if name.startswith("_") or name != self.parameter:
            raise AttributeError(f"this fit has no attribute {name!r}")
        return self._best.parameter.value

    def __repr__(self) -> str:
        numbers = f"theta={self.theta:.6g}, log_likelihood={self.log_likelihood:.6g}"
        return f"Fit({self.model}, {numbers}, {self.method}{'' if self.reliable else ', unreliable'})"

    def to_dict(self) -> dict[str, Any]:
        return {
            "model": str(self.model),
            "family": self._best.family.name,
            **self._numbers(),
            "confidence": self.confidence,
            "on_boundary": self.on_boundary,
            "reliable": self.reliable,
            "kingman": self.kingman and self.kingman._numbers(),
            "likelihood_ratio": self.likelihood_ratio,
            "p_value": self.p_value,
            "bootstrap": self.bootstrap and self.bootstrap.to_dict(),
            **self.data.to_dict(),
            "seed": self.seed,
            "notes": self.notes,
        }

    def surface(self, points: int = 17) -> Surface:
        """Compute the likelihood on a grid around the confidence region, with this many points a side."""
        family, engines = self._best.family, self._engines
        values, rates = self._window()
        axis: dict[str, Any] = {self.parameter: np.linspace(*values, points)} if self.parameter else {}
        return surface(
            self.data.trees,
            family,
            rate=np.geomspace(*rates, points) if self.rate else np.linspace(*rates, points),
            method=engines.sampler if engines.method == SAMPLED else engines.method,
            target_se=_PICTURE_SE,
            convention=self.data.convention,
            random_seed=self.seed,
            max_memory=engines.limits.memory,
            max_time=engines.limits.seconds,
            **axis,
        )

    def plot(self, path: str | Path | None = None) -> "Figure":
        """Draw the likelihood around the fit, with its maximum, confidence contours and profile."""
        from exactgt.plot.surfaces import fit_figure

        return fit_figure(self, path)

    def _numbers(self) -> dict[str, Any]:
        estimates = self.estimates.items()
        return {name: estimate.value for name, estimate in estimates} | {
            "log_likelihood": self.log_likelihood,
            "standard_error": self.standard_error,
            "method": self.method,
            "intervals": {name: list(estimate.interval) for name, estimate in estimates},
            "monte_carlo_errors": {name: estimate.error for name, estimate in estimates},
            "interval_errors": {name: e.interval_errors and list(e.interval_errors) for name, e in estimates},
        }

    def _window(self) -> tuple[tuple[float, float], tuple[float, float]]:
        """The ranges of the parameter and the rate that hold the ridge to a little below the contours."""
        best, family = self._best, self._best.family
        (low, high), (slowest, fastest) = best.parameter.interval, best.rate.interval
        if not self.rate:
            return (low, high), (0.0, 2 * fastest)
        margin, least = (high - low) / 2, self.log_likelihood - _SHOWN_FALL
        shown = [low - margin, high + margin, *(row.value for row in best.ridge if row.height > least)]
        stretch = math.sqrt(fastest / slowest) ** 0.8
        return (max(min(shown), family.low), min(max(shown), family.high)), (
            slowest / stretch,
            fastest * stretch,
        )
