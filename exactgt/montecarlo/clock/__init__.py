"""The default proposal: the weight of each kind of event depends on time alone, so subtrees are independent.

``docs/methods/sampling.md`` derives it. In the order of their use, the modules do this:

- ``nodes`` lays out the chain of each vertex, and ``mixed`` handles vertices with too many states.
- ``meanfield`` and ``paths`` guess the event weights from the mean course of some histories.
- ``reach`` fills a table on a ``grid``, from which ``descent`` draws. A ``proposal`` joins the two.
- A draw is weighed in one of three ways: ``timed``, ``binned`` (with ``orders`` and ``regression``), or by
  ``annealing`` (with ``genealogy``, ``moves`` and ``covering``).
- ``tuning`` chooses among those and improves the weights, and ``forecast`` says what all this will cost.
"""

from exactgt.montecarlo.clock.sampler import ClockSampler

__all__ = ["ClockSampler"]
