"""exactgt likelihood"""

from dataclasses import asdict
from typing import Annotated, Any

from typer import Option

from exactgt.cli.options import ArithmeticOptions, Convention, Json, LimitOptions, ModelOptions
from exactgt.cli.output import print_fields, print_json, print_table
from exactgt.cli.samples import SampleOptions


def command(
    sample: SampleOptions,
    parameters: ModelOptions,
    numbers: ArithmeticOptions,
    limits: LimitOptions,
    convention: Convention = "ordered",
    roots: Annotated[
        bool,
        Option("--roots", help="Add the posterior of each root and ancestral allele. Implies --unrooted."),
    ] = False,
    latex: Annotated[bool, Option("--latex", help="Also give the probability as LaTeX.")] = False,
    json: Json = False,
) -> None:
    """The exact probability of a sample."""
    from exactgt.exact.likelihood import likelihood
    from exactgt.exact.roots import root_posterior

    loci, options = sample.load(), asdict(parameters) | asdict(numbers) | asdict(limits)
    trees = [locus.tree.unrooted() if roots else locus.tree for locus in loci]
    posteriors = [root_posterior(tree, **options).to_dict() if roots else {} for tree in trees]
    result = likelihood(trees, convention=convention, **options)
    parts = [
        locus.to_dict() | part.to_dict() | posterior | {"notes": locus.notes}
        for locus, part, posterior in zip(loci, result.loci, posteriors, strict=True)
    ]
    record = dict(parts[0]) if len(parts) == 1 else result.to_dict()
    record["notes"] = [
        note if len(loci) == 1 else f"{locus.name}: {note}" for locus in loci for note in locus.notes
    ]
    if latex:
        record["latex"] = result.latex()
    if json:
        print_json(record | {"loci": parts})
    else:
        _print_text(record, parts)


def _log_text(value: float | None) -> str | None:
    return None if value is None else f"{value:z.10f}".rstrip("0").rstrip(".")


def _print_text(record: dict[str, Any], parts: list[dict[str, Any]]) -> None:
    from exactgt.genetree.conventions import CONVENTIONS

    symbol = CONVENTIONS[record["convention"]]
    if record["log_likelihood"] is not None:
        print(f"log {symbol} = {_log_text(record['log_likelihood'])}")
    print(f"{symbol} = {record['probability']}\n")
    print_fields(
        {
            "latex": record.get("latex"),
            "convention": f"{record['convention']} ({symbol})",
            "sample": f"{record['n']} sequences, {record['sites']} sites, "
            + ("rooted" if record["rooted"] else "unrooted")
            + (f", in {len(parts)} loci" if len(parts) > 1 else ""),
            "model": f"{record['model']}, theta = {record['theta']}, rate = {record['rate']}",
            "method": f"{record['method']}, exact, in {record['arithmetic']} arithmetic",
        }
    )
    for note in record["notes"]:
        print(f"Note: {note}")
    if len(parts) > 1:
        print()
        print_table(
            ("locus", "n", "sites", f"log {symbol}" if record["log_likelihood"] is not None else symbol),
            (
                (p["locus"], p["n"], p["sites"], _log_text(p["log_likelihood"]) or p["probability"])
                for p in parts
            ),
        )
    for part in parts:
        if "roots" in part:
            print(f"\nRoots of {part['locus']}: 0 is the all-0 sequence; others lie just below that site.")
            print_table(
                ("root", "sequences", "posterior"),
                ((root["root"], root["count"], _short(root["probability"])) for root in part["roots"]),
            )
            print()
            print_table(
                ("site", "P(allele 0 is ancestral)"),
                ((site["site"], _short(site["probability"])) for site in part["ancestral_alleles"]),
            )


def _short(probability: Any) -> str:
    return f"{probability:.8g}" if isinstance(probability, float) else probability
