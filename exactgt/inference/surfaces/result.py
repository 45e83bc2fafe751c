"""A likelihood surface, and its table."""

import csv
import io
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from exactgt.inference.dataset import Dataset
from exactgt.inference.engines import method_name
from exactgt.inference.families import Family

if TYPE_CHECKING:
    from matplotlib.figure import Figure

UNRELIABLE = "unreliable"


@dataclass(frozen=True, eq=False)
class Surface:
    """The grids have a row for each of the parameter's ``values``, and a column for each of the ``rates``.

    A curve under a single model has one row, and no ``parameter``.
    """

    model: str
    parameter: str | None
    values: np.ndarray = field(repr=False)
    rates: np.ndarray = field(repr=False)
    log_likelihood: np.ndarray = field(repr=False)
    standard_error: np.ndarray = field(repr=False)
    """0 where exact, and NaN where the sampler's weights are too uneven for any error to be claimed."""
    method: np.ndarray = field(repr=False)
    """exact, monte-carlo, mixed for loci of both kinds, or unreliable."""
    seed: int | None
    data: Dataset = field(repr=False)

    @classmethod
    def of(cls, data: Dataset, family: Family, *arrays: np.ndarray, seed: int | None) -> "Surface":
        """The arrays are the two axes, the logs, their errors, and where any locus is exact and sampled."""
        values, rates, logs, errors, exact, sampled = arrays
        methods = np.vectorize(method_name, otypes=[object])(exact=exact, sampled=sampled & (errors != 0))
        methods[np.isnan(errors)] = UNRELIABLE
        return cls(family.name, family.parameter, values, rates, logs, errors, methods, seed, data)

    @property
    def thetas(self) -> np.ndarray:
        return 2 * self.rates

    @property
    def maximum(self) -> dict[str, Any]:
        """The highest point of the grid."""
        return self._record(*self._top)

    @property
    def notes(self) -> list[str]:
        notes, (row, column) = [], self._top
        if unreliable := int((self.method == UNRELIABLE).sum()):
            notes.append(
                f"{unreliable} of {self.method.size} points are unreliable: the sampler's weights are too "
                "uneven there. They have no standard error, and are likely to be too low."
            )
        if self.log_likelihood[row, column] == -math.inf:
            return [*notes, "No point of this grid can produce the sample."]
        for name, axis, index in ((self.parameter, self.values, row), ("the rate", self.rates, column)):
            if len(axis) > 1 and axis[index] in (axis.min(), axis.max()):
                notes.append(f"The highest point is at an end of the range of {name}.")
        return notes

    def points(self) -> list[dict[str, Any]]:
        """One record a point, row by row."""
        return [self._record(*cell) for cell in np.ndindex(self.method.shape)]

    def to_dict(self) -> dict[str, Any]:
        head = {"model": self.model, **self.data.to_dict(), "seed": self.seed}
        return head | {"maximum": self.maximum, "notes": self.notes, "points": self.points()}

    def to_csv(self, path: str | Path | None = None) -> str:
        """Return the table, and write it if a path is given. Only a curve in the rate alone has a theta."""
        first = [self.parameter or "theta", "rate"]
        text = io.StringIO()
        columns = [*first, "log_likelihood", "standard_error", "method"]
        writer = csv.DictWriter(text, columns, extrasaction="ignore", lineterminator="\n")
        writer.writeheader()
        for point in self.points():
            error = point["standard_error"]
            logs = {"log_likelihood": round(point["log_likelihood"], 10)}
            writer.writerow(point | logs | {"standard_error": "nan" if error is None else f"{error:.4g}"})
        if path is not None:
            Path(path).write_text(text.getvalue(), encoding="utf-8")
        return text.getvalue()

    def plot(self, path: str | Path | None = None) -> "Figure":
        """Draw the surface with its maximum and confidence contours, or the curve with its interval."""
        from exactgt.plot.surfaces import surface_figure

        return surface_figure(self, path)

    @property
    def _top(self) -> tuple[int, int]:
        return divmod(int(self.log_likelihood.argmax()), len(self.rates))

    def _record(self, row: int, column: int) -> dict[str, Any]:
        error = float(self.standard_error[row, column])
        return ({self.parameter: float(self.values[row])} if self.parameter else {}) | {
            "theta": 2 * float(self.rates[column]),
            "rate": float(self.rates[column]),
            "log_likelihood": float(self.log_likelihood[row, column]),
            "standard_error": None if math.isnan(error) else error,
            "method": self.method[row, column],
        }
