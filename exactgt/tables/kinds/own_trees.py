"""Tables of a user's own genetrees."""

import threading
from collections.abc import Iterable, Mapping
from functools import lru_cache, partial
from typing import Any, Unpack

from exactgt.coalescent.counting.evaluation import Evaluation
from exactgt.engines import Chooser, Task
from exactgt.errors import InputError
from exactgt.exact.evaluator import Evaluator
from exactgt.genetree import AnyGenetree, Genetree, as_loci
from exactgt.genetree.conventions import checked_convention
from exactgt.genetree.descriptions import sample_notes, tree_line
from exactgt.runtime.deadline import obeys_max_time
from exactgt.tables.building import TableJob, TableKeywords
from exactgt.tables.kinds.genetrees import probability_alone
from exactgt.tables.kinds.kind import ParameterValues, ValuesByColumn, model_of
from exactgt.tables.reference import ReferenceTable
from exactgt.tables.schemas import GENETREES, NAME

_ADVICE = "`exactgt surface` samples the likelihood of a large tree over lists of parameters."
_evaluating = threading.Lock()
_last_evaluator = lru_cache(1)(Evaluator)  # A worker keeps one tree's states for its next task.


@obeys_max_time
def trees(
    tree: AnyGenetree | Iterable[AnyGenetree] | Mapping[str, AnyGenetree],
    model: Any = None,
    *,
    theta: Any = None,
    rate: Any = None,
    convention: str = "unordered",
    **keywords: Unpack[TableKeywords],
) -> ReferenceTable:
    """The probability of each of these trees under each model and θ. A dict gives the trees their names.

    >>> pair = Genetree.from_paths([(0,), (1, 0)])
    >>> [row["probability"] for row in trees(pair, theta=[1, 2], arithmetic="rational")]
    ['1/4', '2/9']
    """
    job, convention = TableJob(**keywords), checked_convention(convention)
    samples = as_loci(list(tree.values()) if isinstance(tree, Mapping) else tree, dated=True)
    names = list(map(str, tree)) if isinstance(tree, Mapping) else [each.origin.name for each in samples]
    for name, each in zip(names, samples, strict=True):
        if getattr(each, "outgroup_roots", None):
            raise InputError(
                f"{name or 'a tree'}: its outgroup allows several roots, which a table's cell cannot say; "
                "give the tree one root, or none (--unrooted)"
            )
    lists = job.models_and_thetas(model, theta, rate)
    tasks = [
        Task(
            each,
            model_of({"model": model, "theta": lists["theta"][0]}),
            len(lists["theta"]),
            1,
            job.evaluation.arithmetic,
            job.evaluation.digits,
        )
        for each in samples
        for model in lists["model"]
    ]
    Chooser(limits=job.evaluation.limits, advice=_ADVICE).assign(tasks)
    options = {"tree": list(map(tree_line, samples)), **lists, "convention": convention}
    try:
        return job.run(
            GENETREES,
            {"sample": range(len(samples)), **lists, "convention": [convention]},
            partial(_row, samples, names if any(names) else None),
            options,
            largest_sample=max(each.n for each in samples),
            notes=sample_notes(samples),
        )
    finally:
        _last_evaluator.cache_clear()


def _row(
    samples: list[AnyGenetree], names: list[str] | None, setting: ParameterValues, evaluation: Evaluation
) -> ValuesByColumn:
    tree = samples[setting["sample"]]
    with _evaluating:
        evaluator = _last_evaluator(tree, **evaluation.limits.keywords)
    return {
        **({NAME: [names[setting["sample"]]]} if names else {}),
        "tree": [tree_line(tree)],
        "n": [tree.n],
        "sites": [tree.sites],
        "probability": [probability_alone(evaluator, setting, evaluation)],
        "rooted": [isinstance(tree, Genetree)],
    }
