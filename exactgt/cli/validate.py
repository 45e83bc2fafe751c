"""``exactgt validate``."""

import runpy
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from traceback import extract_tb
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from exactgt.cli.options import Convention, Json, LimitOptions, ModelOptions, Seed
from exactgt.cli.output import check_outputs, print_fields, print_json, print_table
from exactgt.cli.samples import SampleOptions
from exactgt.errors import InputError

if TYPE_CHECKING:
    from exactgt.validation.estimators import Validation


def command(
    sample: SampleOptions,
    parameters: ModelOptions,
    limits: LimitOptions,
    method: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="clock, griffiths-tavare or stephens-donnelly; repeat for several.  "
            "[default: all, unless another estimator is given]",
        ),
    ] = None,
    estimates: Annotated[
        Path | None,
        Option(metavar="CSV", help="Replicate estimates to judge, one a row, with any standard errors."),
    ] = None,
    estimator: Annotated[
        str | None,
        Option(metavar="FILE.py:NAME", help="Run this Python file, and judge its NAME(samples, seed)."),
    ] = None,
    convention: Convention = "ordered",
    scale: Annotated[
        str | None,
        Option(metavar="NAME", help="log, log10, minus-log or probability, where the values do not show it."),
    ] = None,
    column: Annotated[str | None, Option(metavar="NAME", help="The CSV column of the estimates.")] = None,
    replicates: Annotated[int, Option(metavar="R", help="Independent runs of each estimator.")] = 50,
    samples: Annotated[
        int | None,
        Option(
            metavar="N", help="Histories in one run.  [default: 10000 for the Markov samplers, else 1000]"
        ),
    ] = None,
    target_se: Annotated[
        float, Option(metavar="X", help="Count the histories needed for this standard error of the log.")
    ] = 0.01,
    seed: Seed = None,
    plot: Annotated[Path | None, Option(metavar="PICTURE", help="Draw the convergence.")] = None,
    strict: Annotated[bool, Option("--strict", help="Exit with 1 when inconclusive, too.")] = False,
    json: Json = False,
) -> None:
    """Check Monte Carlo estimators, ours or yours, against the exact likelihood.

    The exit status is 1 if one fails.
    """
    from exactgt.plot.canvas import check_format
    from exactgt.validation.estimators import validate

    script, _, function = (estimator or "").rpartition(":")
    check_format(plot)
    check_outputs([plot], [*sample.files, estimates, Path(script) if script else None])
    locus, *more = sample.load()
    result = validate(
        [each.tree for each in (locus, *more)],
        parameters.model,
        theta=parameters.theta,
        rate=parameters.rate,
        method=method,
        estimator=None if estimator is None else _load_estimator(script, function),
        estimates=estimates,
        convention=convention,
        scale=scale,
        column=column,
        samples=samples,
        num_replicates=replicates,
        target_se=target_se,
        random_seed=seed,
        max_memory=limits.max_memory,
        max_time=limits.max_time,
    )
    notes = [*locus.notes, *result.notes]
    if json:
        print_json({**locus.to_dict(), **result.to_dict(), "notes": notes})
    else:
        _print_report(result, notes)
    if plot is not None:
        result.plot(plot)
    if result.verdict == "fail" or (strict and not result.passed):
        raise Exit(1)


@contextmanager
def _users_code(script: str) -> Iterator[None]:
    """Keep what it prints out of the report, and its errors apart from a failed verdict."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except Exception as error:
        lines = [frame.lineno for frame in extract_tb(error.__traceback__) if frame.filename == script]
        place = f"{script}, line {lines[-1]}" if lines else script
        raise InputError(f"{place}: {type(error).__name__}: {error}") from error


def _load_estimator(script: str, name: str) -> Any:
    if not script:
        raise InputError("write the estimator as FILE.py:NAME")
    sys.path.append(str(Path(script).parent))  # For the modules beside it.
    with _users_code(script):
        function = runpy.run_path(script).get(name)
    if not callable(function):
        raise InputError(f"{script} defines no function {name!r}")
    return _users_code(script)(function)


def _print_report(result: "Validation", notes: list[str]) -> None:
    from exactgt.arithmetic import parameter_text
    from exactgt.runtime.limits import format_count, format_seconds

    print_fields(
        {
            "verdict": result.verdict,
            "exact log-likelihood": f"{result.log_likelihood:.10f} ({result.convention})",
            "model": f"{result.model}, theta {parameter_text(2 * result.rate)}",
            "seed": result.seed,
        }
    )
    print()
    print_table(
        [
            "estimator",
            "runs",
            "samples",
            "log of mean",
            "bias z",
            "95% coverage",
            "error",
            "s a run",
            "verdict",
        ],
        (
            [
                check.method,
                check.replicates,
                check.samples or "-",
                f"{check.log_likelihood:.5f}",
                f"{check.z_score:+.2f}" if abs(check.z_score) < 1e5 else f"{check.z_score:+.1e}",
                "-" if check.coverage is None else f"{check.coverage:.0%} of {check.intervals}",
                f"{check.convergence[0].error:.2g}",
                f"{check.seconds:.2g}" if check.seconds else "-",
                check.verdict,
            ]
            for check in result.estimators
        ),
    )
    for check in result.estimators:
        print(f"\n{check.method}: {check.reason}")
        steps = [
            f"{point.error:.2g} "
            + (f"at {point.seconds:.2g} s" if point.seconds else f"from {point.replicates}")
            for point in check.convergence
        ]
        print(f"  error of the log as runs are averaged: {', '.join(steps)}")
        if (needed := check.histories_needed) is not None and check.seconds and check.samples:
            print(
                f"  exact relative variance {check.exact_relative_variance:.6g}; a standard error of "
                f"{result.target_se:g} needs {format_count(needed)} histories, about "
                f"{format_seconds(needed * check.seconds / check.samples)}"
            )
    for note in notes:
        print(f"\n{note}")
