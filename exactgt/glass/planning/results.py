"""What ``power`` returns."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from exactgt.glass.theory.propositions import Bounds, json_number
from exactgt.glass.trees.species import SpeciesTree

if TYPE_CHECKING:
    from matplotlib.figure import Figure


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

    def to_dict(self, digits: int | None = None) -> dict[str, Any]:
        return {
            "loci": self.loci,
            "simulated": self.simulated,
            "standard_error": self.standard_error,
            "exact": json_number(self.exact, digits),
            **self.bounds.to_dict(digits),
            "star_siblings": self.star_siblings,
            "star_all_pairs": self.star_all_pairs,
        }


@dataclass(frozen=True)
class LociNeeded:
    """The fewest loci with which GLASS fails with probability at most ε."""

    epsilon: float
    by_bound: int | None = None
    """By Proposition 3, or with noise Proposition 6."""
    by_inner_branch_bound: int | None = None
    exact: int | None = None
    simulated: int | None = None
    """An estimate, made only where there is no exact answer."""


@dataclass(frozen=True, repr=False)
class Power:
    """``simulated``, ``standard_error``, ``exact`` and ``lower_bound`` are lists if the loci were."""

    species_tree: SpeciesTree
    alleles: dict[str, int]
    noise: float
    replicates: int
    seed: int
    arithmetic: str
    digits: int | None
    is_range: bool
    rows: tuple[PowerRow, ...]
    loci_needed: LociNeeded | None
    notes: tuple[str, ...]

    def __repr__(self) -> str:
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

    def plot(self, path: str | Path | None = None) -> "Figure":
        from exactgt.plot.glass import plot_power

        return plot_power(self, path)

    def to_dict(self) -> dict[str, Any]:
        rows = [row.to_dict(self.digits) for row in self.rows]
        return {
            **({"rows": rows} if self.is_range else rows[0]),
            **({"loci_needed": asdict(self.loci_needed)} if self.loci_needed else {}),
            "species_tree": self.species_tree.tree.newick(),
            "alleles": self.alleles,
            "noise": self.noise,
            "replicates": self.replicates,
            "seed": self.seed,
            "arithmetic": self.arithmetic,
            "notes": list(self.notes),
        }
