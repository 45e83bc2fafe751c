"""What ``exactgt blocks`` reports."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from exactgt.arithmetic import as_parameter, value_text
from exactgt.coalescent import infinity
from exactgt.coalescent.counting.blocks import BlockCounting
from exactgt.coalescent.model import Model
from exactgt.report import Columns, Fields, Report, Result

_TIME_UNIT = "coalescent units"
# The key of each single value in JSON, with its label and unit in text.
_LABELS = {
    "mean_tmrca": ("mean time to the common ancestor", _TIME_UNIT),
    "mean_tree_length": ("mean total branch length", _TIME_UNIT),
    "mean_segregating_sites": ("mean segregating sites", ""),
    "watterson_theta": ("Watterson's estimate of theta", ""),
    "watterson_rate": ("Watterson's estimate of r = theta/2", ""),
    "generations_per_unit": ("one coalescent unit", "generations"),
    "mutation_probability": ("chance that the locus mutates", "in a generation"),
    "reversal_end_rate": ("reversed in time: rate of stopping", ""),
    "comes_down_from_infinity": ("comes down from infinity", ""),
    "lambda_star": ("lambda* (finite if it does)", ""),
}


class _Headings(NamedTuple):
    caption: str
    titles: dict[str, str]
    """The key of each column in JSON, and its title in text."""


_TABLES = {
    "branch_lengths": _Headings(
        f"Branch lengths in {_TIME_UNIT}, by the copies of the {{}} allele that a mutation there leaves",
        {"leaves": "copies", "mean_length": "mean length"},
    ),
    "spectrum": _Headings(
        "The expected frequency spectrum, by the copies of the {} allele",
        {"copies": "copies", "mean_sites": "mean sites"},
    ),
    "segregating_sites": _Headings(
        "The number of segregating sites", {"sites": "sites", "probability": "probability"}
    ),
    "green": _Headings(
        f"The time with each number of lineages, in {_TIME_UNIT}",
        {"lineages": "lineages", "mean_time": "mean time"},
    ),
    "rates": _Headings(
        "Mergers from one number of lineages to another: the rate, and the chance of being the next",
        {"from": "from", "to": "to", "rate": "rate", "probability": "probability"},
    ),
    "reversal_start": _Headings(
        "Reversed in time: the number of lineages into which the root splits",
        {"lineages": "lineages", "probability": "probability"},
    ),
    "reversal_rates": _Headings(
        "Reversed in time: splits from one number of lineages to another",
        {"from": "from", "to": "to", "rate": "rate"},
    ),
}


@dataclass(frozen=True)
class BlockStatistics(Result):
    """Statistics of the number of ancestors, by their names in JSON. A table is a list of rows."""

    blocks: BlockCounting
    model: Model
    values: dict[str, Any]

    def report(self) -> Report:
        blocks, values = self.blocks, self.values
        record = {"arithmetic": blocks.arithmetic, **self.model.record, "n": blocks.n}
        record |= {name: self._for_json(value) for name, value in values.items() if name not in _TABLES}
        record["numerical_error"] = blocks.error
        allele, tables = "minor" if values.get("folded") else "derived", []
        for name in filter(values.__contains__, _TABLES):
            caption, titles = _TABLES[name]
            record[name] = [dict(zip(titles, map(self._for_json, row), strict=True)) for row in values[name]]
            rows = (map(self._text, row) for row in values[name])
            tables.append(Columns(list(titles.values()), rows, caption.format(allele)))
        answers = {
            label: f"{self._words(values[name])} {unit}".rstrip()
            for name, (label, unit) in _LABELS.items()
            if name in values
        }
        settings = {
            "sample": f"{blocks.n} sequences",
            "model": self.model,
            "method": f"exact, in {blocks.arithmetic} arithmetic",
            "error": blocks.evaluation.error_text(blocks.error),
        }
        return Report(self.model.notes, record, [Fields(answers), *tables, Fields(settings)])

    def _words(self, value: Any) -> Any:
        if value is None or isinstance(value, bool):
            return {True: "yes", False: "no", None: "not known"}[value]
        return self._text(value)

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
