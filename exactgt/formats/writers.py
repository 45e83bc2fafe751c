"""Genetrees as text. What a format cannot say by itself goes in a mark that the readers know."""

import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from exactgt.errors import InputError
from exactgt.formats.text.saving import saved_text
from exactgt.formats.trees.writing import format_newick, newick_name
from exactgt.genetree import AnyGenetree, Genetree, Label, UnrootedGenetree, as_loci
from exactgt.genetree.ages import COALESCENT_UNITS
from exactgt.runtime.choices import choose

UNROOTED_MARK = "unrooted"
COUNTS_MARK = "last column: counts"
ROOT_MARK = "[root]"
AGES_MARK = "ages in"
"""After it comes the unit of the ages, unless they are in coalescent units."""
ROOTS_MARK = "roots:"
"""After it come the roots that an outgroup allows, each as 0 or as the site just above it."""

_SUFFIXES = {
    "tree": (".tree",),
    "ptree": (".ptree",),
    "matrix": (".matrix", ".mat"),
    "fasta": (".fasta", ".fa", ".fas", ".fna"),
    "newick": (".newick", ".nwk", ".tre"),
    "ms": (".ms",),
}


def _numbers(tree: Genetree, renumber: bool = False) -> dict[Label, str]:
    """The number that stands for the root and for each site. Sites keep labels that are whole numbers."""
    renumber = renumber or not all(isinstance(label, int) and label > 0 for label in tree.labels)
    return {label: str(rank if renumber else label) for rank, label in enumerate((0, *tree.labels))}


def _paths(tree: Genetree, renumber: bool = False) -> list[tuple[str, str]]:
    """Each line's count, with any age, and its path."""
    numbers = _numbers(tree, renumber)
    return [(sample, " ".join(map(numbers.__getitem__, path))) for sample, path in tree.written_rows()]


def _rows(tree: Genetree, alleles: bytes = b"01") -> list[str]:
    """Each type's sequence, spelled with the ancestral and the derived allele."""
    spelling = bytes.maketrans(b"\0\1", alleles)
    return [row.tobytes().translate(spelling).decode() for row in tree.to_matrix()]


def _sequence_names(tree: Genetree) -> list[list[str]]:
    """A name for every sequence of each type, numbered where the tree has too few."""
    groups = []
    for index, count in enumerate(tree.multiplicities):
        names = [" ".join(name.split()) for name in tree.names[index]] if tree.names else []
        stem = "+".join(dict.fromkeys(names)) or f"type{index + 1}"
        groups.append(names if len(names) == count else [f"{stem}.{copy + 1}" for copy in range(count)])
    return groups


def _tree(tree: Genetree, rooted: bool) -> list[str]:
    marks = [] if rooted else [f"# {UNROOTED_MARK}"]
    if tree.ages and tree.ages.unit != COALESCENT_UNITS:
        marks.append(f"# {AGES_MARK} {tree.ages.caption}")
    return marks + [f"{count} : {path}" for count, path in _paths(tree)]


def _ptree(tree: Genetree, rooted: bool) -> list[str]:
    marks = [] if rooted else [f"/* {UNROOTED_MARK} */"]
    return marks + [f"{path} {count}" for count, path in _paths(tree.with_ages(None), renumber=True)]


def _matrix(tree: Genetree, rooted: bool) -> list[str]:
    marks = [] if rooted else [f"# {UNROOTED_MARK}"]
    if max(tree.multiplicities) == 1 or not tree.sites:
        marks.append(f"# {COUNTS_MARK}")
    rows = zip(_rows(tree), tree.multiplicities, strict=True)
    return marks + [" ".join([*row, str(count)]) for row, count in rows]


def _fasta(tree: Genetree, rooted: bool) -> list[str]:
    groups = _sequence_names(tree)
    rows = [row or "A" for row in _rows(tree, b"AG")]  # An alignment needs at least one column.
    root = "ancestor"
    while any(root in names for names in groups):
        root += "_"
    lines = [f">{root} {ROOT_MARK}", "A" * len(rows[0])] if rooted else []
    return lines + [f">{name}\n{row}" for names, row in zip(groups, rows, strict=True) for name in names]


def _newick(tree: Genetree, rooted: bool) -> list[str]:
    """A vertex that holds one sequence and no branch is that leaf. Other sequences hang at length 0."""
    children = [list(below) for below in tree.children]
    labels, lengths = [""] * len(children), list(map(str, tree.lengths))
    for vertex, sequences in zip(tree.types, _sequence_names(tree), strict=True):
        names = [newick_name(name, keep_underscores=True) for name in sequences]
        if vertex and tree.clade_sizes[vertex] == 1:
            labels[vertex], children[vertex] = names[0], []
            continue
        children[vertex][:0] = range(len(labels), len(labels) + len(names))
        children += [[]] * len(names)
        labels += names
        lengths += ["0"] * len(names)
    return [("" if rooted else "[&U] ") + format_newick(0, children, labels, lengths)]


def _ms(tree: Genetree, rooted: bool) -> list[str]:
    lines = ["//" if rooted else f"// {UNROOTED_MARK}", f"segsites: {tree.sites}"]
    if not tree.sites:
        return lines
    positions = [str(label) for label in tree.labels]
    if not all(re.fullmatch(r"0\.[0-9]+", position) for position in positions):
        decimals = max(4, len(str(tree.sites)) + 1)
        positions = [f"{(site + 1) / (tree.sites + 1):.{decimals}f}" for site in range(tree.sites)]
    rows = [row for row, count in zip(_rows(tree), tree.multiplicities, strict=True) for _ in range(count)]
    return [*lines, "positions: " + " ".join(positions), *rows]


WRITERS: dict[str, Callable[[Genetree, bool], list[str]]] = {
    "tree": _tree,
    "ptree": _ptree,
    "matrix": _matrix,
    "fasta": _fasta,
    "newick": _newick,
    "ms": _ms,
}


def format_tree(tree: AnyGenetree, format: str = "tree") -> str:
    """One genetree as text that ends in a newline. For ``ms`` it is one replicate, from its ``//`` on.

    >>> print(format_tree(Genetree.from_paths([(1, 0), (3, 2, 0)], [2, 1]), "newick"), end="")
    ((type1.1:0,type1.2:0):1,type2.1:2);
    """
    format = choose("output format", format, WRITERS)
    lines = WRITERS[format](tree.reference, isinstance(tree, Genetree))
    if format == "tree" and isinstance(tree, UnrootedGenetree) and tree.outgroup_roots:
        numbers = _numbers(tree.reference)
        lines.insert(1, f"# {ROOTS_MARK} {' '.join(numbers[root] for root in tree.allowed_roots)}")
    return "\n".join(lines) + "\n"


def format_loci(trees: Sequence[AnyGenetree], format: str = "tree") -> str:
    """A whole file of independent loci."""
    format = choose("output format", format, WRITERS)
    blocks = [format_tree(tree, format) for tree in trees]
    if not blocks:
        raise InputError("there is no genetree to write")
    if format == "ms":
        if len({tree.n for tree in trees}) > 1:
            raise InputError("the loci differ in sample size, which an ms file cannot hold; write 'tree'")
        return "\n".join([f"ms {trees[0].n} {len(trees)}\n0\n", *blocks])
    if len(blocks) > 1 and format not in ("tree", "fasta", "newick"):
        raise InputError(
            f"a {format} file holds one locus, not {len(blocks)}; write tree, fasta, ms or newick"
        )
    return ("" if format == "newick" else "//\n").join(blocks)


def output_format(path: str | Path | None, format: str | None) -> str:
    """The format that is named, or else that of the file's suffix. Without a file it is ``tree``."""
    if format is not None or path is None:
        return choose("output format", format or "tree", WRITERS)
    suffix = Path(Path(path).name.lower().removesuffix(".gz")).suffix
    if named := next((name for name, suffixes in _SUFFIXES.items() if suffix in suffixes), None):
        return named
    raise InputError(f"{path}: the suffix names no format; choose one of {', '.join(WRITERS)} (--to)")


def loss_notes(trees: Sequence[AnyGenetree], format: str) -> list[str]:
    """Say what these trees have that only the ``tree`` format can hold."""
    is_lost = {
        "the roots that the outgroup allows": any(
            isinstance(tree, UnrootedGenetree) and tree.outgroup_roots for tree in trees
        ),
        "the ages of the sequences": any(tree.is_dated for tree in trees),
    }
    lost = [what for what in is_lost if is_lost[what] and format != "tree"]
    return [f"The {format} format cannot hold {what}; the tree format keeps them." for what in lost]


def write(tree: AnyGenetree | Iterable[AnyGenetree], path: str | Path, *, format: str | None = None) -> None:
    """Write a genetree, or several loci, as tree, ptree, matrix, fasta, newick or ms.

    Without ``format`` the file's suffix decides. A further ``.gz`` compresses the file.
    """
    trees, format = as_loci(tree, any_unit=True), output_format(path, format)
    text = format_loci(trees, format)
    for note in loss_notes(trees, format):
        warnings.warn(note, stacklevel=2)
    with saved_text(path) as file:
        file.write(text)
