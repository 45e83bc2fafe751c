"""How tables and pictures write parameters and their values."""

SYMBOLS = {"alpha": "α", "psi": "ψ", "theta": "θ", "growth": "g", "sweeps": "share of sweeps"}


def number_text(value: float) -> str:
    """Three significant digits, written out in full.

    >>> number_text(1234.5), number_text(0.012345)
    ('1,230', '0.0123')
    """
    return f"{float(f'{value:.3g}'):,.10g}"
