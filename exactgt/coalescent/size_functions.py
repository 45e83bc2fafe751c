"""A size history that the user gives as a function of time."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from exactgt.arithmetic import Balls, Numbers, Parameter, as_parameter
from exactgt.coalescent.sizes import Pieces, SizeHistory, integral_of_exponential
from exactgt.errors import InputError

# The function is followed until ∫ν dt reaches this, when even a Λ of mass 0.01 has merged the sample.
_ENOUGH_ELAPSED = 1e4
# No population is this old, and this many steps take some seconds.
_LATEST_TIME, _MOST_STEPS = 1e30, 200_000
# How far the log of the size may stray from a piece near the present, and from any piece. Few genealogies
# reach the older pieces, so the tolerance grows from the first figure to the second with the cube of ∫ν dt.
_TOLERANCE, _LOOSEST_TOLERANCE = 1e-6, 0.1
# In the far past, where the tolerance is loosest, what changes within this share of the time is averaged.
# That moves a merger by no more than this share, and a size that cycles for ever takes few pieces.
_AVERAGED_SHARE = 1e-3
# Such a piece is checked, and averaged, at these places. Steps of the golden ratio keep time with no cycle.
_FURTHER_PLACES = np.arange(1, 14) * (math.sqrt(5) - 1) / 2 % 1
# A piece this short, relative to its time, that still strays has a jump in it.
_SHORTEST = 1e-12


@dataclass(frozen=True)
class SizeFunction(SizeHistory):
    """The size a time t ago is ``function(t)``, in any unit: it is divided by ``function(0)``.

    List the times of its jumps and kinks, and times around any brief change, in ``breakpoints``. In ``mp``
    arithmetic the function gets and must return mpmath numbers.

    >>> SizeFunction(lambda t: 1000 / (1 + t)).speed([0, 1]).tolist()
    [1.0, 2.0]
    """

    function: Callable[[Any], Any]
    breakpoints: tuple[Parameter, ...] = ()
    notes: tuple[str, ...] = field(default=(), compare=False)

    def __post_init__(self) -> None:
        times = sorted({as_parameter(time, "a breakpoint") for time in self.breakpoints} - {0})
        if times and times[0] < 0:
            raise InputError("a size history's breakpoints are times in the past, so none is negative")
        object.__setattr__(self, "breakpoints", tuple(times))
        _ = self.pieces  # Following the function checks it.

    def speed(self, times: Any) -> np.ndarray:
        return self._size(0.0) / np.vectorize(self._size, otypes=[float])(times)

    def speed_in(self, balls: Numbers, time: Any) -> Any:
        import mpmath

        assert isinstance(balls, Balls)
        with mpmath.workprec(2 * balls.bits):
            moment = mpmath.mpf(tuple(map(int, time.mid().man_exp())))
            return balls.from_mpmath(mpmath.mpf(self._size(0 * moment)) / self._size(moment))

    @cached_property
    def pieces(self) -> Pieces:
        """Exponential pieces that follow the function to about one part in a million, for simulation."""
        return Pieces.of(self._followed())

    def _size(self, time: Any) -> Any:
        try:
            size = self.function(time)
        except OverflowError:
            size = math.inf
        if size is None or not 0 < size < math.inf:
            raise InputError(
                f"a size must be positive and finite, but at time {float(time):g} it is {size}. "
                "If the past grows without end, the sample may never find a common ancestor"
            )
        return size

    def _followed(self) -> Iterator[tuple[float, float, float]]:
        time, elapsed, span, present = 0.0, 0.0, 1e-3, self._size(0.0)
        ends = [math.inf, *map(float, reversed(self.breakpoints))]
        for _ in range(_MOST_STEPS):
            span = min(span, ends[-1] - time)
            # The piece is fitted inside its ends, so the function may take either side at a breakpoint.
            first, middle, last = (
                math.log(present / self._size(time + span * x)) for x in (1e-3, 0.5, 0.999)
            )
            tolerance = min(_TOLERANCE * (1 + elapsed) ** 3, _LOOSEST_TOLERANCE)
            growth, stray = (last - first) / (0.998 * span), abs(middle - (first + last) / 2)
            if is_far_past := tolerance == _LOOSEST_TOLERANCE:  # There three points may fit by chance.
                speeds = self.speed(time + span * _FURTHER_PLACES)
                stray = max(stray, *abs(np.log(speeds) - middle - growth * span * (_FURTHER_PLACES - 0.5)))
            if stray <= tolerance:
                speed = math.exp(middle - growth * span / 2)
            elif is_far_past and span < _AVERAGED_SHARE * time:
                growth, speed = 0.0, float(speeds.mean())
            elif (span := span / 2) < _SHORTEST * time:
                raise InputError(f"the size jumps near time {time:.6g}; list that time in breakpoints")
            else:
                continue
            yield time, speed, growth
            elapsed += speed * float(integral_of_exponential(growth, np.float64(span)))
            time = ends.pop() if span >= ends[-1] - time else time + span
            span = max(1.3 * span, _SHORTEST * time)
            if elapsed >= _ENOUGH_ELAPSED:
                yield time, math.exp(last), 0.0
                return
            if time > _LATEST_TIME:
                raise InputError("the past grows so fast that the sample may never find a common ancestor")
        raise InputError(f"the size changes too often to follow: {_MOST_STEPS:,} steps reach time {time:.3g}")

    def __str__(self) -> str:
        return "size-function"
