"""The clock method for sequences that were taken at different times. See docs/methods/dates.md."""
