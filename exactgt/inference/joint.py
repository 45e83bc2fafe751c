"""The log-likelihood of independent loci, of which some are exact and the others sampled."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from exactgt.coalescent.steps import log_step_weights
from exactgt.exact.evaluator import Evaluator
from exactgt.exact.planning import Plan, Question
from exactgt.genetree import AnyGenetree
from exactgt.inference.dataset import derived_seed
from exactgt.inference.engines import Engines, engine_kind, exact_plan
from exactgt.montecarlo.driving import Point, as_models
from exactgt.montecarlo.pool import HistoryPool
from exactgt.runtime.threads import thread_map

_SECONDS_WORTH_A_THREAD = 3e-4


class ExactLoci:
    """The state graphs are built once, and all loci share each point's table of steps."""

    def __init__(self, copies: Mapping[AnyGenetree, int], points: int, engines: Engines) -> None:
        self.copies, self._points = list(copies.values()), points
        self._evaluators = [
            Evaluator(tree, max_memory=engines.limits.memory, max_time=math.inf) for tree in copies
        ]
        self._plans: dict[tuple[bool, ...], list[Plan]] = {}

    def log_likelihoods(self, points: Sequence[Point]) -> np.ndarray:
        return np.array([self._at(point) if self.copies else 0.0 for point in points])

    def _at(self, point: Point) -> float:
        if (kind := engine_kind(point.model)) not in self._plans:
            self._plans[kind] = [
                exact_plan(each.tree, point.model, self._points) for each in self._evaluators
            ]
        loci, asked = (
            list(zip(self._evaluators, self._plans[kind], self.copies, strict=True)),
            Question(*point),
        )
        steps = log_step_weights(*point, max((each.tree.n for each, plan, _ in loci if plan.cut), default=2))

        def term(locus: tuple[Evaluator, Plan, int]) -> float:
            evaluator, plan, copies = locus
            return copies * evaluator.log_p0(asked, plan, log_steps=steps)

        least = _SECONDS_WORTH_A_THREAD * self._points
        large = thread_map(term, [locus for locus in loci if locus[1].cost.seconds >= least])
        return math.fsum([*(term(locus) for locus in loci if locus[1].cost.seconds < least), *large])


class SampledLoci:
    """Between two calls of ``cover``, the estimates are smooth in the parameters."""

    def __init__(self, copies: Mapping[AnyGenetree, int], seed: int, engines: Engines) -> None:
        self.copies = np.array(list(copies.values()))
        self._pools = [
            HistoryPool(
                tree,
                method=engines.sampler,
                random_seed=derived_seed(seed, index),
                max_memory=engines.limits.memory,
                max_time=engines.limits.seconds,
            )
            for index, tree in enumerate(copies)
        ]

    def cover(self, points: Sequence[Point], target_se: float, *, insist: bool = True) -> bool:
        """Bring each locus to this standard error at the points. Returns whether the estimates changed."""
        return any(list(thread_map(lambda pool: pool.refine(points, target_se, insist=insist), self._pools)))

    def estimates(self, points: Sequence[Point]) -> tuple[np.ndarray, np.ndarray]:
        """The log-likelihoods and their standard errors, which are NaN where the weights are degenerate."""
        logs, variances = np.zeros((2, len(points)))
        by_locus = thread_map(lambda pool: pool.evaluate_many(points), self._pools)
        for copies, summaries in zip(self.copies, by_locus, strict=True):
            logs += [copies * summary.log_likelihood for summary in summaries]
            variances += [(copies * each.spread) ** 2 if each.reliable else math.nan for each in summaries]
        return logs, np.sqrt(variances)

    def errors(self, points: Sequence[Point], contrasts: np.ndarray) -> np.ndarray:
        """The standard error of each row of ``contrasts`` times the log-likelihoods at the points."""
        return np.sqrt(
            self.copies**2 @ [pool.variances(as_models(points), contrasts) for pool in self._pools]
        )
