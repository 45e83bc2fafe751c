"""The options of ``exactgt validate`` that say what is estimated, and by whom."""

import runpy
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from traceback import extract_tb
from typing import Annotated, Any

from typer import Option

from exactgt.cli.alleles import Matrix, parse_counts
from exactgt.cli.samples import SampleOptions
from exactgt.errors import DeadlineError, InputError


@dataclass(frozen=True)
class EstimatorOptions:
    heading = "The estimator"

    method: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="Check our own sampler: clock, griffiths-tavare or stephens-donnelly; for alleles, "
            "monte-carlo. May be repeated.  [default: all, unless another estimator is given]",
        ),
    ] = None
    estimates: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="A CSV file of estimates, one run a row; with --suite, the folder of cases."
        ),
    ] = None
    estimator: Annotated[
        str | None,
        Option(
            metavar="FILE.py:NAME",
            help="Run this Python file, and judge its NAME(samples, seed); with --suite, "
            "its NAME(tree, model, theta, samples, seed).",
        ),
    ] = None
    convention: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="ordered (p0), labelled (p) or unordered (p*).  [default: ordered; for alleles, unordered]",
        ),
    ] = None
    scale: Annotated[
        str | None,
        Option(metavar="NAME", help="log, log10, minus-log or probability, where the values do not show it."),
    ] = None
    column: Annotated[str | None, Option(metavar="NAME", help="The CSV column of the estimates.")] = None
    replicates: Annotated[
        int | None,
        Option(metavar="N", help="Independent runs of each estimator.  [default: 50; with --suite, 30]"),
    ] = None
    samples: Annotated[
        int | None,
        Option(
            metavar="N",
            help="Histories in one run.  [default: 1000; for a Markov sampler on one tree, 10000]",
        ),
    ] = None

    @property
    def inputs(self) -> list[Path | None]:
        return [self.estimates, Path(self.estimator.rpartition(":")[0]) if self.estimator else None]

    def keywords(self) -> dict[str, Any]:
        given = {**vars(self), "estimator": self.estimator and _load_estimator(self.estimator)}
        given["num_replicates"] = given.pop("replicates")
        return {name: value for name, value in given.items() if value is not None}


@dataclass(frozen=True)
class QuantityOptions:
    heading = "What is estimated"

    quantity: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="likelihood, tmrca, tree-length or age:SITE of a sample; alleles, with counts such as 3,2,1 "
            "as FILE; spectrum; or glass, with a species tree as FILE.  [default: likelihood]",
        ),
    ] = None
    size: Annotated[
        int | None,
        Option(metavar="N", help="Instead of FILE: the mean spectrum, tmrca or tree-length of N sequences."),
    ] = None
    folded: Annotated[bool, Option("--folded", help="The spectrum counts the minor allele.")] = False
    matrix: Matrix = None
    loci: Annotated[int | None, Option(metavar="K", help="For glass, the number of loci.")] = None
    alleles: Annotated[
        int | None, Option(metavar="A", help="For glass, the alleles of each species.  [default: 1]")
    ] = None
    target_se: Annotated[
        float | None,
        Option(
            metavar="SE",
            help="Count the histories needed for this standard error of the log.  [default: 0.01]",
        ),
    ] = None

    def data(self, sample: SampleOptions) -> Any:
        """What the quantity is of: a sample size, allele counts, a species tree, or genetrees."""
        from exactgt.validation.quantities import parsed_quantity

        name, _ = parsed_quantity(self.quantity or "likelihood")
        takes_size = name in ("spectrum", "tmrca", "tree-length")
        if self.size is not None and (sample.files or not takes_size):
            raise InputError("--size stands for FILE when the quantity is spectrum, tmrca or tree-length")
        if self.size is not None:
            return self.size
        if not sample.files or (name == "glass" and len(sample.files) > 1):
            needed = {"alleles": "allele counts such as 3,2,1,1", "glass": "one species tree"}
            raise InputError(
                f"give {needed.get(name, 'a FILE')}{' or --size N' * takes_size}, or else --suite"
            )
        if name == "alleles":
            return parse_counts(" ".join(map(str, sample.files)))
        return str(sample.files[0]) if name == "glass" else [locus.tree for locus in sample.load()]

    def keywords(self) -> dict[str, Any]:
        from exactgt.formats.mutation_matrix import read_mutation_matrix

        given = {**vars(self), "size": None, "matrix": self.matrix and read_mutation_matrix(self.matrix)}
        return {name: value for name, value in given.items() if value is not None}


@contextmanager
def _users_code(script: str) -> Iterator[None]:
    """Keep what it prints out of the report, and its errors apart from a failed verdict."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except DeadlineError:
        raise
    except Exception as error:
        lines = [frame.lineno for frame in extract_tb(error.__traceback__) if frame.filename == script]
        place = f"{script}, line {lines[-1]}" if lines else script
        raise InputError(f"{place}: {type(error).__name__}: {error}") from error


def _load_estimator(text: str) -> Any:
    script, _, name = text.rpartition(":")
    if not script:
        raise InputError("write the estimator as FILE.py:NAME")
    Path(script).stat()  # A missing file is then reported as any other is.
    sys.path.append(str(Path(script).parent))  # The script may import the modules beside it.
    with _users_code(script):
        function = runpy.run_path(script).get(name)
    if not callable(function):
        raise InputError(f"{script} defines no function {name!r}")
    return _users_code(script)(function)
