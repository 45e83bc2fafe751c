"""Log-likelihoods on a grid of mutation rates and of any other named parameters."""

import hashlib
import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from exactgt.arithmetic import mutation_rate
from exactgt.coalescent.model import Model
from exactgt.coalescent.sizes import SizeOptions
from exactgt.engines import Chooser, JointLikelihood, Task, checked_target, engine_kind
from exactgt.errors import InputError, TooLargeError
from exactgt.genetree import AnyGenetree
from exactgt.inference.dataset import Dataset
from exactgt.inference.families import ModelSpace
from exactgt.inference.surfaces.ranges import MOST_POINTS, axis_values
from exactgt.inference.surfaces.result import Surface
from exactgt.jobs import Job, Workers
from exactgt.runtime.choices import derived_seed
from exactgt.runtime.deadline import obeys_max_time

DEFAULT_TARGET_SE = 0.02

_FAMILY_WITH = {"alpha": "beta", "psi": "dirac", "sweeps": "durrett-schweinsberg"}
_SPARE_SECONDS = 20.0
"""A user will wait this long for an exact surface, even if sampling would be quicker."""
# A task is what an interrupted job loses, and what a cluster shares out. An exact one takes about a second,
# and a sampled one holds a band of rows, which are close enough to share a few driving values. Several loci
# share the number of bands, since they are tasks of their own.
_SECONDS_AN_EXACT_TASK, _MOST_POINTS_A_TASK = 1.0, 5000
_SAMPLED_BANDS, _POINTS_A_SAMPLED_TASK = 8, 500
_EVENTS_A_DRIVING_VALUE = 80
"""A narrow band takes one driving value, and another for this many events of the tree."""


class _Piece(NamedTuple):
    """Some loci at some cells of the flattened grid: one task."""

    loci: list[int]
    """Places among the dataset's distinct trees."""
    cells: list[int]
    is_exact: bool


@obeys_max_time
def surface(
    tree: AnyGenetree | Iterable[AnyGenetree],
    model: Any = None,
    *,
    theta: Any = None,
    rate: Any = None,
    method: str = "auto",
    target_se: float | None = None,
    convention: str = "ordered",
    random_seed: int | None = None,
    executor: Workers = None,
    checkpoint: str | Path | None = None,
    max_memory: float | str | None = None,
    max_time: float | str | None = None,
    **parameters: Any,
) -> Surface:
    """The log-likelihood of a genetree, or of several independent ones, on a grid.

    One axis is ``theta`` or ``rate``. The others are the model's free parameters, such as ``alpha``, ``psi``
    and ``growth``. Each axis is a sequence of numbers, or text such as ``"1:2:25"``. A single ``growth``,
    ``epochs``, ``demes`` or ``sizes`` gives a fixed size history.

    Points are exact where that is affordable, unless ``method`` is ``"exact"`` or ``"monte-carlo"``. Each
    sampled locus is brought to a standard error of ``target_se`` (0.02). The work runs on ``executor``, a
    ``concurrent.futures`` executor or a dask scheduler's address, and resumes from the file ``checkpoint``.

    >>> from exactgt import Genetree
    >>> tree = Genetree.from_paths([(1, 0), (3, 2, 0)], [2, 1])
    >>> surface(tree, alpha=[1.5, 2], theta="1:2:2").log_likelihood.round(2).tolist()
    [[-3.98, -3.81], [-3.85, -3.64]]
    """
    if isinstance(model, Model) and model.rate is not None:
        model, rate = replace(model, rate=None), model.rate if theta is None and rate is None else rate
    space, axes = _space_and_axes(
        model, {name: axis for name, axis in parameters.items() if axis is not None}
    )
    data, chooser = Dataset.of(tree, convention), Chooser.of(method, max_memory, max_time)
    running: dict[str, Any] = {"random_seed": random_seed, "checkpoint": checkpoint, "executor": executor}
    target_se = checked_target(target_se, DEFAULT_TARGET_SE)
    return surface_on(data, space, axes, _rate_axis(theta, rate), chooser, target_se, **running)


def surface_on(
    data: Dataset,
    space: ModelSpace,
    axes: Mapping[str, np.ndarray],
    rates: np.ndarray,
    chooser: Chooser,
    target_se: float,
    **running: Any,
) -> Surface:
    """``running`` holds the options of the ``Job``."""
    sides = [*(axes.values() or [np.zeros(1)]), rates]
    shape = tuple(map(len, sides))
    if math.prod(shape) > MOST_POINTS:
        raise TooLargeError(
            f"a surface may have {MOST_POINTS:,} points, not {' × '.join(f'{n:,}' for n in shape)}"
        )
    rows = itertools.product(*(axis.tolist() for axis in axes.values()))
    models = [space.at(dict(zip(axes, row, strict=True)), float(rates.max())) for row in rows]
    settings = {
        "data": data.fingerprint,
        "model": space.name,
        **space.identity(data.largest_sample),
        "grid": hashlib.sha256(repr([side.tolist() for side in sides]).encode()).hexdigest(),
        "method": [chooser.method, chooser.sampler],
        "target standard error": target_se,
    }
    loci, width = list(data.copies.items()), len(rates)
    with Job(
        "surface", settings, plan=list(_pieces(data, models, width, chooser, target_se)), **running
    ) as job:
        pieces, tasks = [_Piece(*piece) for piece in job.plan], {}
        for index, (places, cells, is_exact) in enumerate(pieces):
            points = [(models[cell // width], float(rates[cell % width])) for cell in cells]
            copies, seed = dict(loci[place] for place in places), derived_seed(job.seed, index)
            tasks[str(index)] = partial(_evaluate, copies, points, chooser.only(is_exact), target_se, seed)
        results = job.run(tasks, "Computing the surface")
    logs, variances = np.full(math.prod(shape), -data.log_divisor), np.zeros(math.prod(shape))
    exact, sampled = np.zeros((2, len(logs)), bool)
    for piece, (piece_logs, errors) in zip(pieces, results.values(), strict=True):
        logs[piece.cells] += piece_logs
        variances[piece.cells] += np.square(errors)
        (exact if piece.is_exact else sampled)[piece.cells] = True
    grids = (array.reshape(shape) for array in (logs, np.sqrt(variances), exact, sampled))
    return Surface.of(
        data, space, axes, rates, *grids, seed=job.seed if sampled.any() else running["random_seed"]
    )


def _space_and_axes(model: Any, keywords: dict[str, Any]) -> tuple[ModelSpace, dict[str, np.ndarray]]:
    sizes: Any = {name: keywords.pop(name) for name in SizeOptions.__annotations__ if name in keywords}
    if isinstance(growth := sizes.get("growth"), Iterable) and (
        not isinstance(growth, str) or {":", ","} & set(growth)
    ):
        sizes["growth"], keywords["growth"] = "fit", growth
    if model is None:
        model = next((_FAMILY_WITH[name] for name in keywords if name in _FAMILY_WITH), None)
    space = ModelSpace.of(model, **sizes)
    for name in keywords:
        if name in _FAMILY_WITH and name not in space.ranges:
            free = (
                f"its parameter is {' and '.join(space.ranges)}"
                if space.ranges
                else "it has no free parameter"
            )
            raise InputError(f"{name} does not go with the model {space.name}; {free}")
        if name not in space.ranges:
            hint = "; the seed is random_seed" * (name == "seed")
            raise TypeError(f"surface() got an unexpected keyword argument {name!r}{hint}")
    for name in space.ranges:
        if name not in keywords:
            option = f"--{name} " if name in (*_FAMILY_WITH, "growth") else f"--axis {name}="
            raise InputError(f"give the values of {name} ({option}first:last:points)")
    return space, {name: axis_values(keywords[name], name) for name in space.ranges}


def _rate_axis(theta: Any, rate: Any) -> np.ndarray:
    thetas = None if theta is None else axis_values(theta, "theta")
    rates = None if rate is None else axis_values(rate, "rate")
    # This refuses both, neither, and a negative value.
    mutation_rate(*(None if axis is None else axis.min() for axis in (thetas, rates)))
    return np.asarray(rates) if thetas is None else thetas / 2


def _pieces(
    data: Dataset, models: Sequence[Model], width: int, chooser: Chooser, target_se: float
) -> Iterator[_Piece]:
    """Exact loci go together. Each sampled one goes alone, in bands of adjacent rows."""
    by_kind = defaultdict(list)
    for row, model in enumerate(models):
        by_kind[engine_kind(model)].append(row)
    groups = [np.add.outer(np.multiply(rows, width), np.arange(width)) for rows in by_kind.values()]
    bands = math.ceil(_SAMPLED_BANDS / max(len(data.copies), 1))
    tasks = [
        Task(
            tree,
            models[cells[-1, 0] // width],
            cells.size,
            _driving_values(tree, cells, bands),
            target_se=target_se,
        )
        for cells in groups
        for tree in data.copies
    ]
    assigned = iter(chooser.assign(tasks, _SPARE_SECONDS))
    for cells in groups:
        plans = [next(assigned) for _ in data.copies]
        if exact := [locus for locus, plan in enumerate(plans) if plan.is_exact]:
            seconds = sum(plans[locus].seconds for locus in exact)
            parts = math.ceil(
                max(seconds / _SECONDS_AN_EXACT_TASK, cells.size * len(exact) / _MOST_POINTS_A_TASK)
            )
            yield from (
                _Piece(exact, p.tolist(), True) for p in np.array_split(cells.ravel(), min(parts, cells.size))
            )
        sampled = [locus for locus, plan in enumerate(plans) if not plan.is_exact]
        for band in np.array_split(cells, min(len(cells), bands)):
            for part in np.array_split(band.ravel(), math.ceil(band.size / _POINTS_A_SAMPLED_TASK)):
                yield from (_Piece([locus], part.tolist(), False) for locus in sampled)


def _driving_values(tree: AnyGenetree, cells: np.ndarray, bands: int) -> float:
    """A band that is four times as wide takes about twice as many."""
    rows, events = min(len(cells), _SAMPLED_BANDS), min(tree.complexity, 2 * tree.n)
    bands = min(bands, rows)
    return min(cells.size, bands + math.sqrt(rows * bands) * events / _EVENTS_A_DRIVING_VALUE)


def _evaluate(
    copies: dict[AnyGenetree, int],
    points: list[tuple[Model, float]],
    chooser: Chooser,
    target_se: float,
    seed: int,
) -> tuple[list[float], list[float]]:
    """The log-likelihoods and their standard errors, at pairs of a row's model and a rate."""
    models = [model.replace(rate=rate) for model, rate in points]
    tasks = [Task(tree, points[-1][0], len(points)) for tree in copies]
    likelihood = JointLikelihood(chooser.assign(tasks), list(copies.values()), chooser.limits, seed)
    likelihood.refine(models, target_se)
    logs, errors = likelihood.sampled_part(models)
    return (logs + likelihood.exact_part(models)).tolist(), errors.tolist()
