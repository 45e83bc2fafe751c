"""Time every command and its Python function, and print a Markdown table."""

import argparse
import importlib
import pkgutil
import sys
from pathlib import Path

from benchmarks.harness import print_table

AREAS = [
    module.name
    for module in pkgutil.iter_modules([str(Path(__file__).parent)])
    if module.name not in ("baseline", "harness", "__main__")
]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("areas", nargs="*", metavar="AREA", help=f"any of {', '.join(AREAS)}; all by default")
    parser.add_argument(
        "--peer",
        action="append",
        default=[],
        metavar="NAME=PATH",
        help="a peer's program, to time beside ours",
    )
    options = parser.parse_args()
    peers = {name: Path(path) for name, _, path in (peer.partition("=") for peer in options.peer)}
    missed = 0
    for area in options.areas or AREAS:
        missed += print_table(area, importlib.import_module(f"benchmarks.{area}").cases(peers))
    return 1 if missed else 0


sys.exit(main())
