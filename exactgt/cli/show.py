"""``exactgt show``."""

from typing import Annotated

from typer import Option

from exactgt.cli.options import Json, LimitOptions
from exactgt.cli.output import print_result
from exactgt.cli.samples import SampleOptions


def command(
    samples: SampleOptions,
    limits: LimitOptions,
    model: Annotated[
        str | None,
        Option(
            metavar="M",
            help="Give the cost for this model.  [default: kingman, beta:1.5, bolthausen-sznitman]",
        ),
    ] = None,
    json: Json = False,
) -> None:
    """Show a sample's genetree, its size, its conflicts, and what an exact answer would cost."""
    from exactgt.inference.summaries import DEFAULT_MODELS, summarise

    summaries = summarise(
        samples.files,
        DEFAULT_MODELS if model is None else [model],
        max_memory=limits.max_memory,
        max_time=limits.max_time,
        **samples.keywords,
    )
    print_result(summaries, json)
