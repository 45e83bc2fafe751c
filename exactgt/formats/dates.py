"""Calendar dates as people write them, turned into decimal years."""

import calendar
import datetime
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from exactgt.errors import InputError

DAY_FIRST, MONTH_FIRST = "day-first", "month-first"

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_DECIMAL = r"-?[0-9]{1,6}[.,][0-9]+(?:e\+?0?[0-9])?"
_MONTH_AND_YEAR = r"(0?[1-9]|1[0-2])\.(19|20)[0-9]{2}"
_TIME_OF_DAY = re.compile(r"[t ]\s*[0-9]{1,2}:[0-9]{2}.*")
_PART = r"([0-9]{1,2}|xx|\?\?)"
_YEAR_FIRST = re.compile(rf"([0-9]{{4}})(?:[-/.]{_PART}(?:[-/.]{_PART})?)?")
_YEAR_LAST = re.compile(rf"(?:{_PART}[-/.])?{_PART}[-/.]([0-9]{{4}})")
_RANGE = re.compile(r"\[(-?[0-9]{1,6}(?:\.[0-9]+)?):(-?[0-9]{1,6}(?:\.[0-9]+)?)\]")
_LATEST_YEAR = 2200
"""A larger number is no year. Spreadsheets count days from 1900, which gives numbers such as 41275."""


class CalendarDate(NamedTuple):
    year: float
    known_to: str = ""
    """The span, such as "year", whose middle was taken. It is empty if the date is complete."""


@dataclass(frozen=True)
class DateReader:
    """Reads the dates of one column, which together may settle what each alone leaves open."""

    order: str | None
    has_decimals: bool
    """Among decimal years, 2012 is 2012.0. Elsewhere it is some time in 2012, and 03.2012 is a month."""

    @classmethod
    def of(cls, column: Iterable[str], order: str | None = None) -> "DateReader":
        texts = set(map(_plain, column))
        orders = set()
        for found in map(_YEAR_LAST.fullmatch, texts):
            if found and found[1]:
                orders |= {
                    o for o, part in ((DAY_FIRST, found[1]), (MONTH_FIRST, found[2])) if _number(part) > 12
                }
        has_decimals = any(re.fullmatch(_DECIMAL, t) and not re.fullmatch(_MONTH_AND_YEAR, t) for t in texts)
        return cls(order or (orders.pop() if len(orders) == 1 else None), has_decimals)

    def read(self, written: str) -> CalendarDate | None:
        """The date, or None if the text holds no whole year.

        >>> [DateReader(None, False).read(text) for text in ("2012.84", "1996-XX-XX", "20XX-XX-XX")]
        [CalendarDate(year=2012.84, known_to=''), CalendarDate(year=1996.5, known_to='year'), None]
        """
        text = _plain(written)
        is_month = not self.has_decimals and re.fullmatch(_MONTH_AND_YEAR, text)
        if not is_month and re.fullmatch(rf"{_DECIMAL}|-?[0-9]{{1,6}}", text):
            if (year := float(text.replace(",", "."))) > _LATEST_YEAR:
                raise InputError(f"{written!r} is no year; save the dates as YYYY-MM-DD")
            is_exact = self.has_decimals or not text.lstrip("-").isdecimal()
            return CalendarDate(year) if is_exact else CalendarDate(year + 0.5, "year")
        if span := _RANGE.fullmatch(text):
            return CalendarDate((float(span[1]) + float(span[2])) / 2, "range")
        if (parts := self._parts(written, text)) is None:
            return None
        try:
            return _middle(*parts)
        except ValueError:
            raise InputError(f"{written!r} is no date of the calendar") from None

    def _parts(self, written: str, text: str) -> tuple[int, int, int] | None:
        """The year, month and day, with 0 for what is not known."""
        if found := _YEAR_FIRST.fullmatch(text) or re.fullmatch("([0-9]{4})([0-9]{2})([0-9]{2})", text):
            return int(found[1]), _number(found[2]), _number(found[3])
        if found := _YEAR_LAST.fullmatch(text):
            first, second, year = _number(found[1]), _number(found[2]), int(found[3])
            if found[1] and first != second and not self.order:
                raise InputError(
                    f"{written!r} could have the day or the month first; give --date-order {DAY_FIRST} or "
                    f"{MONTH_FIRST}, or write the dates as YYYY-MM-DD"
                )
            return (year, first, second) if found[1] and self.order == MONTH_FIRST else (year, second, first)
        months = [
            _MONTHS.index(word[:3]) + 1 for word in re.findall("[a-z]{3,}", text) if word[:3] in _MONTHS
        ]
        numbers = sorted(re.findall("[0-9]+", text), key=len, reverse=True)
        if len(months) == 1 and numbers and list(map(len, numbers)) in ([4], [4, 1], [4, 2]):
            return int(numbers[0]), months[0], int(numbers[1]) if numbers[1:] else 0
        if re.fullmatch(r"\w{1,3}([-/.])\w{1,3}\1[0-9]{2}", text):
            raise InputError(f"{written!r} has a year of two digits; write the dates as YYYY-MM-DD")
        # A word, or a year such as 20XX, says that the date is unknown. Other digits are a fault.
        if re.search(r"\d", text) and not re.search(r"[0-9x?]{2}[0-9x?][x?]", text):
            raise InputError(f"cannot read the date {written!r}; write it as 2012-02-13 or 2012.12")
        return None


def _plain(text: str) -> str:
    return _TIME_OF_DAY.sub("", text.strip().lower().replace("−", "-").replace("–", "-"))


def _number(part: str | None) -> int:
    return int(part) if part and part.isdecimal() else 0


def _middle(year: int, month: int, day: int) -> CalendarDate:
    """The middle of the day, month or year that is known."""
    if not month:
        return CalendarDate(year + 0.5, "year")
    days_before = datetime.date(year, month, day or 1).timetuple().tm_yday - 1
    length = 1 if day else calendar.monthrange(year, month)[1]
    return CalendarDate(
        year + (days_before + length / 2) / (365 + calendar.isleap(year)), "" if day else "month"
    )
