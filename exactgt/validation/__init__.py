"""Verdicts on other programs: whether their numbers agree with the exact ones."""
