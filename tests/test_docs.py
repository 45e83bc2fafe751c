"""The manual's examples run, and its links lead somewhere."""

import doctest
import re
import shlex
import shutil
from pathlib import Path

import pytest

from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md")), *sorted(ROOT.glob("*/README.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def sampled_blocks(page):
    return [block for block in blocks(page, "text") if block.startswith("$ exactgt")]


def is_shown(expected, output):
    """Whether a line of the output starts like this one. ``...`` matches anything."""
    pattern = ".*".join(re.escape(" ".join(part.split())) for part in expected.split("..."))
    return any(re.match(pattern, " ".join(line.split())) for line in output.splitlines())


def is_roughly_shown(expected, output):
    """Whether a line has these words, and nearly these numbers. Rounding can change what a seed draws."""
    words, numbers = words_and_numbers(expected)
    return any(
        found == words and values == pytest.approx(numbers, rel=0.05, abs=0.15)
        for found, values in map(words_and_numbers, output.splitlines())
    )


def words_and_numbers(line):
    parts = re.split(r"(\d[\d,]*\.?\d*(?:e[+-]\d+)?)", re.sub(r"± \S+", "±", " ".join(line.split())))
    return parts[::2], [float(number.replace(",", "")) for number in parts[1::2]]


def run_console(text, run, is_shown=is_shown):
    for example in re.split(r"^\$ ", text.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
        command, *expected = example.splitlines()
        command, _, target = command.partition(" > ")
        program, *arguments = shlex.split(command, comments=True)
        outcome = run(*arguments)
        assert (program, outcome.status) == ("exactgt", 0), f"{command}\n{outcome.err}"
        if target:
            Path(target).write_text(outcome.out)
        for line in filter(str.strip, expected):
            assert is_shown(line, outcome.out + outcome.err), f"{command}\nlacks: {line}\n{outcome.out}"


@each_page
def test_examples(page, run, tmp_path, monkeypatch):
    for folder in ("examples", "tables"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    for block in blocks(page, "console"):
        run_console(block, run)
    for block in sampled_blocks(page) if page.name != "README.md" else ():
        run_console(block, run, is_roughly_shown)
    session = doctest.DocTestParser().get_doctest("\n".join(blocks(page, "pycon")), {}, page.name, None, 0)
    assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(session).failed == 0


def test_a_wrong_example_fails(run):
    with pytest.raises(AssertionError, match="lacks"):
        run_console("$ exactgt alleles 2 --theta 1\nprobability 0.6\n", run)


def test_a_sampled_example_may_differ_only_a_little():
    assert is_roughly_shown("tmrca 497438 ± 1227", "tmrca  495100 ± 900")
    assert not is_roughly_shown("tmrca 497438 ± 1227", "tmrca  420000 ± 1227\nlength  497438 ± 1227")


def test_the_readme_repeats_the_tutorials_sampled_output():
    (block,) = sampled_blocks(ROOT / "README.md")
    assert block.partition("\n")[2] in (ROOT / "docs" / "tutorial.md").read_text()


@each_page
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)(?:#([^)]*))?\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in headings]
