"""The ages, roots and genealogies of a sample, given the data."""
