"""The result of an estimate."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from exactgt.arithmetic import Parameter, from_log, value_text
from exactgt.coalescent import Coalescent
from exactgt.coalescent.model import Model
from exactgt.genetree import AnyGenetree
from exactgt.genetree.conventions import CONVENTIONS
from exactgt.genetree.descriptions import SampleTotals, locus_names, sample_notes, sample_record, sample_text
from exactgt.report import SAMPLED, Block, Columns, Fields, Report, Result, Value

_DIGITS = 6


@dataclass(frozen=True, repr=False)
class Estimate(SampleTotals, Result):
    """A Monte Carlo estimate of a likelihood. The estimate of the probability itself is unbiased."""

    log_likelihood: float
    standard_error: float | None
    """That of the log. It is None when a few histories dominate, and 0 when the answer needs none."""
    effective_sample_size: float
    """With several loci, this is the smallest."""
    samples: int
    tail_shape: float
    """The Pareto shape of the largest weights. With several loci, this is the heaviest."""
    method: str
    seed: int
    convention: str
    point: Model
    driving: tuple[Model, ...]
    trees: tuple[AnyGenetree, ...]
    own_notes: tuple[str, ...] = ()
    parts: tuple["Estimate", ...] = ()

    @classmethod
    def joint(cls, loci: Sequence["Estimate"]) -> "Estimate":
        """The product over independent loci."""
        if len(loci) == 1:
            return loci[0]
        total = Value.total(locus.value for locus in loci)
        impossible = any(locus.reliable and locus.log_likelihood == -math.inf for locus in loci)
        sizes = [locus.effective_sample_size for locus in loci if locus.samples]
        return replace(
            loci[0],
            log_likelihood=total.estimate,
            standard_error=0.0 if impossible else total.error,
            effective_sample_size=min(sizes, default=0.0),
            samples=sum(locus.samples for locus in loci),
            tail_shape=max(locus.tail_shape for locus in loci),
            driving=tuple(dict.fromkeys(driver for locus in loci for driver in locus.driving)),
            trees=tuple(locus.trees[0] for locus in loci),
            own_notes=(),
            parts=tuple(loci),
        )

    @property
    def loci(self) -> tuple["Estimate", ...]:
        return self.parts or (self,)

    @property
    def value(self) -> Value:
        return Value(self.log_likelihood, self.standard_error, SAMPLED)

    @property
    def model(self) -> Coalescent:
        return self.point.measure

    @property
    def rate(self) -> Parameter:
        return self.point.rate

    @property
    def theta(self) -> Parameter:
        return self.point.theta

    @property
    def notes(self) -> tuple[str, ...]:
        return (*sample_notes(self.trees, [locus.own_notes for locus in self.loci]), *self.point.notes)

    @property
    def reliable(self) -> bool:
        """Whether the weights can tell their own error. If not, the estimate is most likely too low."""
        return self.standard_error is not None

    @property
    def probability(self) -> Any:
        """A float, or an mpmath number past the range of floats."""
        return from_log(self.log_likelihood)

    def _own_record(self) -> dict[str, Any]:
        probability = self.probability
        text = (
            f"{probability:.{_DIGITS}g}"
            if isinstance(probability, float)
            else value_text(probability, _DIGITS)
        )
        return {
            "log_likelihood": self.log_likelihood,
            "standard_error": self.standard_error,
            "reliable": self.reliable,
            "effective_sample_size": self.effective_sample_size,
            "samples": self.samples,
            "tail_shape": self.tail_shape if math.isfinite(self.tail_shape) else None,
            "probability": text,
            "convention": self.convention,
            "method": self.method,
            "seed": self.seed,
            **self.point.record,
            "driving": [driver.record for driver in self.driving],
            "notes": list(self.notes),
        }

    def report(self) -> Report:
        symbol, own = CONVENTIONS[self.convention], self._own_record()
        record = own | sample_record(self.trees, [locus._own_record() for locus in self.loci])
        loci = zip(locus_names(self.trees), self.loci, strict=True)
        rows = [(name, locus.n, locus.sites, locus.value) for name, locus in loci]
        blocks: list[Block] = [
            f"log {symbol} ≈ {self.value}\n{symbol} ≈ {own['probability']}",
            _settings([self]),
            Columns(("locus", "n", "sites", f"log {symbol}"), rows) if self.parts else None,
        ]
        return Report(self.notes, record, blocks, _warning([self]))

    def __repr__(self) -> str:
        return f"<Estimate: log-likelihood {self.value}, {self.samples:,} histories>"


@dataclass(frozen=True)
class Estimates(Result):
    """Estimates under several models, from one set of histories."""

    estimates: Sequence[Estimate]

    def report(self) -> Report:
        records = [each.to_dict() for each in self.estimates]
        shared = ("convention", "method", "seed", "driving", "n", "sites", "rooted")
        header = (
            "model",
            "theta",
            f"log {CONVENTIONS[self.estimates[0].convention]}",
            "effective sample size",
        )
        rows = [
            (each.point.name, f"{float(each.theta):g}", each.value, f"{each.effective_sample_size:,.0f}")
            for each in self.estimates
        ]
        return Report(
            list(dict.fromkeys(note for each in self.estimates for note in each.notes)),
            {key: records[0][key] for key in shared} | {"estimates": records},
            [Columns(header, rows), _settings(self.estimates)],
            _warning(self.estimates),
        )


def _warning(estimates: Sequence[Estimate]) -> str | None:
    if not (doubtful := sum(not each.reliable for each in estimates)):
        return None
    which = "this estimate" if len(estimates) == 1 else f"{doubtful} of these {len(estimates)} estimates"
    advice = "" if estimates[0].method == "clock" else "\nThe default method, clock, usually does far better."
    return f"NOT RELIABLE: a few histories dominate {which}, so the value may be far too low.{advice}"


def _settings(estimates: Sequence[Estimate]) -> Fields:
    first, single = estimates[0], len(estimates) == 1
    drivers = dict.fromkeys(driver for each in estimates for driver in each.driving)
    samples = max(each.samples for each in estimates)
    effective = f", effective sample size {first.effective_sample_size:,.0f}" if single else ""
    is_exact = all(each.standard_error == 0 for each in estimates)
    how = "exact, with no histories drawn" if is_exact else f"Monte Carlo, seed {first.seed}"
    return Fields(
        {
            "convention": f"{first.convention} ({CONVENTIONS[first.convention]})",
            "sample": sample_text(first.trees),
            "model": first.point if single else None,
            "driving": None if single and list(drivers) == [first.point] else "; ".join(map(str, drivers)),
            "method": f"{first.method}, {how}",
            "histories": f"{samples:,}{effective}" if samples else None,
        }
    )
