"""The choices that say how to read a sample."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from exactgt.errors import InputError
from exactgt.formats.metadata import Metadata
from exactgt.formats.samples.choosing import SequenceChoice


@dataclass(frozen=True)
class ReadOptions:
    """The keywords of ``read_loci``, which describes them."""

    format: str | None = None
    ancestor: str | Sequence[str] | None = None
    outgroup: str | Sequence[str] | None = None
    unrooted: bool = False
    tree: str | Path | Sequence[str | Path] | None = None
    parsimony: bool = True
    drop_missing: bool = False
    drop_conflicts: bool = False
    force: bool = False
    length: int | Sequence[int] | None = None
    counts: str | None = None
    ploidy: int | None = None
    contigs: str | None = None
    exclude: str | Path | Sequence[str] | None = None
    population: str | Sequence[str] | None = None
    metadata: Any = None
    group_by: str | None = None
    ignore_dates: bool = False
    date_order: str | None = None
    time_scale: float | None = None

    @cached_property
    def choice(self) -> SequenceChoice:
        if self.group_by is not None and self.metadata is None:
            raise InputError("--group-by names a column of --metadata, which is not given")
        metadata = None if self.metadata is None else Metadata.read(self.metadata)
        return SequenceChoice.of(as_list(self.exclude), as_list(self.population), metadata, self.group_by)

    @cached_property
    def root_names(self) -> tuple[str, ...]:
        """The names of the ancestor and the outgroup, both whole and split at commas."""
        given = [*as_list(self.ancestor), *as_list(self.outgroup)]
        return tuple(name.strip() for names in given for name in (names, *names.split(",")))


def as_list(given: Any) -> list[Any]:
    """The values of an option that takes none, one or several."""
    if isinstance(given, Iterable) and not isinstance(given, str):
        return list(given)
    return [] if given is None else [given]
