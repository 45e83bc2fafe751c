"""The axis of time beside a rooted genetree."""

from typing import NamedTuple

from exactgt.plot.layout import COUNT_FONT, INK, Sheet, text_width
from exactgt.report import rounded_text

_CAPTION_FONT = 9


class TimeAxis(NamedTuple):
    """Heights go as a power of the time, and the root at ``tmrca`` has the height ``top``."""

    top: float
    tmrca: float
    power: float

    def height(self, time: float) -> float:
        return self.top * (time / self.tmrca) ** self.power

    def add_to(self, sheet: Sheet, oldest: float, unit: str, latest_date: float | None = None) -> None:
        """Draw the axis up to the time ``oldest``, name the root's age, and explain the dashed forks.

        ``latest_date`` is the decimal year from which the times count, if there is one.
        """
        from matplotlib.ticker import MaxNLocator

        x, widest = sheet.bounds()[0].real - 10, 0.0
        sheet.guides.append([complex(x, 0), complex(x, self.height(oldest))])
        ticks = list(MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(0, oldest))
        if self.power < 1:
            ticks += [ticks[1] / divisor for divisor in (2, 5, 20)]
        for time in (tick for tick in ticks if 0 <= tick <= oldest):
            y, widest = self.height(time), max(widest, text_width(rounded_text(time, 3), COUNT_FONT))
            sheet.guides.append([complex(x - 3, y), complex(x, y)])
            sheet.write(complex(x - 5, y), rounded_text(time, 3), -1, size=COUNT_FONT, color=INK)
        start_text = "the sample" if latest_date is None else f"{latest_date:.1f}"
        caption = f"Time before {start_text} ({unit}{', square-root scale' * (self.power < 1)})"
        start = complex(x - widest - 16, (self.height(oldest) - text_width(caption, _CAPTION_FONT)) / 2)
        sheet.write(start, caption, 1j, size=_CAPTION_FONT, color=INK)
        date = "" if latest_date is None else f", in {latest_date - self.tmrca:.1f}"
        ancestor = f"common ancestor at {rounded_text(self.tmrca, 3)}{date}"
        sheet.write(sheet.branches[0][0] + 6, ancestor, 1, size=COUNT_FONT, color=INK)
        if sheet.undated_forks:
            sheet.write(complex(x, sheet.bounds()[0].imag - 10), "Dashed forks are not dated.", 1)
