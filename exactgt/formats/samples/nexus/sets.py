"""Sets of sites and of taxa: those that the file excludes, and those that are populations."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

from exactgt.errors import InputError
from exactgt.formats.metadata import folded
from exactgt.formats.samples.nexus.blocks import NexusCommand, NexusFile
from exactgt.formats.text.sources import Source, excerpt
from exactgt.formats.text.statements import unmask

_RANGE = re.compile(r"([0-9]{1,12}|\.)(?:-([0-9]{1,12}|\.)(?:\\([1-9][0-9]{0,11}))?)?")
# PAUP's names for sites that add nothing to its own search for a tree. Here they are data, and are kept.
_ALWAYS_KEPT = ("constant", "uninf", "gapped", "missambig", "allmissing")


def excluded_sites(source: Source, nexus: NexusFile, sites: int) -> list[int]:
    """The columns, from 0, of ELIMINATE, of the EXSET with a star, and of PAUP's or MrBayes's EXCLUDE."""
    named: dict[str, set[int]] = {name: set() for name in _ALWAYS_KEPT}
    eliminated: set[int] = set()
    excluded: set[int] = set()
    commands = nexus.commands(("charset", "exset", "eliminate", "exclude", "include"))
    if all(command.word == "charset" for command in commands):
        return []
    for command in commands:
        text, _, setting = command.text.partition("/")
        if command.word == "charset":
            with suppress(InputError):  # A set that cannot be understood matters only if it is then used.
                named[folded(_name(command))] = _members(source, command, text, sites, named)
            continue
        members, is_only = _members(source, command, text, sites, named), "only" in setting.lower()
        if command.word == "eliminate":
            eliminated |= members
        elif command.word == "include":
            excluded = (set(range(sites)) if is_only else excluded) - members
        elif command.word == "exclude":
            excluded = members if is_only else excluded | members
        elif text.lstrip().startswith("*"):
            excluded = members
    return sorted(eliminated | excluded)


def excluded_taxa(source: Source, nexus: NexusFile, taxa: Sequence[str]) -> set[str]:
    """The folded names that PAUP's or MrBayes's DELETE takes out."""
    deleted: set[int] = set()
    for command in nexus.commands(("delete", "undelete", "restore")):
        named = _each(taxa) | {folded(name): own for name, own in _taxon_sets(source, nexus, taxa).items()}
        members = _members(source, command, re.split(r"\s/", command.text)[0], len(taxa), named)
        deleted = deleted | members if command.word == "delete" else deleted - members
    return {folded(taxa[taxon]) for taxon in deleted}


def taxon_groups(source: Source, nexus: NexusFile, taxa: Sequence[str]) -> dict[str, str]:
    """Each folded name's group, from the first TAXPARTITION, or else from TAXSETs that do not overlap.

    A set that cannot be understood costs only the groups, as the sample is whole without them.
    """
    try:
        sets = _taxon_sets(source, nexus, taxa)
        for command in nexus.commands(("taxpartition",))[:1]:
            named = _each(taxa) | {folded(name): members for name, members in sets.items()}
            parts = (part.partition(":") for part in command.text.partition("=")[2].split(","))
            sets = {
                unmask(name): _members(source, command, text, len(taxa), named)
                for name, _, text in parts
                if text
            }
    except InputError as error:
        source.notes.append(f"Ignored the sets of taxa: {error}.")
        return {}
    # A set that holds others, such as the whole ingroup, is no population.
    sets = {
        name: own for name, own in sets.items() if not any(other < own for other in sets.values() if other)
    }
    groups = {folded(taxa[taxon]): name for name, members in sets.items() for taxon in members}
    return groups if len(groups) == sum(map(len, sets.values())) else {}


def _taxon_sets(source: Source, nexus: NexusFile, taxa: Sequence[str]) -> dict[str, set[int]]:
    named, sets = _each(taxa), {}
    for command in nexus.commands(("taxset",)):
        sets[_name(command)] = members = _members(source, command, command.text, len(taxa), named)
        named.setdefault(folded(_name(command)), members)
    return sets


def _each(taxa: Sequence[str]) -> dict[str, set[int]]:
    return {folded(name): {index} for index, name in enumerate(taxa)}


def _name(command: NexusCommand) -> str:
    return unmask(re.split(r"[=(]", command.text)[0].strip().lstrip("*"))


def _members(
    source: Source, command: NexusCommand, text: str, size: int, named: Mapping[str, set[int]]
) -> set[int]:
    r"""The members, from 0, of a list such as ``name = 1 5-9 10-.\3 other``, or of a VECTOR of 0 and 1."""
    before, _, body = text.rpartition("=")
    if re.search(r"(?i)\(.*\bvector\b", before):
        return {index for index, flag in enumerate(re.findall("[01]", body)[:size]) if flag == "1"}
    members: set[int] = set()
    for word in map(unmask, re.sub(r"\s*([-\\])\s*", r"\1", body).replace(",", " ").split()):
        if numbers := _RANGE.fullmatch(word):
            first, last = (size if end == "." else int(end) for end in (numbers[1], numbers[2] or numbers[1]))
            if not 1 <= first <= last <= size:
                raise source.error(
                    f"{command.word.upper()} names {word}, outside 1 to {size:,}", command.line
                )
            members.update(range(first - 1, last, int(numbers[3] or 1)))
        elif folded(word) in named:
            members |= named[folded(word)]
        elif word.lower() == "all":
            members.update(range(size))
        else:
            raise source.error(
                f"{command.word.upper()} names {excerpt(word)}, which is not defined", command.line
            )
    return members
