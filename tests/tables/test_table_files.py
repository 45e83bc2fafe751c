import csv
import gzip
import io
import itertools
import json
import shlex
from fractions import Fraction
from pathlib import Path

import pytest

import exactgt as gt
from exactgt.tables.schemas import SCHEMAS
from tests import support

STORED = support.ROOT / "tables"
COMMANDS = [
    shlex.split(line)
    for line in (STORED / "regenerate.sh").read_text().splitlines()
    if line.startswith("exactgt ")
]
# Files as format version 1 wrote them. Users keep such files, so these must never be written again.
FOLDER = Path(__file__).parent / "version_1"
VERSION_1 = sorted(path for path in FOLDER.iterdir() if path.suffix != ".resume")
FORMATS = ["csv", "json", "markdown", "latex"]


@pytest.mark.parametrize("words", COMMANDS, ids=lambda words: words[-1])
def test_stored_tables_are_what_the_code_makes(run, tmp_path, words):
    assert run(*words[1:-1], tmp_path / words[-1]).status == 0
    assert (tmp_path / words[-1]).read_text() == (STORED / words[-1]).read_text()


def test_the_stored_set_is_complete_described_and_small():
    names = {words[-1] for words in COMMANDS}
    assert {path.name for path in STORED.iterdir()} == names | {"README.md", "regenerate.sh"}
    assert all(name in (STORED / "README.md").read_text() for name in names)
    assert sum(path.stat().st_size for path in STORED.iterdir()) < 5e6


@pytest.mark.parametrize("path", VERSION_1, ids=lambda path: path.name)
def test_version_1_still_opens_whole_and_verifies(run, path):
    table = gt.tables.read(path)
    assert table.text() == run(*shlex.split(table.about["command"])[1:]).out
    assert table.about["format_version"] == "1"
    assert "convention" in table.columns
    result = gt.tables.verify(table)
    assert result.ok and not result.notes
    assert result.kind == table.about["kind"] and result.values >= len(table) > 0


def test_every_kind_is_kept_in_latex_and_in_another_format():
    kept = {(gt.tables.read(path).about["kind"], path.suffix == ".tex") for path in VERSION_1}
    assert kept == set(itertools.product(SCHEMAS, [True, False]))


@pytest.mark.parametrize(
    "path", [path for path in VERSION_1 if path.suffix != ".tex"], ids=lambda path: path.name
)
def test_the_writers_still_write_version_1(tmp_path, path):
    gt.tables.read(path).write(tmp_path / path.name)
    assert (tmp_path / path.name).read_bytes() == path.read_bytes()


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_reads_back(tmp_path, format):
    hostile = "((A:1,'=b_|&%$#{\\}~^<*`':1):0.1,C:1.1);"
    for table in [
        gt.tables.genetrees(3, max_sites=2, theta=["1e-7", "1/3"]),
        gt.tables.partitions(3, "beta:1.5", theta=0.5, arithmetic="rational"),
        gt.tables.glass(hostile, 2, arithmetic="mp"),
    ]:
        table.write(tmp_path / "table", format=format)
        assert gt.tables.read(tmp_path / "table") == table
    gt.tables.partitions(4, ["beta", "dirac"], arithmetic="symbolic").write(tmp_path / "table", format=format)
    assert gt.tables.verify(tmp_path / "table").ok


def test_an_interrupted_write_leaves_the_older_file(tmp_path):
    def rows():
        yield ("2 : 0", "0.5")
        raise KeyboardInterrupt

    (target := tmp_path / "t.md").write_text("older")
    with pytest.raises(KeyboardInterrupt):
        gt.tables.ReferenceTable(("tree", "theta=1"), rows()).write(target)
    assert (list(tmp_path.iterdir()), target.read_text()) == ([target], "older")


def test_names_stay_text():
    table = gt.tables.glass("((A:1,'\\input{x}&<b>':1):0.1,C:1.1);", 1)
    assert r"\textbackslash{}input\{x\}\&\textless{}b" in table.text("latex")
    assert r"\\input{x}\&\<b\>" in table.text("markdown")
    theirs = gt.tables.ReferenceTable(("tree", "probability", "remark"), [("2 : 0", "-1e-5", "=1+1")])
    assert theirs.text().splitlines()[1] == "2 : 0,-1e-5,'=1+1"


@pytest.mark.parametrize("kind", SCHEMAS)
def test_a_version_1_checkpoint_resumes(run, tmp_path, kind):
    header, first, *rest = (FOLDER / f"{kind.replace('-', '_')}.resume").read_text().splitlines()
    (key, cells), result = json.loads(first), SCHEMAS[kind].results[0]
    cells[result][0] = "0.125"  # This shows that the task does not run again.
    (tmp_path / "kept").write_text("\n".join([header, json.dumps([key, cells]), *rest[1:]]))
    arguments = shlex.split(json.loads(header)["job"]["command"])[1:]
    fresh, resumed = (
        run(*arguments, "--json", *more).json["rows"] for more in ([], ["--checkpoint", tmp_path / "kept"])
    )
    assert [ours[result] for ours, theirs in zip(resumed, fresh, strict=True) if ours != theirs] == ["0.125"]


def test_a_table_may_be_compressed(tmp_path):
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(gt.tables.green(3).text().encode()))
    assert gt.tables.verify(tmp_path / "t.csv.gz").ok


def test_plain_readers_take_csv_and_json():
    table = gt.tables.genetrees(2, max_sites=1, theta=[0.5, "1/3"], arithmetic="rational")
    rows = list(csv.DictReader(io.StringIO(table.text())))
    assert [Fraction(row["probability"]) for row in rows] == list(
        map(Fraction, ["2/3", "2/9", "3/4", "3/16"])
    )
    assert [row["format_version"] for row in rows] == ["1"] * 4
    record = json.loads(table.text("json"))
    assert record == table.to_dict()
    assert (record["format_version"], record["rooted"], record["convention"]) == (1, True, "unordered")
    assert [row["theta"] for row in record["rows"]] == [0.5, 0.5, "1/3", "1/3"]


@pytest.mark.parametrize("format", FORMATS)
def test_a_later_format_version_is_refused(tmp_path, format):
    table = gt.tables.green(3)
    later = gt.tables.ReferenceTable(table.columns, table.rows, {**table.about, "format_version": "2"})
    later.write(tmp_path / "table", format=format)
    with pytest.raises(gt.InputError, match=r"format version '2'.*upgrade"):
        gt.tables.read(tmp_path / "table")


def test_any_row_of_a_csv_file_carries_the_version(tmp_path):
    header, _, last = gt.tables.green(3).text().splitlines()
    (tmp_path / "t.csv").write_text("\n".join([header, last, last.replace(",1,green,", ",2,green,")]))
    with pytest.raises(gt.InputError, match="format version '2'"):
        gt.tables.read(tmp_path / "t.csv")
