"""FASTA alignments."""

import re
from dataclasses import replace

from exactgt.alignment.sequences import Alignment
from exactgt.formats.samples.options import ReadOptions
from exactgt.formats.samples.records import Record, align
from exactgt.formats.samples.title_counts import with_title_counts, without_count
from exactgt.formats.text.sources import Source, starts_line
from exactgt.formats.writers import ROOT_MARK
from exactgt.runtime.opening import naming

_COMMENT = re.compile(r"\n[ \t]*[;#].*")
_BREAK = re.compile(r"^[ \t]*//[ \t]*$", re.MULTILINE)
_BLANKS = dict.fromkeys(map(ord, " \t\f\xa0\ufeff"))


def read_fasta(source: Source, options: ReadOptions) -> list[Alignment]:
    """A line ``//`` separates loci. The text is cut at titles and not into lines, which is much faster."""
    text = source.text
    if "#" in text or ";" in text:
        text = _COMMENT.sub("\n", "\n" + text)[1:]
    alignments, line = [], 1
    for block in _BREAK.split(text) if "//" in text else [text]:
        if block and not block.isspace():
            alignments.append(_locus(source, block, line, options))
        line += block.count("\n")
    if not alignments:
        raise source.error("the file is empty apart from comments")
    return alignments


def _locus(source: Source, text: str, line: int, options: ReadOptions) -> Alignment:
    """A record is named by its title's first word, or by the whole title if first words repeat."""
    heads = [head for head in re.finditer(">(.*)", text) if starts_line(text, head.start())]
    if not heads:
        raise source.error("no line starts with '>', so this is not FASTA", line)
    above = text[: heads[0].start()].split("\n")
    source.skip_title(
        [(number, row.strip()) for number, row in enumerate(above, line) if row.translate(_BLANKS)]
    )
    titles = [head[1].strip() for head in heads]
    words = [(without_count(title).split() or [f"record{row}"])[0] for row, title in enumerate(titles, 1)]
    names = words if len(set(words)) == len(words) else [t or w for t, w in zip(titles, words, strict=True)]
    records, line = [], line + len(above) - 1
    for name, head, end in zip(names, heads, [*(head.start() for head in heads[1:]), len(text)], strict=True):
        body = text[head.end() : end]
        letters = body.replace("\n", "")
        has_blanks = any(chr(blank) in letters for blank in _BLANKS)
        records.append(Record(name, letters.translate(_BLANKS) if has_blanks else letters, line))
        line += len(body) - len(letters)
    alignment = replace(align(source, records, dots_match=False), titles=titles)
    marked = [row for row, title in enumerate(titles) if title.lower().endswith(f" {ROOT_MARK}")]
    alignment = with_title_counts(alignment, [*options.root_names, *(titles[row] for row in marked)])
    if named := alignment.rows_named_any(options.root_names):
        # The root that the file declares is no sample, whichever is chosen.
        return alignment.without([row for row in marked if row not in named])
    with naming(source.name):
        return alignment.rooted_at(marked) if marked else alignment
