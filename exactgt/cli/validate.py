"""``exactgt validate``."""

import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from exactgt.cli.options import Json, LimitOptions, ModelOptions, Seed, SizeHistoryOptions
from exactgt.cli.output import check_outputs, print_result
from exactgt.cli.samples import SampleOptions
from exactgt.cli.validate_options import EstimatorOptions, QuantityOptions
from exactgt.errors import InputError

if TYPE_CHECKING:
    from exactgt.validation.results import Judgement

# Each way to run the command has the options that it uses, besides those of the model and the limits.
_RUNS = {"method", "estimates", "estimator", "convention", "scale", "column", "replicates", "samples", "seed"}
_USED_WITH = {
    "--suite": _RUNS | {"unrooted"},
    "--write-cases": {"unrooted"},
    "--simulated": {"theta", "rate"},
}


@dataclass(frozen=True)
class OptionalSample(SampleOptions):
    files: Annotated[
        list[Path] | None,
        Argument(
            metavar="FILE...",
            help="The sample, or what --quantity needs; with --simulated, the replicates.",
        ),
    ] = None  # type: ignore[assignment]


@dataclass(frozen=True)
class SuiteModels(ModelOptions):
    model: Annotated[
        str | None,
        Option(
            metavar="M",
            help="A model such as beta:1.5; for --suite, a list.  [default: kingman, or the suite's own]",
        ),
    ] = None  # type: ignore[assignment]


def command(
    sample: OptionalSample,
    *,
    model: SuiteModels,
    sizes: SizeHistoryOptions,
    suite: Annotated[
        bool, Option("--suite", help="Run the estimator over cases that expose different mistakes.")
    ] = False,
    write_cases: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="Write the suite's cases here, for a program in any language."),
    ] = None,
    simulated: Annotated[
        bool, Option("--simulated", help="Test the simulator that made the replicates in FILE.")
    ] = False,
    runs: EstimatorOptions,
    quantity: QuantityOptions,
    seed: Seed = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw how the estimates close in on the exact value.")
    ] = None,
    strict: Annotated[bool, Option("--strict", help="Exit with 1 when inconclusive, too.")] = False,
    limits: LimitOptions,
    json: Json = False,
) -> None:
    """Check estimators and simulators, ours or yours, against exact values.

    \b
    An estimator, on many cases:  validate --suite --estimator mine.py:estimate
    Estimates for one sample:     validate FILE --theta 2 --estimates runs.csv
    A simulator:                  validate replicates.ms --simulated --theta 2

    The exit status is 1 if one fails.
    """
    from exactgt.coalescent.parsing import split_models

    sample = replace(sample, files=sample.files or [])
    mode = "--write-cases" if write_cases else "--suite" if suite else "--simulated" if simulated else None
    if mode:
        given = {**vars(runs), **vars(quantity), **vars(model), "seed": seed, "plot": plot}
        if mode != "--simulated":
            given |= {**vars(sample), "simulated": simulated}
        _refuse_unused(given, mode)
    if simulated and not sample.files:
        raise InputError("--simulated needs a FILE of replicates")
    models, history = model.model and split_models(model.model), vars(sizes)
    result: Judgement
    if write_cases:
        from exactgt.validation.suite.folder import write_suite

        cases = write_suite(write_cases, models, rooted=not sample.unrooted, **history)
        print(
            f"Wrote {len(cases)} cases to {write_cases}; its README.txt says how to answer them.",
            file=sys.stderr,
        )
        return
    if suite:
        from exactgt.validation.suite.running import validate_suite

        options = {"rooted": not sample.unrooted, "random_seed": seed, **history, **vars(limits)}
        result = validate_suite(model=models, **runs.keywords(), **options)
    elif simulated:
        from exactgt.validation.simulators.verdict import replicate_trees, validate_simulator

        trees = replicate_trees(sample.files, **sample.keywords)
        result = validate_simulator(trees, **vars(model), **history, **vars(limits))
    else:
        from exactgt.plot.canvas import check_format
        from exactgt.validation.estimators import validate

        check_format(plot)
        check_outputs([plot], [*sample.inputs, *runs.inputs, quantity.matrix, sizes.demes])
        options = {**vars(model), **runs.keywords(), **quantity.keywords(), **history, **vars(limits)}
        result = validation = validate(quantity.data(sample), random_seed=seed, **options)
    print_result(result, json)
    if plot is not None:
        validation.plot(plot)
    if result.verdict == "fail" or (strict and not result.passed):
        raise Exit(1)


def _refuse_unused(given: dict[str, Any], mode: str) -> None:
    for name, value in given.items():
        is_given = value is not None and value is not False and value != []
        if is_given and name not in {"model", *_USED_WITH[mode]}:
            option = "FILE" if name == "files" else f"--{name.replace('_', '-')}"
            raise InputError(f"{mode} takes no {option}")
