"""Size histories: how the population's size, relative to the present, changes into the past.

Time t runs backwards from 0 in coalescent units of the present size. Every merger rate is multiplied by the
speed ν(t) = 1 / size(t), while mutations keep their rate. So θ refers to the present.
"""

import itertools
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple, TypedDict

import numpy as np

from exactgt.arithmetic import Numbers, Parameter, as_parameter, is_symbolic, parameter_text
from exactgt.coalescent.ranges import Parametrised, Range
from exactgt.errors import InputError

# Every epoch takes its own panels of time, so the work grows with their number.
MAX_EPOCHS = 1000
NEVER_COALESCES = (
    "so the sample may never find a common ancestor; end the decline with an epoch of constant size"
)


class SizeOptions(TypedDict, total=False):
    """The keywords that give a size history, of which a call may use one."""

    growth: Any
    """The rate of exponential growth, or ``"fit"`` to leave it free."""
    epochs: Any
    """Pairs of time and relative size, or text such as ``"0.2:0.05,0.3:2"``."""
    demes: Any
    """A demes file or graph with one deme."""
    sizes: Any
    """A ``SizeHistory``, or a function of time that gives the size."""


class Pieces(NamedTuple):
    """A history as arrays. From ``starts[i]`` to the next start, ν = ``speeds[i]`` exp(``growths[i]`` Δt)."""

    starts: np.ndarray
    speeds: np.ndarray
    growths: np.ndarray
    elapsed: np.ndarray
    """∫ν dt from 0 to each start."""

    @classmethod
    def of(cls, rows: Iterable[tuple[float, float, float]]) -> "Pieces":
        starts, speeds, growths = np.array(list(rows), float).T.copy()
        within = speeds[:-1] * integral_of_exponential(growths[:-1], np.diff(starts))
        return cls(starts, speeds, growths, np.append(0.0, np.cumsum(within)))

    @property
    def table(self) -> np.ndarray:
        """The four arrays as rows, and the logs of the speeds as a fifth."""
        return np.array([*self, np.log(self.speeds)])


def integral_of_exponential(growth: Any, span: Any) -> np.ndarray:
    """∫ exp(growth t) dt from 0 to span."""
    with np.errstate(all="ignore"):
        return np.where(growth == 0, span, np.expm1(growth * span) / growth)


class SizeHistory(Parametrised, ABC):
    """The size of the population at each time in the past, relative to its present size."""

    notes: tuple[str, ...] = ()
    """Sentences on what was assumed in reading it."""

    @property
    @abstractmethod
    def breakpoints(self) -> tuple[Parameter, ...]:
        """The times after 0, in order, at which the size or its slope jumps."""

    @property
    @abstractmethod
    def pieces(self) -> Pieces: ...

    @abstractmethod
    def speed_in(self, balls: Numbers, time: Any) -> Any:
        """ν at a time that is a ball, and that lies between breakpoints."""

    @property
    def is_constant(self) -> bool:
        return False

    @property
    def constant_from(self) -> float:
        """The time past which the size no longer changes, which may be infinite."""
        return math.inf

    def speed(self, times: Any) -> np.ndarray:
        """ν at each time. At a breakpoint it is the older side's."""
        starts, speeds, growths, _ = self.pieces
        piece = np.searchsorted(starts, times, "right") - 1
        with np.errstate(over="ignore"):
            return speeds[piece] * np.exp(growths[piece] * (times - starts[piece]))

    def elapsed(self, times: Any) -> np.ndarray:
        """∫ν dt from 0 to each time: the time in which a constant population merges as much."""
        starts, speeds, growths, elapsed = self.pieces
        piece = np.searchsorted(starts, times, "right") - 1
        return elapsed[piece] + speeds[piece] * integral_of_exponential(growths[piece], times - starts[piece])

    def time_at(self, elapsed: Any) -> np.ndarray:
        """The inverse of ``elapsed``. It turns a constant population's genealogy into this one's."""
        starts, speeds, growths, passed = self.pieces
        piece = np.searchsorted(passed, elapsed, "right") - 1
        rest, growth = (elapsed - passed[piece]) / speeds[piece], growths[piece]
        with np.errstate(all="ignore"):
            return starts[piece] + np.where(growth == 0, rest, np.log1p(growth * rest) / growth)


class Epoch(NamedTuple):
    """From ``time`` back, the size is ``size`` exp(−``growth`` Δt)."""

    time: Parameter
    size: Parameter
    growth: Parameter = Fraction(0)

    def __str__(self) -> str:
        return ":".join(map(parameter_text, self if self.growth else self[:2]))


class ExponentialEpochs(SizeHistory):
    """A history in which the size is constant or exponential between breakpoints."""

    @property
    @abstractmethod
    def from_present(self) -> tuple[Epoch, ...]:
        """The epochs in order, of which the first starts at time 0."""

    @property
    def breakpoints(self) -> tuple[Parameter, ...]:
        return tuple(epoch.time for epoch in self.from_present[1:])

    @cached_property
    def pieces(self) -> Pieces:
        return Pieces.of((time, 1 / size, growth) for time, size, growth in self.from_present)

    @property
    def is_constant(self) -> bool:
        return not self.free and all(epoch.size == 1 and not epoch.growth for epoch in self.from_present)

    @property
    def constant_from(self) -> float:
        oldest = self.from_present[-1]
        return math.inf if oldest.growth else float(oldest.time)

    def speed_in(self, balls: Numbers, time: Any) -> Any:
        epoch = self.from_present[np.searchsorted(self.pieces.starts, float(time), "right") - 1]
        start, size, growth = map(balls.number, epoch)
        return (growth * (time - start)).exp() / size


_PRESENT = Epoch(Fraction(0), Fraction(1))


@dataclass(frozen=True)
class Growth(ExponentialEpochs):
    """Exponential growth up to the present: a time t ago, the size was exp(−``growth`` t).

    Leaving the rate out makes it a free parameter.
    """

    growth: Parameter = None

    def __post_init__(self) -> None:
        if self.growth is not None:
            object.__setattr__(self, "growth", _number(self.growth, "the growth rate"))
            if self.growth < 0:
                raise InputError(f"with a negative growth rate the past grows without end, {NEVER_COALESCES}")

    @property
    def ranges(self) -> dict[str, Range]:
        return {"growth": Range(0.0, math.inf, "log")}

    @property
    def from_present(self) -> tuple[Epoch, ...]:
        if self.growth is None:
            raise InputError("the growth rate has no value; give one, as in --growth 3")
        return (_PRESENT._replace(growth=self.growth),)

    def __str__(self) -> str:
        return "growth" if self.growth is None else f"growth:{self.values_text}"


@dataclass(frozen=True)
class Epochs(ExponentialEpochs):
    """Sizes relative to the present, each of which holds from its time back.

    An epoch is ``(time, size)``, or ``(time, size, growth)`` if its size changes exponentially.

    >>> print(Epochs([(0.2, 0.05), (0.3, 2)]), Epochs("0.2:0.05, 0.3:2").speed([0.1, 0.2, 1]))
    epochs:0.2:0.05,0.3:2 [ 1.  20.   0.5]
    """

    epochs: Any = ()
    notes: tuple[str, ...] = field(default=(), compare=False)

    def __post_init__(self) -> None:
        epochs = tuple(map(_epoch, _listed_epochs(self.epochs)))
        for younger, older in itertools.pairwise(epochs):
            if older.time <= younger.time:
                raise InputError(f"the epochs' times must rise into the past, but {older} follows {younger}")
        if epochs and epochs[0].time == 0 and epochs[0].size != 1:
            raise InputError(
                f"sizes are relative to the present, so at time 0 the size is 1, not {epochs[0]}"
            )
        if epochs and epochs[-1].growth < 0:
            raise InputError(f"in the oldest epoch the past grows without end, {NEVER_COALESCES}")
        object.__setattr__(self, "epochs", epochs)

    @property
    def from_present(self) -> tuple[Epoch, ...]:
        return self.epochs if self.epochs and self.epochs[0].time == 0 else (_PRESENT, *self.epochs)

    def __str__(self) -> str:
        return "epochs:" + ",".join(map(str, self.epochs)) if self.epochs else "constant"


def _number(value: Any, name: str) -> Parameter:
    if is_symbolic(number := as_parameter(value, name)):
        raise InputError(f"{name} must be a number, not the symbol {number}")
    return number


def _listed_epochs(epochs: Any) -> list[Any]:
    if isinstance(epochs, str):
        listed: list[Any] = [
            part.split(":") for part in re.split(r"[,;\s]+", re.sub(r"\s*:\s*", ":", epochs).strip(" ,;"))
        ]
    elif isinstance(epochs, Iterable):
        listed = list(epochs.items() if isinstance(epochs, Mapping) else epochs)
    else:
        listed = [epochs]
    if len(listed) > MAX_EPOCHS:
        raise InputError(f"a size history may have up to {MAX_EPOCHS:,} epochs, not {len(listed):,}")
    return listed


def _epoch(parts: Any) -> Epoch:
    if not isinstance(parts, list | tuple | np.ndarray) or len(parts) not in (2, 3):
        shown = ":".join(map(str, parts)) if isinstance(parts, list) else parts
        raise InputError(f"write each epoch as TIME:SIZE, as in 0.2:0.05,0.3:2, not {shown!r}")
    epoch = Epoch(*map(_number, parts, ("an epoch's time", "an epoch's size", "an epoch's growth rate")))
    if epoch.time < 0 or epoch.size <= 0:
        raise InputError(
            f"an epoch needs a time that is not negative and a positive size, but one is {epoch}"
        )
    return epoch


CONSTANT_SIZE = Epochs()
