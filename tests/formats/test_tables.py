"""Small tables are the hard ones: their columns look alike. None may be read as another sample."""

import itertools
import random
import re

import pytest

import exactgt as gt
from tests import support


def random_table(seed):
    """A tree, and a table of it in a random layout."""
    generator = random.Random(seed)
    tree = support.random_tree(seed, generator.randint(2, 14), generator.randint(1, 6))
    if not tree.sites:
        return random_table(seed + 10**6)
    tree = gt.Genetree.from_paths(tree.paths, [generator.choice([n, n, 10, 11]) for n in tree.multiplicities])
    bases, spaced, counted, named, headed = (
        generator.random() < share for share in (0.5, 0.6, 0.7, 0.6, 0.6)
    )
    alleles = [generator.sample("ACGT", 2) if bases else "01" for _ in range(tree.sites)]
    rows = []
    for row, count in zip(tree.to_matrix().tolist(), tree.multiplicities, strict=True):
        letters = [pair[allele] for pair, allele in zip(alleles, row, strict=True)]
        rows += [(letters, count)] if counted else [(letters, 1)] * count
    if bases and generator.random() < 0.5:
        first = rows[0][0]
        rows[1:] = [([a if a != b else "." for a, b in zip(r, first, strict=True)], n) for r, n in rows[1:]]
    name = generator.choice(
        [lambda i: f"H{i}", lambda i: "ABCDEFGHIJKLMNOP"[i % 16] * (1 + i // 16), lambda i: f"hap_{i}"]
    )
    name = generator.choice([name, name, lambda i: str(i + 1)]) if headed else name
    lines = [
        [name(i)] * named + (letters if spaced else ["".join(letters)]) + [str(count)] * counted
        for i, (letters, count) in enumerate(rows)
    ]
    if headed:
        positions = itertools.accumulate(generator.choices([1, 9, 90], k=tree.sites))
        prefix = generator.choice(["", "site"])
        sites = [f"{prefix}{position}" for position in positions] if spaced else ["sequence"]
        titles = [generator.choice(["id", "Haplotype"])] * named + sites
        lines.insert(0, titles + [generator.choice(["count", "N", "Freq"])] * counted)
    separator = generator.choice(",;\t ")
    return tree.unrooted() if bases else tree, "".join(separator.join(line) + "\n" for line in lines)


def test_a_table_is_read_rightly_or_refused(locus):
    refused = 0
    for seed in range(400):
        tree, text = random_table(seed)
        try:
            found = locus(text).tree
        except gt.InputError:
            refused += 1
            continue
        assert (type(found), found.n, found.digest) == (type(tree), tree.n, tree.digest), text
    assert refused < 8


@pytest.mark.parametrize("text", ["0 1 5\n1 0 1\n0 0 1\n", "00 5\n01 1\n10 1\n", "5 10\n1 01\n1 00\n"])
def test_a_first_row_of_rising_numbers_is_no_line_of_positions(locus, text):
    assert locus(text).tree.n == 7


@pytest.mark.parametrize(
    "text", ["0 1 10\n1 0 11\n", "0101 10\n1010 11\n", "a,0,1,10\nb,1,0,11\n", "0 10\n1 11\n"]
)
def test_counts_of_ten_and_eleven_are_not_alleles(locus, text):
    assert locus(text).tree.multiplicities == (10, 11)


HEADER = "Haplotype,16,25,31,140,N\n"
BODY = "H1,A,C,G,T,5\nH2,.,T,.,.,3\nH3,.,T,A,.,1\nH4,G,.,.,C,2\n"
AS_PUBLISHED = {
    "one name with #": HEADER + BODY.replace("H3", "#12"),
    "all names with #": HEADER + BODY.replace("H", "#"),
    "header with #": "#" + HEADER + BODY,
    "comments": "#run 1\n" + HEADER + "# H0,A,C,G,T,5\n" + BODY,
    "positions downwards": ",,,,1,\n,1,2,3,4,\nHaplotype,6,5,1,0,N\n" + BODY,
    "totals and footnote": HEADER + BODY + "Total (n),,,,,11\nDots mean the same as H1.,,,,,\n",
    "raised dots": HEADER + BODY.replace(".", "·"),
    "numbered rows": HEADER.replace("Haplotype", "Number") + BODY.replace("H", ""),
    "a longer title for counts": HEADER.replace("N", "No. of individuals") + BODY,
    "names with spaces": "16 25 31 140\n" + BODY.replace(",", " ").replace("H", "Hap "),
    "letters for places": HEADER.replace(",16", ",site,16") + re.sub("(H.)", r"\1,A", BODY),
}


@pytest.mark.parametrize("layout", AS_PUBLISHED)
def test_tables_as_published(locus, layout):
    tree = locus(AS_PUBLISHED[layout]).tree
    assert (tree.digest, tree.reference.labels) == (locus(HEADER + BODY).tree.digest, (16, 25, 31, 140))
    assert tree.n == 11


@pytest.mark.parametrize(
    "text",
    [
        ",1\nx1,0\nx2,1\nx3,1\n",
        "strain,1\nx1,0\nx2,1\nx3,1\n",
        "1\n1\n0\n",
        ",0,1\nx1,0,0\nx2,1,0\nx3,1,0\n",
        ",0,1,2\n0,0,0,0\n1,1,0,0\n2,1,0,0\n",
        "3 4\n0000\n0100\n0100\n",
        "id,s1,s2,s3\nx1,0,0,1\nx2,1,0,NA\nx3,1,0,NaN\n",
    ],
)
def test_headers_and_missing_values_among_zeros_and_ones(locus, text):
    assert locus(text).tree.equivalent(gt.Genetree.from_paths([(0,), (1, 0)], [1, 2]))


def test_remarks_are_named_and_ignored(locus):
    found = locus("id,sex,5,9,year,total\na,f,A,C,2001,3\nb,m,A,T,2004,2\n")
    assert (found.tree.n, found.tree.sites) == (5, 1)
    assert found.notes[0] == "Ignored column 'sex', column 'year'."
