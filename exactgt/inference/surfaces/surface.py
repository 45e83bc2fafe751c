"""Log-likelihoods on a grid of mutation rates and one parameter of the coalescent."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from exactgt.arithmetic import mutation_rate
from exactgt.coalescent import Coalescent
from exactgt.errors import InputError, TooLargeError
from exactgt.genetree import AnyGenetree
from exactgt.inference.dataset import Dataset, derived_seed
from exactgt.inference.engines import Engines, Work, checked_target, engine_kind
from exactgt.inference.families import Family
from exactgt.inference.joint import ExactLoci, SampledLoci
from exactgt.inference.surfaces.ranges import MOST_POINTS, axis_values
from exactgt.inference.surfaces.result import Surface
from exactgt.jobs import Job, Workers
from exactgt.montecarlo.driving import Point

DEFAULT_TARGET_SE = 0.02

_FAMILY_WITH = {"alpha": "beta", "psi": "dirac", "sweeps": "durrett-schweinsberg"}
_SPARE_SECONDS = 20.0
_SECONDS_AN_EXACT_TASK, _OVERHEAD_SECONDS = 1.0, 2e-4
_POINTS_A_TASK = 500
_SAMPLED_BANDS, _DRIVING_VALUES_A_BAND = 8, 4


class _Piece(NamedTuple):
    """Some loci at some cells of the flattened grid: one task."""

    loci: list[int]
    """Places among the dataset's distinct trees."""
    cells: list[int]
    is_exact: bool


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
    **parameter: Any,
) -> Surface:
    """The log-likelihood of a genetree, or of several independent ones, on a grid.

    One axis is ``theta`` or ``rate``. The other is the family's parameter: ``alpha``, ``psi`` or ``sweeps``.
    A single model gives a curve. Each axis is a sequence of numbers, or text such as ``"1:2:25"``.

    Points are exact where that is affordable, unless ``method`` is ``"exact"`` or ``"monte-carlo"``. Each
    sampled locus is brought to a standard error of ``target_se`` (0.02). The work runs on ``executor``, a
    ``concurrent.futures`` executor or a dask scheduler's address, and resumes from the file ``checkpoint``.

    >>> from exactgt import Genetree
    >>> tree = Genetree.from_paths([(1, 0), (3, 2, 0)], [2, 1])
    >>> surface(tree, alpha=[1.5, 2], theta="1:2:2").log_likelihood.round(2).tolist()
    [[-3.98, -3.81], [-3.85, -3.64]]
    """
    family, values = _family_axis(model, parameter)
    data, engines = Dataset.of(tree, convention), Engines.of(method, max_memory, max_time)
    rates = _rate_axis(theta, rate)
    target_se = checked_target(target_se, DEFAULT_TARGET_SE)
    if len(values) * len(rates) > MOST_POINTS:
        raise TooLargeError(
            f"a surface may have {MOST_POINTS:,} points, not {len(values):,} × {len(rates):,}"
        )
    models = [family.at(value) for value in values.tolist()]
    plan, loci = list(_pieces(data, models, len(rates), engines)), list(data.copies.items())
    settings = {
        "data": data.fingerprint,
        "model": family.name,
        "grid": hashlib.sha256(repr([values.tolist(), rates.tolist()]).encode()).hexdigest(),
        "method": [engines.method, engines.sampler],
        "target standard error": target_se,
    }
    with Job(
        "surface", settings, plan=plan, random_seed=random_seed, checkpoint=checkpoint, executor=executor
    ) as job:
        pieces, tasks = [_Piece(*piece) for piece in job.plan], {}
        for index, (places, cells, is_exact) in enumerate(pieces):
            points = [(models[cell // len(rates)], rates[cell % len(rates)]) for cell in cells]
            sampling = None if is_exact else (target_se, derived_seed(job.seed, index))
            tasks[str(index)] = partial(_evaluate, dict(loci[i] for i in places), points, engines, sampling)
        results = job.run(tasks, "Computing the surface")
    logs, variances = np.full(len(values) * len(rates), -data.log_divisor), np.zeros(len(values) * len(rates))
    exact, sampled = np.zeros((2, len(logs)), bool)
    for piece, (piece_logs, errors) in zip(pieces, results.values(), strict=True):
        logs[piece.cells] += piece_logs
        variances[piece.cells] += np.square(errors)
        (exact if piece.is_exact else sampled)[piece.cells] = True
    grids = (array.reshape(len(values), len(rates)) for array in (logs, np.sqrt(variances), exact, sampled))
    return Surface.of(data, family, values, rates, *grids, seed=job.seed if sampled.any() else random_seed)


def _family_axis(model: Any, keywords: dict[str, Any]) -> tuple[Family, np.ndarray]:
    axes = {name: axis for name, axis in keywords.items() if axis is not None}
    implied = next((_FAMILY_WITH[name] for name in axes if name in _FAMILY_WITH), None)
    family = Family.of(implied if model is None else model)
    if unknown := [name for name in keywords if name not in (*_FAMILY_WITH, family.parameter)]:
        hint = "; the seed is random_seed" * ("seed" in unknown)
        raise TypeError(f"surface() got an unexpected keyword argument {unknown[0]!r}{hint}")
    if strangers := [name for name in axes if name != family.parameter]:
        free = f"its parameter is {family.parameter}" if family.parameter else "it has no free parameter"
        raise InputError(f"{strangers[0]} does not go with the model {family.name}; {free}")
    if family.parameter is None:
        return family, np.zeros(1)
    if not axes:
        raise InputError(f"give the values of {family.parameter} (--{family.parameter} first:last:points)")
    return family, axis_values(axes[family.parameter], family.parameter)


def _rate_axis(theta: Any, rate: Any) -> np.ndarray:
    thetas = None if theta is None else axis_values(theta, "theta")
    rates = None if rate is None else axis_values(rate, "rate")
    mutation_rate(
        *(None if axis is None else axis.min() for axis in (thetas, rates))
    )  # One, and not negative.
    return np.asarray(rates) if thetas is None else thetas / 2


def _pieces(data: Dataset, models: Sequence[Coalescent], width: int, engines: Engines) -> Iterator[_Piece]:
    """Exact loci go together, a second's worth at a time. Each sampled one goes in bands of adjacent rows."""
    by_kind = defaultdict(list)
    for row, model in enumerate(models):
        by_kind[engine_kind(model)].append(row)
    groups = [np.add.outer(np.multiply(rows, width), np.arange(width)) for rows in by_kind.values()]
    works = [
        Work(tree, models[cells[0, 0] // width], cells.size, _driving_values(cells))
        for cells in groups
        for tree in data.copies
    ]
    costs = iter(engines.assign(works, _SPARE_SECONDS))
    for cells in groups:
        cost_of = [next(costs) for _ in data.copies]
        if exact := [locus for locus, cost in enumerate(cost_of) if cost]:
            seconds = sum(cost.seconds + _OVERHEAD_SECONDS * cells.size for cost in cost_of if cost)
            parts = min(math.ceil(seconds / _SECONDS_AN_EXACT_TASK), cells.size)
            yield from (_Piece(exact, part.tolist(), True) for part in np.array_split(cells.ravel(), parts))
        sampled = [locus for locus, cost in enumerate(cost_of) if not cost]
        for band in np.array_split(cells, min(len(cells), _SAMPLED_BANDS)):
            for part in np.array_split(band.ravel(), math.ceil(band.size / _POINTS_A_TASK)):
                yield from (_Piece([locus], part.tolist(), False) for locus in sampled)


def _driving_values(cells: np.ndarray) -> float:
    return min(cells.size, _DRIVING_VALUES_A_BAND * min(len(cells), _SAMPLED_BANDS))


def _evaluate(
    copies: dict[AnyGenetree, int],
    pairs: list[tuple[Coalescent, float]],
    engines: Engines,
    sampling: tuple[float, int] | None,
) -> tuple[list[float], list[float]]:
    """Log-likelihoods and their standard errors. ``sampling`` is the target and the seed, unless exact."""
    points = [Point.of(*pair) for pair in pairs]
    if sampling is None:
        return ExactLoci(copies, len(points), engines).log_likelihoods(points).tolist(), [0.0] * len(points)
    target_se, seed = sampling
    loci = SampledLoci(copies, seed, engines)
    loci.cover(points, target_se)
    logs, errors = loci.estimates(points)
    return logs.tolist(), errors.tolist()
