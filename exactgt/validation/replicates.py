"""Independent estimates of one quantity, and the scales that people write them in."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal, InvalidOperation
from functools import cache, partial
from numbers import Rational
from typing import Any, NamedTuple

import numpy as np

from exactgt.errors import InputError
from exactgt.report import Value
from exactgt.runtime.choices import choose
from exactgt.runtime.progress import progress

_LOG_10 = math.log(10)
# Each of these scales has its factor to natural logarithms.
_LOG_SCALES = {"log": 1.0, "log10": _LOG_10, "minus-log": -1.0}
SCALES = (*_LOG_SCALES, "probability", "linear")
"""The last two both mean the values themselves."""
_PLAIN_NUMBERS = {int, float, np.int32, np.int64, np.float64}


class GivenEstimate(NamedTuple):
    """One estimate as it was given, in decimals so that a probability of 1e-400 survives."""

    place: str
    value: Decimal
    error: Decimal | None = None


@dataclass(frozen=True, eq=False)
class Replicates:
    """Independent estimates from one estimator, as natural logarithms."""

    name: str
    logs: np.ndarray
    standard_errors: np.ndarray
    """The standard errors of the logs, with NaN where none is claimed."""
    scale: str
    """The scale that they were given in."""
    rounding: float = 0.0
    """Half a unit in the last digit given, as an error in the log."""
    samples: int | None = None
    seconds: float | None = None
    """The median time for one replicate."""
    case: str = ""
    """The case of the suite that a file gives them for."""

    @classmethod
    def of(cls, name: str, entries: Sequence[GivenEstimate], scale: str) -> "Replicates":
        if len(entries) < 2:
            found = f"only one ({entries[0].place})" if entries else "none"
            raise InputError(f"validation needs at least 2 replicates, but {name} has {found}")
        as_logs = cache(partial(_as_logs, scale=scale))  # A file's equal counts are one entry.
        logs, errors, roundings = np.array(list(map(as_logs, entries))).T
        return cls(name, logs, errors, scale, float(roundings.min()))


def checked_scale(scale: str | None) -> str | None:
    return scale and choose("scale", scale, SCALES)


def evident_scale(name: str, entries: Sequence[GivenEstimate], exact_log: float) -> str:
    """The only scale that the values can sensibly be in."""
    if not entries or any(entry.value < 0 for entry in entries):
        return "log"
    if exact_log <= 0 and any(entry.value <= 1 for entry in entries):
        return "probability"
    raise InputError(
        f"{name}: positive values such as {entries[0].value} could be logarithms or probabilities; "
        f"give the scale (--scale), one of {', '.join(SCALES)}"
    )


def _as_logs(entry: GivenEstimate, scale: str) -> tuple[float, float, float]:
    """The log of the estimate, with its standard error and its rounding."""
    place, value, error = entry
    if error is not None and error < 0:
        raise InputError(f"{place}: a standard error cannot be negative, but this is {error}")
    _, digits, exponent = value.as_tuple()
    if scale in _LOG_SCALES:
        factor = _LOG_SCALES[scale]
        log, unit = factor * float(value), abs(factor)
        rounding = unit * 10.0 ** min(exponent, 0) / 2 if isinstance(exponent, int) else math.inf
    elif value < 0:
        raise InputError(f"{place}: an estimate on the {scale} scale cannot be negative, but this is {value}")
    elif value == 0 or value.is_infinite():
        log, unit, rounding = math.inf if value else -math.inf, math.nan, math.inf
    else:
        leading = float(Decimal((0, digits, 1 - len(digits))))
        log, rounding = (
            math.log(leading) + value.adjusted() * _LOG_10,
            10.0 ** (1 - len(digits)) / 2 / leading,
        )
        unit, error = 1.0, None if error is None else error / value
    if log == math.inf:
        raise InputError(f"{place}: the estimate {value} is infinite")
    return log, math.nan if error is None else unit * float(error), rounding


def _decimal(number: Any, place: str) -> Decimal:
    if isinstance(number, Rational):
        return Decimal(int(number.numerator)) / int(number.denominator)
    try:
        return Decimal(str(number))
    except InvalidOperation:
        raise InputError(
            f"{place}: expected an estimate or a pair (estimate, standard error), not {number!r:.60}"
        ) from None


def _entry(result: Any, place: str) -> GivenEstimate:
    if hasattr(result, "log_likelihood"):
        result = result.log_likelihood, getattr(result, "standard_error", None)
    elif isinstance(result, Value):
        result = result.estimate, result.error
    elif hasattr(result, "standard_error"):
        result = result.mean, result.standard_error
    is_pair = isinstance(result, tuple | list | np.ndarray) and np.shape(result) == (2,)
    value, error = result if is_pair else (result, None)
    value, error = _decimal(value, place), _decimal(math.nan if error is None else error, place)
    if value.is_nan():
        raise InputError(f"{place}: the estimate is not a number")
    return GivenEstimate(place, value, error if error.is_finite() else None)


def from_results(name: str, results: Iterable[Any], scale: str | None, exact_log: float) -> Replicates:
    """Gather numbers, pairs of estimate and standard error, or results with a ``log_likelihood``."""
    given = list(results) if isinstance(results, Iterable) else [results]
    if scale == "linear" and len(given) > 1 and set(map(type, given)) <= _PLAIN_NUMBERS:
        # Single draws come by the million. A fault among them is left to be named below.
        values = np.array(given, float)
        if np.isfinite(values).all() and (values >= 0).all():
            with np.errstate(divide="ignore"):
                return Replicates(name, np.log(values), np.full(len(values), np.nan), scale)
    entries = [_entry(result, f"{name}, replicate {number}") for number, result in enumerate(given, 1)]
    if all(hasattr(result, "log_likelihood") for result in given):
        scale = "log"
    scale = scale or evident_scale(name, entries, exact_log)
    # A float such as 0.5 is not a rounded one, however short it prints.
    return replace(Replicates.of(name, entries, scale), rounding=0.0)


def spectrum_places(entries: Sequence[Any], classes: int, n: int, place: str) -> slice:
    """Where the entries for 1, 2, ... copies are. tskit pads its spectra with zeros, to run from 0 to n."""
    if len(entries) == n + 1 and not np.any([entries[0], *entries[classes + 1 :]]):
        return slice(1, classes + 1)
    if len(entries) != classes:
        raise InputError(
            f"{place}: expected the numbers of sites with 1 to {classes} copies, not {len(entries)} values"
        )
    return slice(classes)


def timed_runs(
    name: str, estimator: Callable[[int, int], Any], samples: int, seeds: Sequence[int]
) -> tuple[list[Any], float]:
    """The result of ``estimator(samples, seed)`` for each seed, and the median time of a call.

    The median leaves out the first call's imports and compilation.
    """
    results, seconds = [], []
    with progress(name, len(seeds)) as advance:
        for seed in seeds:
            started = time.perf_counter()
            results.append(estimator(samples, seed))
            seconds.append(time.perf_counter() - started)
            advance(1)
    return results, float(np.median(seconds))
