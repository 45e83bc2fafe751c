"""A value with its error, and the one form in which every result is printed."""

from exactgt.report.report import Block, Columns, Fields, Report, Result
from exactgt.report.value import (
    EXACT,
    MIXED,
    SAMPLED,
    Value,
    interval_text,
    numerical_error_text,
    rounded_text,
)

__all__ = [
    "EXACT",
    "MIXED",
    "SAMPLED",
    "Block",
    "Columns",
    "Fields",
    "Report",
    "Result",
    "Value",
    "interval_text",
    "numerical_error_text",
    "rounded_text",
]
