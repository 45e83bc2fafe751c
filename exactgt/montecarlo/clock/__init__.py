"""The default proposal: the weight of each kind of event depends on time alone, so subtrees are independent.

``docs/methods/sampling.md`` derives it. In the order of their use, the modules do this:

- ``nodes`` lays out the chain of each vertex, and ``mixed`` handles vertices with too many states.
- ``meanfield`` and ``paths`` guess the event weights from the mean course of some histories.
- ``reach`` fills a table on a ``grid`` (with ``filling`` and ``convolution``), and ``descent`` draws from it
  (with ``vertex`` and ``hubs``). A ``proposal`` joins the two.
- A draw is weighed in one of three ways: ``timed``, ``binned`` (with ``orders`` and ``regression``), or by
  ``annealing`` (with ``genealogy``, ``moves`` and ``covering``).
- ``tuning`` chooses among those and improves the weights.
- ``sampler`` puts all this together, and ``forecast`` says what it will cost.
"""
