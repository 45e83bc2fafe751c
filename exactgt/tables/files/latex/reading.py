"""Reading a table in LaTeX: ours of any release, or a user's with one row on each line."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

from exactgt.coalescent.model import Model
from exactgt.errors import InputError
from exactgt.formats.text.sources import Source
from exactgt.genetree.descriptions import UNROOTED_END
from exactgt.tables.contents import TableContents
from exactgt.tables.files.latex.notation import plain, plain_cell
from exactgt.tables.files.rows import facts_and_caption, under_headers
from exactgt.tables.schemas import DECIMAL, NAME, SCHEMAS, SETTINGS, Schema
from exactgt.tables.titles import VALUE, meaning

_RULES = re.compile(
    r"\\(?:hline|toprule|midrule|bottomrule|addlinespace|endhead|endfirsthead|tabularnewline)\b"
)
_END_OF_ROW = re.compile(r"\\\\(?:\[[^]]*\])?$")
# Looking behind comes second in these, since a search for a plain sign is many times quicker.
_COMMENT, _NEXT_CELL = re.compile(r"%(?<!\\%).*"), re.compile(r"&(?<!\\&)")


def read_latex_table(source: Source) -> TableContents:
    lines = [(number, _RULES.sub("", _COMMENT.sub("", line)).strip()) for number, line in source.rows()]
    text_of = cache(plain)
    rows = [
        (number, list(map(text_of, cells)))
        for number, line in lines
        if len(cells := _NEXT_CELL.split(_END_OF_ROW.sub("", line))) > 1 and not line.endswith(r"\kill")
    ]
    facts, _ = facts_and_caption(line for line in source.lines if line.startswith("%"))
    caption = " ".join(map(plain, _captions(" ".join(line for _, line in lines))))
    caption = re.sub(
        r"(The model|matrix) is (.*?)(?=\.(?: [A-Z]|$))",
        lambda found: f"{found[1]} is {plain_cell(found[1].removeprefix('The '), found[2])}",
        caption,
    )
    for _, cells in rows:
        if not cells[-1][:1].isdecimal():
            _name_wide_titles(cells)
    return _in_our_spelling(under_headers(source, facts, caption, rows))


def _captions(text: str) -> list[str]:
    found = []
    for opening in re.finditer(r"\\caption\*?\s*(?:\[[^]]*\])?\s*\{", text):
        depth = 1
        for sign in re.compile(r"\\.|[{}]").finditer(text, opening.end()):
            depth += {"{": 1, "}": -1}.get(sign[0], 0)
            if not depth:
                found.append(text[opening.end() : sign.start()])
                break
    return found


def _name_wide_titles(cells: list[str]) -> None:
    """In a header, a model or a species tree alone titles the column of its results."""
    if meaning(cells[0]).name:
        for place, cell in enumerate(cells):
            if cell.endswith(");"):
                cells[place] = f"species_tree={cell}"
            elif cell and not meaning(cell).name and _is_model(model := plain_cell("model", cell)):
                cells[place] = f"model={model}"


def _is_model(text: str) -> bool:
    with suppress(InputError):
        return bool(Model.template(text))
    return False


def _in_our_spelling(table: TableContents) -> TableContents:
    """Undo the notation of the cells. One of our own tables also gets its titles and their order back."""
    names = [meaning(title).name for title in table.columns]
    columns = [
        cells if name == VALUE else list(map(cache(partial(plain_cell, name)), cells))
        for name, cells in zip(names, zip(*table.rows, strict=True), strict=True)
    ]
    if "tree" in names and "rooted" in names:
        trees = zip(columns[names.index("tree")], columns[names.index("rooted")], strict=True)
        columns[names.index("tree")] = [
            tree.removesuffix(UNROOTED_END) + UNROOTED_END if rooted == "false" else tree
            for tree, rooted in trees
        ]
    titled = list(zip(table.columns, columns, strict=True))
    if schema := SCHEMAS.get(table.about.get("kind", "")):
        titled = [(_our_title(title, schema), cells) for title, cells in titled]
        titled.sort(key=lambda column: _our_place(column[0], schema))
    titles, cells = zip(*titled, strict=True)
    return replace(table, columns=titles, rows=list(zip(*cells, strict=True)))


def _our_title(title: str, schema: Schema) -> str:
    name, fixed, is_wide = meaning(title)
    if is_wide and len(fixed) == 1:
        return "=".join(*fixed.items())
    if fixed or not name:
        return title
    if name != VALUE:
        return name
    return DECIMAL if title.lower() == DECIMAL else schema.results[0]


def _our_place(title: str, schema: Schema) -> int:
    """Settings and unknown columns come last."""
    order = [NAME, *(meaning(column).name for column in schema.columns if column not in SETTINGS)]
    return order.index(name) if (name := meaning(title).name) in order else len(order)
