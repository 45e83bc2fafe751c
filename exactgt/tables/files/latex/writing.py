"""A table as an author would paste it into a paper. What all rows share is said once, in the caption."""

import re
from collections.abc import Mapping, Sequence
from typing import IO

from exactgt.formats.rows.latex import Latex, escaped, room_beside, write_latex
from exactgt.tables.contents import TableContents
from exactgt.tables.files.captions import NOUNS
from exactgt.tables.files.latex.notation import cell_latex, result_latex, title_latex
from exactgt.tables.schemas import BOUNDS, DECIMAL, SCHEMAS, SETTINGS
from exactgt.tables.titles import VALUE, meaning

_LONGEST_FRACTION_ON_A_LINE = 13  # It is then no wider than a decimal.
_LEAST_ROOM = 24  # This holds twelve digits and an exponent.
_IN_EQUATIONS = ("n", "m", "theta")

_SYMBOLS = {"unordered": "$p^*$", "ordered": "$p^0$", "labelled": "$p$"}
_SUBJECTS = {
    "genetrees": "Probabilities {symbol} of {rooted} genetrees under infinite sites, "
    "in the {convention} convention.",
    "partitions": "Probabilities under infinite alleles that the alleles have these counts, in any order.",
    "finite-alleles": "Stationary probabilities of the counts of each allele, where a mutation turns allele "
    "$i$ into $j$ with the probability in row $i$ and column $j$ of the mutation matrix.",
    "green": "Mean times $g(n,m)$ for which $n$ sequences have $m$ ancestors.",
    "spectra": "Expected {folded} site frequency spectra: the mean number of sites at which the {allele} "
    "allele has each number of copies among $n$ sequences.",
    "glass": "Probabilities that GLASS finds the topology of the species tree "
    "from the true coalescence times.",
}
_TREE_NOTATION = (
    r"A tree lists its haplotypes: $c{\times}(j,i,0)$ stands for $c$ sequences that carry the mutations $j$ "
    "and $i$, youngest first, and $0$ is the root."
)
# What the caption says when the rows or the caption hold this.
_EXPLANATIONS = {
    "unrooted genetrees": "An unrooted tree is written as one of its rootings.",
    r"\$p\^\*\$": r"The $p^*$ of all trees with $n$ sequences sum to $1$.",
    r"\$p\^0\$": "$p^0$ is that of Corollary~1 of Birkner and Blath (2008).",
    r"Probabilities \$p\$": "$p$ is that of Theorem~1 of Birkner and Blath (2008).",
    " @ ": "A type written count @ age : mutations was sampled that long ago.",
    "Beta": r"Beta$(\alpha)$ has $\Lambda = \mathrm{Beta}(2-\alpha, \alpha)$.",
    "Dirac": r"Dirac$(\psi)$ has $\Lambda = \delta_\psi$.",
    "growth": r"Under growth$(g)$, the relative size of the population a time $t$ ago was $e^{-gt}$.",
    "epochs": "Each pair in epochs is a time, and the relative size of the population from then back.",
    "Lower": "The lower and upper bounds are Propositions~2 and~4 of Mossel and Roch (2010).",
    "GLASS": "Two lineages in a branch meet at rate $1$, or $1/(2N)$ where the tree gives $N$.",
    r"\\approx": r"A value marked $\approx$ is rounded, as it is too long for the page.",
}


def write_latex_table(table: TableContents, file: IO[str]) -> None:
    facts, titles, rows = table.without_settings()
    columns = dict(enumerate(zip(*rows, strict=True)))
    results = [place for place in columns if meaning(titles[place]).name in (VALUE, *BOUNDS)]
    constant = _constant_columns(titles, columns, results) if facts.get("kind") in SCHEMAS else {}
    keys = [place for place in columns if place not in results and titles[place] not in constant]
    typeset = {place: _typeset_key(titles[place], columns[place]) for place in keys}
    decimals = [place for place in results if titles[place] == DECIMAL]
    stacked = any(
        "/" in cell and len(cell) > _LONGEST_FRACTION_ON_A_LINE
        for place in results
        for cell in columns[place]
    )
    # A fraction gets the room that its decimal leaves.
    for group in (decimals, [place for place in results if place not in decimals]):
        room = max(room_beside(typeset.values()), _LEAST_ROOM)
        for place in group:
            cells = (result_latex(cell, room, stacked=stacked) for cell in columns[place])
            typeset[place] = [title_latex(titles[place]), *cells]

    file.write("% This table needs \\usepackage{booktabs,longtable}.\n")
    file.writelines(f"% {name}: {fact}\n" for name, fact in facts.items())
    header, *body = zip(*(typeset[place] for place in [*keys, *results]), strict=True)
    shown = " ".join({cell for cells in typeset.values() for cell in cells})
    write_latex(file, header, body, _caption(facts, constant, shown), key_columns=len(keys))
    for place in results:
        for row, (cell, latex) in enumerate(zip(columns[place], typeset[place][1:], strict=True), 1):
            if r"\approx" in latex:
                file.write(f"% In full, row {row} of {titles[place]} is {cell}\n")


def _constant_columns(
    titles: Sequence[str], columns: Mapping[int, Sequence[str]], results: Sequence[int]
) -> dict[str, str]:
    """The values that move to the caption. The first column stays if no other would be left."""
    keys = [place for place in columns if place not in results]
    constant = [
        place for place in keys if len(set(columns[place])) == 1 and titles[place] in (*NOUNS, *_IN_EQUATIONS)
    ]
    return {titles[place]: columns[place][0] for place in constant[len(constant) == len(keys) :]}


def _typeset_key(title: str, cells: Sequence[str]) -> list[Latex]:
    latex = {cell: cell_latex(title, cell) for cell in set(cells)}
    return [title_latex(title), *map(latex.__getitem__, cells)]


def _caption(facts: Mapping[str, str], constant: Mapping[str, str], shown: str) -> Latex:
    """``shown`` is the LaTeX of the header and the rows."""
    kind, convention = facts.get("kind"), facts.get("convention", "unordered")
    folded = facts.get("folded") == "true"
    if kind not in _SUBJECTS:
        return escaped(
            " ".join(f"{name} = {facts[name]}." for name in SETTINGS if name in facts) or "Exact values."
        )
    subject = _SUBJECTS[kind].format(
        symbol=_SYMBOLS.get(convention, ""),
        rooted={"true": "rooted", "false": "unrooted"}.get(facts.get("rooted", ""), "these"),
        convention=escaped(convention),
        folded="folded" if folded else "unfolded",
        allele="minor" if folded else "derived",
    )
    stated = {**constant, **({"matrix": facts["matrix"]} if "matrix" in facts else {})}
    sentences = [subject]
    sentences += [
        f"The {noun} is {cell_latex(name, stated[name])}." for name, noun in NOUNS.items() if name in stated
    ]
    if stated.get("theta") == "theta":
        sentences.append(r"The values are functions of $\theta$.")
        del stated["theta"]
    if equations := [title_latex(f"{name}={stated[name]}") for name in _IN_EQUATIONS if name in stated]:
        sentences.append(f"Throughout, {' and '.join(equations)}.")
    sentences += [_TREE_NOTATION] * (kind == "genetrees")
    text = " ".join([*sentences, shown])
    sentences += [sentence for sign, sentence in _EXPLANATIONS.items() if re.search(sign, text)]
    if kind != "glass":
        mutations = "" if kind == "green" else r", and each lineage mutates at rate $\theta/2$"
        sentences.append(rf"Two lineages merge at rate $\Lambda([0,1])${mutations}.")
    sentences += [escaped(facts["notes"])] if "notes" in facts else []
    return Latex("\n".join(sentences))
