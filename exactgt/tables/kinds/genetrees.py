"""Tables of genetrees under infinite sites."""

import itertools
import re
import threading
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Unpack

from exactgt.coalescent.counting.evaluation import Evaluation
from exactgt.errors import InputError
from exactgt.exact.class_lists import MAX_SITES, MAX_SIZE, ClassList, require_affordable
from exactgt.exact.evaluator import Evaluator
from exactgt.formats.samples.paths import parse_paths
from exactgt.genetree import Genetree
from exactgt.genetree.conventions import checked_convention
from exactgt.genetree.descriptions import UNROOTED_END
from exactgt.genetree.enumeration import class_counts
from exactgt.runtime.choices import checked_count
from exactgt.runtime.deadline import obeys_max_time
from exactgt.runtime.limits import Limits
from exactgt.runtime.progress import progress
from exactgt.tables.building import TableJob, TableKeywords, combinations, sample_sizes
from exactgt.tables.kinds.kind import Kind, OutcomeError, ParameterValues, ValuesByColumn, model_of
from exactgt.tables.reference import ReferenceTable
from exactgt.tables.schemas import GENETREES

ListingScope = tuple[tuple[int, ...], int, bool]
"""The sample sizes of a list of classes, their most sites, and whether they are rooted."""

_STATES_A_TREE = 100  # A tree that is checked alone takes at least as long as this many shared states.
_SAMPLED_CELLS = 5000  # This many cells show the sizes of a table's trees well enough.
_listing_lock = threading.Lock()
_last_listing = lru_cache(1)(ClassList)  # A worker keeps it for its next task.


@obeys_max_time
def genetrees(
    size: int | Iterable[int],
    model: Any = None,
    *,
    max_sites: int,
    theta: Any = None,
    rate: Any = None,
    rooted: bool = True,
    convention: str = "unordered",
    **keywords: Unpack[TableKeywords],
) -> ReferenceTable:
    """The probability of every ≈ class with ``size`` sequences and up to ``max_sites`` sites.

    ``size``, ``model``, and ``theta`` or ``rate`` each take one value or a list.

    >>> table = genetrees(2, max_sites=1, theta=1, arithmetic="rational")
    >>> [(row["tree"], row["probability"]) for row in table]
    [('2 : 0', '1/2'), ('1 : 0 | 1 : 1 0', '1/4')]
    """
    job, convention = TableJob(**keywords), checked_convention(convention)
    sizes, max_sites = sample_sizes(size), checked_count(max_sites, "the number of sites", 0, MAX_SITES)
    lists = job.models_and_thetas(model, theta, rate)
    models = list(map(model_of, combinations(lists)))
    scope, evaluation = (tuple(sizes), max_sites, bool(rooted)), job.evaluation
    require_affordable(*scope, models, evaluation.limits, evaluation.arithmetic, evaluation.digits)

    def labels() -> ValuesByColumn:
        # The states take most of the time. A job that resumes may not need them, and workers build their own.
        resumes = job.checkpoint is not None and Path(job.checkpoint).exists()
        measures = [] if resumes or job.executor is not None else [each.measure for each in lists["model"]]
        with progress("Listing the classes and their states", 3 + len(measures)) as advance:
            shared, spell = _last_listing(*scope), lru_cache(None)(str)
            advance(1)
            columns = {"tree": _tree_cells(shared)}
            advance(1)
            columns["n"] = list(map(spell, shared.classes.sizes))
            columns["sites"] = list(map(spell, shared.classes.sites))
            advance(1)
            for measure in measures:
                shared.states(measure)
                advance(1)
        return columns

    options = {
        "size": sizes,
        "max_sites": max_sites,
        **lists,
        "unrooted": not rooted,
        "convention": convention,
    }
    lists |= {"rooted": [bool(rooted)], "convention": [convention]}
    try:
        return job.run(GENETREES, lists, partial(_probabilities, scope), options, common=labels)
    finally:
        _last_listing.cache_clear()


def _tree_cells(shared: ClassList) -> list[str]:
    texts = shared.classes.texts()
    return texts if shared.classes.rooted else [text + UNROOTED_END for text in texts]


def _probabilities(scope: ListingScope, setting: ParameterValues, evaluation: Evaluation) -> ValuesByColumn:
    with _listing_lock:
        shared = _last_listing(*scope)
    return {"probability": _of_each_class(shared, setting, evaluation)}


def _of_each_class(shared: ClassList, setting: ParameterValues, evaluation: Evaluation) -> list[Any]:
    return shared.probabilities(
        model_of(setting), setting["convention"], evaluation.arithmetic, evaluation.digits
    )


def probability_alone(evaluator: Evaluator, setting: ParameterValues, evaluation: Evaluation) -> Any:
    """The probability of one tree, which shares no work with others."""
    return evaluator.likelihood(
        model_of(setting),
        convention=setting["convention"],
        arithmetic=evaluation.arithmetic,
        digits=evaluation.digits,
    ).probability


class GenetreeKind(Kind):
    schema = GENETREES

    def __init__(self) -> None:
        # The rows for the next parameters mostly have the same trees, though perhaps in another order.
        self._worth_listing, self._listing = lru_cache(1)(_worth_listing), lru_cache(1)(_listing_with_places)

    def _parse(self, cell: str) -> Genetree:
        try:
            return parse_paths(cell.removesuffix(UNROOTED_END), "tree")
        except InputError as error:  # The table's line is named in place of the cell's.
            raise InputError(re.sub(r"^tree, line \d+", "in the tree", str(error))) from None

    def recompute(
        self, cells: Sequence[str], setting: ParameterValues, evaluation: Evaluation
    ) -> ValuesByColumn:
        rooted, limits = setting["rooted"], evaluation.limits
        scope = *self._worth_listing(tuple(cells)), rooted
        require_affordable(*scope, [model_of(setting)], limits, evaluation.arithmetic, evaluation.digits)
        shared, places = self._listing(scope)
        # These are kept with the listing, so each of a user's own spellings is parsed once.
        places |= {cell: self._place(cell, shared, limits) for cell in cells if cell not in places}
        classes, listed = shared.classes, _of_each_class(shared, setting, evaluation)

        def row(cell: str) -> tuple[Any, int, int]:
            if isinstance(place := places[cell], int):
                return listed[place], classes.sizes[place], classes.sites[place]
            probability = probability_alone(place, setting, evaluation)
            place.forget()
            return probability, place.tree.n, place.tree.sites

        return dict(zip(("probability", "n", "sites"), zip(*map(row, cells), strict=True), strict=True))

    def _place(self, cell: str, shared: ClassList, limits: Limits) -> int | Evaluator:
        """Find a tree in the list of classes, or else give it an evaluator of its own."""
        rooted = shared.classes.rooted
        if rooted and cell.endswith(UNROOTED_END):
            raise OutcomeError(cell, "this tree is unrooted; set rooted to false, or give --unrooted")
        tree = self.parse(cell)
        place = None if tree.is_dated else shared.classes.index(tree)
        return Evaluator(tree if rooted else tree.unrooted(), **limits.keywords) if place is None else place


def _listing_with_places(scope: ListingScope) -> tuple[ClassList, dict[str, int | Evaluator]]:
    shared = ClassList(*scope)
    return shared, {text: place for place, text in enumerate(_tree_cells(shared))}


def _worth_listing(cells: Sequence[str]) -> tuple[tuple[int, ...], int]:
    """The sample sizes and the number of sites at which a shared list saves the most work."""
    stride = 1 + len(cells) // _SAMPLED_CELLS
    extents = Counter(_apparent_extent(cell.removesuffix(UNROOTED_END)) for cell in cells[::stride])
    sizes = sorted({n for n, _ in extents if 2 <= n <= MAX_SIZE})
    levels = min(max(s for _, s in extents), MAX_SITES) + 1
    trees_by_sites, choices = [0] * levels, [(0.0, 2, 0)]
    for n in sizes:
        trees_by_sites = [trees + stride * extents[n, s] for s, trees in enumerate(trees_by_sites)]
        work = 0.0
        for s, counts in enumerate(itertools.islice(class_counts(n), levels)):
            # A state of n sequences takes about 1% longer for each of them, as it has more moves.
            work += sum(counts) * (1 + n / 100) / _STATES_A_TREE
            if work > len(cells):
                break
            choices.append((sum(trees_by_sites[: s + 1]) - work, n, s))
    _, largest, max_sites = max(choices)
    return tuple(sorted({largest, *(n for n in sizes if n < largest)})), max_sites


def _apparent_extent(cell: str) -> tuple[int, int]:
    """The sequences and sites of a tree, at a glance. A wrong guess costs only time."""
    paths = re.split(r"(?<![0-9])([0-9]{1,9}) *:", cell)
    return sum(map(int, paths[1::2])), max(len(set(" ".join(paths[::2]).replace("|", " ").split())) - 1, 0)
