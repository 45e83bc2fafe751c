"""The result of an estimate."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from exactgt.arithmetic import Parameter, from_log, value_text
from exactgt.coalescent import Coalescent
from exactgt.montecarlo.driving import Point

_DIGITS = 6


@dataclass(frozen=True, repr=False)
class Estimate:
    """A Monte Carlo estimate of a likelihood. The estimate of the probability itself is unbiased."""

    log_likelihood: float
    standard_error: float | None
    """Of the log. None when the weights are degenerate, and 0 when the answer needs no histories."""
    effective_sample_size: float
    """With several loci, the smallest."""
    samples: int
    tail_shape: float
    """The Pareto shape of the largest weights; with several loci, the heaviest."""
    method: str
    seed: int
    convention: str
    point: Point
    driving: tuple[Point, ...]
    n: int
    sites: int
    rooted: bool
    notes: tuple[str, ...] = ()
    parts: tuple["Estimate", ...] = ()

    @classmethod
    def joint(cls, loci: Sequence["Estimate"]) -> "Estimate":
        """The product over independent loci."""
        if len(loci) == 1:
            return loci[0]
        errors = [locus.standard_error for locus in loci if locus.standard_error is not None]
        impossible = any(locus.reliable and locus.log_likelihood == -math.inf for locus in loci)
        return replace(
            loci[0],
            log_likelihood=sum(locus.log_likelihood for locus in loci),
            standard_error=0.0 if impossible else math.hypot(*errors) if len(errors) == len(loci) else None,
            effective_sample_size=min(
                (locus.effective_sample_size for locus in loci if locus.samples), default=0.0
            ),
            samples=sum(locus.samples for locus in loci),
            tail_shape=max(locus.tail_shape for locus in loci),
            n=sum(locus.n for locus in loci),
            sites=sum(locus.sites for locus in loci),
            rooted=all(locus.rooted for locus in loci),
            notes=tuple(f"locus {i}: {note}" for i, locus in enumerate(loci, 1) for note in locus.notes),
            parts=tuple(loci),
        )

    @property
    def loci(self) -> tuple["Estimate", ...]:
        return self.parts or (self,)

    @property
    def model(self) -> Coalescent:
        return self.point.model

    @property
    def rate(self) -> Parameter:
        return self.point.rate

    @property
    def theta(self) -> Parameter:
        return 2 * self.rate

    @property
    def reliable(self) -> bool:
        """False when the weights are degenerate. The estimate is then most likely too low."""
        return self.standard_error is not None

    @property
    def probability(self) -> Any:
        """A float, or an mpmath number past the range of floats."""
        return from_log(self.log_likelihood)

    def to_dict(self) -> dict[str, Any]:
        probability = self.probability
        record = {
            "log_likelihood": self.log_likelihood,
            "standard_error": self.standard_error,
            "reliable": self.reliable,
            "effective_sample_size": self.effective_sample_size,
            "samples": self.samples,
            "tail_shape": self.tail_shape if math.isfinite(self.tail_shape) else None,
            "probability": f"{probability:.{_DIGITS}g}"
            if isinstance(probability, float)
            else value_text(probability, _DIGITS),
            "convention": self.convention,
            "method": self.method,
            "seed": self.seed,
            **self.point.to_dict(),
            "driving": [point.to_dict() for point in self.driving],
            "n": self.n,
            "sites": self.sites,
            "rooted": self.rooted,
            "notes": list(self.notes),
        }
        return record | ({"loci": [locus.to_dict() for locus in self.parts]} if self.parts else {})

    def __repr__(self) -> str:
        error = f"± {self.standard_error:.2g}" if self.reliable else "(not reliable)"
        return f"<Estimate: log-likelihood {self.log_likelihood:.4f} {error}, {self.samples:,} histories>"
