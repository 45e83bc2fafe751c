"""What ``validate_simulator`` returns."""

from dataclasses import asdict, dataclass

from scipy.special import ndtri

from exactgt.coalescent.model import Model
from exactgt.errors import plural
from exactgt.report import Columns, Fields, Report
from exactgt.validation.results import Judgement, z_text
from exactgt.validation.simulators.frequencies import LEVEL_OF_A_TEST, POWER, Frequency, FrequencyTest

_SHOWN_CLASSES = 10


@dataclass(frozen=True, repr=False)
class SimulatorValidation(Judgement):
    verdict: str
    model: Model
    n: int
    rooted: bool
    replicates: int
    tests: tuple[FrequencyTest, ...]
    """The first is on the ≈ classes, and the others on the numbers of sites and of haplotypes."""
    off: tuple[Frequency, ...]
    """The classes, and groups of rare ones, whose own counts are too far out. The worst comes first."""
    common: tuple[Frequency, ...]
    """The classes that are groups by themselves, commonest first."""
    theta_from_sites: float | None
    """The θ that would give the mean number of sites that was seen."""
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        return f"<SimulatorValidation: {self.verdict}, {self.replicates:,} replicates>"

    @property
    def resolution(self) -> float:
        """The share of samples in the wrong groups that the test would find with probability 0.9."""
        return self.tests[0].resolution

    def report(self) -> Report:
        record = {
            "verdict": self.verdict,
            **self.model.record,
            "n": self.n,
            "rooted": self.rooted,
            "replicates": self.replicates,
            "resolution": self.resolution,
            "common_classes": len(self.common),
            "theta_from_sites": self.theta_from_sites,
            "off": list(map(asdict, self.off)),
            "tests": [test.to_dict() for test in self.tests],
        }
        common = plural(len(self.common), "genetree")
        share = sum(each.expected for each in self.common) / self.replicates
        fields = {
            "verdict": self.verdict,
            "replicates": f"{self.replicates:,} of {self.n} sequences, {'un' * (not self.rooted)}rooted",
            "model": self.model,
            "Watterson's theta": None if self.theta_from_sites is None else f"{self.theta_from_sites:.4g}",
            "tested one by one": f"{common}, about {share:.0%} of the replicates" if self.common else None,
        }
        rows = [
            [
                test.name,
                len(test.frequencies),
                f"{test.chi_square:.1f}",
                f"{test.p_value:.2g}",
                f"{test.resolution:.1%}",
                "fail" if test.rejects else "pass",
            ]
            for test in self.tests
        ]
        tests = Columns(["frequencies of", "groups", "chi-square", "p", "resolution", "verdict"], rows)
        return Report(self.notes, record, [Fields(fields), tests, self._resolution_text(), self._classes()])

    def _resolution_text(self) -> str:
        if self.verdict == "inconclusive":
            return "The replicates are too few to show a difference; use more of them."
        text = (
            f"Nine times in ten, the test catches a simulator that puts {self.resolution:.1%} of its "
            "samples in the wrong groups"
        )
        if not self.common:
            return f"{text}."
        # A group's count is tested at this level in each tail.
        errors = ndtri(POWER) - ndtri(LEVEL_OF_A_TEST / 4 / len(self.tests[0].frequencies))
        relative = errors * (1 / self.common[0].expected - 1 / self.replicates) ** 0.5
        return f"{text},\nor whose commonest genetree is off by {relative:.1%} of its frequency."

    def _classes(self) -> Columns | None:
        if self.verdict != "fail":
            return None
        shown = self.off or sorted(self.tests[0].frequencies, key=lambda each: each.p_value)
        caption = (
            f"Classes of genetrees that are off ({len(self.off):,}):"
            if self.off
            else "No one class is off by itself. The farthest out are:"
        )
        rows = [
            [each.observed, f"{each.expected:.1f}", z_text(each.z_score), each.label]
            for each in shown[:_SHOWN_CLASSES]
        ]
        return Columns(["observed", "expected", "z", "class"], rows, caption)
