"""The list of engines. The built-in ones live in higher packages, and are imported when first needed."""

from collections.abc import Iterator
from functools import cache
from pkgutil import resolve_name

from exactgt.engines.interface import Engine
from exactgt.runtime.choices import choose

DEFAULT_SAMPLER = "clock"

_EXACT_ENGINES = {
    "kingman-pool": "exactgt.exact.table.engine:SHARED_COALESCENCES",
    "product-table": "exactgt.exact.table.engine:PRODUCT_TABLE",
    "shared-mutations": "exactgt.exact.table.engine:SHARED_MUTATIONS",
    "bolthausen-sznitman": "exactgt.exact.bolthausen_sznitman.engine:BOLTHAUSEN_SZNITMAN",
    "dated-states": "exactgt.exact.dated.engine:DATED_STATES",
}
_SAMPLERS = {
    "clock": "exactgt.montecarlo.engine:CLOCK",
    "griffiths-tavare": "exactgt.montecarlo.engine:GRIFFITHS_TAVARE",
    "stephens-donnelly": "exactgt.montecarlo.engine:STEPHENS_DONNELLY",
}
_registered: dict[str, Engine] = {}
_load = cache(resolve_name)


def register(engine: Engine) -> None:
    """Add an engine for this process. ``method=`` takes its name, and an exact one is used if quickest."""
    _registered[engine.name] = engine


def unregister(engine: Engine) -> None:
    del _registered[engine.name]


def engine_names() -> list[str]:
    return [*_EXACT_ENGINES, *_SAMPLERS, *_registered]


def engine_named(name: str) -> Engine:
    name = choose("method", name, engine_names())
    return _registered.get(name) or _load((_EXACT_ENGINES | _SAMPLERS)[name])


def exact_engines() -> Iterator[Engine]:
    """Yield the exact engines, those that were registered first."""
    yield from (engine for engine in _registered.values() if engine.is_exact)
    yield from map(_load, _EXACT_ENGINES.values())
