"""Speed targets, each measured beside its peer or baseline. Run ``python -m benchmarks --help``."""
