"""Figures: one function for each. They return a matplotlib Figure and never touch pyplot."""
