"""``exactgt show``."""

from decimal import Decimal
from typing import TYPE_CHECKING, Annotated

from typer import Option

from exactgt.cli.options import Json, LimitOptions
from exactgt.cli.output import print_fields, print_json, print_table
from exactgt.cli.samples import SampleOptions

if TYPE_CHECKING:
    from exactgt.inference.summaries import Summary


def command(
    samples: SampleOptions,
    limits: LimitOptions,
    model: Annotated[
        str | None,
        Option(metavar="M", help="Give the cost for this model.  [default: one model for each engine]"),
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
    if json:
        records = [summary.to_dict() for summary in summaries]
        print_json({**(records[0] if len(records) == 1 else {}), "loci": records})
        return
    for index, summary in enumerate(summaries):
        print("\n" * (index > 0) + f"{summary.name} ({summary.format})")
        _print_tree(summary)
        if summary.notes:
            print("", *summary.notes, sep="\n")
        _print_costs(summary)


def _print_tree(summary: "Summary") -> None:
    from exactgt.formats.outline import outline
    from exactgt.genetree import Genetree

    if summary.locus is None:
        return
    tree = summary.locus.tree
    symmetries = tree.symmetries
    dropped = len(summary.report.dropped) if summary.report else 0
    print(f"\n{outline(tree)}\n\nEach line is a haplotype: [sites that mutate on the way] ×count names.\n")
    print_fields(
        {
            "rooted": "yes" if isinstance(tree, Genetree) else "no; the drawing's start is not a root",
            "sequences": tree.n,
            "types": len(tree.multiplicities),
            "sites": f"{tree.sites}, after dropping {dropped} to fit infinite sites"
            if dropped
            else tree.sites,
            "complexity": tree.complexity,
            "symmetries": symmetries if symmetries < 10**15 else f"{Decimal(symmetries):.3e}",
            "digest": tree.digest,
        }
    )


def _print_costs(summary: "Summary") -> None:
    from exactgt.runtime.limits import format_bytes, format_count, format_seconds

    if not summary.quotes:
        return
    print("\nAn exact likelihood would take, roughly:")
    rows = [
        (
            quote.model,
            quote.cost.method,
            format_count(quote.cost.states),
            format_bytes(quote.cost.memory),
            format_seconds(quote.cost.seconds) if quote.cost.seconds >= 1 else "under 1 s",
            "no" if quote.excess else "yes",
        )
        for quote in summary.quotes
    ]
    print_table(("model", "method", "states", "memory", "time", "within limits"), rows)
    for quote in summary.quotes:
        if quote.excess:
            print(f"{quote.model} needs {quote.excess}.")
    if any(quote.excess for quote in summary.quotes):
        print("Past the limits, 'exactgt estimate' gives a Monte Carlo estimate.")
