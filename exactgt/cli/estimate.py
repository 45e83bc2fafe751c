"""exactgt estimate"""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated

from typer import Option

from exactgt.cli.options import Convention, Json, LimitOptions, Seed, SizeHistoryOptions
from exactgt.cli.output import print_result
from exactgt.cli.samples import SampleOptions

if TYPE_CHECKING:
    from exactgt.coalescent.model import Model

Several = list[str] | None


@dataclass(frozen=True)
class ParameterOptions:
    """Each option may be repeated, and every model is paired with every mutation rate."""

    theta: Annotated[
        Several,
        Option(metavar="T", help="Mutation rate θ = 2r. Repeat it for several, from the same histories."),
    ] = None
    rate: Annotated[
        Several, Option(metavar="R", help="Mutation rate r on each lineage; may be repeated.")
    ] = None
    model: Annotated[
        Several,
        Option(
            metavar="M",
            help="kingman, beta:ALPHA, dirac:PSI or any other model of the likelihood command; may be "
            "repeated.  [default: kingman]",
        ),
    ] = None
    driving_theta: Annotated[
        Several, Option(metavar="T", help="Draw the histories at this θ; may be repeated.")
    ] = None
    driving_rate: Annotated[
        Several, Option(metavar="R", help="Draw the histories at this rate r; may be repeated.")
    ] = None
    driving_model: Annotated[
        Several, Option(metavar="M", help="Draw the histories under this model; may be repeated.")
    ] = None

    def targets(self, sizes: SizeHistoryOptions) -> "list[Model]":
        return _pairs(self.model, self.theta, self.rate, sizes)

    def drivers(self, sizes: SizeHistoryOptions) -> "list[Model]":
        own = self.driving_theta or self.driving_rate
        rates = (self.driving_theta, self.driving_rate) if own else (self.theta, self.rate)
        return _pairs(self.driving_model or self.model, *rates, sizes)


def _pairs(models: Several, thetas: Several, rates: Several, sizes: SizeHistoryOptions) -> "list[Model]":
    from exactgt.coalescent.model import Model

    return [
        Model.of(model, rate=rate, theta=theta, **asdict(sizes))
        for model in models or ["kingman"]
        for theta in thetas or [None]  # type: ignore[list-item]
        for rate in rates or [None]  # type: ignore[list-item]
    ]


def command(
    sample: SampleOptions,
    parameters: ParameterOptions,
    sizes: SizeHistoryOptions,
    limits: LimitOptions,
    method: Annotated[
        str,
        Option(
            metavar="NAME",
            help="clock tunes itself. griffiths-tavare and stephens-donnelly are the published samplers.",
        ),
    ] = "clock",
    samples: Annotated[
        int | None,
        Option(metavar="N", help="Draw this many histories of each locus, in place of --target-se."),
    ] = None,
    target_se: Annotated[
        float | None,
        Option(metavar="SE", help="Draw until the log-likelihood has this standard error.  [default: 0.01]"),
    ] = None,
    convention: Convention = "ordered",
    seed: Seed = None,
    json: Json = False,
) -> None:
    """Estimate the probability of a sample by importance sampling."""
    from exactgt.montecarlo.estimation import estimate_many
    from exactgt.montecarlo.result import Estimates

    loci = sample.load()
    results = estimate_many(
        [locus.tree for locus in loci],
        parameters.targets(sizes),
        method=method,
        samples=samples,
        target_se=target_se,
        driving=parameters.drivers(sizes),
        random_seed=seed,
        convention=convention,
        **asdict(limits),
    )
    print_result(results[0] if len(results) == 1 else Estimates(results), json)
