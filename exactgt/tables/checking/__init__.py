"""Checking a table against the code."""
