import pytest
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure

import exactgt as gt
from exactgt.plot.layout import ACCENT
from tests.support import named_tree, tree_file


def dots(figure):
    (red,) = (
        each
        for each in figure.axes[0].collections
        if list(map(tuple, each.get_facecolor()[:1])) == [to_rgba(ACCENT)]
    )
    return red.get_offsets()


def test_a_simulated_genealogy_shows_every_mutation_under_its_genetrees_label():
    (genealogy,) = gt.simulate.genealogies(7, "beta:1.3", rate=2, random_seed=4)
    assert len(dots(genealogy.plot())) == genealogy.sites > 3
    branches, tree = genealogy.sites_by_branch(), genealogy.genetree()
    for path, names in zip(tree.paths, tree.names, strict=True):
        node, carried = int(names[0]) - 1, set()
        while node >= 0:
            carried, node = carried | {site for site, _ in branches[node]}, genealogy.parents[node]
        assert carried | {0} == set(path)


def test_a_drawn_genealogy_has_its_mutations_at_their_ages():
    (genealogy,) = gt.genealogies(named_tree("eight_alleles"), rate=1, num_replicates=1, random_seed=1)
    heights, ages = sorted(dots(genealogy.plot())[:, 1]), sorted(event.age for event in genealogy.events)
    assert [height / heights[-1] for height in heights] == pytest.approx([age / ages[-1] for age in ages])


def test_every_picture_goes_on_the_users_axes():
    figure, tree = Figure(), named_tree("eight_alleles")
    first, second, third = figure.subplots(1, 3)
    assert gt.plot.genetree(tree, ax=first) is figure
    assert gt.plot.spectrum(tree, [gt.Model.of("kingman+growth:3", theta=5), "beta:1.5"], ax=second) is figure
    assert gt.simulate.genealogies(4)[0].plot(ax=third) is figure
    assert any("growth:3, θ = 5" in text.get_text() for text in second.get_legend().texts)
    assert len(figure.axes) == 3 and first.collections and third.collections


def test_plot_obeys_the_limits_and_keeps_the_old_file(run, tmp_path):
    (old := tmp_path / "old.png").write_text("kept")
    arguments = "--kind", "spectrum", "--model", "beta:1.5", "--max-memory", "10MB", "-o", old
    assert run("plot", tree_file("n1000"), *arguments).status == 3
    assert old.read_text() == "kept"
