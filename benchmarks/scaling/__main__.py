import argparse

from benchmarks.harness import print_table
from benchmarks.scaling import AREAS, cases

parser = argparse.ArgumentParser(prog="python -m benchmarks.scaling")
parser.add_argument("areas", nargs="*", metavar="AREA", help=f"any of {', '.join(AREAS)}; all by default")
parser.add_argument("--seed", type=int, default=1, help="another seed makes other inputs")
options = parser.parse_args()
raise SystemExit(1 if print_table("scaling", cases({}, options.areas or AREAS, options.seed)) else 0)
