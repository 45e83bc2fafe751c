"""What ``exactgt blocks`` reports."""

from dataclasses import dataclass
from typing import Any

from exactgt.arithmetic import as_parameter, value_text
from exactgt.coalescent import infinity
from exactgt.coalescent.counting.blocks import BlockCounting
from exactgt.coalescent.model import Model
from exactgt.report import Columns, Fields, Report, Result

# The name of each table in JSON, and its columns.
_COLUMNS = {
    "branch_lengths": ("leaves", "mean_length"),
    "spectrum": ("copies", "mean_sites"),
    "segregating_sites": ("sites", "probability"),
    "green": ("lineages", "mean_time"),
    "rates": ("from", "to", "rate", "probability"),
    "reversal_start": ("lineages", "probability"),
    "reversal_rates": ("from", "to", "rate"),
}


@dataclass(frozen=True)
class BlockStatistics(Result):
    """Statistics of the number of ancestors, by their names in JSON. A table is a list of rows."""

    blocks: BlockCounting
    model: Model
    values: dict[str, Any]

    def report(self) -> Report:
        settings = {"arithmetic": self.blocks.arithmetic, **self.model.record, "n": self.blocks.n}
        values: dict[str, Any] = self.values | (
            {"numerical_error": self.blocks.error} if self.blocks.error else {}
        )
        fields = {name: value for name, value in values.items() if name not in _COLUMNS}
        tables = {name: values[name] for name in _COLUMNS if name in values}
        record = settings | {name: self._for_json(value) for name, value in fields.items()}
        record.setdefault("numerical_error", 0.0)
        for name, rows in tables.items():
            record[name] = [dict(zip(_COLUMNS[name], map(self._for_json, row), strict=True)) for row in rows]
        texts = [
            Columns(_COLUMNS[name], (map(self._text, row) for row in rows), name)
            for name, rows in tables.items()
        ]
        shown = Fields(settings | {name: self._text(value) for name, value in fields.items()})
        return Report(self.model.notes, record, [shown, *texts])

    def _text(self, value: Any) -> Any:
        if value is None or isinstance(value, int):
            return value
        return value_text(value, self.blocks.evaluation.shown_digits)

    def _for_json(self, value: Any) -> Any:
        """JSON holds floats as numbers, and other values as text that loses nothing."""
        return value if isinstance(value, float) else self._text(value)


def block_statistics(
    blocks: BlockCounting,
    rate: Any = None,
    *,
    sites: Any = None,
    spectrum: bool = False,
    folded: bool = False,
    max_sites: int | None = None,
    green: bool = False,
    rates: bool = False,
    reversal: bool = False,
    lambda_star: bool = False,
    in_generations: dict[str, float] | None = None,
) -> BlockStatistics:
    """The mean times, and whichever tables are asked for. The keywords are the command's options."""
    values: dict[str, Any] = {"comes_down_from_infinity": infinity.comes_down_from_infinity(blocks.model)}
    if lambda_star:
        values["lambda_star"] = infinity.lambda_star(blocks.model)
    if spectrum or folded:
        values["folded"] = folded
        values["branch_lengths"] = list(enumerate(blocks.branch_lengths(folded=folded), 1))
        if rate is not None:
            values["spectrum"] = list(enumerate(blocks.expected_spectrum(rate=rate, folded=folded), 1))
    if max_sites is not None:
        values["segregating_sites"] = list(enumerate(blocks.segregating_sites(max_sites, rate=rate)))
    if green:
        values["green"] = list(blocks.green().items())
    if rates:
        chances = blocks.jump_probabilities()
        values["rates"] = [(*jump, value, chances[jump]) for jump, value in blocks.rates().items()]
    if reversal:
        backwards = blocks.time_reversal()
        values["reversal_start"] = list(backwards.start.items())
        values["reversal_rates"] = [(*jump, value) for jump, value in backwards.rates.items()]
        values["reversal_end_rate"] = backwards.end_rate
    values |= {"mean_tmrca": blocks.mean_tmrca(), "mean_tree_length": blocks.mean_tree_length()}
    if rate is not None:
        values["mean_segregating_sites"] = blocks.mean_segregating_sites(rate=rate)
    if sites is not None:
        values["watterson_rate"] = blocks.watterson_rate(sites)
        values["watterson_theta"] = blocks.watterson_rate(2 * as_parameter(sites, "the number of sites"))
    return BlockStatistics(blocks, Model(blocks.model, rate, blocks.sizes), values | (in_generations or {}))
