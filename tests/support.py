"""Trees and reference values that several test modules use."""

import csv
import random
from pathlib import Path

import exactgt as gt

ROOT = Path(__file__).parent.parent


def tree_file(name):
    example = ROOT / "examples" / f"{name}.tree"
    return example if example.exists() else ROOT / "benchmarks" / "trees" / f"{name}.tree"


def named_tree(name):
    return gt.read(tree_file(name))


def reference_rows():
    with open(ROOT / "benchmarks" / "trees" / "reference.csv") as file:
        return list(csv.DictReader(file))


def random_tree(seed, size, sites):
    """A tree of this size, grown by random copies and mutations. It follows no particular model."""
    generator = random.Random(seed)
    sequences = [(0,), (0,)]
    events = ["copy"] * (size - 2) + list(range(1, sites + 1))
    generator.shuffle(events)
    for event in events:
        chosen = generator.randrange(len(sequences))
        if event == "copy":
            sequences.append(sequences[chosen])
        else:
            sequences[chosen] = (event, *sequences[chosen])
    return gt.Genetree.from_paths(sequences)
