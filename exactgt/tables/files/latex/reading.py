"""Reading a table in LaTeX: ours of any release, or a user's with one row on each line."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import cache

from exactgt.coalescent.model import Model
from exactgt.errors import InputError
from exactgt.formats.text.sources import Source
from exactgt.genetree.descriptions import UNROOTED_END
from exactgt.tables.contents import TableContents
from exactgt.tables.files.latex.notation import plain, plain_cell
from exactgt.tables.files.rows import facts_and_caption, under_headers
from exactgt.tables.schemas import DECIMAL, NAME, SCHEMAS, SETTINGS
from exactgt.tables.titles import VALUE, meaning

_NO_CONTENT = re.compile(
    r"\\(hline|toprule|midrule|bottomrule|addlinespace|endhead|endfirsthead|tabularnewline)\b|(?<!\\)%.*"
)


def read_latex_table(source: Source) -> TableContents:
    lines = [(number, _NO_CONTENT.sub("", line).strip()) for number, line in source.rows()]
    text_of = cache(plain)
    rows = [
        (number, [text_of(cell) for cell in re.split(r"(?<!\\)&", re.sub(r"\\\\(\[[^]]*\])?$", "", line))])
        for number, line in lines
        if re.search(r"(?<!\\)&", line) and not line.endswith(r"\kill")
    ]
    facts, _ = facts_and_caption(source.lines)
    caption = " ".join(map(plain, _captions(" ".join(line for _, line in lines))))
    caption = re.sub(
        r"(?<=The model is ).*?(?=\.(?: [A-Z]|$))", lambda found: plain_cell("model", found[0]), caption
    )
    caption = re.sub(
        r"(?<=matrix is ).*?(?=\.(?: [A-Z]|$))", lambda found: plain_cell("matrix", found[0]), caption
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
    columns = []
    for name, cells in zip(names, zip(*table.rows, strict=True), strict=True):
        texts = {cell: plain_cell(name, cell) for cell in set(cells)}
        columns.append([texts[cell] for cell in cells])
    if "tree" in names and "rooted" in names:
        trees = zip(columns[names.index("tree")], columns[names.index("rooted")], strict=True)
        columns[names.index("tree")] = [
            tree.removesuffix(UNROOTED_END) + UNROOTED_END if rooted == "false" else tree
            for tree, rooted in trees
        ]
    titles, order = list(table.columns), list(range(len(names)))
    if schema := SCHEMAS.get(table.about.get("kind", "")):
        ours = [NAME, *(name for name in schema.columns if name not in SETTINGS)]
        for place, (title, name) in enumerate(zip(table.columns, names, strict=True)):
            if fixed := meaning(title).fixed:
                titles[place] = (
                    "=".join(*fixed.items()) if meaning(title).is_wide and len(fixed) == 1 else title
                )
            elif name:
                titles[place] = (
                    name if name != VALUE else DECIMAL if title.lower() == DECIMAL else schema.results[0]
                )
        names = [schema.results[0] if name == VALUE else name for name in names]
        order = sorted(
            order, key=lambda place: ours.index(names[place]) if names[place] in ours else len(ours)
        )
    rows = list(zip(*(columns[place] for place in order), strict=True))
    return replace(table, columns=tuple(titles[place] for place in order), rows=rows)
