"""Simulated samples. A seed gives the same replicates whatever the number of threads."""

from exactgt.simulate.samples import Samples
from exactgt.simulate.sites import genetrees

__all__ = ["Samples", "genetrees"]
