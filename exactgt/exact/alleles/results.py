"""The results of the allele recursions."""

from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

from exactgt.arithmetic import Parameter, latex, log_of, value_text
from exactgt.coalescent import Coalescent
from exactgt.coalescent.counting.chain import LineageChain
from exactgt.coalescent.counting.evaluation import Evaluation
from exactgt.errors import plural
from exactgt.report import Columns, Fields, Report, Result

Outcome = TypeVar("Outcome")

_METHODS = {
    "ewens": "Ewens' formula",
    "moehle": "Möhle's recursion",
    "dirichlet-multinomial": "the Dirichlet-multinomial formula",
    "parent-independent": "the recursion for parent-independent mutation",
    "linear-systems": "a linear system for each number of lineages",
    "stationary": "the stationary distribution",
}


def _settings(chain: LineageChain, evaluation: Evaluation, numerical_error: float) -> dict[str, Any]:
    error = {"numerical_error": numerical_error}
    return {"arithmetic": evaluation.arithmetic, **chain.model.record, "n": chain.n, **error}


@dataclass(frozen=True)
class AlleleLikelihood(Result):
    """The exact probability of some allele counts, and how it was computed."""

    probability: Any
    convention: str
    method: str
    counts: tuple[int, ...]
    chain: LineageChain
    evaluation: Evaluation
    numerical_error: float = 0.0
    """The estimated error in the log from integrating over time, if the size changes."""
    shows_latex: bool = False

    @property
    def log_likelihood(self) -> float | None:
        """The natural log, or None if the probability holds a symbol."""
        return log_of(self.probability)

    @property
    def model(self) -> Coalescent:
        return self.chain.model.measure

    @property
    def rate(self) -> Parameter:
        return self.chain.model.rate

    @property
    def theta(self) -> Parameter:
        return self.chain.model.theta

    @property
    def n(self) -> int:
        return self.chain.n

    @property
    def arithmetic(self) -> str:
        return self.evaluation.arithmetic

    @property
    def notes(self) -> tuple[str, ...]:
        return self.chain.model.notes

    def latex(self) -> str:
        return latex(self.probability, self.evaluation.shown_digits)

    def with_latex(self) -> Self:
        """The same result, whose report also gives the probability as LaTeX."""
        return replace(self, shows_latex=True)

    def report(self) -> Report:
        log = self.log_likelihood
        record = {
            "log_likelihood": log,
            "probability": value_text(self.probability, self.evaluation.shown_digits),
            "convention": self.convention,
            "method": self.method,
            **_settings(self.chain, self.evaluation, self.numerical_error),
            "sites": None,
            "rooted": None,
            "notes": list(self.notes),
            "counts": list(self.counts),
        } | ({"latex": self.latex()} if self.shows_latex else {})
        fields = {
            "log-likelihood": None if log is None else f"{log:.12g}",
            "probability": record["probability"],
            "latex": record.get("latex"),
            "convention": self.convention,
            "sample": counts_text(self.counts),
            "model": self.chain.model,
            "method": f"{_METHODS[self.method]}, exact, in {self.arithmetic} arithmetic",
            "error": self.evaluation.error_text(self.numerical_error),
        }
        return Report(self.notes, record | {"loci": [record]}, [Fields(fields)])


def counts_text(counts: tuple[int, ...]) -> str:
    return f"{plural(sum(counts), 'sequence')}, {plural(sum(map(bool, counts)), 'allele')}"


class AlleleDistribution(dict[Outcome, Any], Result):
    """A dict from each outcome to its probability. An outcome is some counts, or a number of alleles."""

    def __init__(
        self, items: Any, chain: LineageChain, evaluation: Evaluation, numerical_error: float = 0.0
    ) -> None:
        super().__init__(items)
        self.chain, self.evaluation, self.numerical_error = chain, evaluation, numerical_error
        self.notes = chain.model.notes
        self._spellings = {"probability": value_text}

    def with_latex(self) -> "AlleleDistribution[Outcome]":
        """The same result, whose report also gives each probability as LaTeX."""
        result = AlleleDistribution[Outcome](self, self.chain, self.evaluation, self.numerical_error)
        result._spellings["latex"] = latex
        return result

    def report(self) -> Report:
        are_counts, digits = isinstance(next(iter(self)), tuple), self.evaluation.shown_digits
        outcomes: list[Any] = list(self)
        header = ("counts" if are_counts else "alleles", *self._spellings)
        columns = [[spell(chance, digits) for chance in self.values()] for spell in self._spellings.values()]
        listed = map(list, outcomes) if are_counts else outcomes
        rows = [dict(zip(header, row, strict=True)) for row in zip(listed, *columns, strict=True)]
        names = (",".join(map(str, outcome)) if are_counts else outcome for outcome in outcomes)
        record = _settings(self.chain, self.evaluation, self.numerical_error) | {"distribution": rows}
        table = Columns(header, zip(names, *columns, strict=True))
        settings = {
            "model": self.chain.model,
            "method": f"exact, in {self.evaluation.arithmetic} arithmetic",
            "error": self.evaluation.error_text(self.numerical_error),
        }
        return Report(self.notes, record, [table, Fields(settings)])
