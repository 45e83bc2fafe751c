"""Names whose homes are coalescent/problem.py and runtime/choices.py."""

from exactgt.coalescent.problem import Problem as Job
from exactgt.coalescent.problem import Work, shown_digits
from exactgt.runtime.choices import checked_count

__all__ = ["Job", "Work", "checked_count", "shown_digits"]
