import io
import itertools
from collections import Counter

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.image import imread
from matplotlib.path import Path
from matplotlib.transforms import Affine2D

import exactgt as gt
from exactgt.plot.groups import GroupColours
from exactgt.plot.layout import Sheet
from tests import support

SMALL = gt.Genetree.from_paths([("a", 0), ("c", "b", 0), ("d", "c", "b", 0)], [7, 30, 1])
AGES = {"a": 0.5, "b": 1.5, "c": 1.0, "d": 0.25}


def texts(figure):
    return [text.get_text() for text in figure.axes[0].texts]


def dots(figure):
    return next(each for each in figure.axes[0].collections if isinstance(each, PathCollection)).get_offsets()


def named(tree, first_site=1):
    names = [[f"sample_{row}_{copy}" for copy in range(n)] for row, n in enumerate(tree.multiplicities)]
    sites = range(first_site, first_site + tree.sites)
    return gt.Genetree.from_matrix(tree.to_matrix(), tree.multiplicities, sites=sites, names=names)


def faults(figure):
    """The texts that touch another, cross a branch or leave the figure, as matplotlib renders them."""
    renderer, axes, boxes = FigureCanvasAgg(figure).get_renderer(), figure.axes[0], []
    for text in axes.texts:
        turn = Affine2D().rotate_deg_around(
            *axes.transData.transform(text.get_position()), text.get_rotation()
        )
        text.set_rotation(0)
        corners = text.get_window_extent(renderer).padded(-figure.dpi / 72).corners()[[0, 1, 3, 2, 0]]
        boxes.append((text, Path(turn.transform(corners), closed=True)))
    *_, forks, stems = (each for each in axes.collections if isinstance(each, LineCollection))
    branches = [Path(axes.transData.transform(line)) for line in forks.get_segments() + stems.get_segments()]
    found = [
        (one, other) for (one, a), (other, b) in itertools.combinations(boxes, 2) if a.intersects_path(b)
    ]
    for text, box in boxes:
        in_disc = text.get_fontsize() == 8
        if not in_disc and any(box.intersects_path(branch) for branch in branches):
            found.append(text)
        if not all(figure.bbox.contains(*corner) for corner in box.vertices):
            found.append(text)
    return found


@pytest.mark.parametrize("tree", [SMALL, SMALL.unrooted()])
def test_every_site_and_count_is_shown_once(tree):
    figure = gt.plot.genetree(tree)
    assert Counter(texts(figure)) == Counter(["a", "b", "c", "d", "7", "30", "1"])
    assert len(dots(figure)) == 4
    assert sorted(texts(gt.plot.genetree(tree, site_labels=False))) == ["1", "30", "7"]


def test_each_tip_lies_below_its_own_mutations():
    places = {text.get_text(): text.get_position() for text in gt.plot.genetree(SMALL).axes[0].texts}
    assert places["b"][1] > places["c"][1] > places["d"][1] > places["1"][1]
    assert places["a"][0] - places["7"][0] == pytest.approx(places["d"][0] - places["1"][0])


@pytest.mark.parametrize("unrooted", [False, True])
@pytest.mark.parametrize(("seed", "first_site"), [(0, 1), (1, 1_000_000)])
def test_fifty_haplotypes_stay_legible(seed, first_site, unrooted):
    tree = named(support.random_tree(seed, 110, 130), first_site)
    assert len(tree.types) >= 50
    assert faults(gt.plot.genetree(tree.unrooted() if unrooted else tree)) == []


def test_the_legibility_check_sees_a_collision():
    sheet = Sheet(branches=[[100 - 20j, 100 + 20j]])
    sheet.write(0, "first")
    sheet.write(-10j, "second", 1j)
    sheet.write(100, "crossed")
    assert len(faults(sheet.draw().figure)) == 2


@pytest.mark.parametrize("unrooted", [False, True])
def test_long_edges_are_counted_and_one_haplotype_is_drawn(unrooted):
    ladder, alone = gt.Genetree.from_paths([(0,), range(2000, -1, -1)]), gt.Genetree.from_paths([(0,)], [9])
    figure = gt.plot.genetree(ladder.unrooted() if unrooted else ladder)
    assert "2,000 sites" in texts(figure)
    assert max(figure.get_size_inches()) < 4
    assert texts(gt.plot.genetree(alone.unrooted() if unrooted else alone)) == ["9"]


def test_names_stay_text(tmp_path):
    names = [[r"$\broken{$", "<b>&\n"], [f"isolate{number}" for number in range(9)]]
    tree = gt.Genetree.from_paths([(1, 0), (0,)], [2, 9], names=names)
    figure = gt.plot.genetree(tree, tmp_path / "tree.svg", title="$x^$")
    assert {r"\$\broken{\$, <b>& ", "isolate0, isolate1, isolate2 +6", r"\$x^\$"} < set(texts(figure))
    assert sorted(texts(gt.plot.genetree(tree, names=False))) == ["1", "2", "9"]


@pytest.mark.parametrize(("scale", "power"), [("auto", 1), ("sqrt", 0.5)])
def test_mutations_sit_at_their_ages(scale, power):
    figure = gt.plot.timed_genetree(SMALL, AGES, 2, scale=scale)
    (tick,) = (text.get_position()[1] for text in figure.axes[0].texts if text.get_text() == "2")
    assert sorted(2 * (dots(figure)[:, 1] / tick) ** (1 / power)) == pytest.approx(sorted(AGES.values()))


def test_young_mutations_get_a_square_root_scale():
    figure = gt.plot.timed_genetree(SMALL, {site: age / 30 for site, age in AGES.items()} | {"b": 1.9}, 2)
    assert any("square-root" in text for text in texts(figure))


def test_equal_ages_keep_their_labels_apart():
    assert faults(gt.plot.timed_genetree(SMALL, AGES | {"b": 1.0}, 2)) == []


@pytest.mark.parametrize(
    ("tree", "ages", "tmrca", "cause"),
    [
        (SMALL, {"a": 1}, 2, "site b has no age"),
        (SMALL, AGES, 1.2, "site b is 1.5"),
        (SMALL, AGES, np.nan, "positive"),
        (SMALL.unrooted(), AGES, 2, "rooted"),
        ([SMALL], AGES, 2, "not list"),
    ],
)
def test_bad_ages(tree, ages, tmrca, cause):
    with pytest.raises(gt.InputError, match=cause):
        gt.plot.timed_genetree(tree, ages, tmrca)


def test_jupyter_gets_a_png_even_for_a_tree_too_large_to_draw():
    huge = gt.Genetree.from_paths([(site, 0) for site in range(1, 1002)])
    for shown in SMALL, SMALL.unrooted(), huge, gt.plot.genetree(SMALL):
        assert imread(io.BytesIO(shown._repr_png_())).min() < 0.6
    with pytest.raises(gt.TooLargeError, match="1,001 haplotypes"):
        gt.plot.genetree(huge)


@pytest.mark.filterwarnings("error")
def test_a_title_may_have_several_lines():
    figure = gt.plot.genetree(SMALL, title="First\tline\nSecond line")
    figure.savefig(io.BytesIO(), format="png")
    heights = {text.get_text(): text.get_position()[1] for text in figure.axes[0].texts}
    assert heights["First line"] > heights["Second line"] + 10


def test_a_png_has_300_dots_an_inch(tmp_path):
    figure = gt.plot.genetree(SMALL, tmp_path / "tree.png")
    assert imread(tmp_path / "tree.png").shape[1] == pytest.approx(300 * figure.get_figwidth(), abs=1)


@pytest.mark.parametrize("unrooted", [False, True])
def test_groups_divide_the_discs_and_have_a_legend(tmp_path, unrooted):
    (tmp_path / "sample").write_text("id,s1,s2,East,$West$\nH1,0,0,6,2\nH2,1,0,0,3\nH3,0,1,5,0\n")
    tree = gt.read(tmp_path / "sample", unrooted=unrooted)
    colours = GroupColours.of(tree)
    west, east = (colour for colour, _, _ in colours.legend)
    assert colours.slices == {
        ("H1",): [(west, 0.25), (east, 0.75)],
        ("H2",): [(west, 1)],
        ("H3",): [(east, 1)],
    }
    (axes,) = gt.plot.genetree(tree).axes
    assert {"East (11)", r"\$West\$ (5)"} <= {text.get_text() for text in axes.texts}
    assert [to_hex(colour) for colour in axes.collections[-1].get_facecolors()].count(west) == 3
    assert len(gt.plot.genetree(tree, groups=False).axes[0].texts) == len(axes.texts) - 2


def test_a_genetree_is_drawn_into_given_axes():
    figure = Figure()
    left, right = figure.subplots(1, 2)
    assert gt.plot.genetree(gt.Genetree.from_paths([(0,), (1, 0)], [4, 2]), ax=right) is figure
    assert (len(left.texts), sorted(text.get_text() for text in right.texts)) == (0, ["1", "2", "4"])


def test_a_dated_tree_shows_when_each_haplotype_was_sampled():
    tree = gt.read("2 @ 0 : 0 | 1 @ 0.5 : 0 | 1 @ 0.25 : 1 0")
    assert {"age 0–0.5", "age 0.25"} <= {text.get_text() for text in gt.plot.genetree(tree).axes[0].texts}
    (axes,) = gt.plot.timed_genetree(tree, {1: 0.75}, 1, scale="linear").axes
    mutations, discs = axes.collections[-2:]
    is_open = [to_hex(colour) == "#ffffff" for colour in discs.get_facecolors()]
    heights = discs.get_offsets()[is_open, 1] / mutations.get_offsets()[0, 1] * 0.75
    assert sorted(heights) == pytest.approx([0, 0.25, 0.5])


def test_intervals_are_shaded_and_undated_forks_are_dashed():
    tree = gt.Genetree.from_paths([(1, 0), (2, 1, 0), (3, 0)])
    ages, intervals = {1: 600, 2: 200, 3: 400}, {0: (700, 2000), 2: (100, 500)}
    figure = gt.plot.timed_genetree(tree, ages, 1000, intervals=intervals, unit="years", scale="linear")
    bands, _, forks, _ = (each for each in figure.axes[0].collections if isinstance(each, LineCollection))
    unit = max(y for _, y in dots(figure)) / 600
    assert [tuple(line[:, 1] / unit) for line in bands.get_segments()] == [
        pytest.approx(intervals[0]),
        pytest.approx(intervals[2]),
    ]
    assert len(forks.get_segments()) == 1 and forks.get_linestyle()[0][1] is not None
    assert any("years" in text.get_text() for text in figure.axes[0].texts)
