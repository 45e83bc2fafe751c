"""A likelihood surface, and its table."""

import csv
import io
import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from exactgt.engines import method_name
from exactgt.genetree.descriptions import sample_notes, sample_record, sample_text
from exactgt.inference.dataset import Dataset
from exactgt.inference.families import ModelSpace
from exactgt.report import Fields, Report, Result, Value
from exactgt.runtime.files import written_whole

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

UNRELIABLE = "unreliable"


@dataclass(frozen=True, eq=False)
class Surface(Result):
    """The grids have one dimension for each of the ``axes``, and the last for the ``rates``.

    A curve under a single model has no axes, and one row.
    """

    model: str
    axes: Mapping[str, np.ndarray] = field(repr=False)
    """The values of each parameter but the mutation rate."""
    rates: np.ndarray = field(repr=False)
    log_likelihood: np.ndarray = field(repr=False)
    standard_error: np.ndarray = field(repr=False)
    """0 where exact, and NaN where the sampler's weights are too uneven for any error to be claimed."""
    method: np.ndarray = field(repr=False)
    """exact, monte-carlo, mixed for loci of both kinds, or unreliable."""
    seed: int | None
    data: Dataset = field(repr=False)
    model_notes: tuple[str, ...] = field(default=(), repr=False)

    @classmethod
    def of(
        cls,
        data: Dataset,
        space: ModelSpace,
        axes: Mapping[str, np.ndarray],
        *arrays: np.ndarray,
        seed: int | None,
    ) -> "Surface":
        """The arrays are the rates, the logs, their errors, and where any locus is exact and sampled."""
        rates, logs, errors, exact, sampled = arrays
        methods = np.vectorize(method_name, otypes=[object])(exact=exact, sampled=sampled & (errors != 0))
        methods[np.isnan(errors)] = UNRELIABLE
        return cls(space.name, axes, rates, logs, errors, methods, seed, data, space.template.notes)

    @property
    def parameter(self) -> str | None:
        """The name of the first axis."""
        return next(iter(self.axes), None)

    @property
    def values(self) -> np.ndarray:
        """The values along the first axis."""
        return next(iter(self.axes.values()), np.zeros(1))

    @property
    def thetas(self) -> np.ndarray:
        return 2 * self.rates

    @property
    def maximum(self) -> dict[str, Any]:
        """The highest point of the grid."""
        return self._record(np.unravel_index(self.log_likelihood.argmax(), self.method.shape))

    @property
    def notes(self) -> list[str]:
        notes, top = [*sample_notes(self.data.trees), *self.model_notes], self.maximum
        if unreliable := int((self.method == UNRELIABLE).sum()):
            notes.append(
                f"{unreliable} of {self.method.size} points are unreliable: the sampler's weights are too "
                "uneven there. They have no standard error, and are likely to be too low."
            )
        if top["log_likelihood"] == -math.inf:
            return [*notes, "No point of this grid can produce the sample."]
        for name, axis in {**self.axes, "rate": self.rates}.items():
            if len(axis) > 1 and top[name] in (axis.min(), axis.max()):
                notes.append(
                    f"The highest point is at an end of the range of {'the ' * (name == 'rate')}{name}."
                )
        return notes

    def points(self) -> list[dict[str, Any]]:
        """One record a point, with the rate changing fastest."""
        return [self._record(cell) for cell in np.ndindex(self.method.shape)]

    def report(self) -> Report:
        top, counts = self.maximum, sorted(Counter(self.method.flat).items())
        largest_error = np.nan_to_num(self.standard_error).max()
        fields = {
            "highest point": ", ".join(f"{name} = {top[name]:.6g}" for name in (*self.axes, "theta", "rate")),
            "log-likelihood": Value(top["log_likelihood"], top["standard_error"]).text(8),
            "sample": sample_text(self.data.trees),
            "model": self.model,
            "points": ", ".join(f"{count} {method}" for method, count in counts),
            "standard error": f"at most {largest_error:.2g}" if largest_error else None,
            "seed": self.seed,
        }
        record = {"model": self.model, "convention": self.data.convention, **sample_record(self.data.trees)}
        record |= {"seed": self.seed, "maximum": top, "points": self.points()}
        return Report(self.notes, record, [Fields(fields)])

    def to_csv(self, path: str | Path | None = None) -> str:
        """Return the table, and write it if a path is given. Only a curve in the rate alone has a theta."""
        text = io.StringIO()
        columns = [*(self.axes or ["theta"]), "rate", "log_likelihood", "standard_error", "method"]
        writer = csv.DictWriter(text, columns, extrasaction="ignore", lineterminator="\n")
        writer.writeheader()
        for point in self.points():
            error = point["standard_error"]
            logs = {"log_likelihood": round(point["log_likelihood"], 10)}
            writer.writerow(point | logs | {"standard_error": "nan" if error is None else f"{error:.4g}"})
        if path is not None:
            with written_whole(path) as file:
                file.write(text.getvalue())
        return text.getvalue()

    def plot(self, path: str | Path | None = None, *, ax: "Axes | None" = None) -> "Figure":
        """Draw the surface with its maximum and confidence contours, or the curve with its interval."""
        from exactgt.plot.surfaces import surface_figure

        return surface_figure(self, path, ax)

    def _record(self, cell: tuple[Any, ...]) -> dict[str, Any]:
        error, rate = float(self.standard_error[cell]), float(self.rates[cell[-1]])
        return {
            **{
                name: float(axis[index]) for (name, axis), index in zip(self.axes.items(), cell, strict=False)
            },
            "theta": 2 * rate,
            "rate": rate,
            "log_likelihood": float(self.log_likelihood[cell]),
            "standard_error": None if math.isnan(error) else error,
            "method": self.method[cell],
        }
