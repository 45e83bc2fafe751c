"""Size histories from the demes format (Gower et al. 2022)."""

import math
from functools import partial
from pathlib import Path
from typing import Any

from exactgt.coalescent.size_functions import SizeFunction
from exactgt.coalescent.sizes import Epochs, SizeHistory
from exactgt.errors import InputError, listing
from exactgt.runtime.opening import open_text


def from_demes(source: Any) -> SizeHistory:
    """The history of the one deme in a file or a ``demes.Graph``.

    A deme of N individuals holds ploidy × N sequences, and that many generations are one coalescent unit.
    The ploidy is 2 unless the model's ``metadata`` gives one.
    """
    import demes

    name = "the demes model" if isinstance(source, demes.Graph) else str(source)
    graph = (source if isinstance(source, demes.Graph) else _loaded(Path(source))).in_generations()
    if len(graph.demes) != 1:
        names = listing([deme.name for deme in graph.demes], 6)
        raise InputError(f"{name}: exactgt models one population, but there are {len(graph.demes)}: {names}")
    deme, ploidy = graph.demes[0], graph.metadata.get("ploidy", 2)
    if deme.end_time != 0:
        raise InputError(f"{name}: the deme ends {deme.end_time:g} generations ago, so it cannot be sampled")
    if any(epoch.selfing_rate or epoch.cloning_rate for epoch in deme.epochs):
        raise InputError(f"{name}: selfing and cloning are not modelled; give effective sizes instead")
    if not isinstance(ploidy, int) or ploidy < 1:
        raise InputError(
            f"{name}: the ploidy in the metadata must be a positive whole number, not {ploidy!r}"
        )
    epochs, present = deme.epochs[::-1], deme.epochs[-1].end_size
    unit = ploidy * present
    notes = (
        f"{name}: took one coalescent unit as {unit:,.10g} generations, the present size times a ploidy of "
        f"{ploidy}, and merger rates as inversely proportional to the size.",
    )
    if any(epoch.size_function == "linear" for epoch in epochs):
        return SizeFunction(partial(_size_at, deme, unit), tuple(e.end_time / unit for e in epochs), notes)
    return Epochs(
        [
            (
                e.end_time / unit,
                e.end_size / present,
                math.log(e.end_size / e.start_size) * unit / e.time_span,
            )
            for e in epochs
        ],
        notes,
    )


def _size_at(deme: Any, unit: float, time: Any) -> float:
    return deme.size_at(float(time) * unit)


def _loaded(path: Path) -> Any:
    import demes
    from ruamel.yaml import YAMLError

    with open_text(path) as file:
        text = file.read()
    try:
        return demes.loads(text)
    except (YAMLError, ValueError, TypeError, KeyError, AttributeError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"{path}: this is not a valid demes model: {cause}") from None
