"""The default proposal: every kind of event has its own clock, so subtrees are independent."""

from exactgt.montecarlo.clock.sampler import ClockSampler

__all__ = ["ClockSampler"]
