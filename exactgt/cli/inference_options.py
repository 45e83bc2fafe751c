"""The options that ``fit`` and ``surface`` share."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from exactgt.cli.options import Convention, Seed

if TYPE_CHECKING:
    from exactgt.formats import Locus

FAMILIES = "beta, dirac, eldon-wakeley, durrett-schweinsberg, or a single model such as kingman or beta:1.5."

Plot = Annotated[Path | None, Option(metavar="FILE", help="Draw the likelihood as PNG, SVG or PDF.")]


@dataclass(frozen=True)
class MethodOptions:
    method: Annotated[
        str,
        Option(metavar="NAME", help="exact, monte-carlo, or auto, which is exact where that is affordable."),
    ] = "auto"
    target_se: Annotated[
        float | None, Option(metavar="SE", help="The standard error to reach for each sampled locus.")
    ] = None
    seed: Seed = None
    convention: Convention = "ordered"

    @property
    def keywords(self) -> dict[str, Any]:
        return {
            "method": self.method,
            "target_se": self.target_se,
            "random_seed": self.seed,
            "convention": self.convention,
        }


def with_loci(record: dict[str, Any], loci: "list[Locus]") -> dict[str, Any]:
    """Add each locus, and what the readers have to say of it."""
    notes = [note if len(loci) == 1 else f"{locus.name}: {note}" for locus in loci for note in locus.notes]
    return record | {"notes": notes + record["notes"], "loci": [locus.to_dict() for locus in loci]}


def sample_text(record: dict[str, Any]) -> str:
    rooting, loci = "rooted" if record["rooted"] else "unrooted", len(record["loci"])
    return f"{record['n']} sequences, {record['sites']} sites, {rooting}" + f", in {loci} loci" * (loci > 1)


def log_text(record: dict[str, Any]) -> str:
    """A log-likelihood with the digits that it deserves."""
    value, error = record["log_likelihood"], record["standard_error"]
    if error is None:
        return f"{value:.1f} (unreliable)"
    return f"{value:.3f} ± {error:.2g}" if error else f"{value:.6f}"
