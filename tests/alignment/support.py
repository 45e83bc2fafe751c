from pathlib import Path

FILES = Path(__file__).parent / "files"


def fasta(*rows, **named):
    """Rows named s0, s1, ..., and then the named ones."""
    records = {f"s{index}": row for index, row in enumerate(rows)} | named
    return "".join(f">{name}\n{row}\n" for name, row in records.items())
