"""An engine that the product knows nothing of: the paper's plain recursion, for very small samples."""

import math

import numpy as np

from exactgt.engines import Plan, Prepared
from exactgt.report import Value
from exactgt.runtime.costs import Cost, Work
from tests import naive


class PlainEngine:
    name, is_exact = "plain", True

    def __init__(self):
        self.evaluations = 0

    def plan(self, task):
        if task.tree.n > 8 or task.arithmetic != "float" or not task.model.sizes.is_constant:
            return None
        return Plan(
            self, task, Cost(self.name, 1, 1, Work()), lambda limits, seed: PlainRecursion(self, task.tree)
        )


class PlainRecursion(Prepared):
    def __init__(self, engine, tree):
        self.engine, self.tree = engine, tree

    def log_likelihoods(self, models):
        self.engine.evaluations += len(models)
        return [Value(math.log(self.probability_of(model))) for model in models]

    def probability_of(self, model):
        totals = np.exp(model.measure.log_jump_rates(self.tree.n))

        def merger_rate(n, k):
            return totals[n, k] / math.comb(n, k) if k < totals.shape[1] else 0

        return naive.p0(self.tree, merger_rate, float(model.rate))
