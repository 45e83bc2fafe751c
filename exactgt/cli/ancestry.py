"""exactgt ancestry"""

import math
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from exactgt.cli.options import Json, LimitOptions, ModelOptions, Seed
from exactgt.cli.output import check_outputs, print_fields, print_json, print_table
from exactgt.cli.samples import SampleOptions
from exactgt.errors import InputError

Record = dict[str, Any]

_SHOWN_QUANTILES = {"2.5%": "0.025", "median": "0.5", "97.5%": "0.975"}


def command(
    sample: SampleOptions,
    parameters: ModelOptions,
    limits: LimitOptions,
    method: Annotated[
        str, Option(metavar="NAME", help="exact, monte-carlo, or auto for exact where that is quick.")
    ] = "auto",
    no_ages: Annotated[bool, Option("--no-ages", help="Leave out the mutations' ages.")] = False,
    samples: Annotated[
        int | None,
        Option(metavar="N", help="Draw this many histories of a sampled locus."),
    ] = None,
    target_se: Annotated[
        float | None,
        Option(metavar="SE", help="Or draw until a mean's error is this share of its sd.  [default: 0.01]"),
    ] = None,
    plot: Annotated[
        Path | None,
        Option(metavar="FILE", help="Draw the genetree on a time axis. Several loci get numbered files."),
    ] = None,
    seed: Seed = None,
    json: Json = False,
) -> None:
    """The age of the common ancestor and of each mutation, the tree's length, and the root."""
    from exactgt.inference.ancestry.estimates import ancestry
    from exactgt.plot.canvas import check_format

    check_format(plot)
    if plot and no_ages:
        raise InputError("--plot needs the mutations' ages; leave out --no-ages")
    loci = sample.load()
    pictures = _picture_paths(plot, len(loci))
    check_outputs(pictures, sample.files)
    options = asdict(parameters) | asdict(limits)
    result = ancestry(
        [locus.tree for locus in loci],
        method=method,
        ages=not no_ages,
        samples=samples,
        target_se=target_se,
        random_seed=seed,
        **options,
    )
    record = result.to_dict()
    parts = [
        locus.to_dict() | part | {"notes": [*locus.notes, *part["notes"]]}
        for locus, part in zip(loci, record["loci"], strict=True)
    ]
    notes = [f"{part['locus']}: {note}" for part in parts for note in part["notes"]]
    record |= (parts[0] if len(parts) == 1 else {"notes": notes}) | {"loci": parts}
    if json:
        print_json(record)
    else:
        _print_text(record)
    for part, path in zip(result.loci, pictures, strict=False):
        part.plot(path)


def _picture_paths(plot: Path | None, loci: int) -> list[Path]:
    if plot is None:
        return []
    return [plot] if loci == 1 else [plot.with_stem(f"{plot.stem}-{i}") for i in range(1, loci + 1)]


def _print_text(record: Record) -> None:
    parts = record["loci"]
    if not record["reliable"]:
        print(
            "NOT RELIABLE: the weights behind the values marked ? are degenerate, so they may be far off.\n"
        )
    for part in parts:
        if len(parts) > 1:
            print(f"Locus {part['locus']}: {part['n']} sequences, {part['sites']} sites")
        _print_durations(part)
        if "roots" in part:
            _print_roots(part)
    sizes = [part["effective_sample_size"] for part in parts if part["samples"]]
    print_fields(
        {
            "sample": f"{record['n']} sequences, {record['sites']} sites, "
            + ("rooted" if record["rooted"] else "unrooted")
            + (f", in {len(parts)} loci" if len(parts) > 1 else ""),
            "model": f"{record['model']}, theta = {record['theta']:g}, rate = {record['rate']:g}",
            "time": "coalescent units" + ("; ± is the Monte Carlo standard error" if sizes else ""),
            "histories": f"{record['samples']:,}, effective size {'at least ' * (len(sizes) > 1)}"
            f"{min(sizes):,.0f}, seed {record['seed']}"
            if sizes
            else None,
        }
    )
    for note in record["notes"]:
        print(f"Note: {note}")


def _print_durations(part: Record) -> None:
    rows = [("tmrca", part["tmrca"]), ("tree length", part["tree_length"])]
    rows += [(f"age of site {age['site']}", age) for age in part["mutations"]]
    shown = _SHOWN_QUANTILES if any(row["quantiles"] for _, row in rows) else {}
    print_table(
        ("", "mean", "sd", *shown, "method"),
        (
            (
                name,
                _text(row, "mean", "standard_error"),
                _text(row, "sd", "sd_standard_error"),
                *(f"{row['quantiles'][level]:.3g}" if row["quantiles"] else "" for level in shown.values()),
                row["method"],
            )
            for name, row in rows
        ),
    )
    print()


def _print_roots(part: Record) -> None:
    print("Roots: 0 is the all-0 sequence; others lie just below that site.")
    print_table(
        ("root", "sequences", "posterior", "method"),
        ((root["root"], root["count"], _text(root), root["method"]) for root in part["roots"]),
    )
    print()
    print_table(
        ("site", "P(allele 0 is ancestral)", "method"),
        ((site["site"], _text(site), site["method"]) for site in part["ancestral_alleles"]),
    )
    print()


def _text(row: Record, key: str = "probability", error_key: str = "standard_error") -> str:
    """A value, to the digits that its error leaves."""
    value, error = row[key], row[error_key]
    if error is None:
        return f"{value:.2g} ?"
    if not error:
        return f"{value:.7g}"
    decimals = min(max(1 - math.floor(math.log10(error)), 0), 10)
    return f"{value:.{decimals}f} ± {error:.{decimals}f}"
