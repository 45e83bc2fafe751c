"""One column of a table, and what its title and cells could mean."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from exactgt.formats.metadata import GROUP_TITLES
from exactgt.formats.samples.tables.rows import NUMBER, holds_alleles, holds_bases, whole_number
from exactgt.formats.text.sources import excerpt

REMARK_TITLES = re.compile("|".join([*GROUP_TITLES, "sex"]))
NO_COPIES = ("", "-", "–", ".")
"""How a table says that a population lacks a haplotype, beside 0."""


@dataclass(frozen=True, eq=False)
class Column:
    index: int
    title: str
    cells: Sequence[str]

    @cached_property
    def values(self) -> Counter[str]:
        return Counter(self.cells)

    @cached_property
    def holds_alleles(self) -> bool:
        """Whether most cells hold alleles. One mistyped cell must not turn a site into a remark."""
        return 2 * sum(n for value, n in self.values.items() if holds_alleles(value)) >= len(self.cells)

    @cached_property
    def is_numeric(self) -> bool:
        """Whether most cells that are not placeholders hold numbers."""
        filled = {value: n for value, n in self.values.items() if value.strip(".-?Nn")}
        return 2 * sum(n for value, n in filled.items() if NUMBER.fullmatch(value)) > sum(filled.values())

    @cached_property
    def holds_bases(self) -> bool:
        return self.holds_alleles and any(map(holds_bases, self.values))

    @cached_property
    def is_binary(self) -> bool:
        """Whether the cells could be 0/1 alleles: equally long, and holding no other digit."""
        numbers = [value for value in self.values if NUMBER.fullmatch(value)]
        return self.holds_alleles and len(set(map(len, numbers))) <= 1 and not "".join(numbers).strip("01.")

    @cached_property
    def tallies(self) -> list[int] | None:
        """The cells as counts that may be 0, if they all are such."""
        numbers = {value: 0 if value in NO_COPIES else whole_number(value) for value in self.values}
        if None in numbers.values() or not any(self.values):
            return None
        return [numbers[cell] or 0 for cell in self.cells]

    @property
    def has_zero(self) -> bool:
        """Whether some cell starts with 0, as no count does."""
        return any(value.startswith("0") for value in self.values)

    @property
    def is_distinct(self) -> bool:
        return len(self.values) == len(self.cells)

    @property
    def is_serial(self) -> bool:
        """Whether the cells just number the rows."""
        numbers = list(map(str, range(len(self.cells) + 1)))
        return len(self.cells) > 2 and list(self.cells) in (numbers[1:], numbers[:-1])

    @property
    def stem(self) -> str:
        """The title with its numbers masked, which is the same for site1 and site2."""
        return re.sub("[0-9]+", "#", self.title)

    def titled(self, pattern: re.Pattern[str]) -> bool:
        return bool(self.title and pattern.fullmatch(self.title.lower()))

    def __str__(self) -> str:
        return f"column {excerpt(self.title) if self.title else self.index + 1}"
