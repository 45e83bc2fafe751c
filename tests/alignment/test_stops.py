import random

import pytest

import exactgt as gt
from exactgt.alignment.stops import saturation_notes
from tests.alignment.support import FILES, fasta


def test_recombination_stops_a_run_unless_it_is_forced(run):
    path = FILES / "recombining_kingman.fasta"
    stopped = run("convert", path)
    assert (stopped.status, "recombination" in stopped.err, "--force" in stopped.err) == (2, True, True)
    for option in ("--force", "--drop-conflicts"):
        assert "may mislead, because the data show recombination" in run("convert", path, option).err
    assert run("show", path).out.startswith("Note: Other commands stop for recombination")


def test_the_same_conflicts_in_another_order_are_no_recombination(locus):
    rows = [
        "".join(record.split()[1:]) for record in (FILES / "recombining_kingman.fasta").read_text().split(">")
    ]
    columns = list(zip(*filter(None, rows), strict=True))
    random.Random(1).shuffle(columns)
    assert not locus(fasta(*map("".join, zip(*columns, strict=True)))).report.stops


def test_saturated_sites_stop_a_run(locus):
    generator = random.Random(3)
    with pytest.raises(gt.InputError, match="saturated"):
        locus(fasta(*("".join(generator.choices("ACGT", k=12)) for _ in range(12))))


def test_missing_data_stop_a_run(locus):
    rows = ["AAAATTTTTT", "GAAATTTTTT", "GGAATTTTTT"] * 2
    text = fasta(*rows, fragment="--------TT")
    with pytest.raises(gt.InputError, match=r"(?s)mostly missing: 'fragment' \(80%\).*--exclude"):
        locus(text)
    assert [locus(text, **option).tree.n for option in ({"force": True}, {"exclude": "fragment"})] == [7, 6]
    with pytest.raises(gt.InputError, match="40% of the calls at variable sites"):
        locus(fasta(*rows, *["NNAATTTTTT"] * 4))


@pytest.mark.parametrize(
    ("name", "stops"), [("mandenka_hvr1.arp", []), ("shrimp_238.fasta.gz", ["saturation"])]
)
def test_real_mitochondria_do_not_recombine_but_can_saturate(data, name, stops):
    assert gt.read(data / "samples" / name, force=True).origin.record["stops"] == stops


@pytest.mark.parametrize(
    ("repeats", "loss"), [(9, None), (18, "5 to 15%"), (45, "15 to 30%"), (99, "a third")]
)
def test_the_note_on_saturation_gives_the_loss_at_that_level(repeats, loss):
    notes = saturation_notes(50, 100 + repeats, 100)
    assert [loss in note for note in notes] == [True] * bool(loss)
