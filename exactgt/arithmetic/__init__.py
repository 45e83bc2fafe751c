"""The number types that a computation can run in.

Write an algorithm once over a ``Numbers`` context, and hand it to ``evaluate``.
"""

from exactgt.arithmetic.contexts import DEFAULT_DIGITS, Balls, Floats, Numbers
from exactgt.arithmetic.parameters import (
    Parameter,
    as_parameter,
    is_symbolic,
    mutation_rate,
    parameter_text,
    symbol,
)
from exactgt.arithmetic.running import ARITHMETICS, checked_arithmetic, evaluate
from exactgt.arithmetic.values import from_log, latex, log_of, value_text

__all__ = [
    "ARITHMETICS",
    "DEFAULT_DIGITS",
    "Balls",
    "Floats",
    "Numbers",
    "Parameter",
    "as_parameter",
    "checked_arithmetic",
    "evaluate",
    "from_log",
    "is_symbolic",
    "latex",
    "log_of",
    "mutation_rate",
    "parameter_text",
    "symbol",
    "value_text",
]
