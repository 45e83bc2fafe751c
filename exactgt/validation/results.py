"""What ``validate`` returns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from exactgt.arithmetic import Parameter
from exactgt.coalescent import Coalescent
from exactgt.errors import plural
from exactgt.genetree import AnyGenetree
from exactgt.report import Columns, Fields, Report, Result
from exactgt.runtime.limits import format_count, format_seconds
from exactgt.validation.checks import Check
from exactgt.validation.quantities import Quantity

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Judgement(Result):
    """A result that ends in pass, inconclusive or fail."""

    verdict: str

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"


def worst_verdict(verdicts: Iterable[str]) -> str:
    return max(verdicts, key=("pass", "inconclusive", "fail").index)


def titled_columns(rows: Sequence[Mapping[str, Any]]) -> Columns:
    """None is shown as a dash, and a column that has nothing else is left out."""
    titles = [title for title in rows[0] if any(row[title] is not None for row in rows)]
    return Columns(titles, [["-" if row[title] is None else row[title] for title in titles] for row in rows])


def z_text(z_score: float) -> str:
    return f"{z_score:+.2f}" if abs(z_score) < 1e5 else f"{z_score:+.1e}"


def coverage_text(check: Check) -> str | None:
    return None if check.coverage is None else f"{check.coverage:.0%} of {check.intervals}"


@dataclass(frozen=True, repr=False)
class Validation(Judgement):
    """The exact value, and a check of each estimator against it."""

    verdict: str
    """The worst of the estimators' verdicts."""
    quantity: Quantity
    seed: int | None
    """None if nothing was run."""
    target_se: float
    estimators: tuple[Check, ...]
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        return f"<Validation: {', '.join(f'{check.label} {check.verdict}' for check in self.estimators)}>"

    @property
    def log_likelihood(self) -> float | None:
        """The exact value, if the quantity is a likelihood."""
        return self.quantity.values[0] if self.quantity.is_likelihood else None

    @property
    def exact(self) -> float | list[float] | None:
        """The exact value of any other quantity. A spectrum has a list."""
        if self.quantity.is_likelihood:
            return None
        return list(self.quantity.values) if self.quantity.name == "spectrum" else self.quantity.values[0]

    @property
    def convention(self) -> str | None:
        return self.quantity.convention

    @property
    def tree(self) -> AnyGenetree | None:
        return self.quantity.tree

    @property
    def model(self) -> Coalescent | None:
        return self.quantity.model.measure if self.quantity.model else None

    @property
    def rate(self) -> Parameter:
        return self.quantity.model and self.quantity.model.rate

    @property
    def theta(self) -> Parameter:
        return self.quantity.model and self.quantity.model.theta

    def plot(self, path: str | Path | None = None, *, ax: Any = None) -> "Figure":
        from exactgt.plot.convergence import convergence

        return convergence(self, path, ax=ax)

    def report(self) -> Report:
        quantity, model = self.quantity, self.quantity.model
        record = {
            "verdict": self.verdict,
            "quantity": quantity.name,
            "log_likelihood": self.log_likelihood,
            "exact": self.exact,
            "convention": self.convention,
            **(model.record if model else {}),
            **quantity.record,
            "seed": self.seed,
            "target_se": self.target_se,
            "estimators": [check.to_dict() for check in self.estimators],
        }
        fields: dict[str, Any] = {"verdict": self.verdict}
        if quantity.is_likelihood:
            fields["exact log-likelihood"] = f"{self.log_likelihood:.10f} ({self.convention})"
        else:
            fields["quantity"] = quantity.meaning
        fields |= {"model": model, "seed": self.seed}
        # A spectrum has a row for each count, and says more only about those that did not pass.
        explained = [check for check in self.estimators if check.copies is None or check.verdict != "pass"]
        overview = titled_columns(list(map(self._row, self.estimators)))
        return Report(self.notes, record, [Fields(fields), overview, *map(self._explanation, explained)])

    def _row(self, check: Check) -> dict[str, Any]:
        if self.quantity.is_likelihood:
            means, error = {"log of mean": f"{check.log_likelihood:.5f}"}, "error of log"
        else:
            means, error = {"mean": f"{check.mean:.6g}", "exact": f"{check.exact:.6g}"}, "relative error"
        return {
            "estimator": check.label,
            "runs": check.replicates,
            "samples": check.samples,
            **means,
            "bias z": z_text(check.z_score),
            "95% coverage": coverage_text(check),
            error: f"{check.convergence[0].error:.2g}",
            "seconds": f"{check.seconds:.2g}" if check.seconds else None,
            "verdict": check.verdict,
        }

    def _explanation(self, check: Check) -> str:
        steps = ", ".join(
            f"{point.error:.2g} "
            + (f"at {point.seconds:.2g} s" if point.seconds else f"from {plural(point.replicates, 'run')}")
            for point in check.convergence
        )
        error = "error of the log" if self.quantity.is_likelihood else "relative error"
        lines = [f"{check.label}: {check.reason}", f"  {error} as runs are averaged: {steps}"]
        if not check.intervals and check.copies is None:
            lines.append("  no run gives a standard error, so error bars were not checked")
        if (needed := check.histories_needed) is not None and check.seconds and check.samples:
            lines.append(
                f"  exact relative variance {check.exact_relative_variance:.6g}; a standard error of "
                f"{self.target_se:g} needs {format_count(needed)} histories, about "
                f"{format_seconds(needed * check.seconds / check.samples)}"
            )
        return "\n".join(lines)
