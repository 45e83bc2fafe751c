"""How tables and pictures write parameters and their values."""

import math

SYMBOLS = {
    "alpha": "α",
    "psi": "ψ",
    "theta": "θ",
    "growth": "g",
    "sweeps": "share of sweeps",
    "clock_rate": "clock rate",
    "locus_clock_rate": "locus clock rate",
}


def date_text(date: float, interval: tuple[float, float]) -> str:
    """A decimal year with its interval, to about a hundredth of that interval.

    >>> date_text(1997.123, (1995.2, 1998.64)), date_text(-812.3, (-2040.1, 310.8))
    ('1997.1 (1995.2 to 1998.6)', '-812 (-2040 to 311)')
    """
    decimals = min(max(1 - math.floor(math.log10(interval[1] - interval[0] + 1e-9)), 0), 4)
    return "{:.{d}f} ({:.{d}f} to {:.{d}f})".format(date, *interval, d=decimals)
