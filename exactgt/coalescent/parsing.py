"""Models written as text, such as ``beta:3/2`` or ``0.5*kingman+2*dirac:0.3``."""

import re
from collections.abc import Callable
from functools import partial, reduce
from operator import add
from typing import Any

from exactgt.coalescent.families import Beta, Dirac, DurrettSchweinsberg, EldonWakeley, Kingman, Star
from exactgt.coalescent.measure import Coalescent
from exactgt.errors import InputError

# name: (constructor, the numbers of parameters that it takes, how it is written)
_FAMILIES: dict[str, tuple[Callable[..., Coalescent], tuple[int, ...], str]] = {
    "kingman": (Kingman, (0,), "kingman"),
    "beta": (Beta, (0, 1), "beta:ALPHA"),
    "bolthausen-sznitman": (partial(Beta, 1), (0,), "bolthausen-sznitman"),
    "dirac": (Dirac, (0, 1), "dirac:PSI"),
    "star": (Star, (0,), "star"),
    "eldon-wakeley": (EldonWakeley, (2, 3), "eldon-wakeley:C1,C2,PSI"),
    "durrett-schweinsberg": (DurrettSchweinsberg, (2,), "durrett-schweinsberg:C1,C2"),
}


def as_model(model: Any) -> Coalescent:
    """Return the model that the text describes; None means Kingman's.

    >>> print(as_model("1/2 * Kingman + beta:3/2"))
    0.5*kingman+beta:1.5
    """
    if isinstance(model, Coalescent):
        return model
    if model is None:
        return Kingman()
    if model in (Kingman, Beta, Dirac, Star):  # As with their names, a parameter is left as a symbol.
        return model()
    if not isinstance(model, str):
        raise InputError(
            f"a model is a Coalescent such as Beta(1.5), or text such as 'beta:1.5', not {model!r}"
        )
    return reduce(add, map(_term, re.split(r"(?<![0-9.]e)\+", model.lower())))


def _term(text: str) -> Coalescent:
    weight, star, rest = text.rpartition("*")
    name, colon, listed = (part.strip() for part in rest.partition(":"))
    name = re.sub("[_– ]", "-", name)
    if name not in _FAMILIES:
        choices = ", ".join(form for _, _, form in _FAMILIES.values())
        raise InputError(f"unknown model {name!r}; the choices are {choices}, and sums like 0.5*kingman+star")
    family, arities, form = _FAMILIES[name]
    values = [value.strip() for value in listed.split(",")] if colon else []
    if len(values) not in arities:
        raise InputError(f"the model {rest.strip()!r} has the wrong number of parameters; write {form}")
    model = family(*(None if value in ("alpha", "psi") else value for value in values))
    return weight * model if star else model
