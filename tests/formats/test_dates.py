"""Ages in tree files, and calendar dates in metadata."""

import pytest

import exactgt as gt
from exactgt.formats import format_tree

FASTA = ">a\nAAA\n>b\nAAA\n>c\nGAA\n>d\nGGA\n"


@pytest.fixture
def dated(locus, saved):
    """The locus whose sequences have these dates."""

    def read(*dates, **options):
        rows = "".join(f"{name}\t{date}\tx\n" for name, date in zip("abcd", dates, strict=False))
        return locus(FASTA, metadata=saved("#name\tdate\tcountry\n" + rows, "metadata"), **options)

    return read


def test_ages_in_a_tree_file(locus):
    tree = locus("A title\n2 @ 0 : 1 0\n1@0,25: 0\n1 @ 1/4 : 0\n3 @ 1e-1 : 1 0\n").tree
    assert str(tree) == "2 @ 0 : 1 0\n3 @ 0.1 : 1 0\n2 @ 0.25 : 0"
    assert locus(format_tree(tree)).tree == tree
    assert format_tree(tree, "ptree") == "1 0 5\n0 2\n"
    assert (
        locus(str(tree), ignore_dates=True).tree
        == locus("5 @ 1 : 1 0\n2 @ 1 : 0").tree
        == tree.with_ages(None)
    )
    for row, message in ("1 : 1 0", "has no age"), ("1 @ -1 : 1 0", "zero or more"):
        with pytest.raises(gt.InputError, match=f"line 2: .*{message}"):
            locus(f"1 @ 0 : 0\n{row}\n")


@pytest.mark.parametrize(
    ("text", "year"),
    [
        *((text, 2012.84) for text in ("2012.84", "2012,84", "2.01284E+03", "[2012.8:2012.88]")),
        *((text, 2012.5) for text in ("2012", "2012-XX-XX", "2012-00-00")),
        *((text, 2012 + 45.5 / 366) for text in ("2012-02", "2012-02-XX", "Feb-2012", "02/2012", "02.2012")),
        *(
            (text, 2012 + 43.5 / 366)
            for text in (
                "2012-02-13",
                "2012/2/13 09:30",
                "20120213",
                "13.02.2012",
                "2/13/2012",
                "February 13, 2012",
            )
        ),
    ],
)
def test_spellings_of_a_date(dated, text, year):
    ages = dated(*[text] * 3, "2015-XX-XX").tree.ages
    assert (ages.unit, ages.latest_date, ages.by_name["d"]) == ("years", 2015.5, 0)
    assert ages.by_name["a"] == pytest.approx(2015.5 - year, abs=1e-8)


def test_what_was_assumed_is_said(dated):
    found = dated("1996-XX-XX", "2000.25", "20XX-XX-XX")
    assert (found.tree.n, found.to_dict()["groups"]) == (2, {"x": 2})
    assert "no usable date: c (20XX-XX-XX), d." in " ".join(found.notes)
    assert "Only a year is given for 1 date; took its middle." in found.notes
    ignoring = dated("1996", "2000", "?", ignore_dates=True)
    assert (ignoring.tree.n, ignoring.tree.is_dated) == (4, False)
    assert "Ignored the dates" in " ".join(ignoring.notes)


def test_the_order_of_day_and_month_is_never_guessed(dated):
    dates = "01/02/2020", "01/03/2020", "01/03/2020"
    with pytest.raises(gt.InputError, match="line 2: '01/02/2020' could have the day or the month first"):
        dated(*dates, "01/03/2020")
    for order, last, days in ("day-first", "20/03/2020", 29), ("month-first", "03/20/2020", 1):
        for found in dated(*dates, last), dated(*dates, dates[1], date_order=order):
            ages = found.tree.ages.by_name
            assert (ages["a"] - ages["b"]) * 366 == pytest.approx(days, abs=1e-5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2013-02-30", "no date of the calendar"),
        ("41275", "no year"),
        ("about 2012", "cannot read"),
        ("1/2/13", "two digits"),
    ],
)
def test_wrong_dates_are_located(dated, text, message):
    with pytest.raises(gt.InputError, match=f"metadata, line 3: .*{message}"):
        dated("2012", text)


def test_years_are_written_read_back_and_converted(dated, locus):
    tree = dated("2000.0", "2010", "2010", "2004.5").tree
    assert format_tree(tree).startswith("# unrooted\n# ages in years before 2010\n1 @ 0 : 0\n1 @ 10 : 0\n")
    assert locus(format_tree(tree)).tree == tree
    assert locus(format_tree(tree), time_scale=5).tree.ages.totals == ((0, 2), (1.1, 1), (2, 1))


def test_real_dates_pass_through_parsimony(data):
    folder = data / "samples"
    tree = gt.read(folder / "h3n2_na_20.fasta", metadata=folder / "h3n2_na_20.metadata.csv")
    assert (tree.n, tree.ages.latest_date) == (19, 2013.40520192)
    assert tree.ages.totals[-1][0] == pytest.approx(2013.40520192 - 2000.13415469)
    assert all(other.ages.totals == tree.ages.totals for other in tree.origin.alternatives)
