"""Ages, roots and genealogies given the data."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import exactgt as gt
from benchmarks.harness import Measurement, run_command, time_call, tree_file

NUU_CHAH_NULTH_TMRCA = 1.114795
COMMANDS = (
    ("eight_alleles", "--theta 2"),
    ("nuu_chah_nulth", "--theta 4.8"),
    ("nuu_chah_nulth", "--theta 4.8 --no-ages"),
    ("nuu_chah_nulth", "--theta 4.8 --unrooted"),
    ("nuu_chah_nulth", "--theta 4.8 --method exact"),
    ("nuu_chah_nulth", "--length 360 --clock-rate 1e-7"),
    ("nuu_chah_nulth", "--model beta"),
    ("nuu_chah_nulth", "--growth fit"),
    ("n100_b", "--rate 2 --model beta:1.5"),
    ("n100_b", "--rate 2 --model beta:1.5 --unrooted"),
    ("n1000", "--rate 0.5 --model beta:1.5"),
)


def cases(peers: dict[str, Path]) -> Iterator[Measurement]:
    for name, options in COMMANDS:
        is_slow = name == "n1000" or "exact" in options
        arguments = ("ancestry", tree_file(name), *options.split(), "--seed", 1, "--json")
        run = run_command(*arguments, repeats=1 if is_slow else 2)
        record = json.loads(run.output[run.output.index("{") :])
        beside = f"{record['method']}; mean TMRCA {record['tmrca']['mean']:.6f}"
        yield Measurement(f"ancestry {name} {options}", run.seconds, beside=beside)

    tree = gt.read(tree_file("nuu_chah_nulth"))
    error = abs(gt.ancestry(tree, theta=4.8, ages=False).tmrca.mean - NUU_CHAH_NULTH_TMRCA)
    yield Measurement(f"nuu_chah_nulth, distance from {NUU_CHAH_NULTH_TMRCA}", error, "", target=5e-7)

    for size, loci in (15, 1), (15, 100), (200, 1):
        trees = list(gt.simulate.genetrees(size, "beta:1.5", rate=2, num_replicates=loci, random_seed=1))
        call = partial(gt.ancestry, trees, "beta:1.5", rate=2, random_seed=1)
        yield Measurement(f"gt.ancestry, Beta, n = {size}, loci = {loci}", time_call(call, repeats=1))

    def newicks() -> list[str]:
        return [each.newick() for each in gt.genealogies(tree, theta=4.8, num_replicates=1000, random_seed=1)]

    yield Measurement("gt.genealogies, 1,000 of nuu_chah_nulth as Newick", time_call(newicks))
