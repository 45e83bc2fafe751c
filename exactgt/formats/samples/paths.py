"""Griffiths' two path formats: ``count : youngest ... oldest 0``, and ptree's ``youngest ... 0 count``."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import replace

from exactgt.errors import InputError, listing
from exactgt.formats.samples.options import ReadOptions
from exactgt.formats.text.sources import NumberedLine, Source, blank_out, excerpt
from exactgt.formats.writers import AGES_MARK, ROOTS_MARK, UNROOTED_MARK
from exactgt.genetree import AnyGenetree, Genetree, UnrootedGenetree
from exactgt.genetree.ages import COALESCENT_UNITS
from exactgt.genetree.construction import PathError
from exactgt.runtime.opening import naming

_MAX_DIGITS = 18
_AGE = re.compile(r"([0-9]+[.,]?[0-9]*|[.,][0-9]+)(e[-+]?[0-9]{1,2})?(?:/([1-9][0-9]*))?", re.IGNORECASE)
_UNIT = re.compile(rf"{AGES_MARK} ([a-z ]+?)(?: before (-?[0-9]+(?:\.[0-9]+)?))?")

# A colon before a path, or after a count: either marks a row as a type, however mistyped, and not a title.
TYPE_ROW = re.compile(
    r"^[-+0-9.\s]*(@[^:]*)?:|:[0-9\s,;]*(?<![0-9])0[\s,;]*$|^\S+\s*:\s*[0-9]{1,3}\s+[0-9\s]*$"
)


def parse_paths(text: str, source: str = "the tree") -> Genetree:
    """Read one rooted tree with a type on each line; ``|`` also separates types.

    >>> parse_paths("2 : 1 0 | 1 : 3 2 0")
    <Genetree: 3 sequences, 2 types, 3 sites>
    """
    trees = read_genetrees(Source(source, text.encode(errors="replace")), ReadOptions())
    if len(trees) > 1 or not isinstance(trees[0], Genetree):
        raise InputError(f"{source}: expected one rooted genetree")
    return trees[0]


def read_genetrees(source: Source, options: ReadOptions) -> list[AnyGenetree]:
    """A line ``//`` separates loci, ``#`` starts a comment, and ``# unrooted`` marks its locus as such."""
    trees: list[AnyGenetree] = []
    for is_break, group in itertools.groupby(source.rows(), lambda row: row[1].startswith("//")):
        block = [] if is_break else [(number, *row.partition("#")) for number, row in group]
        rows = [(n, part.strip()) for n, row, _, _ in block for part in row.split("|") if part.strip(" \t,;")]
        if not trees:
            start = next((index for index, (_, row) in enumerate(rows) if TYPE_ROW.search(row)), 0)
            source.skip_title(rows[:start])
            rows = rows[start:]
        if rows:
            tree = _joined_subpopulations(source, rows, options)
            trees.append(_as_marked(source, tree, [(n, comment.strip().lower()) for n, *_, comment in block]))
    if not trees:
        raise source.error("the file is empty apart from comments")
    return trees


def _as_marked(source: Source, tree: Genetree, comments: Sequence[NumberedLine]) -> AnyGenetree:
    """Comments may give the unit of the ages, say that the tree is unrooted, and list its possible roots."""
    for _, comment in comments:
        if tree.ages and (unit := _UNIT.fullmatch(comment)) and unit[1] != COALESCENT_UNITS:
            tree = tree.with_ages(
                replace(tree.ages, unit=unit[1], latest_date=float(unit[2]) if unit[2] else None)
            )
    if not any(comment == UNROOTED_MARK for _, comment in comments):
        return tree
    for line, comment in comments:
        if re.fullmatch(rf"{ROOTS_MARK}[0-9\s]+", comment):
            roots = frozenset(_numbers(source, line, comment.removeprefix(ROOTS_MARK), "roots: sites"))
            if unknown := roots - {0, *tree.labels}:
                raise source.error(f"the root {min(unknown)} is neither 0 nor a site of this tree", line)
            return UnrootedGenetree(tree, roots)
    return tree.unrooted()


def read_ptree(source: Source, options: ReadOptions) -> list[AnyGenetree]:
    if options.choice.populations:
        raise source.error("the ptree format has no groups for --population to choose from")
    text = "\n".join(source.lines)
    is_marked = re.search(rf"/\*\s*{UNROOTED_MARK}\s*\*/", text, re.IGNORECASE)
    unrooted = is_marked or source.has_mark(UNROOTED_MARK)
    if (unclosed := text.find("/*", max(text.rfind("*/"), 0))) >= 0:
        raise source.error("this comment is never closed by */", text.count("\n", 0, unclosed) + 1)
    text = re.sub(r"(?s:/\*.*?\*/)|#.*", lambda comment: blank_out(comment) or " ", text)
    rows = [(number, row.strip()) for number, row in enumerate(text.split("\n"), 1) if row.strip(" \t,;")]
    if not rows:
        raise source.error("the file is empty apart from comments")
    start = next((index for index, (_, row) in enumerate(rows) if re.search(r"\b0[\s,;]+[0-9]", row)), 0)
    source.skip_title(rows[:start])
    numbers = [_numbers(source, *row, layout="mutations 0 count") for row in rows[start:]]
    tree = _build(source, rows[start:], [(row[-1], row[:-1]) for row in numbers])
    return [tree.unrooted() if unrooted else tree]


def _numbers(source: Source, line: int, text: str, layout: str) -> list[int]:
    words = text.replace(",", " ").replace(";", " ").split()
    if not words:
        raise source.error(f"expected '{layout}', but a part is missing", line)
    if not "".join(words).isdecimal() or max(map(len, words)) > _MAX_DIGITS:
        wrong = next(word for word in words if not word.isdecimal() or len(word) > _MAX_DIGITS)
        raise source.error(f"expected '{layout}' in positive whole numbers, not {excerpt(wrong)}", line)
    return list(map(int, words))


def _joined_subpopulations(source: Source, rows: Sequence[NumberedLine], options: ReadOptions) -> Genetree:
    """Griffiths' genetree program writes the number of a subpopulation before each count."""
    ages = _ages(source, rows)
    types = [_count_then_path(source, line, re.sub("@[^:]*", "", row)) for line, row in rows]
    for (line, _), (before, _) in zip(rows, types, strict=True):
        if len(before) > 2 or len(before) != len(types[0][0]):
            cause = "expected a count before the colon, or in every row a subpopulation and a count"
            raise source.error(cause, line)
    groups = [str(before[0]) if len(before) == 2 else "" for before, _ in types]
    if options.choice.populations:
        with naming(source.name):
            members = options.choice.members(groups)
        rows, types = list(itertools.compress(rows, members)), list(itertools.compress(types, members))
        ages = ages and list(itertools.compress(ages, members))
        source.notes.append(
            f"Kept only the subpopulation {listing(options.choice.populations)} (--population)."
        )
    elif any(groups):
        named = listing(sorted(set(map(int, groups))))
        advice = "use --population NUMBER to analyse one"
        source.notes.append(f"Treated the subpopulations {named} as one population; {advice}.")
    return _build(source, rows, [(before[-1], path) for before, path in types], ages)


def _ages(source: Source, rows: Sequence[NumberedLine]) -> list[float] | None:
    """The age in each row of ``count @ age : path``. Either all rows have one, or none."""
    if not any("@" in row for _, row in rows):
        return None
    ages = []
    for line, row in rows:
        text = row.partition("@")[2].partition(":")[0].strip()
        if not (age := _AGE.fullmatch(text)):
            cause = (
                f"an age is a number of zero or more, not {excerpt(text)}" if text else "this row has no age"
            )
            raise source.error(f"{cause}; write every row as 'count @ age : mutations 0'", line)
        ages.append(float(text.partition("/")[0].replace(",", ".")) / float(age[3] or 1))
    return ages


def _count_then_path(source: Source, line: int, row: str) -> tuple[list[int], list[int]]:
    layout = "count : mutations 0"
    before, colon, after = row.partition(":")
    if not colon:
        raise source.error(f"expected '{layout}', but {excerpt(row)} has no colon", line)
    return _numbers(source, line, before, layout), _numbers(source, line, after, layout)


def _build(
    source: Source,
    rows: Sequence[NumberedLine],
    types: Sequence[tuple[int, list[int]]],
    ages: list[float] | None = None,
) -> Genetree:
    try:
        return Genetree.from_paths([path for _, path in types], [count for count, _ in types], ages=ages)
    except PathError as error:
        raise source.error(error.cause, rows[error.row][0]) from None
    except InputError as error:
        raise source.error(str(error)) from None
