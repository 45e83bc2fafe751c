"""An exact probability, with what it is the probability of."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from exactgt.arithmetic import (
    DEFAULT_DIGITS,
    Parameter,
    from_log,
    is_symbolic,
    latex,
    log_of,
    value_text,
)
from exactgt.coalescent import Coalescent
from exactgt.exact.planning import Question
from exactgt.genetree import AnyGenetree, Genetree


@dataclass(frozen=True)
class Likelihood:
    log_likelihood: float | None
    """The natural log; −inf for a sample that the model cannot produce, and None while symbols remain."""
    probability: Any = field(repr=False)
    """A float (an mpmath number outside the range of floats), Fraction, mpmath number or sympy expression."""
    convention: str
    method: str
    arithmetic: str
    digits: int | None = field(repr=False)
    model: Coalescent
    rate: Parameter
    n: int
    sites: int
    rooted: bool
    loci: tuple["Likelihood", ...] = field(default=(), repr=False)
    """Each locus alone. ``n`` and ``sites`` are sums over them."""

    @classmethod
    def of(
        cls, value: Any, asked: Question, convention: str, method: str, trees: Sequence[AnyGenetree]
    ) -> "Likelihood":
        """``value`` is the probability, or in float arithmetic its log."""
        in_logs = asked.arithmetic == "float"
        return cls(
            log_likelihood=value if in_logs else log_of(value),
            probability=from_log(value) if in_logs else value,
            convention=convention,
            method=method,
            arithmetic=asked.arithmetic,
            digits=asked.digits or DEFAULT_DIGITS if asked.arithmetic == "mp" else None,
            model=asked.model,
            rate=asked.rate,
            n=sum(tree.n for tree in trees),
            sites=sum(tree.sites for tree in trees),
            rooted=all(isinstance(tree, Genetree) for tree in trees),
        )

    @property
    def theta(self) -> Parameter:
        return 2 * self.rate

    def latex(self) -> str:
        return latex(self.probability, self.digits or 12)

    def to_dict(self) -> dict[str, Any]:
        return {
            "log_likelihood": self.log_likelihood,
            "probability": value_text(self.probability, self.digits or 12),
            "convention": self.convention,
            "method": self.method,
            "arithmetic": self.arithmetic,
            "model": str(self.model),
            "theta": str(self.theta) if is_symbolic(self.rate) else float(self.theta),
            "rate": str(self.rate) if is_symbolic(self.rate) else float(self.rate),
            "n": self.n,
            "sites": self.sites,
            "rooted": self.rooted,
        }
