"""An exact probability, with what it is the probability of."""

from dataclasses import dataclass
from typing import Any

from exactgt.arithmetic import Floats, Parameter, latex, value_text
from exactgt.coalescent.counting.evaluation import Evaluation
from exactgt.coalescent.model import Model
from exactgt.exact.roots import RootPosterior
from exactgt.genetree import AnyGenetree
from exactgt.genetree.conventions import CONVENTIONS
from exactgt.genetree.descriptions import SampleTotals, locus_names, sample_notes, sample_record, sample_text
from exactgt.report import Block, Columns, Fields, Report, Result, Value, numerical_error_text

# Where a repr would pass the first length, it shows only this much of the probability.
_LONGEST_IN_REPR, _SHORTENED = 200, 60
# The digits of a log are counted from the point, since they are the significant digits of the probability.
_LOG_DECIMALS = 10


@dataclass(frozen=True, repr=False)
class Likelihood(SampleTotals, Result):
    value: Value | None
    """The log-likelihood with its numerical error, or None while symbols remain."""
    probability: Any
    """A float (an mpmath number outside the range of floats), Fraction, mpmath number or sympy expression."""
    convention: str
    method: str
    evaluation: Evaluation
    model: Model
    trees: tuple[AnyGenetree, ...]
    parts: tuple["Likelihood", ...] = ()
    """Each locus alone, if there are several."""
    roots: RootPosterior | None = None
    """The posterior of a single locus's root, if it was asked for."""
    shows_latex: bool = False

    @property
    def log_likelihood(self) -> Any:
        """The natural log; −inf for a sample that the model cannot produce, and None while symbols remain."""
        return None if self.value is None else self.value.estimate

    @property
    def numerical_error(self) -> float:
        """The estimated error in the log from integrating over time. It is 0 at a constant size."""
        return 0.0 if self.value is None else self.value.numerical_error

    @property
    def loci(self) -> tuple["Likelihood", ...]:
        return self.parts or (self,)

    @property
    def arithmetic(self) -> str:
        return self.evaluation.arithmetic

    @property
    def digits(self) -> int | None:
        return self.evaluation.shown_digits if self.arithmetic == "mp" else None

    @property
    def rate(self) -> Parameter:
        """A float in float arithmetic, and otherwise exact."""
        return Floats().number(self.model.rate) if self.evaluation.in_floats else self.model.rate

    @property
    def theta(self) -> Parameter:
        return 2 * self.rate

    @property
    def notes(self) -> tuple[str, ...]:
        """What was left out or assumed in reading the data and the model."""
        return (*sample_notes(self.trees), *self.model.notes)

    def latex(self) -> str:
        return latex(self.probability, self.evaluation.shown_digits)

    def report(self) -> Report:
        by_locus = [locus._own_keys() for locus in self.loci]
        record = (self._own_keys() if self.parts else by_locus[0]) | sample_record(self.trees, by_locus)
        if self.shows_latex:
            record["latex"] = self.latex()
        symbol = CONVENTIONS[self.convention]
        answer = [f"log {symbol} = {self._log_text}"] * (self.value is not None)
        fields = {
            "latex": record.get("latex"),
            "convention": f"{self.convention} ({symbol})",
            "sample": sample_text(self.trees),
            "model": self.model,
            "method": f"{self.method}, exact, in {self.arithmetic} arithmetic",
            "error": numerical_error_text(self.numerical_error, self.digits),
        }
        blocks: list[Block] = ["\n".join([*answer, f"{symbol} = {record['probability']}"]), Fields(fields)]
        names = locus_names(self.trees)
        if self.parts:
            rows = [
                (name, part.n, part.sites, part._log_text or keys["probability"])
                for name, part, keys in zip(names, self.parts, by_locus, strict=True)
            ]
            blocks.append(Columns(("locus", "n", "sites", f"log {symbol}" if answer else symbol), rows))
        for name, locus in zip(names, self.loci, strict=True):
            blocks += locus.roots.blocks(name) if locus.roots else []
        return Report(self.notes, record, blocks)

    def _own_keys(self) -> dict[str, Any]:
        return {
            "log_likelihood": self.log_likelihood,
            "probability": value_text(self.probability, self.evaluation.shown_digits),
            "numerical_error": self.numerical_error,
            "convention": self.convention,
            "method": self.method,
            "arithmetic": self.arithmetic,
            **self.model.record,
            **(self.roots.record if self.roots else {}),
        }

    @property
    def _log_text(self) -> str | None:
        if self.value is None:
            return None
        return f"{self.value.estimate:z.{_LOG_DECIMALS}f}".rstrip("0").rstrip(".")

    def __repr__(self) -> str:
        name, text = CONVENTIONS[self.convention], value_text(self.probability, self.evaluation.shown_digits)
        shown = text if len(text) <= _LONGEST_IN_REPR else text[:_SHORTENED] + "..."
        log = "" if self.value is None else f", log {name} = {self.value}"
        return f"<Likelihood: {name} = {shown}{log}, {self.method}>"
