"""The records that root a sample. One list of names serves several files, each of which uses those it has."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from exactgt.errors import InputError, listing, plural

if TYPE_CHECKING:
    from exactgt.alignment.sequences import Alignment


class RootRecords:
    """The names given as ancestors and as outgroups, and which of them some file has had so far."""

    def __init__(self, ancestors: Sequence[str], outgroups: Sequence[str], files: int) -> None:
        self._given = {"--ancestor": ancestors, "--outgroup": outgroups}
        self._files, self.are_for_one_file = files, files == 1
        self._found: set[str] = set()
        for option, given in self._given.items():
            if not all(isinstance(names, str) and names.strip(", ") for names in given):
                raise InputError(
                    f"{option} takes the names of records, not {listing([repr(x) for x in given])}"
                )

    def take_from(self, alignment: "Alignment", file: int) -> "Alignment":
        """Move the ancestor or the outgroup out of the sample of the file with this index."""
        ancestors, outgroups = (self._present(alignment, option) for option in self._given)
        if len(ancestors) > 1 and len(listed := _names(self._given["--ancestor"])) == self._files:
            ancestors = [listed[file]]
        if len(ancestors) > 1 or (ancestors and outgroups):
            raise InputError(
                f"{listing([*ancestors, *outgroups])} are all named as its root, but a sample has one "
                "ancestor or else an outgroup; name several relatives with --outgroup alone"
            )
        if ancestors:
            return alignment.rooted_at(alignment.find(ancestors[0], "--ancestor"))
        if outgroups:
            rows = sorted(alignment.rows_named_any(outgroups))
            note = f"The outgroup ({listing(outgroups, 8)}) is no part of the sample, nor are its mutations."
            if (copies := alignment.size_of(rows)) > len(rows):
                note += f" It has {plural(copies, 'sequence')}."
            return replace(alignment.without(rows), root=None, outgroup=alignment.codes[rows]).noting(note)
        if alignment.root is None or self.are_for_one_file:
            for option, given in self._given.items():
                for name in _names(given):
                    alignment.find(name, option)
        return alignment

    def require_all_found(self) -> None:
        """A name that no file has is a slip, which would leave a relative in some sample."""
        for option, given in self._given.items():
            for name in _names([names for names in given if names not in self._found]):
                if name not in self._found:
                    raise InputError(f"no record is named {name!r} ({option})")

    def _present(self, alignment: "Alignment", option: str) -> list[str]:
        """The names that this file has. Commas separate names, unless a record's own name has them."""
        names = [
            name
            for given in self._given[option]
            for name in ([given] if alignment.rows_named(given) else _names([given]))
            if alignment.rows_named(name)
        ]
        self._found.update(names)
        return list(dict.fromkeys(names))


def _names(lists: Sequence[str]) -> list[str]:
    return [name.strip() for names in lists for name in names.split(",") if name.strip()]
