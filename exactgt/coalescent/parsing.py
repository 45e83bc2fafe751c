"""The one grammar of models: a sum of weighted measures, and at most one size history.

Examples are ``beta:3/2``, ``0.5*kingman+2*dirac:0.3`` and ``beta+growth:10``. A parameter that is left out,
or written as its own name, is free: a fit estimates it, and symbolic arithmetic keeps it as a symbol.
"""

import re
from collections.abc import Callable
from functools import partial, reduce
from operator import add
from typing import Any, NamedTuple

from exactgt.arithmetic import as_parameter
from exactgt.coalescent.families import (
    DURRETT_SCHWEINSBERG,
    ELDON_WAKELEY,
    Beta,
    Dirac,
    DurrettSchweinsberg,
    EldonWakeley,
    Kingman,
    MeasureFamily,
    Star,
)
from exactgt.coalescent.measure import Coalescent
from exactgt.coalescent.sizes import CONSTANT_SIZE, Epochs, Growth, SizeHistory
from exactgt.errors import InputError


class Spelling(NamedTuple):
    """How one word of the grammar is written, and what it builds from each number of values."""

    form: str
    builders: dict[int, Callable[..., Any]]


_SPELLINGS = {
    "kingman": Spelling("kingman", {0: Kingman}),
    "beta": Spelling("beta:ALPHA", {0: Beta, 1: Beta}),
    "bolthausen-sznitman": Spelling("bolthausen-sznitman", {0: partial(Beta, 1)}),
    "dirac": Spelling("dirac:PSI", {0: Dirac, 1: Dirac}),
    "star": Spelling("star", {0: Star}),
    "eldon-wakeley": Spelling(
        "eldon-wakeley:C1,C2,PSI", {0: ELDON_WAKELEY.replace, 2: EldonWakeley, 3: EldonWakeley}
    ),
    "durrett-schweinsberg": Spelling(
        "durrett-schweinsberg:C1,C2", {0: DURRETT_SCHWEINSBERG.replace, 2: DurrettSchweinsberg}
    ),
    "growth": Spelling("growth:G", {0: Growth, 1: Growth}),
}
_FREE_FAMILY_OF_CLASS = {EldonWakeley: ELDON_WAKELEY, DurrettSchweinsberg: DURRETT_SCHWEINSBERG}
_PARAMETER_NAMES = {"alpha", "psi", "sweeps", "fit"}


def register_family(family: MeasureFamily) -> None:
    """Add a family to the grammar, so that every command and function takes ``name`` and ``name:1,2``."""

    def build(*values: Any) -> Coalescent:
        given = zip(family.ranges, values, strict=False)
        return family.replace(**{name: as_parameter(text, name) for name, text in given if text is not None})

    form = f"{family.name}:{family.values_text.upper()}"
    _SPELLINGS[family.name] = Spelling(form, {0: build, len(family.ranges): build})
    _PARAMETER_NAMES.update(family.ranges)


def parse_model(model: Any) -> tuple[Coalescent, SizeHistory]:
    """The measure and the size history that text, a measure or its class stands for. None means Kingman's.

    >>> print(*parse_model("1/2 * Kingman + beta:3/2 + growth:10"))
    0.5*kingman+beta:1.5 growth:10
    """
    if model is None or isinstance(model, Coalescent):
        return model or Kingman(), CONSTANT_SIZE
    if isinstance(model, type) and issubclass(model, Coalescent):
        return _FREE_FAMILY_OF_CLASS.get(model) or model(), CONSTANT_SIZE
    if not isinstance(model, str):
        raise InputError(
            f"a model is a Coalescent such as Beta(1.5), or text such as 'beta:1.5', not {model!r}"
        )
    terms = [_term(text) for text in re.split(r"(?<![0-9.]e)\+", model.lower())]
    measures = [term for term in terms if isinstance(term, Coalescent)]
    histories = [term for term in terms if isinstance(term, SizeHistory)]
    if len(histories) > 1:
        raise InputError(f"the model {model!r} has more than one size history")
    return reduce(add, measures or [Kingman()]), histories[0] if histories else CONSTANT_SIZE


def split_models(text: str) -> list[str]:
    """The models in a list. Several values after a word that takes one stand for a model each.

    >>> split_models("kingman, beta:1,3/2+growth:5, eldon-wakeley:1,2,0.5")
    ['kingman', 'beta:1+growth:5', 'beta:3/2+growth:5', 'eldon-wakeley:1,2,0.5']
    """
    names = "|".join(map(re.escape, _PARAMETER_NAMES))
    starts_a_model = rf"(?i),\s*(?=(?:[0-9./]+\s*\*\s*)?(?!(?:{names})\b)[a-z])"
    return [model for part in re.split(starts_a_model, text) for model in _one_value_each(part)]


def _one_value_each(text: str) -> list[str]:
    words = "|".join(re.escape(word) for word, spelling in _SPELLINGS.items() if max(spelling.builders) == 1)
    listed = re.search(rf"(?i)(?:{words})\s*:((?:[^+*,]|(?<=[0-9.]e)\+)*,(?:[^+*]|(?<=[0-9.]e)\+)*)", text)
    if not listed:
        return [text]
    before, after = text[: listed.start(1)], text[listed.end(1) :]
    return [model for value in listed[1].split(",") for model in _one_value_each(before + value + after)]


def _term(text: str) -> Coalescent | SizeHistory:
    weight, star, rest = text.rpartition("*")
    name, colon, listed = (part.strip() for part in rest.partition(":"))
    term = (
        Epochs(listed) if name == "epochs" else _built(re.sub("[_– ]", "-", name), listed if colon else None)
    )
    if not star:
        return term
    if isinstance(term, SizeHistory):
        raise InputError(f"a size history takes no weight, so {text.strip()!r} has no meaning")
    return term * weight


def _built(name: str, listed: str | None) -> Coalescent | SizeHistory:
    if name not in _SPELLINGS:
        choices = ", ".join(spelling.form for spelling in _SPELLINGS.values())
        raise InputError(f"unknown model {name!r}; the choices are {choices}, and sums like 0.5*kingman+star")
    form, builders = _SPELLINGS[name]
    values = [] if listed is None else [value.strip() for value in listed.split(",")]
    if values and all(value in _PARAMETER_NAMES for value in values):
        values = []
    if len(values) not in builders:
        raise InputError(f"the model '{name}:{listed}' has the wrong number of parameters; write {form}")
    return builders[len(values)](*(None if value in _PARAMETER_NAMES else value for value in values))
