"""Named parameters, and the range in which a fit looks for each."""

import dataclasses
from dataclasses import dataclass
from typing import Any, Literal

from exactgt.arithmetic import Parameter, is_symbolic, parameter_text


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    scale: Literal["linear", "log", "arcsine"] = "linear"
    """The scale on which the likelihood changes about evenly. A log scale may still start at 0."""
    unit: float = 1.0
    """A log scale that starts below this value is linear up to about it."""


class Parametrised:
    """A part of a model. A dataclass need only give the ``ranges`` of the fields that are parameters."""

    @property
    def ranges(self) -> dict[str, Range]:
        return {}

    @property
    def values(self) -> dict[str, Parameter]:
        """Each named parameter's value, which is None if it was left out."""
        return {name: getattr(self, name) for name in self.ranges}

    @property
    def free(self) -> dict[str, Range]:
        """The parameters that have no number yet. A fit estimates them."""
        values = self.values
        return {
            name: span
            for name, span in self.ranges.items()
            if values[name] is None or is_symbolic(values[name])
        }

    @property
    def values_text(self) -> str:
        """The values as the grammar of models lists them. One that was left out is shown by its name."""
        return ",".join(
            name if value is None else parameter_text(value) for name, value in self.values.items()
        )

    def replace(self, **values: Any) -> Any:
        """A copy with other values for some of the named parameters."""
        return dataclasses.replace(self, **values) if values else self  # type: ignore[type-var]
