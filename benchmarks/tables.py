"""Reference tables."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import exactgt as gt
from benchmarks.harness import Measurement, run_command, time_call
from exactgt.formats.samples.paths import parse_paths

BETA = "--model", "beta:1.5", "--theta", 1


def _beside_single_trees() -> Measurement:
    def shared() -> "gt.tables.ReferenceTable":
        return gt.tables.genetrees(8, "beta:1.5", max_sites=6, theta=1)

    table = shared()
    trees = [parse_paths(row["tree"]) for row in list(table)[::80]]
    alone = time_call(lambda: [gt.likelihood(tree, "beta:1.5", theta=1) for tree in trees], 1) / len(trees)
    beside = f"one tree at a time: {alone * len(table):.0f} s, from {len(trees)} of {len(table):,} classes"
    return Measurement("`tables.genetrees`, n = 8, up to 6 sites", time_call(shared), beside=beside)


def cases(peers: dict[str, Path]) -> Iterator[Measurement]:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "table.csv"

        def table(case: str, *arguments: object, target: float | None = None) -> Measurement:
            run = run_command("table", *arguments, "--output", output, repeats=1)
            return Measurement(f"table {case}", run.seconds, target=target, beside=f"{run.gigabytes:.1f} GB")

        def verify(case: str) -> Measurement:
            return Measurement(
                f"table verify, {case}", run_command("table", "verify", output, repeats=1).seconds
            )

        yield _beside_single_trees()  # It also fills the compile cache.
        yield table("genetrees, n = 3, up to 3 sites", "genetrees", "--size", 3, "--max-sites", 3, *BETA)
        yield verify("the same 18 rows")
        large = "genetrees", "--size", 10, "--max-sites", 8, *BETA
        yield table("genetrees, n = 10, up to 8 sites, Beta", *large, target=60)
        yield verify("the same 743,088 rows")
        yield table("genetrees, the same unrooted", *large, "--unrooted", target=60)
        exact = "genetrees", "--size", 8, "--max-sites", 6, *BETA, "--arithmetic", "rational"
        yield table("genetrees, n = 8, up to 6 sites, rational", *exact)
        yield Measurement("the same, `tables.verify`", time_call(lambda: gt.tables.verify(output), 1))
        yield table("partitions, n = 2 to 40", "partitions", "--size", "2:40", *BETA)
        yield table("spectra, n = 2 to 100", "spectra", "--size", "2:100", *BETA)
        four_species = "(((A:1,B:1):0.1,C:1.1):0.1,D:1.2);"
        yield table(
            "glass, four species, 1 to 20 loci", "glass", "--species-tree", four_species, "--loci", "1:20"
        )
    refusal = run_command("table", "genetrees", "--size", 50, "--max-sites", 30, *BETA, status=3)
    yield Measurement("table genetrees, refusing n = 50 with 30 sites", refusal.seconds, target=3)
