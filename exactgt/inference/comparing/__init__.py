"""Several models fitted to each of several datasets, and what the data support."""
