"""``runtime.choices.checked_count``, with the bounds of a sample as its defaults."""

from typing import Any

from exactgt.genetree.rooted import MAX_SAMPLE_SIZE
from exactgt.runtime import choices


def checked_count(value: Any, name: str, least: int = 0, most: int = MAX_SAMPLE_SIZE) -> int:
    return choices.checked_count(value, name, least, most)
