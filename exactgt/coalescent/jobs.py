"""Names whose homes are coalescent/problem.py and runtime/choices.py."""

from typing import Any

from exactgt.coalescent.problem import Problem as Job
from exactgt.coalescent.problem import Work, shown_digits
from exactgt.genetree.rooted import MAX_SAMPLE_SIZE
from exactgt.runtime import choices

__all__ = ["Job", "Work", "checked_count", "shown_digits"]


def checked_count(value: Any, name: str, least: int = 0, most: int = MAX_SAMPLE_SIZE) -> int:
    return choices.checked_count(value, name, least, most)
