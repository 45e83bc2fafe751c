"""The values along one axis of a surface."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from exactgt.arithmetic import as_parameter
from exactgt.errors import InputError

MOST_POINTS = 1_000_000


def axis_values(values: Any, name: str) -> np.ndarray:
    """Read ``first:last:points``, numbers separated by commas, one number, or a sequence of numbers.

    >>> axis_values("1:2:5", "alpha").tolist(), axis_values("1/2, 3", "rate").tolist()
    ([1.0, 1.25, 1.5, 1.75, 2.0], [0.5, 3.0])
    """
    if isinstance(values, str):
        listed = _range(values, name) if ":" in values else values.split(",")
    else:
        listed = list(values) if isinstance(values, Iterable) else [values]
    numbers = np.array([float(as_parameter(value, name)) for value in listed])
    if not len(numbers) or len(set(numbers)) < len(numbers):
        raise InputError(f"{name} needs one value or more, all different, but it is {values!r}")
    return numbers


def _range(text: str, name: str) -> list[Any]:
    parts = [part.strip() for part in text.split(":")]
    if len(parts) != 3 or not parts[2].isdecimal() or not 1 <= float(parts[2]) <= MOST_POINTS:
        raise InputError(
            f"write the range of {name} as first:last:points, such as 1:2:25, "
            f"with 1 to {MOST_POINTS:,} points, not {text!r}"
        )
    first, last, points = as_parameter(parts[0], name), as_parameter(parts[1], name), int(parts[2])
    if points == 1 and first != last:
        raise InputError(f"the range of {name}, {text!r}, needs two points or more to go from first to last")
    return [first + (last - first) * index / max(points - 1, 1) for index in range(points)]
