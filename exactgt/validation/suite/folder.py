"""The suite as files, for a program in any language: the cases go out, and its answers come back."""

import io
import itertools
import os
from pathlib import Path
from typing import Any, Unpack

from exactgt.arithmetic import parameter_text
from exactgt.coalescent.model import Model
from exactgt.coalescent.sizes import SizeOptions
from exactgt.errors import InputError, listing
from exactgt.formats import read
from exactgt.formats.rows import write_csv
from exactgt.formats.text.cells import find_separator, split_cells, table_lines
from exactgt.formats.text.sources import Source
from exactgt.genetree import Genetree
from exactgt.runtime.files import written_whole
from exactgt.validation.replicate_files import read_replicates
from exactgt.validation.replicates import Replicates
from exactgt.validation.suite.cases import SuiteCase, suite_cases

LIST, ANSWERS = "cases.csv", "answers.csv"
_COLUMNS = ("case", "file", "model", "theta", "alpha", "psi", "growth", "rooted", "n", "sites", "purpose")
_INSTRUCTIONS = f"""\
Each row of {LIST} is a case: a genetree, a model and theta. In a tree's file each line is a type, with
its count, a colon, its mutations from youngest to oldest, and the root 0. One pair of lineages merges at
rate 1, and each lineage mutates at rate theta/2.

Run your program on each case about 30 times, with different seeds. Put the estimates in {ANSWERS}, one
run on each line, under the header

    case,log_likelihood,standard_error

The standard error is optional, and the title probability may stand for log_likelihood. Instead of
{ANSWERS}, each case may have a file of its own, such as case01.csv, without the first column. Then run

    exactgt validate --suite --estimates THIS_FOLDER
"""


def write_suite(
    folder: str | os.PathLike[str], model: Any = None, *, rooted: bool = True, **sizes: Unpack[SizeOptions]
) -> list[SuiteCase]:
    """Write the suite's trees, their list and instructions into a folder, and return the cases."""
    cases, folder = suite_cases(model, rooted=rooted, **sizes), Path(folder)
    write_csv(rows := io.StringIO(), _COLUMNS, map(_row, cases))
    texts = {f"{case.name}.tree": f"{case.tree}\n" for case in cases}
    texts |= {"README.txt": _INSTRUCTIONS, LIST: rows.getvalue()}
    for name, text in texts.items():
        if (path := folder / name).exists() and path.read_bytes() != text.encode():
            raise InputError(f"{path}: this file is there already, and differs; name a new folder")
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        with written_whole(folder / name) as file:
            file.write(text)
    return cases


def read_cases(folder: Path) -> list[SuiteCase]:
    """The cases that a folder lists, to which users may have added their own."""
    if not (folder / LIST).is_file():
        raise InputError(f"{folder}: expected a folder with {LIST}, as --write-cases makes it")
    source = Source.open(folder / LIST)
    lines = list(itertools.dropwhile(lambda line: "theta" not in line[1].lower(), table_lines(source.lines)))
    first = lines.pop(0)[1].lower() if lines else ""
    header = split_cells(first, separator := find_separator([first]))
    if not lines or not {"case", "file", "model", "theta"} <= set(header):
        raise source.error("expected the columns case, file, model and theta, and a row for each case")
    cases: dict[str, SuiteCase] = {}
    for number, line in lines:
        row = dict.fromkeys(_COLUMNS, "") | dict(zip(header, split_cells(line, separator), strict=False))
        name = row["case"].lower()
        if not row["file"]:
            raise source.error("this row names no file", number)
        if name in cases:
            raise source.error(f"an earlier case is also called {name!r}; give each its own name", number)
        try:
            tree = read(folder / row["file"], unrooted=row["rooted"].lower() == "false")
            model = Model.of(row["model"], theta=row["theta"].replace(",", "."))
        except InputError as error:
            raise source.error(str(error), number) from None
        cases[name] = SuiteCase(name, tree, model, row["purpose"])
    return list(cases.values())


def read_answers(
    folder: Path, exact_logs: dict[str, float], column: str | None, scale: str | None
) -> dict[str, list[Replicates]]:
    """The replicates for each case that has any, by its name."""
    found: dict[str, list[Replicates]] = {}
    for path in _present(folder / ANSWERS):
        for runs in read_replicates(path, column, scale, max(exact_logs.values()), by_case=True):
            case = runs.case.removesuffix(".tree")
            case = f"case{int(case):02}" if case.isdecimal() and case not in exact_logs else case
            if case not in exact_logs:
                raise InputError(
                    f"{path}: the column case must hold one of {listing(list(exact_logs), 3)}, not {case!r}"
                )
            found.setdefault(case, []).append(runs)
    for case, exact_log in exact_logs.items():
        for path in _present(folder / f"{case}.csv"):
            found.setdefault(case, []).extend(read_replicates(path, column, scale, exact_log))
    if not found:
        raise InputError(
            f"{folder}: found no answers; write {ANSWERS}, or a file such as case01.csv for each case"
        )
    return found


def _present(path: Path) -> list[Path]:
    """The file itself, or else its compressed copy, if either is there."""
    return [each for each in (path, path.with_name(f"{path.name}.gz")) if each.exists()][:1]


def _row(case: SuiteCase) -> list[str]:
    values = {name: parameter_text(value) for name, value in case.model.values.items()}
    cells = {
        **values,
        "case": case.name,
        "file": f"{case.name}.tree",
        "model": case.model.name,
        "rooted": str(isinstance(case.tree, Genetree)).lower(),
        "n": str(case.tree.n),
        "sites": str(case.tree.sites),
        "purpose": case.purpose.replace(",", ";").replace("θ", "theta").replace("α", "alpha"),
    }
    return [cells.get(name, "") for name in _COLUMNS]
