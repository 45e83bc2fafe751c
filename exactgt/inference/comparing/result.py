"""The fits of several models to several datasets, as one table."""

import io
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from exactgt.errors import InputError
from exactgt.formats.rows import chosen_format, write_csv, write_latex, write_markdown
from exactgt.genetree.descriptions import sample_notes, sample_record
from exactgt.inference.comparing.verdicts import KINGMAN, UNDECIDED, Verdict, fits_nothing, rivals, verdict
from exactgt.inference.fitting import notes
from exactgt.inference.fitting.bootstrap import Bootstrap
from exactgt.inference.fitting.result import Fit
from exactgt.inference.symbols import SYMBOLS
from exactgt.report import Block, Columns, Fields, Report, Result
from exactgt.runtime.files import written_whole

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class DatasetComparison:
    name: str
    fits: Sequence[Fit]
    tests: Mapping[str, Bootstrap] = field(default_factory=dict)
    """The bootstraps of multiple mergers and growth against each other, each under the name of its null."""

    @property
    def best(self) -> Fit:
        """The fit with the least AIC."""
        return min(self.fits, key=lambda fit: fit.aic)

    @property
    def verdict(self) -> Verdict:
        return verdict(self.fits, self.tests)

    def notes(self) -> Iterator[str]:
        yield from sample_notes(self.best.data.trees)
        on_clocks = {
            fit.family: note for fit in self.fits for note in notes.on_the_clock(fit.maximum, fit.data.trees)
        }
        for note in dict.fromkeys(on_clocks.values()):
            models = [model for model, own in on_clocks.items() if own == note]
            yield note if len(models) == len(self.fits) else f"{', '.join(models)}: {note}"
        for fit in self.fits:
            doubts = [*notes.on_reliability(fit.maximum, None), *notes.on_the_search(fit.maximum)]
            yield from (f"{fit.family}: {note}" for note in (*fit.fitted.notes, *doubts))
        for test in self.tests.values():
            yield from test.notes
        if (goodness := self.best.goodness) and fits_nothing(self.fits):
            yield f"No model fits well. Even {self.best.family} does not reproduce these: {goodness.misfits}."

    def record(self) -> dict[str, Any]:
        others = [fit.family for fit in rivals(self.fits) if fit]
        tests = [
            {"null": null, "alternative": others[others[0] == null], "likelihood_ratio": test.observed}
            | test.to_dict()
            for null, test in self.tests.items()
        ]
        return {
            "dataset": self.name,
            "best_model": self.best.family,
            "supports": self.verdict.supports,
            "verdict": self.verdict.sentence,
            "bootstrap": tests or None,
            **{key: value for key, value in sample_record(self.best.data.trees).items() if key != "notes"},
        }

    def fit_records(self) -> Iterator[dict[str, Any]]:
        for fit in self.fits:
            yield {"dataset": self.name, **fit.numbers()} | {
                "model": fit.family,
                "fitted_model": fit.fitted.name,
                "delta_aic": fit.aic - self.best.aic,
                "reliable": fit.reliable,
                "goodness_of_fit": fit.goodness and fit.goodness.to_dict(),
            }


@dataclass(frozen=True)
class Comparison(Result):
    datasets: Sequence[DatasetComparison]
    seed: int
    is_final: bool = True
    """False while a bootstrap is still to run, on which the verdicts will rest."""

    @property
    def fits(self) -> dict[tuple[str, str], Fit]:
        """Each fit, under the names of its dataset and its model."""
        return {(part.name, fit.family): fit for part in self.datasets for fit in part.fits}

    @property
    def verdicts(self) -> dict[str, Verdict]:
        return {part.name: part.verdict for part in self.datasets}

    @property
    def notes(self) -> list[str]:
        notes = [self._about(part, note) for part in self.datasets for note in part.notes()]
        if {part.verdict.supports for part in self.datasets} - {KINGMAN, UNDECIDED}:
            notes.append("Population structure or selection can mimic growth and multiple mergers.")
        return notes

    @property
    def parameters(self) -> list[str]:
        """θ, and then the parameters that some model estimates: of the measure, the sizes and the clock."""
        spaces = [fit.maximum.space for fit in self.fits.values()]
        of_measures = [name for space in spaces for name in space.template.measure.free]
        of_sizes = [name for space in spaces for name in space.template.sizes.free]
        return list(
            dict.fromkeys(["theta", *of_measures, *of_sizes, *(n for space in spaces for n in space.ranges)])
        )

    def report(self) -> Report:
        first = self.datasets[0].best
        record = {
            "fits": [each for part in self.datasets for each in part.fit_records()],
            "datasets": [part.record() for part in self.datasets],
            "confidence": first.confidence,
            "convention": first.data.convention,
            "seed": self.seed,
        }
        blocks: list[Block] = [Columns(*self._cells(named=len(self.datasets) > 1)), self._legend()]
        if len(self.datasets) == 1 and first.goodness:
            blocks.append(first.goodness.table(f"Goodness of fit of {first.family} (lowest AIC)"))
        blocks.append(Fields({"seed": self.seed}))
        if self.is_final:
            blocks += ["\n".join(self._tests()), "\n".join(self._sentences())]
        return Report(self.notes, record, blocks)

    def table(self, path: str | Path | None = None, format: str | None = None) -> str:
        """Return the table as csv, markdown or latex, and write it if a path is given."""
        text = io.StringIO()
        match table_format(path, format):
            case "csv":
                write_csv(text, *self._numbers())
            case "markdown":
                write_markdown(text, *self._cells(named=True))
                text.write(f"\n{self._legend()}\n")
            case _:
                write_latex(text, *self._narrow_cells(), self._legend().replace("\n", " "))
        if path is not None:
            with written_whole(path) as file:
                file.write(text.getvalue())
        return text.getvalue()

    def plot(self, path: str | Path | None = None, *, ax: Any = None) -> "Figure":
        """Draw each model's AIC and estimates, with a row for each dataset."""
        from exactgt.plot.comparisons import comparison_figure

        return comparison_figure(self, path, ax)

    def _about(self, part: DatasetComparison, sentence: str) -> str:
        return sentence if len(self.datasets) == 1 else f"{part.name}: {sentence}"

    def _sentences(self) -> list[str]:
        return [self._about(part, part.verdict.sentence) for part in self.datasets]

    def _tests(self) -> list[str]:
        return [
            self._about(
                part, f"With {null} as the null, 2ΔlogL is {test.observed:.3g} and the p-value {test}."
            )
            for part in self.datasets
            for null, test in part.tests.items()
        ]

    def _legend(self) -> str:
        fits = self.fits.values()
        error = max(fit.standard_error or 0 for fit in fits)
        precision = f"have Monte Carlo errors of up to {error:.1g}" if error else "are exact"
        precision += ", but for those marked as not reliable" * (not all(fit.reliable for fit in fits))
        return (
            f"Maximum-likelihood estimates, with {100 * self.datasets[0].best.confidence:g}% intervals. "
            f"The log-likelihoods {precision}.\n"
            "ΔAIC is the distance from the best model. Fit p is the p-value of the goodness of fit: under "
            "0.05, the model fits poorly."
        )

    def _cells(self, named: bool) -> tuple[list[str], list[list[str]]]:
        """The table for people."""
        parameters, is_dated = self.parameters, any(fit.ancestor for fit in self.fits.values())
        header = ["dataset", "model", *(SYMBOLS.get(name, name) for name in parameters)]
        header += ["common ancestor"] * is_dated + ["log-likelihood", "AIC", "ΔAIC", "fit p"]
        rows = [
            [
                part.name,
                fit.family,
                *(fit.estimates[name].text(3) if name in fit.estimates else "" for name in parameters),
                *[str(fit.ancestor or "")] * is_dated,
                f"{fit.log_likelihood:z.2f}" + " (not reliable)" * (not fit.reliable),
                f"{fit.aic:.1f}",
                f"{fit.aic - part.best.aic:.1f}",
                fit.goodness.p_text if fit.goodness else "",
            ]
            for part in self.datasets
            for fit in part.fits
        ]
        return (header, rows) if named else (header[1:], [row[1:] for row in rows])

    def _narrow_cells(self) -> tuple[list[str], list[list[str]]]:
        """The table for a page. Each dataset has a row for its name, and each interval stands below."""
        header, wide_rows = self._cells(named=True)
        aic = header.index("AIC")  # ΔAIC says as much.
        header, *wide_rows = (row[:aic] + row[aic + 1 :] for row in (header, *wide_rows))
        rows = []
        for name, group in itertools.groupby(wide_rows, key=lambda row: row[0]):
            rows.append([f"{name}:", *[""] * (len(header) - 2)])
            for row in group:
                parts = [cell.partition(" (") for cell in row[1:]]
                rows.append([first for first, _, _ in parts])
                rows.append([re.sub(" to | and above, ", "–", rest.removesuffix(")")) for *_, rest in parts])
        return [title.replace("log-likelihood", "log L") for title in header[1:]], rows

    def _numbers(self) -> tuple[list[str], list[list[str]]]:
        """The table for programs, with one number in each cell. An open end is inf."""
        names = self.parameters + ["theta_per_site"] * any(fit.theta_per_site for fit in self.fits.values())
        names += dict.fromkeys(
            n for fit in self.fits.values() if fit.ancestor for n in fit.ancestor.estimates
        )
        plain = ["log_likelihood", "standard_error", "method", "aic", "delta_aic"]
        header = ["dataset", "model", *(name + end for name in names for end in ("", "_low", "_high"))]
        rows = []
        for part in self.datasets:
            for fit in part.fit_records():
                row = [part.name, fit["model"]]
                for name in names:
                    row += [fit.get(name), *fit["intervals"].get(name, (None, None))]
                p_value = fit["goodness_of_fit"] and fit["goodness_of_fit"]["p_value"]
                row += [*(fit[key] for key in plain), p_value, part.verdict.supports]
                rows.append(list(map(_cell_text, row)))
        return [*header, *plain, "fit_p_value", "supports"], rows


def table_format(path: str | Path | None, format: str | None) -> str:
    if (chosen := chosen_format(path, format)) == "json":
        raise InputError("a comparison's table is csv, markdown or latex; --json prints everything as JSON")
    return chosen


def _cell_text(value: Any) -> str:
    return "" if value is None else f"{value:z.8g}" if isinstance(value, float) else str(value)
