"""What ``power`` returns."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from exactgt.glass.inference.conditions import STAR_MEANING
from exactgt.glass.theory.propositions import Bounds, json_number
from exactgt.glass.trees.species import SpeciesTree
from exactgt.report import SAMPLED, Block, Columns, Fields, Report, Result, Value

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# The JSON keys of a row after the simulated share, with their titles in a list and in a table.
_TITLES = {
    "exact": ("exact", "exact"),
    "lower_bound": ("lower bound (Proposition 2)", "lower"),
    "inner_branch_bound": ("inner-branch bound", "inner"),
    "proposition_3_bound": ("lower bound (Proposition 3)", "prop. 3"),
    "proposition_6_bound": ("lower bound (Proposition 6)", "prop. 6"),
    "section_7_bound": ("lower bound (section 7)", "section 7"),
    "upper_bound": ("upper bound (Proposition 4)", "upper"),
    "saturation_constant": ("q in that bound, 1 − q^loci", None),
    "star_siblings": ("(★) held for sibling clades", "★ siblings"),
    "star_all_pairs": ("(★) held for all clades", "★ all"),
    "quarter_condition": ("all distances were within m′/4", "within m′/4"),
    "clock_used": ("a molecular clock was assumed", "clock used"),
}


@dataclass(frozen=True)
class PowerRow:
    """One number of loci. What does not apply, or is out of reach, is None."""

    loci: int
    simulated: float
    standard_error: float
    exact: Any
    bounds: Bounds
    star_siblings: float | None
    """How often (★) held for sibling clades, which is what Proposition 2 bounds."""
    star_all_pairs: float | None
    """How often (★) held as printed, for all pairs of clades."""
    quarter_condition: float | None
    """How often every least distance was within m′/4 of the species tree's."""
    clock_used: float | None
    """How often sequences got single linkage, and not neighbour joining."""

    def to_dict(self, digits: int | None = None) -> dict[str, Any]:
        return {
            "loci": self.loci,
            "simulated": self.simulated,
            "standard_error": self.standard_error,
            "exact": json_number(self.exact, digits),
            **self.bounds.to_dict(digits),
            "star_siblings": self.star_siblings,
            "star_all_pairs": self.star_all_pairs,
            "quarter_condition": self.quarter_condition,
            "clock_used": self.clock_used,
        }


@dataclass(frozen=True)
class LociNeeded:
    """The fewest loci with which GLASS fails with probability at most ε."""

    epsilon: float
    by_bound: int | None = None
    """The number by Proposition 3, or with noise Proposition 6, or with unequal rates section 7."""
    by_inner_branch_bound: int | None = None
    exact: int | None = None
    simulated: int | None = None
    """An estimate, made only where there is no exact answer."""
    attainable: bool | None = None
    """Whether any number of loci is enough. It is None if that could not be settled."""
    best_loci: int | None = None
    best_success: float | None = None
    """If no simulated number of loci was enough, these tell which did best, and how well."""


@dataclass(frozen=True, repr=False)
class Power(Result):
    """``simulated``, ``standard_error``, ``exact`` and ``lower_bound`` are lists if the loci were."""

    species_tree: SpeciesTree
    alleles: dict[str, int]
    noise: float
    sites: int | None
    replicates: int
    seed: int
    arithmetic: str
    digits: int | None
    is_range: bool
    rows: tuple[PowerRow, ...]
    loci_needed: LociNeeded | None
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        if not self.rows:
            return f"<Power: no rows; {self.loci_needed}>"
        last = self.rows[-1]
        rows = f"{len(self.rows)} rows; " if self.is_range else ""
        return f"<Power: {rows}with {last.loci} loci, simulated {last.simulated:.4g} and exact {last.exact}>"

    def _each(self, values: list[Any]) -> Any:
        return values if self.is_range else values[0]

    @property
    def simulated(self) -> Any:
        return self._each([row.simulated for row in self.rows])

    @property
    def standard_error(self) -> Any:
        return self._each([row.standard_error for row in self.rows])

    @property
    def exact(self) -> Any:
        return self._each([row.exact for row in self.rows])

    @property
    def lower_bound(self) -> Any:
        return self._each([row.bounds.lower_bound for row in self.rows])

    @property
    def m_prime(self) -> float | None:
        """The least product of a branch's length and mutation rate, if the lengths are times."""
        return float(min(self.species_tree.molecular_lengths)) if self.species_tree.is_ultrametric else None

    def plot(self, path: str | Path | None = None, *, ax: "Axes | None" = None) -> "Figure":
        from exactgt.plot.glass import plot_power

        return plot_power(self, path, ax=ax)

    def report(self) -> Report:
        rows = [row.to_dict(self.digits) for row in self.rows]
        record = {
            **({"rows": rows} if self.is_range else rows[0]),
            **({"loci_needed": asdict(self.loci_needed)} if self.loci_needed else {}),
            "species_tree": self.species_tree.tree.newick(),
            "m_prime": self.m_prime,
            "alleles": self.alleles,
            "noise": self.noise,
            "sites": self.sites,
            "replicates": self.replicates,
            "seed": self.seed,
            "arithmetic": self.arithmetic,
        }
        settings = {
            "m′, the shortest branch": f"{self.m_prime:.6g}"
            if self.sites or not self.species_tree.has_clock
            else None,
            "sites": self.sites,
            "replicates": self.replicates,
            "seed": self.seed,
        }
        blocks = [self._needed_block(), *(self._row_blocks(rows) if rows else ()), Fields(settings)]
        return Report(self.notes, record, blocks)

    def _row_blocks(self, rows: list[dict[str, Any]]) -> list[Block]:
        titles = {key: both for key, both in _TITLES.items() if any(row[key] is not None for row in rows)}
        if not self.noise:
            titles.pop("proposition_6_bound", None)
        elif "lower_bound" in titles:
            titles["lower_bound"] = ("lower bound (Proposition 2 with μΛ)", "lower")
        simulated = [Value(row.simulated, row.standard_error, SAMPLED) for row in self.rows]
        if not self.is_range:
            values = {
                title: _text(rows[0][key], 12 if key == "exact" else 6) for key, (title, _) in titles.items()
            }
            table: Block = Fields({"loci": rows[0]["loci"], "simulated": simulated[0], **values})
            legend = []
        else:
            columns = {key: short for key, (_, short) in titles.items() if short}
            cells = [
                [row["loci"], value, *(_text(row[key], 6) for key in columns)]
                for row, value in zip(rows, simulated, strict=True)
            ]
            table = Columns(["loci", "simulated", *columns.values()], cells)
            legend = [f"{short}: {titles[key][0]}" for key, short in columns.items() if key != "exact"]
        if not self.sites:
            legend.append("The propositions and conditions are those of Mossel and Roch (2010).")
        if "star_siblings" in titles:
            legend.append(STAR_MEANING)
        return [f"The probability that GLASS finds the species tree:\n{table}", "\n".join(legend)]

    def _needed_block(self) -> Block:
        """The best answer in words, and then every answer."""
        if not (needed := self.loci_needed):
            return None
        source = f"Proposition {6 if self.noise else 3}" if self.species_tree.has_clock else "section 7"
        answers = {
            f"loci needed, by {source}": needed.by_bound,
            "loci needed, by the inner-branch bound": needed.by_inner_branch_bound,
            "loci needed, exactly": needed.exact,
            "loci needed, estimated by simulation": needed.simulated,
        }
        if needed.exact:
            takes = loci_text(needed.exact)
        elif needed.simulated:
            takes = f"about {loci_text(needed.simulated)}"
        elif bound := needed.by_inner_branch_bound or needed.by_bound:
            takes = f"at most {loci_text(bound)}"
        else:
            return None  # The first note says why there is no answer.
        aim = f"To be wrong with probability at most {needed.epsilon:g}"
        return f"{aim}, GLASS needs {takes}.\n{Fields(answers)}"


def loci_text(count: int) -> str:
    return f"{count:,} {'locus' if count == 1 else 'loci'}"


def _text(value: Any, digits: int) -> str:
    """Values in arbitrary precision are text already."""
    return "-" if value is None else Value(value).text(digits) if isinstance(value, float) else str(value)
