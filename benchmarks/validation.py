"""The Markov samplers beside Griffiths' program (``--peer is=PATH``), and the validator."""

import re
import shutil
import tempfile
from pathlib import Path

from benchmarks.harness import run_program, tree_file

THETA = 4.8


def griffiths_program(program: Path, histories: int = 500_000) -> tuple[float, float]:
    """CPU microseconds for one history, and the relative variance of one weight, on nuu_chah_nulth."""
    # The program takes only short file names, and writes into its working folder.
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(tree_file("nuu_chah_nulth"), Path(folder, "sample"))
        run = run_program(program.resolve(), "sample", THETA, histories, 1, cwd=folder)
    mean, error = map(float, re.findall(r"(?:likelihood|Standard error) = ([\d.e+-]+)", run.output)[:2])
    return 1e6 * run.cpu_seconds / histories, histories * (error / mean) ** 2
