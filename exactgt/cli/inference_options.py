"""The options that ``fit``, ``surface`` and ``compare`` share."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from exactgt.cli.job_options import JobOptions
from exactgt.cli.options import Seed
from exactgt.cli.output import print_result
from exactgt.report import Result

if TYPE_CHECKING:
    from exactgt.genetree import AnyGenetree

FAMILIES = "beta, dirac, eldon-wakeley, durrett-schweinsberg, or a single model such as kingman or beta:1.5."
_REPLICATES_WORTH_PROCESSES = 100
"""Starting a process takes about as long as a few dozen small replicates."""

Plot = Annotated[Path | None, Option(metavar="FILE", help="Draw the result as PNG, SVG or PDF.")]
ClockRate = Annotated[
    str | None,
    Option(
        metavar="RATE", help="With dates: substitutions a site a year.  [default: estimated from the dates]"
    ),
]
Confidence = Annotated[float, Option(metavar="LEVEL", help="The level of the intervals.")]


@dataclass(frozen=True)
class MethodOptions:
    heading = "Exact or sampled"

    method: Annotated[
        str,
        Option(metavar="NAME", help="exact, monte-carlo, or auto, which is exact where that is affordable."),
    ] = "auto"
    target_se: Annotated[
        float | None,
        Option(metavar="SE", help="The standard error to reach in each sampled locus's log-likelihood."),
    ] = None
    seed: Seed = None
    convention: Annotated[
        str | None,
        Option(
            metavar="NAME", help="ordered, labelled or unordered.  [default: ordered; for counts unordered]"
        ),
    ] = None

    @property
    def keywords(self) -> dict[str, Any]:
        return {
            "method": self.method,
            "target_se": self.target_se,
            "random_seed": self.seed,
            **({"convention": self.convention} if self.convention else {}),
        }


class EarlyPrinter:
    """Prints a result as text before its bootstrap, and afterwards only the lines that are new."""

    def __init__(self, as_json: bool) -> None:
        self._as_json, self._printed = as_json, set[str]()

    def before(self, result: Result) -> None:
        if not self._as_json:
            print(text := str(result.report()), flush=True)
            self._printed.update(text.splitlines())

    def after(self, result: Result) -> None:
        if self._printed:
            print("\n".join(line for line in str(result.report()).splitlines() if line not in self._printed))
        else:
            print_result(result, self._as_json)


def bootstrap_job(job: JobOptions, replicates: int) -> JobOptions:
    """A long bootstrap takes a process for each core, unless the user has said where it should run."""
    from exactgt.runtime.threads import thread_count

    if job.processes or job.scheduler or replicates < _REPLICATES_WORTH_PROCESSES or thread_count() == 1:
        return job
    return replace(job, processes=thread_count())


def bootstrap_stem(trees: "Iterable[AnyGenetree]", *request: Any) -> Path:
    """The answer is printed, so there is no output to name the checkpoint after. The request names it."""
    return Path(f"bootstrap-{zlib.crc32(repr(([tree.digest for tree in trees], *request)).encode()):08x}")
