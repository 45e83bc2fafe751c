"""Tables of genetrees under infinite sites."""

import itertools
import re
import threading
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, ClassVar

from exactgt.arithmetic import mutation_rate
from exactgt.coalescent import as_model
from exactgt.coalescent.model import Model
from exactgt.errors import InputError
from exactgt.exact.class_lists import MAX_SITES, MAX_SIZE, ClassList, require_affordable
from exactgt.exact.evaluator import Evaluator
from exactgt.formats.samples.paths import parse_paths
from exactgt.genetree import Genetree
from exactgt.genetree.conventions import checked_convention
from exactgt.genetree.enumeration import class_counts
from exactgt.jobs import Workers
from exactgt.runtime.choices import checked_count
from exactgt.runtime.progress import progress
from exactgt.tables.building import Models, model_grid, sample_sizes, tabulate
from exactgt.tables.kinds.kind import MUTATION_SCALE, Columns, Kind, OutcomeError, Point, Precision
from exactgt.tables.reference import ReferenceTable

_STATES_A_TREE = 100  # A tree that is checked alone takes at least as long as this many shared states.
_SAMPLED_CELLS = 5000
_UNROOTED = " # unrooted"  # So that a cell saved as a file is not read as one of its rootings.
_listing = threading.Lock()
_last_listing = lru_cache(1)(ClassList)  # A worker keeps it for its next task.


def genetrees(
    size: int | Iterable[int],
    model: Models = None,
    *,
    max_sites: int,
    theta: Any = None,
    rate: Any = None,
    rooted: bool = True,
    convention: str = "unordered",
    arithmetic: str = "float",
    digits: int | None = None,
    max_memory: float | str | None = None,
    max_time: float | str | None = None,
    checkpoint: str | Path | None = None,
    executor: Workers = None,
) -> ReferenceTable:
    """The probability of every ≈ class with ``size`` sequences and up to ``max_sites`` sites.

    ``size``, ``model``, and ``theta`` or ``rate`` each take one value or a list.

    >>> table = genetrees(2, max_sites=1, theta=1, arithmetic="rational")
    >>> [(row["tree"], row["probability"]) for row in table]
    [('2 : 0', '1/2'), ('1 : 0 | 1 : 1 0', '1/4')]
    """
    precision, convention = (
        Precision(arithmetic, digits, max_memory, max_time),
        checked_convention(convention),
    )
    sizes, max_sites = sample_sizes(size), checked_count(max_sites, "the number of sites", 0, MAX_SITES)
    grid = model_grid(model, theta, rate, precision)
    require_affordable(
        sizes,
        max_sites,
        rooted,
        [Model(m, t / 2) for m in grid["model"] for t in grid["theta"]],
        precision.limits,
        precision.arithmetic,
        digits,
    )
    extent = tuple(sizes), max_sites, bool(rooted)

    def labels() -> Columns:
        # The states take most of the time. A job that resumes may not need them, and workers build their own.
        resumes = checkpoint is not None and Path(checkpoint).exists()
        models = [] if resumes or executor is not None else grid["model"]
        with progress("Listing the classes and their states", 3 + len(models)) as advance:
            shared, spell = _last_listing(*extent), lru_cache(None)(str)
            advance(1)
            columns = {"tree": _tree_cells(shared)}
            advance(1)
            columns["n"] = list(map(spell, shared.classes.sizes))
            columns["sites"] = list(map(spell, shared.classes.sites))
            advance(1)
            for each in models:
                shared.states(each)
                advance(1)
        return columns

    options = {
        "size": sizes,
        "max_sites": max_sites,
        **grid,
        "unrooted": not rooted,
        "convention": convention,
    }
    grid |= {"rooted": [bool(rooted)], "convention": [convention]}
    try:
        compute = partial(_probabilities, extent)
        return tabulate(Genetrees, grid, compute, options, precision, checkpoint, executor, labels)
    finally:
        _last_listing.cache_clear()


def _tree_cells(shared: ClassList) -> list[str]:
    texts = shared.classes.texts()
    return texts if shared.classes.rooted else [text + _UNROOTED for text in texts]


def _probabilities(extent: tuple[tuple[int, ...], int, bool], point: Point, precision: Precision) -> Columns:
    with _listing:
        shared = _last_listing(*extent)
    values = shared.probabilities(
        Model(point["model"], point["theta"] / 2), point["convention"], precision.arithmetic, precision.digits
    )
    return {"probability": values}


class Genetrees(Kind):
    name = "genetrees"
    definition = (
        "The probability of a sample under infinite sites. In the unordered convention (p*) it is that of "
        f"the tree's class, up to the order of types and the labels of mutations. {MUTATION_SCALE}"
    )
    columns = ("tree", "n", "sites", "model", "theta", "probability", "rooted", "convention")
    outcome, results, measures = "tree", ("probability",), ("n", "sites")
    parameters: ClassVar = {"model": "kingman", "theta": None, "rooted": "true", "convention": "unordered"}

    def __init__(self) -> None:
        self._sorted = lru_cache(1)(self._sort)

    def _parse(self, cell: str) -> Genetree:
        try:
            return parse_paths(cell.removesuffix(_UNROOTED), "tree")
        except InputError as error:  # The table's line is named in place of the cell's.
            raise InputError(re.sub(r"^tree, line \d+", "in the tree", str(error))) from None

    def recompute(self, cells: Sequence[str], point: Point, precision: Precision) -> Columns:
        model, rate = as_model(point["model"]), mutation_rate(point["theta"])
        convention = point["convention"]
        shared, places = self._sorted(tuple(cells), point["rooted"], precision.max_memory, precision.max_time)
        classes = shared.classes
        require_affordable(
            sorted({*classes.sizes}),
            max(classes.sites),
            classes.rooted,
            [Model(model, rate)],
            precision.limits,
            precision.arithmetic,
            precision.digits,
        )
        listed = shared.probabilities(Model(model, rate), convention, precision.arithmetic, precision.digits)

        def row(place: int | Evaluator) -> tuple[Any, int, int]:
            if isinstance(place, int):
                return listed[place], classes.sizes[place], classes.sites[place]
            alone = place.likelihood(
                model,
                rate=rate,
                convention=convention,
                arithmetic=precision.arithmetic,
                digits=precision.digits,
            )
            place.forget()
            return alone.probability, alone.n, alone.sites

        return dict(zip((*self.results, *self.measures), zip(*map(row, places), strict=True), strict=True))

    def _sort(
        self,
        cells: tuple[str, ...],
        rooted: bool,
        max_memory: float | str | None,
        max_time: float | str | None,
    ) -> tuple[ClassList, list[int | Evaluator]]:
        """Find each tree in a shared list of classes, or else give it an evaluator of its own."""
        sizes, max_sites = _worth_listing(cells)
        require_affordable(
            sizes,
            max_sites,
            rooted,
            [Model.of(theta=1)],
            Precision("float", None, max_memory, max_time).limits,
        )
        shared = ClassList(sizes, max_sites, rooted)
        by_text = {text: place for place, text in enumerate(_tree_cells(shared))}

        def place_of(cell: str) -> int | Evaluator:
            if cell in by_text:
                return by_text[cell]
            if rooted and cell.endswith(_UNROOTED):
                raise OutcomeError(cell, "this tree is unrooted; set rooted to false, or give --unrooted")
            place = shared.classes.index(tree := self.parse(cell))
            if place is None:
                return Evaluator(
                    tree if rooted else tree.unrooted(), max_memory=max_memory, max_time=max_time
                )
            return place

        return shared, list(map(place_of, cells))


def _worth_listing(cells: Sequence[str]) -> tuple[list[int], int]:
    """The sample sizes and the number of sites at which a shared list saves the most work."""
    stride = 1 + len(cells) // _SAMPLED_CELLS
    extents = Counter(_apparent_extent(cell.removesuffix(_UNROOTED)) for cell in cells[::stride])
    sizes = sorted({n for n, _ in extents if 2 <= n <= MAX_SIZE})
    levels = min(max(s for _, s in extents), MAX_SITES) + 1
    trees_by_sites, choices = [0] * levels, [(0.0, 2, 0)]
    for n in sizes:
        trees_by_sites = [trees + stride * extents[n, s] for s, trees in enumerate(trees_by_sites)]
        work = 0.0
        for s, counts in enumerate(itertools.islice(class_counts(n), levels)):
            work += sum(counts) * (1 + n / 100) / _STATES_A_TREE
            if work > len(cells):
                break
            choices.append((sum(trees_by_sites[: s + 1]) - work, n, s))
    _, largest, max_sites = max(choices)
    return sorted({largest, *(n for n in sizes if n < largest)}), max_sites


def _apparent_extent(cell: str) -> tuple[int, int]:
    """The sequences and sites of a tree, at a glance. A wrong guess costs only time."""
    paths = re.split(r"(?<![0-9])([0-9]{1,9}) *:", cell)
    return sum(map(int, paths[1::2])), max(len(set(" ".join(paths[::2]).replace("|", " ").split())) - 1, 0)
