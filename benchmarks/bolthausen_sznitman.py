"""The exact Bolthausen–Sznitman engine, rooted and unrooted."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import exactgt as gt
from benchmarks.harness import Measurement, Run, run_command, time_call, tree_file

TARGETS = {"n100_a": 2.5, "n100_b": 2.5, "n100_c": 2.5, "n100_d": 2.5, "n1000": 30.0}


def cases(peers: dict[str, Path]) -> Iterator[Measurement]:
    for name, target in TARGETS.items():
        rate = 0.5 if name == "n1000" else 2
        rooted = _likelihood(tree_file(name), rate)
        yield Measurement(
            f"beta:1, {name}", rooted.seconds, target=target, beside=f"{rooted.gigabytes:.2f} GB"
        )
        if name in ("n100_a", "n1000"):
            ratio = _likelihood(tree_file(name), rate, "--unrooted").seconds / rooted.seconds
            yield Measurement(f"beta:1, {name}, unrooted over rooted", ratio, "×", target=3)
    extremes = {
        "5,000 copies of one haplotype": gt.Genetree.from_paths([(0,)], [5000]),
        "a star of 200 singletons": gt.Genetree.from_paths([(site, 0) for site in range(1, 201)]),
        "a ladder 2,000 mutations deep": gt.Genetree.from_paths([(0,), range(2000, -1, -1)]),
        "a vertex with 14 different children": gt.Genetree.from_paths(
            [(site, 0) for site in range(1, 15)], range(1, 15)
        ),
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "sample.tree")
        for name, tree in extremes.items():
            path.write_text(str(tree))
            yield Measurement(f"beta:1, {name}", _likelihood(path, 2).seconds)
    for name in "nuu_chah_nulth", "n100_a", "kingman_n1500":
        call = partial(gt.likelihood, gt.read(tree_file(name)), "beta:1", rate=2)
        yield Measurement(f"beta:1, {name}, gt.likelihood", time_call(call))


def _likelihood(path: Path, rate: float, *options: str) -> Run:
    return run_command("likelihood", path, "--model", "beta:1", "--rate", rate, *options)
