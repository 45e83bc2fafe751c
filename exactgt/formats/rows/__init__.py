"""A header and rows of text, written as CSV, Markdown or LaTeX. Text stays text in each of them."""

from exactgt.formats.rows.latex import Latex, write_latex
from exactgt.formats.rows.plain import chosen_format, write_csv, write_markdown

__all__ = ["Latex", "chosen_format", "write_csv", "write_latex", "write_markdown"]
