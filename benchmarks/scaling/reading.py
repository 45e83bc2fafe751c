"""Reading, showing and writing samples in every format, as the sequences, the sites or the loci grow."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import msprime
import numpy as np

from benchmarks.scaling import Forecast, Job


class Shape(NamedTuple):
    sequences: int = 200
    bases: int = 1000
    loci: int = 1
    repeats: bool = False
    """Whether sites mutate again, at rates that vary as in mitochondria. Otherwise each mutates once."""
    missing: float = 0


def _ancestry(shape: Shape, seed: int) -> "msprime.tskit.TreeSequence":
    """θ is 0.02 for each base."""
    ancestry = msprime.sim_ancestry(shape.sequences, ploidy=1, sequence_length=shape.bases, random_seed=seed)
    speeds = np.random.default_rng(seed).gamma(0.3, 1 / 0.3, shape.bases) if shape.repeats else 1
    rates = msprime.RateMap(position=np.arange(shape.bases + 1), rate=np.full(shape.bases, 0.01) * speeds)
    model = msprime.BinaryMutationModel()
    return msprime.sim_mutations(
        ancestry, rates, model=model, discrete_genome=shape.repeats, random_seed=seed
    )


def _letters(shape: Shape, seed: int) -> np.ndarray:
    """A is ancestral, G derived and N missing."""
    random = np.random.default_rng(seed)
    carriers = _ancestry(shape, seed).genotype_matrix().T > 0
    letters = np.full((shape.sequences, shape.bases), b"A")
    columns = np.sort(random.choice(shape.bases, carriers.shape[1], replace=False))
    letters[:, columns] = np.where(carriers, b"G", b"A")
    letters[random.random(letters.shape) < shape.missing] = b"N"
    return letters


def _rows(layout: str, letters: np.ndarray) -> str:
    return "".join(layout.format(number, row.tobytes().decode()) for number, row in enumerate(letters))


def _variable(letters: np.ndarray) -> np.ndarray:
    return letters[:, (letters == b"G").any(axis=0)]


def _nexus(letters: np.ndarray) -> str:
    size = "dimensions ntax={} nchar={};".format(*letters.shape)
    return f"#NEXUS\nbegin data;\n{size}\nmatrix\n" + _rows("s{} {}\n", letters) + ";\nend;\n"


def _arlequin(letters: np.ndarray) -> str:
    return "[Profile]\nDataType=DNA\n[Data]\nSampleData={\n" + _rows("s{} 1 {}\n", letters) + "}\n"


def _table(letters: np.ndarray) -> str:
    sites = _variable(letters).astype(str).tolist()
    header = ["name", *map(str, range(1, len(sites[0]) + 1)), "count"]
    return "\n".join(
        map(",".join, [header, *([f"s{number}", *row, "1"] for number, row in enumerate(sites))])
    )


def _ms(letters: np.ndarray) -> str:
    sites = np.where(_variable(letters) == b"G", b"1", b"0")
    positions = " ".join(f"{site / sites.shape[1]:.6f}" for site in range(sites.shape[1]))
    return f"//\nsegsites: {sites.shape[1]}\npositions: {positions}\n" + _rows("{1}\n", sites)


def _vcf(loci: list[np.ndarray]) -> str:
    titles = "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT".split()  # noqa: SIM905
    lines = ["##fileformat=VCFv4.2", "\t".join([*titles, *(f"s{row}" for row in range(len(loci[0])))])]
    for contig, letters in enumerate(loci):
        for position, column in enumerate(_variable(letters).T, 1):
            calls = "\t".join(column.tobytes().decode().translate(str.maketrans("AGN", "01.")))
            lines.append(f"c{contig}\t{position}\t.\tA\tG\t.\tPASS\t.\tGT\t{calls}")
    return "\n".join(lines) + "\n"


def _joined(spell: Callable[[np.ndarray], str], between: str = "") -> Callable[[list[np.ndarray]], str]:
    return lambda loci: between.join(map(spell, loci))


SPELLINGS = {
    "fasta": _joined(lambda letters: _rows(">s{}\n{}\n", letters), "//\n"),
    "phylip": _joined(lambda letters: "{} {}\n".format(*letters.shape) + _rows("s{} {}\n", letters)),
    "nexus": _joined(_nexus),
    "mega": _joined(lambda letters: "#MEGA\n" + _rows("#s{} {}\n", letters)),
    "arlequin": _joined(_arlequin),
    "table": _joined(_table),
    "ms": _joined(_ms),
    "vcf": _vcf,
}


def save(folder: Path, format: str, shape: Shape, seed: int) -> Path:
    """The format is one of ``SPELLINGS``, or ``tskit``."""
    path = folder / f"{'_'.join(map(str, shape))}.{format}"
    if format == "tskit":
        _ancestry(shape, seed).dump(path)
    else:
        path.write_text(SPELLINGS[format]([_letters(shape, seed + locus) for locus in range(shape.loci)]))
    return path


def jobs(folder: Path, scale: int, seed: int) -> Iterator[Job]:
    def converting(format: str, shape: Shape, remark: str = "", **options: str) -> Job:
        path, output = save(folder, format, shape, seed), folder / "out.tree"
        flags = [word for name, value in options.items() for word in (f"--{name}", value)]
        python = f"exactgt.write(exactgt.read_loci({str(path)!r}, force=True, **{options}), {str(output)!r})"
        command = ["convert", path, "--force", *flags, "-o", output]
        return Job(f"convert {format}, {_size(shape)}{remark}", command, python)

    def showing(shape: Shape) -> Job:
        path = save(folder, "fasta", shape, seed)
        return Job(f"show fasta, {_size(shape)}", ["show", path], f"print(exactgt.summarise({str(path)!r}))")

    many, long, loci = Shape(500 * scale, 5000), Shape(500, 5000 * scale), Shape(30, 300, 50 * scale)
    for format in ("fasta", "phylip", "arlequin", "ms", "vcf", "tskit"):
        yield converting(format, many)
    for format in ("nexus", "mega", "table"):
        yield converting(format, long)
    yield converting("vcf", loci, contigs="independent")
    for shape in (Shape(200 * scale), Shape(bases=1000 * scale)):
        yield converting("fasta", shape._replace(repeats=True, missing=0.02), ", conflicts and missing calls")
    yield from map(showing, (long, loci))


def _size(shape: Shape) -> str:
    return f"{shape.sequences:,} by {shape.bases:,}" + f", {shape.loci} loci" * (shape.loci > 1)


def forecasts(seed: int) -> Iterator[Forecast]:
    """The times that ``show`` prints are those of the exact engines, which are timed with them."""
    return iter(())
