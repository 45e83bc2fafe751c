"""The labels of sites."""

from typing import TypeAlias

Label: TypeAlias = int | str


def site_order(label: Label) -> tuple[int, float, str]:
    """Numbers sort first, in rising order, and other names after them."""
    try:
        return 0, float(str(label).partition("_")[0]), str(label)
    except ValueError:
        return 1, 0.0, str(label)
