"""Pictures of genetrees and spectra."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.scaling import Forecast, Job, simulated_file


def jobs(folder: Path, scale: int, seed: int) -> Iterator[Job]:
    n, picture = 100 * scale, str(folder / "picture.png")
    file = str(simulated_file(folder, n, "beta:1.5", 10 * scale, seed))
    for case, options, keywords in ("rooted", [], ""), ("unrooted", ["--unrooted"], "unrooted=True"):
        yield Job(
            f"`plot`, {case}, {n:,} sequences",
            ["plot", file, *options, "-o", picture],
            f"exactgt.plot.genetree(exactgt.read({file!r}, {keywords}), {picture!r})",
        )
    yield Job(
        f"`plot --kind spectrum`, {n:,} sequences",
        ["plot", file, "--kind", "spectrum", "--model", "beta:1.5", "--theta", 10 * scale, "-o", picture],
        f"exactgt.plot.spectrum(exactgt.read({file!r}), 'beta:1.5', {picture!r}, theta={10 * scale})",
    )


def forecasts(seed: int) -> Iterator[Forecast]:
    """A picture has a limit of size, and no forecast."""
    yield from ()
