"""What a table holds, whatever its file format."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from exactgt.tables.schemas import SETTINGS


@dataclass(frozen=True, repr=False)
class TableContents:
    columns: tuple[str, ...]
    rows: Sequence[tuple[str, ...]]
    about: Mapping[str, str] = field(default_factory=dict)
    """What the table says of itself, under the names in ``schemas.ABOUT``."""
    source: str = field(default="the table", compare=False)
    lines: Sequence[int] = field(default=(), compare=False)
    """The line of each row in the file, where the format has one."""

    def without_settings(self) -> tuple[dict[str, str], tuple[str, ...], Iterator[tuple[str, ...]]]:
        """``about`` with the settings that all rows share, then the other columns, and their rows."""
        width = len(self.columns)
        while self.columns[width - 1] in SETTINGS and len({row[width - 1] for row in self.rows}) == 1:
            width -= 1
        shared = {name: self.rows[0][index] for index, name in enumerate(self.columns) if index >= width}
        facts = {name: " ".join(fact.split()) for name, fact in {**self.about, **shared}.items()}
        return facts, self.columns[:width], (row[:width] for row in self.rows)
