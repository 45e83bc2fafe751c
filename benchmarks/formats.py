"""Reading alignments, and dropping their conflicts, beside Biopython's parsers."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import msprime
import numpy as np
from Bio import AlignIO

import exactgt as gt
from benchmarks.harness import Measurement, run_command, time_call, tree_file

BASES = 16_500


def _sequences(size: int, theta: float, recurrent: bool = False) -> Iterator[bytes]:
    """Simulated mitochondrial genomes. Recurrent mutations fall at rates that vary as in real ones."""
    generator = np.random.default_rng(size)
    ancestry = msprime.sim_ancestry(size, ploidy=1, sequence_length=BASES, random_seed=size)
    rates = (generator.gamma(0.1, 10, BASES) if recurrent else np.ones(BASES)) * theta / 2 / BASES
    mutated = msprime.sim_mutations(
        ancestry,
        rate=msprime.RateMap(position=np.arange(BASES + 1), rate=rates),
        model=msprime.BinaryMutationModel(),
        discrete_genome=recurrent,
        random_seed=size,
    )
    columns = np.sort(generator.choice(BASES, mutated.num_sites, replace=False))
    reference = generator.integers(4, size=BASES)
    letters = np.frombuffer(b"ACGT", np.uint8)
    for alleles in np.array([variant.genotypes > 0 for variant in mutated.variants()]).T:
        sequence = reference.copy()
        sequence[columns] ^= alleles
        yield letters[sequence].tobytes()


def _save(path: Path, size: int, theta: float = 200, recurrent: bool = False) -> Path:
    with open(path, "wb") as file:
        if path.suffix == ".phylip":
            file.write(b"%d %d\n" % (size, BASES))
        if path.suffix == ".nexus":
            file.write(b"#NEXUS\nbegin data;\ndimensions ntax=%d nchar=%d;\n" % (size, BASES))
            file.write(b"format datatype=dna;\nmatrix\n")
        for number, sequence in enumerate(_sequences(size, theta, recurrent)):
            if path.suffix == ".fasta":
                lines = (sequence[start : start + 70] for start in range(0, BASES, 70))
                file.write(b">s%d\n%b\n" % (number, b"\n".join(lines)))
            else:
                file.write(b"s%-9d%b\n" % (number, sequence))
        file.write(b";\nend;\n" if path.suffix == ".nexus" else b"")
    return path


def cases(peers: dict[str, Path]) -> Iterator[Measurement]:
    yield Measurement("show eight_alleles", run_command("show", tree_file("eight_alleles")).seconds)
    yield Measurement("read nuu_chah_nulth", time_call(lambda: gt.read(tree_file("nuu_chah_nulth"))))
    with tempfile.TemporaryDirectory() as name:
        folder, seconds = Path(name), {}
        for format in ("fasta", "phylip", "nexus"):
            path = _save(folder / f"small.{format}", 2000)
            run = run_command("convert", path)
            seconds[format] = run.seconds
            parsing = time_call(lambda path=path, format=format: AlignIO.read(path, format), repeats=1)
            case = f"{format}, 2,000 by 16,500, to a genetree"
            yield Measurement(
                case, run.seconds, target=5, beside=f"Biopython, parsing alone: {parsing:.2f} s"
            )
            yield Measurement(f"{case}, memory", run.gigabytes, "GB", target=1)
        yield Measurement("read the FASTA from Python", time_call(lambda: gt.read(folder / "small.fasta")))
        yield Measurement("show the FASTA", run_command("show", folder / "small.fasta").seconds, target=5)

        large = run_command("convert", _save(folder / "large.fasta", 20_000))
        beside = f"{large.seconds:.1f} s, {large.gigabytes:.2f} GB"
        yield Measurement("ten times the sequences", large.seconds / seconds["fasta"], "×", 12, beside=beside)

        path = _save(folder / "recurrent.fasta", 2000, theta=300, recurrent=True)
        dropped = len(gt.read_loci(path, drop_conflicts=True)[0].report.dropped)
        run = run_command("convert", path, "--drop-conflicts")
        yield Measurement(
            "--drop-conflicts, 2,000 by 16,500", run.seconds, target=5, beside=f"{dropped} sites"
        )
