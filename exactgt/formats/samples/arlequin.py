"""Arlequin's project files. Each of their samples is a group, with a count for each haplotype."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from exactgt.alignment.sequences import Alignment
from exactgt.formats.samples.options import ReadOptions
from exactgt.formats.samples.records import Record, align
from exactgt.formats.text.cells import NumberedCells, split_cells
from exactgt.formats.text.sources import Source, excerpt

_SETTING = re.compile(r"""(\w+)\s*=\s*(?:(?i:extern)\s*"([^"]*)"|"([^"]*)"|'([^']*)'|([^\s{]*))""")
_UNCOMMENTED = re.compile(r"""(?:[^#"']+|"[^"]*"|'.'|["'])*+""")
_FREQUENCY = re.compile(r"[0-9]{1,12}(?:\.[0-9]*)?(?:e-[0-9]+)?|\.[0-9]+", re.IGNORECASE)


class _Setting(NamedTuple):
    key: str
    value: str
    line: int
    rows: list[NumberedCells]
    """The words of the rows in braces that follow it."""


class _Entry(NamedTuple):
    record: Record
    copies: int
    group: str


def read_arlequin(source: Source, options: ReadOptions) -> list[Alignment]:
    settings = _settings(source)
    profile = {setting.key: setting.value for setting in settings}
    if profile.get("datatype", "dna").lower() not in ("dna", "rflp", "standard"):
        raise source.error(f"the DataType is {excerpt(profile['datatype'])}; only DNA and 0/1 data are read")
    haplotypes = {
        words[0]: Record(words[0], "".join(words[1:]), line)
        for setting in settings
        if setting.key == "hapllist"
        for line, words in setting.rows
    }
    entries: list[_Entry] = []
    sample: dict[str, str] = {}
    samples = 0
    for setting in settings:
        sample[setting.key] = setting.value
        if setting.key == "sampledata":
            samples += 1
            sample = profile | {"samplename": f"sample {samples}", "samplesize": ""} | sample
            entries += _entries(source, setting, sample, haplotypes)
            sample = {}
    if profile.get("nbsamples", str(samples)) != str(samples):
        source.notes.append(f"NbSamples is {profile['nbsamples']}, but the file holds {samples}.")

    spelling: dict[int, str | None] = {}
    for key, plain in ("missingdata", "?"), ("locusseparator", None):
        spelling |= {ord(profile[key]): plain} if len(profile.get(key, "")) == 1 else {}
    # Names need to be distinct only within a sample.
    is_reused = len({entry.record[:2] for entry in entries}) > len({entry.record.name for entry in entries})
    records = [
        Record(f"{group}:{name}" if is_reused else name, letters.translate(spelling), line)
        for (name, letters, line), _, group in entries
    ]
    return [
        replace(
            align(source, records, dots_match=False),
            counts=[entry.copies for entry in entries],
            groups=[entry.group for entry in entries],
            titles=[entry.record.name for entry in entries],
        )
    ]


def _uncommented(source: Source) -> Iterator[tuple[int, str]]:
    for line, row in source.rows():
        if (found := _UNCOMMENTED.match(row)) and found[0].strip():
            yield line, found[0].strip()


def _settings(source: Source) -> list[_Setting]:
    """Every ``key = value`` in order. ``EXTERN "file"`` stands for rows in a file beside this one."""
    settings: list[_Setting] = []
    in_braces = False
    for line, row in _uncommented(source):
        if not in_braces:
            start = re.sub('"[^"]*"', lambda quoted: " " * len(quoted[0]), row + "{").index("{")
            head, brace, row = row[:start], row[start : start + 1], row[start + 1 :]
            for key, extern, *value in _SETTING.findall(head):
                rows = (
                    _external_rows(source, extern, line)
                    if extern and key.lower() in ("hapllist", "sampledata")
                    else []
                )
                settings.append(_Setting(key.lower(), "".join(value).strip(), line, rows))
            in_braces = bool(brace and settings)
        if in_braces:
            inside, brace, _ = row.partition("}")
            settings[-1].rows.extend([(line, split_cells(inside, " "))] if inside.strip() else [])
            in_braces = not brace
    if in_braces:
        raise source.error("this { is never closed, so the file is truncated", settings[-1].line)
    return settings


def _external_rows(source: Source, name: str, line: int) -> list[NumberedCells]:
    """The rows keep the line that names their file. Its folder may be one on another computer."""
    path = Path(source.name).parent / re.split(r"[\\/]", name)[-1]
    if not path.is_file():
        raise source.error(f"the haplotypes are in the file {name!r}, which is not beside this one", line)
    return [(line, split_cells(row, " ")) for _, row in _uncommented(Source.open(path))]


def _entries(
    source: Source, data: _Setting, settings: Mapping[str, str], haplotypes: dict[str, Record]
) -> list[_Entry]:
    """A row has a name, a frequency and perhaps a sequence. A diploid's second sequence is on the next.

    A haplotype needs its sequence only once, so ``haplotypes`` gathers those that are spelled out.
    """
    group, size = settings["samplename"], settings["samplesize"]
    is_diploid = settings.get("genotypicdata") == "1"
    is_relative = settings.get("frequency", "").lower() == "rel"
    if is_relative and not size.isdecimal():
        raise source.error("relative frequencies need the SampleSize", data.line)
    entries, total, rows = [], 0, iter(data.rows)
    for line, words in rows:
        if len(words) < 2 or not _FREQUENCY.fullmatch(words[1]):
            cause = f"expected a name, a frequency and a sequence, not {excerpt(' '.join(words))}"
            raise source.error(cause, line)
        name, frequency = words[0], float(words[1]) * (int(size) if is_relative else 1)
        # Relative frequencies are rounded, but must still point clearly to one count.
        if abs(frequency - (count := round(frequency))) > (0.25 if is_relative else 0):
            raise source.error(f"the frequency {words[1]} gives no whole number of sequences", line)
        total += count
        if len(words) == 2 and name not in haplotypes:
            raise source.error(f"haplotype {excerpt(name)} has no sequence, here or in a HaplList", line)
        records = [Record(name, "".join(words[2:]), line) if words[2:] else haplotypes[name]]
        haplotypes.setdefault(name, records[0])
        if is_diploid:
            later, second = next(rows, (line, []))
            first, other = records[0].letters, "".join(second)
            if settings.get("gameticphase") == "0" and sum(map(str.__ne__, first.upper(), other.upper())) > 1:
                cause = f"{excerpt(name)} is an unphased heterozygote (GameticPhase=0)"
                raise source.error(f"{cause}, so its haplotypes are unknown; phase the file", line)
            records = [Record(f"{name}_1", first, line), Record(f"{name}_2", other, later)]
        entries += [_Entry(record, count, group) for record in records]
    if size.isdecimal() and total != int(size):
        source.notes.append(f"The counts of {group} sum to {total:,}, and not to its SampleSize of {size}.")
    return entries
