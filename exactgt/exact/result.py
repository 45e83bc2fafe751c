"""An exact probability, with what it is the probability of."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from exactgt.arithmetic import (
    DEFAULT_DIGITS,
    Floats,
    Parameter,
    from_log,
    latex,
    log_of,
    value_text,
)
from exactgt.arithmetic.values import FLOAT_DIGITS
from exactgt.coalescent import Coalescent
from exactgt.coalescent.model import Model
from exactgt.exact.planning import Question
from exactgt.genetree import AnyGenetree, Genetree
from exactgt.genetree.conventions import CONVENTIONS


@dataclass(frozen=True, repr=False)
class Likelihood:
    log_likelihood: float | None
    """The natural log; −inf for a sample that the model cannot produce, and None while symbols remain."""
    probability: Any
    """A float (an mpmath number outside the range of floats), Fraction, mpmath number or sympy expression."""
    convention: str
    method: str
    arithmetic: str
    digits: int | None
    model: Coalescent
    rate: Parameter
    """A float in float arithmetic, and otherwise exact."""
    n: int
    sites: int
    rooted: bool
    loci: tuple["Likelihood", ...] = ()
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
            rate=Floats().number(asked.rate) if in_logs else asked.rate,
            n=sum(tree.n for tree in trees),
            sites=sum(tree.sites for tree in trees),
            rooted=all(isinstance(tree, Genetree) for tree in trees),
        )

    @property
    def theta(self) -> Parameter:
        return 2 * self.rate

    def __repr__(self) -> str:
        name, text = CONVENTIONS[self.convention], value_text(self.probability, self.digits or FLOAT_DIGITS)
        log = "" if self.log_likelihood is None else f", log {name} = {self.log_likelihood:.10g}"
        return f"<Likelihood: {name} = {text if len(text) <= 200 else text[:60] + '...'}{log}, {self.method}>"

    def latex(self) -> str:
        return latex(self.probability, self.digits or FLOAT_DIGITS)

    def to_dict(self) -> dict[str, Any]:
        return {
            "log_likelihood": self.log_likelihood,
            "probability": value_text(self.probability, self.digits or FLOAT_DIGITS),
            "convention": self.convention,
            "method": self.method,
            "arithmetic": self.arithmetic,
            **Model(self.model, self.rate).record,
            "n": self.n,
            "sites": self.sites,
            "rooted": self.rooted,
        }
