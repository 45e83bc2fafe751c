"""What ``validate_suite`` returns."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from exactgt.arithmetic import parameter_text
from exactgt.genetree.descriptions import tree_line
from exactgt.report import Fields, Report
from exactgt.validation.checks import Check
from exactgt.validation.results import Judgement, coverage_text, titled_columns, z_text
from exactgt.validation.suite.cases import SuiteCase


class CaseCheck(NamedTuple):
    """How one estimator fared on one case."""

    case: SuiteCase
    log_likelihood: float
    """The exact value."""
    check: Check

    def to_dict(self) -> dict[str, Any]:
        name, tree, model, purpose = self.case
        described = {"case": name, "tree": tree_line(tree), "n": tree.n, "sites": tree.sites, **model.record}
        return {
            **described,
            "purpose": purpose,
            "log_likelihood": self.log_likelihood,
            "check": self.check.to_dict(),
        }

    def row(self) -> dict[str, Any]:
        case, _, check = self
        return {
            "case": case.name,
            "estimator": check.method,
            "n": case.tree.n,
            "sites": case.tree.sites,
            "model": case.model.name,
            "theta": parameter_text(case.model.theta),
            "bias": f"{check.relative_bias:+z.2%}",
            "bias z": z_text(check.z_score),
            "95% coverage": coverage_text(check),
            "verdict": check.verdict,
        }


@dataclass(frozen=True, repr=False)
class SuiteValidation(Judgement):
    verdict: str
    cases: tuple[CaseCheck, ...]
    convention: str
    matching_convention: str | None
    """Another convention, in which no case would fail."""
    seed: int | None
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        return f"<SuiteValidation: {self.verdict}, {len(self.cases)} cases>"

    @property
    def smallest_failure(self) -> CaseCheck | None:
        """The case with the fewest sequences and sites among those that fail."""
        failures = (each for each in self.cases if each.check.verdict == "fail")
        return min(failures, key=lambda each: each.case.tree.complexity, default=None)

    def report(self) -> Report:
        smallest = self.smallest_failure
        record = {
            "verdict": self.verdict,
            "smallest_failure": smallest and smallest.to_dict(),
            "convention": self.convention,
            "matching_convention": self.matching_convention,
            "seed": self.seed,
            "cases": [each.to_dict() for each in self.cases],
        }
        passes = sum(each.check.verdict == "pass" for each in self.cases)
        fields = {
            "verdict": self.verdict,
            "passed": f"{passes} of {len(self.cases)}",
            "convention": self.convention,
            "seed": self.seed,
        }
        doubts = [
            f"{case.name}, {check.method}: {check.reason}"
            for case, _, check in self.cases
            if check.verdict == "inconclusive"
        ]
        rows = titled_columns([each.row() for each in self.cases])
        return Report(self.notes, record, [Fields(fields), self._failure_text(), rows, "\n".join(doubts)])

    def _failure_text(self) -> str | None:
        if self.smallest_failure is None:
            return None
        case, exact_log, check = self.smallest_failure
        fields = {
            "tree": str(case.tree).replace("\n", " | "),
            "model": case.model,
            "what it tests": case.purpose or None,
            "exact log-likelihood": f"{exact_log:.10g}",
            f"log of {check.method}'s mean": f"{check.log_likelihood:.10g}",
            "fault": check.reason,
        }
        advice = (
            f"\nNo case would fail with --convention {self.matching_convention}."
            if self.matching_convention
            else ""
        )
        return f"The smallest case that fails is {case.name}:\n{Fields(fields)}{advice}"
