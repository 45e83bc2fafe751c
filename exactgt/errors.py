"""The errors that users are meant to read. The command line prints them without a traceback."""

from collections.abc import Sequence


def listing(items: Sequence[object], most: int = 40, separator: str = ", ") -> str:
    """For a message: the first few items, and how many more there are."""
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return separator.join(map(str, items[:most])) + more


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


class ExactgtError(Exception):
    """Base class of every error that exactgt raises on purpose."""

    exit_status = 2


class InputError(ExactgtError, ValueError):
    """A file, parameter or option is wrong. The message names the place and the cause."""


class TooLargeError(ExactgtError):
    """The job would pass a limit of memory or time. The message gives its size and a way forward."""

    exit_status = 3


class DeadlineError(TooLargeError):
    """The time that the user allowed ran out before the work was done."""


class WorkersLostError(ExactgtError):
    """A job's worker processes or its scheduler went away. The message says where the finished work is."""

    exit_status = 4


class MissingExtraError(ExactgtError, ImportError):
    """An optional dependency is not installed. The message gives the command that installs it."""
